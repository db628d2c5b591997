"""`spkver validate`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def validate(
    folder: Annotated[Path, typer.Argument(metavar="DATA_DIR")],
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Run the commands in wav.scp.")
    ] = False,
) -> None:
    """Check a Kaldi data directory, a split or a whole prepared corpus, and list every problem."""
    from spkver.data.datadir import is_prepared_corpus, read_data_dir
    from spkver.data.problems import Problems

    if is_prepared_corpus(folder):
        from spkver.data.corpus import check_corpus, read_corpus, read_unlabelled

        problems = Problems()
        train, splits = read_corpus(folder, problems, allow_commands)
        unlabelled = read_unlabelled(folder, problems, allow_commands)
        parts, leaks = check_corpus(train, splits, problems, unlabelled=unlabelled)
    elif (folder / "enroll").is_dir() and not (folder / "wav.scp").exists():
        from spkver.data.recordings import read_split

        enroll, test, _ = read_split(folder, allow_commands)
        parts, leaks = {"enroll": enroll, "test": test}, []
    else:
        parts, leaks = {"": read_data_dir(folder, allow_commands)}, []
    for name, utterances in parts.items():
        speakers = len({utterance.speaker for utterance in utterances})
        minutes = sum(utterance.seconds for utterance in utterances) / 60
        print(
            f"{folder / name}: valid. Utterances: {len(utterances):,}. Speakers: {speakers:,}. "
            f"Minutes of audio: {minutes:,.1f}."
        )
    for leak in leaks:
        print(f"warning: {leak.message}")
