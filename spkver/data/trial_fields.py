"""Splitting a long trial list or score file into fields, a few megabytes at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from spkver.data.trial_layouts import Layout, detect_layout
from spkver.errors import SpkverError

BLOCK_BYTES = 1 << 23
LONGEST_LINE = 1 << 16
REQUIRED = {"model", "test", "segment", "side", "target", "label", "score"}
SURPLUS = "_surplus"


def read_fields(path: Path, scores: bool) -> Iterator[pl.DataFrame]:
    """Blocks of the lines that hold data, with `line` and a text column for each field."""
    if path.exists() and not path.is_file():
        raise SpkverError(f"{path}: not a file. Name the file that lists the trials.")
    try:
        with path.open(encoding="utf-8-sig") as text:
            head = list(islice(iter(lambda: text.readline(LONGEST_LINE), ""), 100))
            newline = b"\r" if text.newlines == "\r" else b"\n"
        if any(len(line) == LONGEST_LINE or "\0" in line for line in head):
            raise SpkverError(f"{path}: not a table with a trial on each line, in UTF-8.")
        layout = detect_layout(path, head, scores)
        with path.open("rb") as file:
            first = 1
            while data := file.read(BLOCK_BYTES) + file.readline():
                block = _split(data.replace(newline, b"\n") if newline == b"\r" else data, layout)
                yield _data_lines(path, block.with_row_index("line", first), layout)
                first += block.height
    except OSError as error:
        raise SpkverError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise SpkverError(f"{path}: not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    except pl.exceptions.ComputeError:
        raise SpkverError(f"{path}: not UTF-8 text, or a quotation mark is not closed.") from None


def _split(data: bytes, layout: Layout) -> pl.DataFrame:
    """A row for each line, with null for an absent field."""
    names = [*layout.columns, SURPLUS]
    spaced = layout.separator == " "

    def parse(body: bytes) -> pl.DataFrame:
        # The added header fixes the number of columns, whatever the first line holds.
        header = layout.separator.join(f"c{n}" for n in range(len(names)))
        return pl.read_csv(
            f"{header}\n".encode() + body.removeprefix("\ufeff".encode()),
            separator=layout.separator,
            quote_char='"' if layout.quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        ).rename({f"c{n}": name for n, name in enumerate(names)})

    if not spaced:
        return parse(data).select(pl.all().str.strip_chars().replace("", None))
    fields = parse(data := data.replace(b"\t", b" "))
    spaces = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(" "))
    complete = not any(fields[name].has_nulls() for name in layout.columns)
    if complete and spaces == fields.height * (len(layout.columns) - 1):
        return fields
    lines = pl.Series(data.decode("utf-8-sig").split("\n")).str.strip_chars()
    return parse(lines.str.replace_all(r"\s+", " ").str.join("\n").item().encode())


def _data_lines(path: Path, block: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Drop the header, comments and empty lines, and refuse lines of another shape."""
    leading, needed = pl.col(layout.columns[0]), pl.col(*REQUIRED.intersection(layout.columns))
    misshapen = pl.any_horizontal(pl.col(SURPLUS).is_not_null(), needed.is_null())
    filled = pl.any_horizontal(pl.exclude("line").is_not_null())
    block = block.filter(filled, pl.col("line") > layout.skip)
    if block[layout.columns[0]].str.starts_with("#").any():
        # An id may start with # too.
        comment = leading.str.contains(r"^#+(\s|$)") | (leading.str.starts_with("#") & misshapen)
        block = block.filter(~comment.fill_null(False))
    wrong = block.filter(misshapen)
    if wrong.height:
        raise SpkverError(
            f"{path}:{wrong['line'][0]}: expected the {len(layout.columns)} fields "
            f"'{' '.join(layout.columns)}', none of them empty. Correct or remove this line."
        )
    return block.drop(SURPLUS)
