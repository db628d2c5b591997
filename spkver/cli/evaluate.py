"""`spkver eval` and `spkver compare`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from spkver.evaluation.costs import PRESETS, choose_cost

app = typer.Typer()

Preset = Annotated[str | None, Option(help=f"An evaluation's costs: {', '.join(PRESETS)}.")]
Json = Annotated[bool, Option("--json", help="Print JSON, with rates as fractions.")]


@app.command("eval")
def evaluate(
    scores: Annotated[Path, Argument(help="Scores in the Kaldi, VoxSRC or NIST form.")],
    key: Annotated[Path, Argument(help="Labelled trials in the Kaldi, VoxCeleb or NIST form.")],
    preset: Preset = None,
    p_target: Annotated[
        list[float] | None, Option(help="The target prior (0.01). Repeat it to average costs.")
    ] = None,
    c_miss: Annotated[float | None, Option(help="The cost of a miss (1).")] = None,
    c_fa: Annotated[float | None, Option(help="The cost of a false alarm (1).")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Use only these trials of the key.")
    ] = None,
    partition: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Equalise over this column of the key.")
    ] = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Add 95% intervals from a bootstrap over speakers.")
    ] = False,
    against: Annotated[
        Path | None, Option(metavar="SCORES", help="Add a paired test against these scores.")
    ] = None,
    allow_extra: Annotated[
        bool, Option("--allow-extra", help="Ignore scores of trials that are not in the key.")
    ] = False,
    json: Json = False,
) -> None:
    """Measure any system's scores: EER, DCF and Cllr."""
    from spkver.evaluation.measure import to_json
    from spkver.stages.report.files import describe, evaluate_files

    cost = choose_cost(preset, p_target or (), c_miss, c_fa)
    result = evaluate_files(
        scores,
        key,
        cost,
        where=where or (),
        partition=partition or (),
        intervals=intervals,
        against=against,
        allow_extra=allow_extra,
    )
    print(to_json(result) if json else describe(result, cost))


@app.command()
def compare(
    experiments: Annotated[list[Path], Argument(metavar="EXP EXP...", help="Finished runs.")],
    score: Annotated[
        list[str] | None, Option(metavar="NAME", help="Which scores (pitch, cepstral and fused).")
    ] = None,
    split: Annotated[Literal["eval", "dev"], Option(help="Choose settings on dev.")] = "eval",
    preset: Preset = None,
    json: Json = False,
) -> None:
    """Show experiments side by side, with paired tests and what differs between them."""
    from spkver.evaluation.measure import to_json
    from spkver.stages.report.compare import compare, describe
    from spkver.system.configured import FUSIONS

    cost = choose_cost(preset)
    comparison = compare(experiments, list(dict.fromkeys(score or FUSIONS)), split, cost)
    print(to_json(comparison) if json else describe(comparison, split, cost))
