"""A subsystem round any function from audio to a speaker vector."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from spkver.parts.backend import Backend
from spkver.plugin import Arrays, Subsystem
from spkver.plugin.recording import Recording
from spkver.plugin.training import TrainingSet


class Embedding(Subsystem):
    """Write `embed`. Training, enrolment and scoring are the back end's."""

    rate = 16000
    """The sample rate, in Hz, at which `embed` gets its audio."""

    class Options(Backend):
        piece_seconds: float = Field(
            20, ge=2, le=300, description="Longer audio is cut up, and its vectors are averaged."
        )
        train_hours: float = Field(5, gt=0, description="The most audio that trains the back end.")

    @abstractmethod
    def embed(self, audio: np.ndarray) -> np.ndarray | None:
        """The vector of one piece of audio, or None if it has too little speech."""

    def train(self, data: TrainingSet) -> None:
        data = data.sample(3600 * self.options.train_hours, each=4)
        vectors, speakers = [], []
        for stored, speaker in zip(data.compute(self._pieces), data.speakers, strict=True):
            if pieces := stored.load():
                vectors += list(pieces["vectors"])
                speakers += [speaker] * len(pieces["vectors"])
        self.state |= self.options.fit(np.array(vectors), speakers)

    def enrol(self, recordings: Sequence[Recording]) -> Arrays | None:
        vectors = [pieces["vectors"] for pieces in map(self._pieces, recordings) if pieces]
        return self.options.describe(self.state, np.vstack(vectors)) if vectors else None

    def represent(self, recording: Recording) -> Arrays | None:
        return self.enrol([recording])

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        return self.options.compare(self.state, models, test)

    def _pieces(self, recording: Recording) -> Arrays | None:
        audio = recording.audio(self.rate)
        count = max(int(np.ceil(len(audio) / self.rate / self.options.piece_seconds)), 1)
        vectors = [v for v in map(self.embed, np.array_split(audio, count)) if v is not None]
        return {"vectors": np.stack(vectors)} if vectors else None
