"""Results as rows of text, for the terminal and for the report's page."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

TITLES = {
    "eer": "EER %",
    "eer_rocch": "EER %, convex hull",
    "fa_at_1_miss": "FA % at 1% miss",
    "fa_at_10_miss": "FA % at 10% miss",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "min_cllr": "min Cllr",
    "accepted": "impostors accepted %",
    "missed": "targets missed %",
}
Rows = list[list[str]]


def number(metric: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return f"{100 * value:{sign}.2f}" if "%" in TITLES[metric] else f"{value:{sign}.3f}"


def span(metric: str, interval: Sequence[float] | None, sign: str = "") -> str:
    return f"[{', '.join(number(metric, end, sign) for end in interval)}]" if interval else ""


def with_interval(metric: str, result: Mapping[str, Any]) -> str:
    interval = span(metric, result.get("intervals", {}).get(metric))
    return f"{number(metric, result[metric])} {interval}".strip()


def paired_cells(metric: str, result: Mapping[str, Any]) -> list[str]:
    """The difference from the baseline with its interval, the p-value, and a verdict."""
    if not (test := result.get("paired", {}).get(metric)):
        return ["undefined", "", ""]
    low, high = test["interval"]
    verdict = "better" if high < 0 else "worse" if low > 0 else "not clear"
    change = f"{number(metric, test['difference'], '+')} {span(metric, test['interval'], '+')}"
    return [change, f"{test['p_value']:.3f}", verdict]


def aligned(rows: Rows, left: int = 1) -> str:
    """Columns of plain text. The first `left` are flush left, and the others flush right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return cell + space if column < left else space + cell

    return "\n".join("  ".join(map(pad, range(len(row)), row)).rstrip() for row in rows)
