"""The report's sentences and its printed form, made from the content of `metrics.json`."""

from spkver.evaluation.bootstrap import FEWEST_SPEAKERS
from spkver.evaluation.measure import Results
from spkver.evaluation.tables import aligned, paired_cells
from spkver.stages.report import summary
from spkver.stages.report.splits import SEXES, Systems, groups

ADDITIONS = {"network+pitch": "prosody", "network+cepstra": "cepstra"}
"""What each of these fusions adds to the pretrained network."""
SPLITS = ("eval", "dev")


def leading_split(metrics: Results) -> str | None:
    """The split whose results lead the report: eval if it has labels, and otherwise dev."""
    return next((split for split in SPLITS if metrics.get(split, {}).get("labelled")), None)


def headline(metrics: Results, systems: Systems) -> str:
    """Which trials the results are on."""
    if metrics["eval"]["labelled"]:
        main = metrics["eval"]["all"][systems.main]
        where = "on eval" if metrics["recipe"] else "on the key"
        return (
            f"Results {where}{' (TAINTED)' * metrics['eval']['tainted']}: {main['targets']:,} "
            f"target and {main['nontargets']:,} nontarget trials of {main['speakers']:,} speakers."
        )
    scored = (
        f"The {metrics['eval']['trials']:,} eval trials have no labels, so they are scored "
        "(scores/eval/) but not measured."
    )
    if leading_split(metrics):
        return f"{scored} These results are on dev{' (TAINTED)' * metrics['dev']['tainted']}."
    return scored


def taints(metrics: Results) -> dict[str, list[str]]:
    """A warning for each split that has a leak, with the leaks' messages."""
    return {
        f"TAINTED: results on {split} may be too good, because the data leaks.": [
            leak["message"] for leak in metrics[split]["leaks"]
        ]
        for split in SPLITS
        if metrics.get(split, {}).get("tainted")
    }


def gain_title(name: str, systems: Systems) -> str:
    against = f"{name} against {systems.baselines[name]}"
    if name in ADDITIONS:
        return f"Adding {ADDITIONS[name]} to the network ({against})"
    return "Fused against cepstral" if against == "fused against cepstral" else against


def findings(metrics: Results, systems: Systems) -> list[str]:
    """A few sentences that say what was found."""
    split = leading_split(metrics)
    if not split or metrics[split]["all"][systems.main]["eer"] is None:
        return []
    results = metrics[split]
    main = results["all"][systems.main]
    interval = main["intervals"].get("eer")
    spread = f" (95% interval {interval[0]:.2%} to {interval[1]:.2%})" if interval else ""
    sentences = [f"The equal error rate (EER) of {systems.main} is {main['eer']:.2%}{spread}."]
    conditions = {
        condition: measured[systems.main]
        for condition, measured in results["conditions"].items()
        if measured[systems.main]["eer"] is not None
    }
    if len(conditions) > 1:
        best, *_, worst = sorted(conditions, key=lambda name: conditions[name]["eer"])
        sentences[0] += (
            f" It runs from {conditions[best]['eer']:.2%} in “{best}” to "
            f"{conditions[worst]['eer']:.2%} in “{worst}”."
        )
    eers = {SEXES[k]: part["all"][systems.main]["eer"] for k, part in results["sexes"].items()}
    if len(eers) > 1 and None not in eers.values():
        sentences[0] += f" It is {' and '.join(f'{v:.2%} for {k}' for k, v in eers.items())}."
    sentences.append(_decisions(main, conditions, metrics["cost"]["threshold"]))
    sentences.append(_calibration(main))
    if "NOT CALIBRATED" in (method := metrics["fusion"].get(systems.main, {}).get("method", "")):
        sentences.append(f"Fusion: {method}")
    return sentences + [_gain(results["all"], name, systems) for name in systems.baselines]


def _decisions(main: Results, conditions: Results, threshold: float) -> str:
    text = (
        f"At the threshold of {threshold:.2f}, it accepts {main['accepted']:.2%} of impostors and "
        f"misses {main['missed']:.2%} of targets."
    )
    if len(conditions) > 1 and main["accepted"]:
        worst = max(conditions, key=lambda name: conditions[name]["accepted"])
        text += f" Most impostors pass in “{worst}”: {conditions[worst]['accepted']:.2%}."
    return text


def _calibration(main: Results) -> str:
    text = (
        f"Its likelihood ratios cost {main['cllr']:.3f} bits (Cllr), where the best calibration "
        f"would cost {main['min_cllr']:.3f}."
    )
    if main["cllr"] > 1:
        text += " That is worse than no information, so do not read these scores as ratios."
    return text


def _gain(measured: Results, name: str, systems: Systems) -> str:
    before, after = (measured[k]["eer"] for k in (systems.baselines[name], name))
    verdict = {
        "better": ", a clear gain",
        "worse": ", a clear loss",
        "not clear": ", a difference that could be chance",
    }.get(paired_cells("eer", measured[name])[2], "")
    return f"{gain_title(name, systems)}: the EER goes from {before:.2%} to {after:.2%}{verdict}."


def training(metrics: Results) -> str:
    """A sentence on the size of the training set, if it is known."""
    if not (size := metrics.get("training")):
        return ""
    sexes = ", ".join(f"{count:,} {SEXES[sex]}" for sex, count in size["sexes"].items() if count)
    hours = size["seconds"] / 3600
    amount = f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    return (
        f"The training set has {size['speakers']:,} speakers{f' ({sexes})' if sexes else ''}, "
        f"with {amount} of audio in {size['recordings']:,} recordings."
    )


def notes(metrics: Results, systems: Systems) -> list[str]:
    """What a reader must know to interpret the tables."""
    lines = []
    if split := leading_split(metrics):
        lines.append(f"DCF: {metrics['cost']['text']}.")
        lines.append(
            "[95% intervals] and p-values are from a bootstrap over speakers."
            if metrics[split]["all"][systems.main]["intervals"]
            else f"No intervals: they need both kinds of trial and {FEWEST_SPEAKERS} speakers."
        )
        if left_out := metrics[split]["conditions_left_out"]:
            lines.append(f"The {left_out:,} smallest conditions count only among all trials.")
    lines += metrics["notes"]
    if method := metrics["fusion"].get(systems.main, {}).get("method"):
        lines.append(f"Fusion: {method}")
    for name, abstained in metrics["eval"]["abstentions"].items():
        if abstained["trials"]:
            lines.append(f"{name} abstained on {abstained['trials']:,} eval trials.")
    return lines


def as_text(metrics: Results, systems: Systems) -> str:
    """The results in the manner of Table 1 of Sönmez et al. (1997)."""
    parts = [f"{metrics['recipe']}: {metrics['description']}".strip(": ")]
    parts.append(f"{headline(metrics, systems)}\n{training(metrics)}".strip())
    if split := leading_split(metrics):
        results = metrics[split]
        parts.append(aligned(summary.main_table(results, systems.leading, brief=True), left=2))
        rows = groups(results)
        rows += [(SEXES[sex], part["all"]) for sex, part in results["sexes"].items()]
        overview = summary.overview_table("trials", rows, systems.main)
        threshold = metrics["cost"]["threshold"]
        parts.append(f"{systems.main}, with the threshold at {threshold:.2f}:\n{aligned(overview)}")
        for name in systems.baselines:
            gains = aligned(summary.gain_table(results, name))
            parts.append(f"{gain_title(name, systems)}:\n{gains}")
    parts.append("\n".join(notes(metrics, systems)))
    parts += ["\n  ".join([warning, *messages]) for warning, messages in taints(metrics).items()]
    return "\n\n".join(filter(None, parts)) + "\n"
