"""Writing a vector for each recording, for other toolkits."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from spkver.data.recordings import read_recordings
from spkver.data.vectors import write_vectors
from spkver.errors import SpkverError, suggest
from spkver.plugin.blame import working_on
from spkver.plugin.interfaces import Scorer
from spkver.runner.filling import Filler
from spkver.stages.workspace import SHARD_SECONDS, cut_key, method_of, workspace
from spkver.storage import Arrays
from spkver.system import steps
from spkver.system.cuts import Cut
from spkver.system.files import check_vacant
from spkver.system.trained import TrainedSystem

log = logging.getLogger(__name__)


def embed(
    data: str | Path,
    exp: str | Path,
    out: str | Path,
    *,
    subsystem: str | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    cluster: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    allow_commands: bool = False,
    force: bool = False,
) -> dict[str, np.ndarray]:
    """Write and return the vector of each utterance of a data directory or a folder of audio.

    `out` is a `.npz` file, or a Kaldi `.ark`, which gets its `.scp` beside it. Without `force`,
    neither may exist. An utterance without speech is left out. An interrupted call resumes.
    """
    exp, out = Path(exp), Path(out).absolute()
    _check_output(out, force)
    system = TrainedSystem.load(exp, plugins)
    name = _choose_subsystem(system, subsystem)
    cuts = {each.id: Cut(each) for each in read_recordings(data, allow_commands, channel)}
    method = method_of(system, exp, __file__)
    log.info("Extracting the '%s' vectors of %d recordings.", name, len(cuts))
    with workspace(out, system, jobs, cluster) as (work, executor):
        stored = Filler(executor, work / "unfinished", SHARD_SECONDS).fill_one(
            work / "vectors",
            partial(_extract, system, name),
            cuts,
            sizes=[cut.seconds for cut in cuts.values()],
            key=lambda cut: (method, name, cut_key(cut)),
            label="Extracting",
        )
        vectors = {key: own["vector"] for key, record in stored.items() if (own := record.load())}
        if vectors:
            write_vectors(out, vectors)
    if not vectors:
        raise SpkverError(
            f"'{name}' gave no vector for any recording in {data}. Check that they hold speech, "
            "or choose another --subsystem."
        )
    if absent := [key for key in cuts if key not in vectors]:
        log.warning(
            "%d of the %d recordings, such as '%s', have no vector: '%s' found too little speech "
            "that it can use.",
            *(len(absent), len(cuts), absent[0], name),
        )
    return vectors


def _check_output(out: Path, force: bool) -> None:
    suffix = out.suffix.lower()
    if suffix not in (".npz", ".ark"):
        raise SpkverError(f"{out}: vectors are written as .npz or .ark. Use one of those endings.")
    for file in [out, out.with_suffix(".scp")] if suffix == ".ark" else [out]:
        check_vacant(file, force)


def _choose_subsystem(system: TrainedSystem, asked: str | None) -> str:
    """The one that was asked for; or else a pretrained network; or else one of the spectrum."""
    able = {
        name: subsystem
        for name, subsystem in system.subsystems.items()
        if getattr(type(subsystem.author), "vector", Scorer.vector) is not Scorer.vector
    }
    if not able:
        raise SpkverError("No subsystem of this system has vectors. Train the default system.")
    if asked is not None and asked not in able:
        raise SpkverError(f"This system has no vectors named '{asked}'. {suggest(asked, able)}")

    def preference(name: str) -> tuple[bool, ...]:
        return able[name].hears_audio, able[name].pretrained, able[name].evidence == "cepstral"

    return asked or max(able, key=preference)


def _extract(system: TrainedSystem, name: str, cut: Cut) -> Arrays | None:
    """The vector of all the speech, also where two people take turns."""
    subsystem, heard = system.subsystems[name], system.listen(cut.raw())
    if heard.speech_seconds < steps.LEAST_SPEECH:
        return None
    with working_on(subsystem.author, f"utterance '{cut.name}'"):
        test = subsystem.represent(heard.speech)
        vector = None if test is None else subsystem.vector(test)
        return None if vector is None else {"vector": np.asarray(vector, np.float32)}
