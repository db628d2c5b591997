"""Making `data/` from a corpus that was rendered inside the experiment."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from spkver.data.datadir import MANIFEST, load_utterances, write_data_dir
from spkver.runner.task import Task
from spkver.stages.experiment import Experiment


def checking_task(exp: Experiment, folder: str) -> Task:
    """Check the prepared corpus that an earlier task wrote to `folder`, and make `data/`."""

    def check(out: Path) -> list[Path]:
        from spkver.data.corpus import prepare_corpus

        read = prepare_corpus(exp.path / folder, out / "data")
        for manifest in (out / "data").rglob(MANIFEST):
            make_movable(manifest.parent, out, exp.path, exp.ledger.contents(folder))
        return [path for path in read if not path.is_relative_to(exp.path / folder)]

    return Task("check", check, reads=[folder], writes=["data"], shared=True)


def make_movable(data_dir: Path, out: Path, root: Path, checksums: Mapping[str, str]) -> None:
    """Know the experiment's own audio by its content and a relative path, not by where it is now.

    `data_dir` lies in a task's folder `out`. `checksums` are those of files, relative to `root`.
    """
    utterances = []
    for utterance in load_utterances(data_dir):
        file = Path(os.path.relpath(data_dir / utterance.source.path, root)).as_posix()
        if file in checksums:
            source = replace(utterance.source, path=Path(os.path.relpath(out / file, data_dir)))
            utterance = replace(utterance, source=source, stamp=checksums[file])
        utterances.append(utterance)
    write_data_dir(data_dir, utterances)
