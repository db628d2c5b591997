"""Telling the forms of trial lists, keys and score files apart, from their first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high

from spkver.data import trial_forms as forms
from spkver.data.trial_forms import Form, column_name, fits, matches
from spkver.errors import SpkverError

HEADER_WITHIN = 20
MOST_COLUMNS = 200
ROW_NAME = "row_name"
QUOTED_FIELD = r'(?<!\S)"([^"]*)"(?!\S)'

Lines = dict[int, str]
Rows = dict[int, list[str]]
"""The fields of each line, by the line's number."""


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of spaces and tabs."""
    quoted: bool
    """Whether quotation marks enclose fields. If not, they are part of an id."""
    columns: list[str]
    skip: int = 0
    """The number of lines down to the header, if there is one."""


@dataclass(frozen=True)
class _Reading:
    """One way to read a file that does not name its columns."""

    layout: Layout
    form: Form
    rows: Rows

    def fitting(self) -> int:
        return sum(fits(row, self.form) for row in self.rows.values())


def detect_layout(path: Path, head: Sequence[str], scores: bool) -> Layout:
    """The layout of a file that starts with these lines."""
    lines = {n: line for n, line in enumerate(head, 1) if not re.match(r'[\s,;"]*$', line)}
    separators, skip = "\t,; ", 0
    # Excel reads a first line such as `sep=;` as the name of the separator.
    if declared := re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', lines.get(1, ""), re.IGNORECASE):
        separators, skip = declared[1] if declared[1].isascii() else separators, 1
        del lines[1]
    data = {n: line for n, line in lines.items() if not re.match(r"#+\s", line)}
    if not data:
        raise SpkverError(f"{path}: no trials in it. Each line should be {forms.EXPECTED[scores]}.")
    separators = "".join(k for k in separators if k == " " or k in "".join(head))
    if named := _named_layout(path, lines, data, separators, scores):
        return named
    # Between readings that fit equally well, tabs count as spaces.
    in_order = sorted(separators, key=lambda separator: separator == "\t")
    readings = [each for sep in in_order for each in _readings(data, sep, skip, scores)]
    best = max(readings, key=_merit, default=None)
    if best is None or 2 * best.fitting() < len(best.rows):
        unfit = [n for n, row in best.rows.items() if not fits(row, best.form)] if best else []
        number = min(unfit or data)
        raise SpkverError(
            f"{path}:{number}: cannot read {data[number].strip()[:80]!r}. Expected "
            f"{forms.EXPECTED[scores]}, or a header line that names the columns."
        )
    _refuse_ambiguity(path, best)
    return best.layout


def _named_layout(
    path: Path, lines: Lines, data: Lines, separators: str, scores: bool
) -> Layout | None:
    """The layout that a header gives, if a line near the top names the model and the test."""
    quoting = {separator: _is_quoted(lines, separator) for separator in separators}
    for number, line in list(lines.items())[:HEADER_WITHIN]:
        for separator, quoted in quoting.items():
            names = [column_name(field) for field in _split(line.lstrip("# "), separator, quoted)]
            if "model" not in names:  # The visual trials of SRE21 and SRE24 enrol an image.
                names = ["model" if matches("image[ _]?id", name) else name for name in names]
            if "model" not in names or not {"test", "segment"} & set(names):
                continue
            texts = [text for n, text in data.items() if n > number]
            below = [_split(text, separator, quoted) for text in texts]
            in_quotes = all(text.startswith('"') for text in texts)
            if _have_row_names(below, len(names) + 1, in_quotes):  # R gives them no heading.
                names = [ROW_NAME, *names]
            names = _usable(names)
            if len(names) > MOST_COLUMNS:
                raise SpkverError(f"{path}:{number}: keep at most {MOST_COLUMNS} columns.")
            if len(set(names)) < len(names) or (scores and "score" not in names):
                raise SpkverError(
                    f"{path}:{number}: the header must name each column once"
                    + (", and one of them 'score' or 'LLR'." if scores else ".")
                )
            return Layout(separator, quoted, names, number)
    return None


def _readings(lines: Lines, separator: str, skip: int, scores: bool) -> Iterator[_Reading]:
    """The lines in each form that has the right width, with and without row names before it."""
    quoted = _is_quoted(lines, separator)
    rows = {n: _split(line, separator, quoted) for n, line in lines.items()}
    # A spreadsheet's table need not start in its first column.
    margin = median_high(next((i for i, k in enumerate(row) if k), 0) for row in rows.values())
    rows = {n: _without_empty_end(row[margin:]) for n, row in rows.items()}
    # Of two widths that are as common, the later is taken: a title or header comes first.
    widths = Counter(len(row) for row in reversed(rows.values()))
    forms_of = forms.score_forms if scores else forms.trial_forms
    for width, _ in widths.most_common(2):
        if margin + width > MOST_COLUMNS:
            continue
        numbered = [{ROW_NAME: forms.ANY} | form for form in forms_of(width - 1)]
        for form in forms_of(width) + numbered:
            header = _header_line(rows, form)
            body = {n: row for n, row in rows.items() if n > header}
            # Without a header, a number before two ids is more likely a model or a label.
            plausible = (header or width > 3) and _have_row_names([*body.values()], width)
            if body and (ROW_NAME not in form or plausible):
                columns = _usable([""] * margin + list(form))
                yield _Reading(Layout(separator, quoted, columns, max(header, skip)), form, body)


def _merit(reading: _Reading) -> tuple[int, bool, int]:
    """The best reading leaves the fewest lines unexplained, and then names the most columns."""
    return reading.fitting() - len(reading.rows), ROW_NAME not in reading.form, len(reading.form)


def _header_line(rows: Rows, form: Form) -> int:
    """The number of a line above the data that holds headings, though not ours. Or else 0."""
    for number, row in list(rows.items())[:HEADER_WITHIN]:
        if _is_header(row, form, rows):
            return number
        if fits(row, form):
            break
    return 0


def _is_header(row: list[str], form: Form, rows: Rows) -> bool:
    columns = [name for name in form if name != ROW_NAME]
    if len(row) not in (len(columns), len(form)):
        return False
    headings = row[-len(columns) :]
    if any(_are_numbered(fields, forms.PLACEHOLDER) for fields in (row, headings)):
        # Ids such as `x1 x2`, or `0 1` and a score of 2, look like these headings too.
        last = dict(zip(form, list(rows.values())[-1], strict=False))
        return not (fits(row, form) and matches(rf"{forms.PLACEHOLDER}\d+", last.get("model", "")))
    ours = {"label": "target"}
    agreement = [
        column_name(heading) == ours.get(column, column)
        for heading, column in zip(headings, columns, strict=True)
        if column_name(heading) in forms.HEADINGS
    ]
    has_values = any(matches(f"{forms.NUMBER}|{forms.LABEL}", field) for field in row)
    return bool(agreement) and all(agreement) and not has_values and not fits(row, form)


def _are_numbered(fields: list[str], stem: str) -> bool:
    """Whether the fields are one such stem followed by 0, 1, 2 and so on, or by 1, 2, 3."""
    first = re.fullmatch(f"(?P<stem>{stem})(?P<start>[01])", fields[0], re.IGNORECASE)
    if not first:
        return False
    return fields == [f"{first['stem']}{int(first['start']) + n}" for n in range(len(fields))]


def _have_row_names(rows: list[list[str]], width: int, words: bool = False) -> bool:
    """Whether the rows are `width` wide and each starts with its own number, or word if allowed."""
    firsts = [row[0] for row in rows if len(row) == width and row[-1]]
    named = words or all(first.isdigit() for first in firsts)
    return named and len(set(firsts)) == len(firsts) and 2 * len(firsts) > len(rows)


def _refuse_ambiguity(path: Path, reading: _Reading) -> None:
    """Refuse a file in which another column could just as well be the label."""
    rows = [row for row in reading.rows.values() if fits(row, reading.form)]
    flags = {
        name
        for name, fields in zip(reading.form, zip(*rows, strict=True), strict=True)
        if all(matches(forms.LABEL, field) and field[0].isdigit() for field in fields)
    }
    if list(reading.form)[-3:] == ["model", "test", "target"] and flags >= {"model", "target"}:
        raise SpkverError(
            f"{path}: the labels could be the first or the last field. Add a header line: "
            "'label model test' or 'model test label'."
        )
    if flags >= {"score", "label"}:
        raise SpkverError(
            f"{path}: two fields could be the score or the label. Add a header line that names "
            "the columns, such as 'model test label score'."
        )


def _is_quoted(lines: Lines, separator: str) -> bool:
    return separator != " " or any(re.search(QUOTED_FIELD, line) for line in lines.values())


def _split(line: str, separator: str, quoted: bool) -> list[str]:
    if separator != " ":
        return [field.strip() for field in next(csv.reader([line], delimiter=separator), [])]
    if quoted:
        return [inside or bare for inside, bare in re.findall(rf"{QUOTED_FIELD}|(\S+)", line)]
    return line.split()


def _without_empty_end(row: list[str]) -> list[str]:
    filled = [index for index, field in enumerate(row, 1) if field]
    return row[: max(filled, default=0)]


def _usable(names: list[str]) -> list[str]:
    """Rename headings that are empty, are the reader's own, or that polars reads as patterns."""
    reserved = r"|line|_surplus|\*|\^.*"
    return [f"column_{n}" if matches(reserved, name) else name for n, name in enumerate(names, 1)]
