"""`spkver eval`, `spkver fuse` and `spkver compare`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from spkver.cli.progress import showing_steps
from spkver.evaluation.costs import PRESETS, choose_cost

app = typer.Typer()

Preset = Annotated[str | None, Option(help=f"An evaluation's costs: {', '.join(PRESETS)}.")]
Json = Annotated[bool, Option("--json", help="Print JSON, with rates as fractions.")]
AllowExtra = Annotated[
    bool, Option("--allow-extra", help="Ignore scores of trials that are not in the key.")
]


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
    allow_extra: AllowExtra = False,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write the HTML report into this folder.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The key's column of the report's conditions.")
    ] = None,
    json: Json = False,
) -> None:
    """Measure any system's scores: EER, DCF and Cllr."""
    from spkver.evaluation.measure import to_json
    from spkver.stages.report.files import describe, evaluate_files

    cost = choose_cost(preset, p_target or (), c_miss, c_fa)
    with showing_steps():
        result = evaluate_files(
            scores,
            key,
            cost,
            where=where or (),
            partition=partition or (),
            intervals=intervals,
            against=against,
            allow_extra=allow_extra,
            report=report,
            by=by,
        )
    print(to_json(result) if json else describe(result, cost))


@app.command()
def fuse(
    scores: Annotated[
        list[Path], Argument(metavar="SCORES...", help="Each system's scores of the key's trials.")
    ],
    key: Annotated[Path, Option("--key", metavar="KEY", help="The labelled trials to train on.")],
    out: Annotated[Path, Option(metavar="SCORES", help="Where to write `model test llr`.")],
    apply: Annotated[
        list[Path] | None,
        Option(
            metavar="SCORES",
            help="Scores to fuse: one file for each system, in the same order. Without it, the "
            "key's own trials are fused, cross-validated by speaker.",
        ),
    ] = None,
    p_target: Annotated[float, Option(help="The target prior at which to fit the weights.")] = 0.5,
    allow_extra: AllowExtra = False,
    force: Annotated[
        bool, Option("--force", help="Let --out replace an input, or a file that is not scores.")
    ] = False,
) -> None:
    """Calibrate one score file, or fuse several, into log likelihood ratios."""
    from spkver.stages.fuse_files import fuse

    with showing_steps():
        fused = fuse(
            scores,
            key,
            out,
            apply=apply or (),
            p_target=p_target,
            allow_extra=allow_extra,
            force=force,
        )
    print(fused)


@app.command()
def compare(
    experiments: Annotated[list[Path], Argument(metavar="EXP EXP...", help="Finished runs.")],
    score: Annotated[
        list[str] | None, Option(metavar="NAME", help="Which scores (pitch, cepstral and fused).")
    ] = None,
    split: Annotated[Literal["eval", "dev"], Option(help="Choose settings on dev.")] = "eval",
    preset: Preset = None,
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name for each experiment, in order.")
    ] = None,
    rank_by: Annotated[
        str | None, Option(metavar="METRIC", help="Put the best first, by eer, cllr or another.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write CSV and LaTeX tables and a DET plot here.")
    ] = None,
    json: Json = False,
) -> None:
    """Show experiments side by side, with paired tests and what differs between them."""
    from spkver.evaluation.measure import to_json
    from spkver.stages.report.compare import DEFAULT_SCORES, compare, describe

    names, cost = score or DEFAULT_SCORES, choose_cost(preset)
    with showing_steps():
        comparison = compare(
            experiments, names, split, cost, labels=label, rank_by=rank_by, out=out
        )
    print(to_json(comparison) if json else describe(comparison))
