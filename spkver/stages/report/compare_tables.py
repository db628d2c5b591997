"""A comparison of experiments as plain text, as CSV and as LaTeX."""

import csv
import io
import json
import re
from typing import Any

from spkver.evaluation.measure import Results
from spkver.evaluation.tables import TITLES, Rows, aligned, number, paired_cells, with_interval
from spkver.stages.report.splits import groups

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # After \\ they are its arguments.
    | {character: f"{character}{{}}" for character in "`'!?"}  # These would form ligatures.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def describe(comparison: Results) -> str:
    labels = comparison["experiments"]
    parts = [aligned(_rows(comparison, name), left=2) for name in comparison["scores"]]
    rows = [
        [key, *("-" if value is None else _text(value) for value in values)]
        for key, values in comparison["differences"].items()
    ]
    same = "The configurations are the same."
    parts.append(aligned([["setting", *labels], *rows], len(labels) + 1) if rows else same)
    return "\n\n".join([*parts, "\n".join(_footer(comparison))])


def as_csv(comparison: Results) -> bytes:
    """A line for each score, condition and experiment. Rates are fractions, as in JSON."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    counts = ["speakers", "targets", "nontargets"]
    changes = ["eer_change", "eer_change_low", "eer_change_high", "p_value"]
    names = ["score", "condition", "experiment", "baseline"]
    writer.writerow([*names, *TITLES, "eer_low", "eer_high", *changes, *counts, "tainted"])
    for name, results in comparison["scores"].items():
        for condition, systems in groups(results):
            for label, result in systems.items():
                texts = [name, condition, label, result.get("baseline", "")]
                row: list[Any] = [*map(_spreadsheet_text, texts), *(result[k] for k in TITLES)]
                row += result["intervals"].get("eer", ["", ""])
                test = result.get("paired", {}).get("eer")
                row += (
                    [test["difference"], *test["interval"], test["p_value"]] if test else [""] * 4
                )
                writer.writerow(
                    [*row, *(result[k] for k in counts), label in comparison["tainted"]]
                )
    # Excel reads names beyond ASCII rightly only after a byte-order mark.
    return stream.getvalue().encode("utf-8" if stream.getvalue().isascii() else "utf-8-sig")


def as_latex(comparison: Results) -> str:
    """A `tabular` for each score, which needs no package."""
    lines = [f"% {line}" for note in _footer(comparison) for line in note.splitlines()]
    for name in comparison["scores"]:
        header, *rows = _rows(comparison, name)
        lines += ["", rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}", r"\hline"]
        lines.append(_latex_row(header))
        for row in rows:
            lines += [r"\hline", _latex_row(row)] if row[0] else [_latex_row(row)]
        lines += [r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _rows(comparison: Results, name: str) -> Rows:
    metrics = ["min_dcf", "cllr"]
    if (ranked := comparison["ranked_by"]) and ranked["metric"] not in ["eer", *metrics]:
        metrics.append(ranked["metric"])
    titles = [TITLES[metric] for metric in metrics]
    rows = [[name, "experiment", TITLES["eer"], *titles, "change in EER", "p", ""]]
    for condition, systems in groups(comparison["scores"][name]):
        for index, (label, result) in enumerate(systems.items()):
            cells = [with_interval("eer", result), *(number(m, result[m]) for m in metrics)]
            cells += paired_cells("eer", result) if "paired" in result else ["", "", ""]
            title = f"{label}{' (TAINTED)' * (label in comparison['tainted'])}"
            rows.append(["" if index else condition, title, *cells])
    return rows


def _footer(comparison: Results) -> list[str]:
    lines = [
        f"Results on {comparison['split']}. DCF: {comparison['cost']}. "
        "Changes are from the first experiment of each group.",
        "[95% intervals] and p-values are from a bootstrap over speakers.",
    ]
    if ranked := comparison["ranked_by"]:
        metric = TITLES[ranked["metric"]]
        lines.append(f"Ranked, best first, by {metric} of {ranked['score']} on all trials.")
    for label, messages in comparison["tainted"].items():
        lines += [f"{label} is TAINTED: {message}" for message in messages]
    return lines + comparison["notes"]


def _spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _latex_row(cells: list[str]) -> str:
    names = [re.sub("-(?=-)", "-{}", _latex_text(cell)) for cell in cells[:2]]
    numbers = [_latex_text(cell).replace("-", "$-$") for cell in cells[2:]]
    return " & ".join(names + numbers) + r" \\"


def _latex_text(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable.translate(LATEX_ESCAPES)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
