"""The `vectors` subsystem: speaker vectors that another toolkit made, found by utterance id."""

import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field, field_validator

from spkver import Arrays, Names, Recording, SpkverError, Subsystem, TrainingSet, hookimpl
from spkver.parts.backend import BackendOptions, Scoring
from spkver.parts.vector_subsystem import VectorSubsystem

log = logging.getLogger("spkver.vectors")

MOST_DIMENSIONS = 2048
"""For a back end that learns. Its matrices grow with the square of this."""


class Vectors(VectorSubsystem):
    """Vectors from Kaldi, WeSpeaker, SpeechBrain or `spkver embed`, in our back end and fusion."""

    name = "vectors"
    pretrained = True
    hears_audio = False
    normalised = False
    weight = 10.0

    class Options(BackendOptions):
        files: Names = Field([], description="The .npz, .ark or .scp files that hold them.")
        scoring: Scoring = Field("plain", description="How vectors are compared.")

        @field_validator("files")
        @classmethod
        def _from_any_folder(cls, files: list[str]) -> list[str]:
            return [str(Path(file).expanduser().absolute()) for file in files]

    def files(self) -> list[Path]:
        from spkver.data.vectors import archives_of

        return [path for file in self.options.files for path in (Path(file), *archives_of(file))]

    def train(self, data: TrainingSet) -> None:
        """The plain cosine needs no training vectors, so there may be none."""
        vectors = self._table()
        if len(next(iter(vectors.values()))) > MOST_DIMENSIONS:
            log.info("Vectors of over %d dimensions train no back end.", MOST_DIMENSIONS)
            return
        tests = [stored.load() for stored in data.compute(self.represent)]
        speakers = [speaker for speaker, test in zip(data.speakers, tests, strict=True) if test]
        log.info("%d of the %d training utterances have vectors.", len(speakers), len(tests))
        if len(set(speakers)) > 1:
            self.learn(tests, data.speakers)

    def extract(self, recording: Recording) -> np.ndarray | None:
        """An utterance may have none, as the altered copies that the calibration makes do not."""
        vector = self._table().get(recording.name)
        return None if vector is None else vector[None]

    def _table(self) -> Arrays:
        if not self.options.files:
            raise SpkverError("Name the files of vectors, as in --set vectors.files=a.scp,b.npz.")
        return _read(tuple(self.options.files), tuple(map(_stamp, self.options.files)))


def _stamp(file: str) -> int | None:
    return Path(file).stat().st_mtime_ns if Path(file).exists() else None


@lru_cache(maxsize=4)
def _read(files: tuple[str, ...], stamps: tuple[int | None, ...]) -> Arrays:
    """Read once in each process, and again if a file is replaced."""
    from spkver.data.vectors import read_vectors

    return read_vectors(files)


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Vectors]
