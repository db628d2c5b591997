"""`spkver enroll`, `verify` and `export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spkver.cli.options import PluginFiles

app = typer.Typer()
Exp = Annotated[Path, typer.Option(help="A finished experiment, or an exported system.")]
Force = Annotated[bool, typer.Option("--force", help="Replace --out, whatever it holds.")]
Channel = Annotated[int | None, typer.Option(min=1, help="Which channel to use, from 1.")]


@app.command()
def enroll(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="One speaker's files.")],
    exp: Exp,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The voiceprint to write.")],
    force: Force = False,
    channel: Channel = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Make a speaker's voiceprint."""
    from spkver.system.verifier import Verifier

    Verifier(exp, plugin_files or []).enroll(*audio, channel=channel).save(out, force)
    print(f"Wrote {out}")


@app.command()
def verify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A voiceprint.")],
    audio: Annotated[Path, typer.Argument(metavar="AUDIO")],
    exp: Exp,
    p_target: Annotated[float, typer.Option(help="The prior that the claim is true.")] = 0.01,
    c_miss: Annotated[float, typer.Option(help="The cost of a false rejection.")] = 1,
    c_fa: Annotated[float, typer.Option(help="The cost of a false acceptance.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    channel: Channel = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Say whether a recording is of an enrolled speaker.

    The exit status is 0 for a rejection too: read `accept` in --json.
    """
    from spkver.system.verifier import Verifier

    costs = {"p_target": p_target, "c_miss": c_miss, "c_fa": c_fa}
    verdict = Verifier(exp, plugin_files or []).verify(
        model, audio, channel=channel, p_target=p_target, c_miss=c_miss, c_fa=c_fa
    )
    if as_json:
        print(json.dumps(asdict(verdict) | costs, indent=1))
        return
    print(f"{'ACCEPT' if verdict.accept else 'REJECT'}: {verdict.reason}")
    print(f"log-likelihood ratio {verdict.llr:+.2f}, on {verdict.speech_seconds:.1f} s of speech")
    for name, part in verdict.parts.items():
        abstained = verdict.scores.get(name, 0) is None
        print(f"  {name:<18} {'abstained' if abstained else f'{part:+.2f}'}")
    print(f"threshold {verdict.threshold:+.2f} (prior {p_target:g}, costs {c_miss:g} and {c_fa:g})")


@app.command()
def export(
    exp: Annotated[Path, typer.Argument(metavar="EXP", help="A finished experiment.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    force: Force = False,
) -> None:
    """Write a trained system as one file, which --exp takes on any machine."""
    from spkver.system.exported import ExportedSystem

    ExportedSystem.load(exp).save(out, force)
    print(f"Wrote {out}")
