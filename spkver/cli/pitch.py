"""`spkver pitch`."""

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spkver.cli.options import Jobs, PluginFiles
from spkver.errors import SpkverError

app = typer.Typer()


class Format(StrEnum):
    TSV = "tsv"
    PITCH_TIER = "pitchtier"


@app.command()
def pitch(
    audio: Annotated[
        list[str],
        typer.Argument(metavar="AUDIO...", help="Audio files, or parts such as call.wav:2@10-40."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write <stem>.tsv.")],
    tracker: Annotated[str, typer.Option(metavar="NAME", help="A tracker plugin.")] = "pitchnet",
    talkers: Annotated[int | None, typer.Option(min=1, help="How many voices to follow.")] = None,
    channel: Annotated[int | None, typer.Option(min=1, help="Which channel, from 1.")] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Also draw <stem>.png.")] = False,
    formats: Annotated[
        list[Format] | None,
        typer.Option("--format", case_sensitive=False, help="Repeat it for both. [default: tsv]"),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace outputs that hold something else.")
    ] = False,
    jobs: Jobs = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="Set one of the tracker's options."),
    ] = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Track the pitch of audio files: seconds, then F0 in Hz for each talker; 0 is unvoiced."""
    from threadpoolctl import threadpool_limits

    from spkver.data.audio import parse_audio_name
    from spkver.stages.pitch_files import Job, name_outputs, track_files
    from spkver.system.tracking import make_tracker

    options = {}
    if settings:
        from spkver.runner.config import parse_settings

        options = parse_settings(settings)
    if talkers is not None and options.setdefault("talkers", talkers) != talkers:
        raise SpkverError(f"--talkers is {talkers}, but --set says {options['talkers']}. Give one.")
    if out.exists() and not out.is_dir():
        raise SpkverError(f"{out}: is a file. Give --out a folder.")
    imports = [file.resolve() for file in plugin_files or []]
    formats = formats or [Format.TSV]
    job = Job(
        make_tracker(tracker, options, imports),
        out,
        table=Format.TSV in formats,
        pitch_tier=Format.PITCH_TIER in formats,
        plot=plot,
        force=force,
    )
    sources = [parse_audio_name(name) for name in audio]
    files = name_outputs(
        [s if s.channel is not None else replace(s, channel=channel) for s in sources]
    )
    failed = 0
    with threadpool_limits(1):
        for problem in track_files(job, files, jobs, imports):
            print(f"error: {problem}", file=sys.stderr)
            failed += 1
    print(f"Tracked {len(files) - failed} of {len(files)} files into {out}.", file=sys.stderr)
    if failed:
        raise typer.Exit(1)
