"""The report's tables, made from the content of `metrics.json`. Row 0 of each is its header."""

from spkver.evaluation.bootstrap import FEWEST_SPEAKERS
from spkver.evaluation.measure import Results
from spkver.evaluation.tables import TITLES, Rows, aligned, number, paired_cells, with_interval
from spkver.stages.report.splits import groups
from spkver.system.configured import FUSIONS

COLUMNS = ("eer", "fa_at_1_miss", "fa_at_10_miss", "min_dcf", "act_dcf", "cllr", "min_cllr")


def main_table(results: Results, brief: bool = False) -> Rows:
    """Pitch, cepstra and their fusion in each condition. `brief` fits a terminal."""
    columns = COLUMNS[:5] if brief else COLUMNS
    rows = [["condition", "system", *(TITLES[metric] for metric in columns)]]
    for condition, systems in groups(results):
        for index, name in enumerate(name for name in FUSIONS if name in systems):
            cells = [
                number(m, systems[name][m])
                if brief and m != "eer"
                else with_interval(m, systems[name])
                for m in columns
            ]
            rows.append(["" if index else condition, name, *cells])
    return rows


def subsystem_table(results: Results) -> Rows:
    rows = [["subsystem", "condition", *(TITLES[metric] for metric in COLUMNS[:4])]]
    for name in (name for name in results["all"] if name not in FUSIONS):
        for index, (condition, systems) in enumerate(groups(results)):
            cells = [with_interval(metric, systems[name]) for metric in COLUMNS[:4]]
            rows.append(["" if index else name, condition, *cells])
    return rows


def gain_table(results: Results) -> Rows:
    """The paired test of `fused` against `cepstral`. Empty if there is nothing to fuse it with."""
    if "cepstral" not in results["all"]:
        return []
    rows = [["condition", "change in EER", "p", "fusion is", "cut in FA at 10% miss", "p"]]
    for condition, systems in groups(results):
        fused = systems["fused"]
        cut = "undefined" if (share := fused["fa_cut_at_10_miss"]) is None else f"{share:.0%}"
        p_value = paired_cells("fa_at_10_miss", fused)[1]
        rows.append([condition, *paired_cells("eer", fused), cut, p_value])
    return rows


def count_table(results: Results) -> Rows:
    counts = ("speakers", "targets", "nontargets")
    rows = [[k, *(f"{s['fused'][count]:,}" for count in counts)] for k, s in groups(results)]
    return [["condition", *counts], *rows]


def headline(metrics: Results) -> tuple[str | None, str]:
    """The split whose results lead the report, if any has labels, and a sentence about it."""
    if metrics["eval"]["labelled"]:
        fused = metrics["eval"]["all"]["fused"]
        return "eval", (
            f"Results on eval: {fused['targets']:,} target and {fused['nontargets']:,} nontarget "
            f"trials of {fused['speakers']:,} speakers."
        )
    scored = (
        f"The {metrics['eval']['trials']:,} eval trials have no labels, so they are scored "
        "(scores/eval/) but not measured."
    )
    if metrics.get("dev", {}).get("labelled"):
        return "dev", f"{scored} These results are on dev."
    return None, scored


def notes(metrics: Results, split: str | None) -> list[str]:
    """What a reader must know to interpret the tables."""
    lines = []
    if split:
        lines.append(f"DCF: {metrics['cost']['text']}.")
        if metrics["cost"]["partitions"]:
            lines.append("Trials are pooled. For NIST's equalised costs, run `spkver eval`.")
        lines.append(
            "[95% intervals] and p-values are from a bootstrap over speakers."
            if metrics[split]["all"]["fused"]["intervals"]
            else f"No intervals: they need both kinds of trial and {FEWEST_SPEAKERS} speakers."
        )
        if left_out := metrics[split]["conditions_left_out"]:
            lines.append(f"The {left_out:,} smallest conditions count only among all trials.")
    lines.append(f"Fusion: {metrics['fusion']['fused']['method']}")
    for name, abstained in metrics["eval"]["abstentions"].items():
        if abstained["trials"]:
            lines.append(f"{name} abstained on {abstained['trials']:,} eval trials.")
    return lines


def as_text(metrics: Results) -> str:
    """The results in the manner of Table 1 of Sönmez et al. (1997)."""
    split, sentence = headline(metrics)
    parts = [f"{metrics['recipe']}: {metrics['description']}".rstrip(": "), sentence]
    if split:
        parts.append(aligned(main_table(metrics[split], brief=True), left=2))
        if gains := gain_table(metrics[split]):
            parts.append(f"Fused against cepstral:\n{aligned(gains)}")
    return "\n\n".join([*parts, "\n".join(notes(metrics, split))]) + "\n"
