"""`spkver enroll`, `verify`, `search` and `export`."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spkver.cli.options import PluginFiles
from spkver.cli.progress import showing_steps

if TYPE_CHECKING:
    from spkver.system.searching import Ranking
    from spkver.system.verdict import Verdict

app = typer.Typer()
log = logging.getLogger(__name__)
NAMING = "FILE:B@10-40 is channel B from 10 to 40 s."
Exp = Annotated[Path, typer.Option(help="A finished experiment, or an exported system.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output, whatever it holds.")]
Tests = Annotated[list[str], typer.Argument(metavar="AUDIO...", help=f"The tests. {NAMING}")]
Channel = Annotated[int | None, typer.Option(min=1, help="Which channel to use, from 1.")]
Start = Annotated[float, typer.Option(min=0, help="Where each AUDIO starts, in seconds.")]
End = Annotated[float | None, typer.Option(min=0, help="Where each AUDIO ends, in seconds.")]
MissCost = Annotated[float, typer.Option(help="The cost of a false rejection.")]
FalseAlarmCost = Annotated[float, typer.Option(help="The cost of a false acceptance.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def enroll(
    audio: Annotated[
        list[str], typer.Argument(metavar="AUDIO...", help=f"One speaker's recordings. {NAMING}")
    ],
    exp: Exp,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The voiceprint to write.")],
    force: Force = False,
    channel: Channel = None,
    start: Start = 0,
    end: End = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Make a speaker's voiceprint."""
    from spkver.system.verifier import Verifier

    with showing_steps():
        verifier = Verifier(exp, plugin_files or [])
        voiceprint = verifier.enroll(*audio, channel=channel, start=start, end=end)
    voiceprint.save(out, force)
    print(f"Wrote {out}")


@app.command()
def verify(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="The claimed speaker's voiceprint or recording.")
    ],
    audio: Tests,
    exp: Exp,
    p_target: Annotated[float, typer.Option(help="The prior that the claim is true.")] = 0.01,
    c_miss: MissCost = 1,
    c_fa: FalseAlarmCost = 1,
    as_json: AsJson = False,
    rttm: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the scored stretches as RTTM.")
    ] = None,
    force: Force = False,
    channel: Channel = None,
    start: Start = 0,
    end: End = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Say whether each recording is of the claimed speaker.

    The exit status is 0 for a rejection too: read `accept` in --json.
    """
    from spkver.data.audio import parse_audio_name
    from spkver.system.rttm import write_rttm
    from spkver.system.verifier import Verifier

    costs: dict[str, Any] = {"p_target": p_target, "c_miss": c_miss, "c_fa": c_fa}
    verdicts = []
    with showing_steps():
        verifier = Verifier(exp, plugin_files or [])
        voiceprint = verifier.voiceprint(model, channel=channel)
        for number, test in enumerate(audio, 1):
            if len(audio) > 1:
                log.info("Verifying recording %d of %d.", number, len(audio))
            verdict = verifier.verify(
                voiceprint, test, channel=channel, start=start, end=end, **costs
            )
            verdicts.append((test, verdict))
    if rttm:
        write_rttm(rttm, verdicts, parse_audio_name(model).path.stem, channel, force)
    if as_json:
        entries = [{"audio": test} | asdict(verdict) | costs for test, verdict in verdicts]
        print(json.dumps(entries if len(entries) > 1 else entries[0], indent=1))
        return
    grounds = f"prior {p_target:g}, costs {c_miss:g} and {c_fa:g}"
    for number, (test, verdict) in enumerate(verdicts):
        if len(verdicts) > 1:
            print(f"\n{test}" if number else test)
        _print_verdict(verdict, grounds)


def _print_verdict(verdict: "Verdict", grounds: str) -> None:
    print(f"{'ACCEPT' if verdict.accept else 'REJECT'}: {verdict.reason}")
    print(f"log-likelihood ratio {verdict.llr:+.2f}, on {verdict.speech_seconds:.1f} s of speech")
    for name, part in verdict.parts.items():
        abstained = verdict.scores.get(name, 0) is None
        print(f"  {name:<18} {'abstained' if abstained else f'{part:+.2f}'}")
    print(f"threshold {verdict.threshold:+.2f} ({grounds})")
    if verdict.talkers > 1:
        stretches = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in verdict.stretches)
        print(f"Two people seem to take turns. These seconds were scored: {stretches}")
    for note in verdict.notes:
        print(f"Note: {note}")


@app.command()
def search(
    audio: Tests,
    gallery: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER", help="Voiceprints, or a subfolder of audio for each speaker."
        ),
    ],
    exp: Exp,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many matches to list.")] = 5,
    p_target: Annotated[
        float, typer.Option(help="The prior that a test is of anyone in the gallery.")
    ] = 0.01,
    c_miss: MissCost = 1,
    c_fa: FalseAlarmCost = 1,
    as_json: AsJson = False,
    channel: Channel = None,
    start: Start = 0,
    end: End = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Rank a gallery's speakers against each recording, and say who speaks, or nobody."""
    from spkver.system.verifier import Verifier

    costs: dict[str, Any] = {"p_target": p_target, "c_miss": c_miss, "c_fa": c_fa}
    rankings = []
    with showing_steps():
        verifier = Verifier(exp, plugin_files or [])
        for number, test in enumerate(audio, 1):
            log.info("Searching for recording %d of %d.", number, len(audio))
            ranking = verifier.search(
                test, gallery, top=top, channel=channel, start=start, end=end, **costs
            )
            rankings.append(ranking)
    if as_json:
        print(json.dumps([asdict(ranking) for ranking in rankings], indent=1))
        return
    for ranking in rankings:
        _print_ranking(ranking)


def _print_ranking(ranking: "Ranking") -> None:
    best = ranking.matches[0]
    print(f"{ranking.audio}: {ranking.speaker or 'nobody'} ({best.reason})")
    width = max(len(match.name) for match in ranking.matches)
    for match in ranking.matches:
        print(f"  {match.name:<{width}}  {match.llr:+6.2f}{'  ACCEPT' if match.accept else ''}")
    print(f"  threshold {ranking.threshold:+.2f}, for a gallery of {ranking.gallery_size}")
    for note in [*ranking.notes, *best.notes]:
        print(f"  Note: {note}")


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
