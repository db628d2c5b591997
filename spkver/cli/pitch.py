"""`spkver pitch`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spkver.cli.options import PluginFiles
from spkver.errors import SpkverError

app = typer.Typer()


@app.command()
def pitch(
    audio: Annotated[list[Path], typer.Argument(metavar="AUDIO...", help="Audio files.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write <stem>.tsv.")],
    tracker: Annotated[str, typer.Option(metavar="NAME", help="A tracker plugin.")] = "pitchnet",
    talkers: Annotated[int | None, typer.Option(min=1, help="How many voices to follow.")] = None,
    channel: Annotated[int | None, typer.Option(min=1, help="Which channel, from 1.")] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Also draw <stem>.png.")] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. [default: all cores]")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="Set one of the tracker's options."),
    ] = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Track the pitch of audio files: seconds, then F0 in Hz for each talker; 0 is unvoiced."""
    from threadpoolctl import threadpool_limits

    from spkver.pitch.files import Job, distinct, track_files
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
    job = Job(make_tracker(tracker, options, imports), out, channel, plot)
    files, failed = distinct(audio), 0
    with threadpool_limits(1):
        for problem in track_files(job, files, jobs, imports):
            print(f"error: {problem}", file=sys.stderr)
            failed += 1
    print(f"Tracked {len(files) - failed} of {len(files)} files into {out}.", file=sys.stderr)
    if failed:
        raise typer.Exit(1)
