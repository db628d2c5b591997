"""A subsystem round any function from audio to a speaker vector."""

import math
from abc import abstractmethod

import numpy as np
from pydantic import Field

from spkver.parts.backend import BackendOptions
from spkver.parts.vector_subsystem import VectorSubsystem
from spkver.plugin.options import AfterTraining
from spkver.plugin.recording import Recording
from spkver.plugin.training import Augmentation, TrainingSet
from spkver.storage import Arrays

TRAINING_SECONDS = 4
"""Of each training copy. Many short ones show more channels than a few long ones."""
STRETCH_SECONDS = 4
"""Of each stretch that is taken from a recording too long to be heard whole."""
FULL_BAND = 7 / 8
"""Speech that stops below this share of the network's band gets hiss."""


class Embedding(VectorSubsystem):
    """Write `embed`. Training, enrolment and scoring are the back end's."""

    pretrained = True
    rate = 16000
    """The sample rate, in Hz, at which `embed` gets its audio."""

    class Options(BackendOptions):
        piece_seconds: AfterTraining[float] = Field(
            20, ge=2, le=300, description="Longer audio is cut up, and its vectors are averaged."
        )
        most_seconds: AfterTraining[float | None] = Field(
            None, ge=2, description="The most speech that is heard of one recording."
        )
        hiss_db: float | None = Field(
            None, ge=10, description="Fill the gaps in narrow speech with hiss this far below it."
        )
        train_hours: float = Field(
            1.5, gt=0, le=1000, description="About the most audio that trains the back end."
        )

    @abstractmethod
    def embed(self, audio: np.ndarray) -> np.ndarray | None:
        """The vector of one piece of audio, or None if it has too little speech."""

    def train(self, data: TrainingSet) -> None:
        copies = self.training_copies(data)
        stored = copies.compute(self._hear_copy)
        self.learn([result.load() for result in stored], copies.speakers)

    def training_copies(self, data: TrainingSet) -> TrainingSet:
        """Pieces of the training speech, as they are and through other channels."""
        pieces = max(round(3600 * self.options.train_hours / TRAINING_SECONDS), 10)
        how = Augmentation(pieces=pieces, speeds=False, channels=1, overlaps=0)
        return data.copies(how)

    def extract(self, recording: Recording) -> np.ndarray | None:
        return self.hear(recording.audio(self.rate), recording.bandwidth)

    def hear(self, audio: np.ndarray, bandwidth: float) -> np.ndarray | None:
        """The vector of each piece of the audio that has one, or None if none has."""
        if not self.is_format1:
            audio = self._with_hiss(self.shortened(audio), bandwidth)
        count = max(math.ceil(len(audio) / self.rate / self.options.piece_seconds), 1)
        vectors = [v for v in map(self.embed, np.array_split(audio, count)) if v is not None]
        return np.stack(vectors) if vectors else None

    def _hear_copy(self, copy: Recording) -> Arrays | None:
        from spkver.speech.band import bandwidth

        audio = copy.audio(self.rate)[: TRAINING_SECONDS * self.rate]
        # A simulated microphone may leave less than the band that the copy states.
        frames = np.ones(len(audio) * 100 // self.rate, bool)
        hertz = min(copy.bandwidth, bandwidth(audio, self.rate, frames))
        vector = self.embed(self._with_hiss(audio, hertz))
        return None if vector is None else self.summarise(np.stack([vector]), hertz)

    def shortened(self, audio: np.ndarray) -> np.ndarray:
        """At most `most_seconds`, in stretches that are spread evenly over the recording."""
        most = self.options.most_seconds
        if most is None or len(audio) <= most * self.rate:
            return audio
        count = math.ceil(most / STRETCH_SECONDS)
        length = int(most * self.rate / count)
        starts = np.linspace(0, len(audio) - length, count).astype(int)
        return np.concatenate([audio[start : start + length] for start in starts])

    def _with_hiss(self, audio: np.ndarray, bandwidth: float) -> np.ndarray:
        """Telephones and codecs leave parts of the spectrum empty, unlike a network's training."""
        if self.options.hiss_db is None or bandwidth > FULL_BAND * self.rate / 2 or not len(audio):
            return audio
        hiss = np.random.default_rng(0).standard_normal(len(audio), np.float32)
        return audio + hiss * np.float32(audio.std() * 10 ** (-self.options.hiss_db / 20))
