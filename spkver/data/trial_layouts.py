"""Telling the forms of trial lists, keys and score files apart, from their first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spkver.errors import SpkverError

LABELS = dict.fromkeys(["target", "tgt", "true", "1"], True) | dict.fromkeys(
    ["nontarget", "non-target", "non_target", "imp", "impostor", "false", "0"], False
)
LABEL = "|".join(LABELS)
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)"
HEADINGS = {
    "model": r"(model|enrol+(ment)?)(id)?",
    "test": r"test(id)?",
    "segment": r"(test)?seg(ment)?(id)?",
    "side": r"side|channel",
    "target": r"target(type)?|trialtype|label|key|istarget",
    "score": r"llr|score",
}
ANY, SIDE = ".+", "[ab]"
# A pattern for each field, by column name. The widest, then the first, best fit wins.
TRIAL_FORMS = [
    {"model": ANY, "sex": "[mf]", "segment": ".+:[ab]|.+[.]sph"},
    {"model": ANY, "test": ANY, "target": LABEL},
    {"target": LABEL, "model": ANY, "test": ANY},
    {"model": ANY, "segment": ANY, "side": SIDE},
    {"model": ANY, "sex": "[mf]", "segment": ANY, "side": SIDE},
    {"model": ANY, "segment": ANY, "side": SIDE, "target": LABEL},
    {"model": ANY, "segment": ".+:[ab]"},
    {"model": ANY, "test": ANY},
]
SUBMISSION = {"sex": "[mf]", "model": ANY, "segment": ANY, "side": SIDE, "decision": "[tf]"}
SCORE_FORMS = [
    {"score": r"[-+]?\d*[.]\d+(e[-+]?\d+)?", "model": ANY, "test": r"\d+"},
    {"model": ANY, "test": ANY, "score": NUMBER},
    {"score": NUMBER, "model": ANY, "test": ANY},
    {"model": ANY, "segment": ANY, "side": SIDE, "score": NUMBER},
    {"model": ANY, "test": ANY, "score": NUMBER, "label": LABEL},
    {"training": ANY, "testing": ANY, **SUBMISSION, "score": NUMBER},
    {"training": ANY, "adaptation": ANY, "testing": ANY, **SUBMISSION, "score": NUMBER},
]
EXPECTED = {
    False: "'model test target|nontarget', '1|0 model test', or a NIST list or key",
    True: "'model test score', 'score model test', or a NIST submission",
}


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of spaces and tabs."""
    columns: list[str]
    skip: int = 0
    """The number of lines down to the header, if there is one."""


def detect_layout(path: Path, head: Sequence[str], scores: bool) -> Layout:
    """The layout of a file that starts with these lines."""
    lines = {n: line for n, line in enumerate(head, 1) if not re.match(r"[\s,;]*$|#+\s", line)}
    if not lines:
        raise SpkverError(f"{path}: no trials in it. Each line should be {EXPECTED[scores]}.")
    for number, line in enumerate(head[:20], 1):
        for separator in "\t,; ":
            names = [_column_name(field) for field in _split(line.lstrip("# "), separator)]
            if "model" in names and {"test", "segment"} & set(names):
                if len(set(names)) < len(names) or (scores and "score" not in names):
                    raise SpkverError(
                        f"{path}:{number}: the header must name each column once"
                        + (", and one of them 'score' or 'LLR'." if scores else ".")
                    )
                return Layout(separator, _unique(names), number)
    best = ((0, 0), Layout(" ", []))
    for separator in ",; ":
        rows = [_split(line, separator) for line in lines.values()]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        forms = SCORE_FORMS if scores else [*TRIAL_FORMS, _key_with_conditions(width)]
        for form in forms:
            if (fitting := (sum(_fits(row, form) for row in rows), len(form))) > best[0]:
                best = (fitting, Layout(separator, list(form)))
    if not best[0][0]:
        number, line = next(iter(lines.items()))
        raise SpkverError(
            f"{path}:{number}: cannot read {line.strip()[:80]!r}. Expected {EXPECTED[scores]}."
        )
    rows = [_split(line, best[1].separator) for line in lines.values()]
    if not scores and all(len(row) == 3 and {row[0], row[2]} <= {"0", "1"} for row in rows):
        raise SpkverError(
            f"{path}: the labels could be the first or the last field. Add a header line: "
            "'label model test' or 'model test label'."
        )
    return best[1]


def _key_with_conditions(width: int) -> dict[str, str]:
    """An SRE08 or SRE10 key. SRE10 has `is_scored` before its nine conditions."""
    flags = [f"c{n}" for n in range(1, width - 3)]
    if len(flags) == 10:
        flags = ["is_scored", *flags[:-1]]
    key = {"model": ANY, "segment": ANY, "side": SIDE, "target": LABEL}
    return key | dict.fromkeys(flags, ".*")


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [field.strip() for field in next(csv.reader([line], delimiter=separator), [])]


def _fits(row: list[str], form: dict[str, str]) -> bool:
    return len(row) == len(form) and all(
        re.fullmatch(pattern, field, re.IGNORECASE)
        for field, pattern in zip(row, form.values(), strict=True)
    )


def _column_name(heading: str) -> str:
    bare = re.sub(r"[\s_-]", "", heading.lower())
    known = (name for name, pattern in HEADINGS.items() if re.fullmatch(pattern, bare))
    return next(known, heading.lower())


def _unique(names: list[str]) -> list[str]:
    """Rename the headings that would be empty or clash with the reader's own column."""
    return [f"column_{n}" if name in ("", "line") else name for n, name in enumerate(names, 1)]
