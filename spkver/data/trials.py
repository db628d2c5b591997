"""Trial lists, keys and score files in the Kaldi, VoxCeleb and NIST forms.

A NIST segment becomes a test id through `nist_test_id`: no folder, no audio extension, and the
side in lower case after a colon. So `data/abc.sph:A` and the fields `abc`, `a` both give `abc:a`,
and `abc.flac` with no side gives `abc`. The columns `segment` and `side` keep the file's spelling.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from spkver.data.trial_layouts import LABELS, Layout, detect_layout
from spkver.errors import SpkverError
from spkver.storage import atomic

BLOCK_CHARACTERS = 1 << 23
LONGEST_LINE = 1 << 16
EXAMPLES = 5
SURPLUS = "_surplus"


def read_trials(path: Path | str, *, compact: bool = False) -> pl.DataFrame:
    """Columns model, test, target (null if unlabelled), line, and a key's other columns.

    With `compact`, text columns are categorical, which takes a quarter of the memory.
    """
    return _read(Path(path), "target", compact)


def read_scores(path: Path | str, *, compact: bool = False) -> pl.DataFrame:
    """Columns model, test, score and line."""
    return _read(Path(path), "score", compact)


def write_trials(path: Path | str, frame: pl.DataFrame) -> None:
    """Write `model test target|nontarget`, or `model test` if there are no labels."""
    columns = [pl.col("model"), pl.col("test")]
    if "target" in frame.columns and frame["target"].null_count() < frame.height:
        words = {True: "target", False: "nontarget"}
        columns.append(pl.col("target").replace_strict(words, return_dtype=pl.String))
    _write(Path(path), frame.select(columns))


def write_scores(path: Path | str, frame: pl.DataFrame) -> None:
    """Write `model test score`, with as many digits as it takes to read the same number back."""
    _write(Path(path), frame.select("model", "test", "score"))


def nist_test_id(segment: pl.Expr, side: pl.Expr | None = None) -> pl.Expr:
    """The test id of a NIST segment. The side may also end the segment, as `:A`."""
    name = segment.str.replace(r"^.*/", "").str.replace(r"(?i)\.(sph|flac|wav)(:[ab])?$", "$2")
    if side is not None:
        name = name + ":" + side
    return name.str.replace(":A$", ":a").str.replace(":B$", ":b")


def trial_codes(frame: pl.DataFrame) -> np.ndarray:
    """One integer for each (model, test), comparable between frames that are alive together."""
    model, test = (frame[c].cast(pl.Categorical).to_physical() for c in ("model", "test"))
    return (model.to_numpy().astype(np.int64) << 32) | test.to_numpy()


def repeated_trials(frame: pl.DataFrame, name: Path | str) -> list[str]:
    """A message for the trials that are listed twice, and one for those that contradict."""
    codes = trial_codes(frame)
    ordered = np.sort(codes)
    if not (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return []
    value = pl.col("score" if "score" in frame.columns else "target")
    rows = frame.filter(np.isin(codes, repeated)).with_columns(
        first=pl.col("line").first().over("model", "test"),
        differs=value.ne_missing(value.first().over("model", "test")),
    )
    rows = rows.filter(pl.col("line") != pl.col("first"))
    return [
        *_name(rows.filter("differs"), name, "contradictory", "Keep the right line of each."),
        *_name(rows.filter(~pl.col("differs")), name, "duplicate", "Remove the repeats."),
    ]


def join_scores(
    scores: pl.DataFrame,
    key: pl.DataFrame,
    scores_name: Path | str = "scores",
    key_name: Path | str = "key",
    *,
    allow_extra: bool = False,
) -> pl.DataFrame:
    """The key's rows, in order, with a `score` column. One error names all that does not match."""
    problems = repeated_trials(key, key_name)
    problems += _name(
        scores.filter(pl.col("score").is_nan()), scores_name, "NaN-scored", "Give each a number."
    )
    # Both frames hold their categories until the codes have been compared.
    coded = [frame.select(pl.col("model", "test").cast(pl.Categorical)) for frame in (key, scores)]
    wanted, given = map(trial_codes, coded)
    values = scores["score"]
    if not np.array_equal(wanted, given):
        rows = _positions(wanted, given)
        used = np.zeros(len(given), bool)
        used[rows[rows >= 0]] = True
        remedy = f"{scores_name} has no score for them. Score every trial of the key."
        problems += _name(key.filter(rows < 0), key_name, "missing", remedy)
        if not used.all():
            problems += repeated_trials(scores, scores_name)
            if not allow_extra:
                extra = scores.filter(_positions(given, wanted) < 0)
                remedy = f"They are not in {key_name}. Remove them, or pass --allow-extra."
                problems += _name(extra, scores_name, "extra", remedy)
        values = values.gather(rows)
    if problems:
        raise SpkverError("\n".join(problems))
    return key.with_columns(score=values)


def _positions(wanted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Where each wanted code is among the given ones, or -1."""
    given_order, wanted_order = np.argsort(given), np.argsort(wanted)
    found = np.searchsorted(given[given_order], wanted[wanted_order])
    rows = np.empty_like(found)
    rows[wanted_order] = given_order.take(found, mode="clip")
    rows[given[rows] != wanted] = -1
    return rows


def _name(rows: pl.DataFrame, file: Path | str, kind: str, remedy: str) -> list[str]:
    if rows.is_empty():
        return []
    lines = [f"{rows.height:,} {kind} trial{'s' * (rows.height > 1)}. {remedy}"]
    for row in rows.head(EXAMPLES).iter_rows(named=True):
        earlier = f" (also on line {row['first']})" if "first" in row else ""
        lines.append(f"  {file}:{row['line']}: {row['model']} {row['test']}{earlier}")
    if rows.height > EXAMPLES:
        lines.append(f"  and {rows.height - EXAMPLES:,} more")
    return ["\n".join(lines)]


def _write(path: Path, frame: pl.DataFrame) -> None:
    with atomic(path) as temporary:
        frame.write_csv(temporary, separator=" ", include_header=False, quote_style="never")


def _read(path: Path, value: str, compact: bool) -> pl.DataFrame:
    try:
        blocks = [_typed(path, block, value, compact) for block in _blocks(path, value == "score")]
    except OSError as error:
        raise SpkverError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise SpkverError(f"{path}: not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    except pl.exceptions.ComputeError:
        raise SpkverError(f"{path}: a quotation mark is not closed. Remove it.") from None
    if not sum(block.height for block in blocks):
        raise SpkverError(f"{path}: there are no trials below the header.")
    return pl.concat(blocks)


def _blocks(path: Path, scores: bool) -> Iterator[pl.DataFrame]:
    """The lines that hold data, as text fields, a few megabytes at a time."""
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(iter(lambda: file.readline(LONGEST_LINE), ""), 100))
        if any(len(line) == LONGEST_LINE or "\0" in line for line in head):
            raise SpkverError(f"{path}: not a table with a trial on each line, in UTF-8.")
        layout = detect_layout(path, head, scores)
        first, text = layout.skip + 1, "".join(head[layout.skip :])
        while text := text + file.read(BLOCK_CHARACTERS) + file.readline():
            block = _fields(text, layout).with_row_index("line", first)
            first, text = first + block.height, ""
            leading = pl.col(layout.columns[0])
            filled = pl.any_horizontal(pl.exclude("line").is_not_null())
            block = block.filter(filled & ~leading.str.starts_with("#").fill_null(False))
            needed = {"model", "test", "segment", "side", "target", "score"} & set(layout.columns)
            wrong = pl.any_horizontal(pl.col(SURPLUS).is_not_null(), pl.col(*needed).is_null())
            if (bad := block.filter(wrong)).height:
                raise SpkverError(
                    f"{path}:{bad['line'][0]}: expected the {len(layout.columns)} fields "
                    f"'{' '.join(layout.columns)}', as on the other lines. Correct or remove it."
                )
            yield block.drop(SURPLUS)


def _fields(text: str, layout: Layout) -> pl.DataFrame:
    """A row for each line, with null for an absent field."""
    names = [*layout.columns, SURPLUS]
    spaced = layout.separator == " "

    def parse(body: str) -> pl.DataFrame:
        # The added header fixes the number of columns, whatever the first line holds.
        return pl.read_csv(
            f"{layout.separator.join(f'c{n}' for n in range(len(names)))}\n{body}".encode(),
            separator=layout.separator,
            quote_char=None if spaced else '"',
            infer_schema=False,
            truncate_ragged_lines=True,
        ).rename({f"c{n}": name for n, name in enumerate(names)})

    if not spaced:
        return parse(text).select(pl.all().str.strip_chars().replace("", None))
    fields = parse(text := text.replace("\t", " "))
    if fields.null_count().row(0) != (*[0] * len(layout.columns), fields.height) or "  " in text:
        lines = pl.Series([text]).str.split("\n").explode().str.strip_chars()
        fields = parse(lines.str.replace_all(r"\s+", " ").str.join("\n").item())
    return fields


def _typed(path: Path, block: pl.DataFrame, value: str, compact: bool) -> pl.DataFrame:
    if "test" not in block.columns:
        side = pl.col("side") if "side" in block.columns else None
        block = block.with_columns(test=nist_test_id(pl.col("segment"), side))
    if value not in block.columns:
        block = block.with_columns(target=pl.lit(None, pl.Boolean))
    else:
        parsed = _numbers(block[value]) if value == "score" else _labels(block[value])
        if parsed.has_nulls():
            bad = block.filter(parsed.is_null()).row(0, named=True)
            right = "a number" if value == "score" else "target or nontarget (or 1 or 0)"
            raise SpkverError(f"{path}:{bad['line']}: {bad[value][:40]!r} should be {right}.")
        block = block.with_columns(parsed.alias(value))
    columns = ["model", "test", value, "line"]
    block = block.select(columns if value == "score" else [*columns, pl.exclude(columns)])
    return block.cast({pl.String: pl.Categorical}) if compact else block


def _numbers(texts: pl.Series) -> pl.Series:
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers


def _labels(texts: pl.Series) -> pl.Series:
    spellings = {word: LABELS.get(word.lower()) for word in texts.unique()}
    return texts.replace_strict(spellings, default=None, return_dtype=pl.Boolean)
