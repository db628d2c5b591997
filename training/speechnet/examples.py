"""Training examples: speech, other sounds, or both, through a random channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from effects import EFFECTS
from labels import OTHER, SPEECH, label_frames
from music import Band

from spkver.channels.channel import Channel
from spkver.channels.mixing import add_at, change_speed, log_uniform, rms
from spkver.channels.responses import room
from spkver.channels.sounds import random_noise
from spkver.speech.features import STEP, features
from spkver.speech.spectra import HOP, RATE
from spkver.synthesis.voices import Voice, speak
from spkver.testing.signals import babble

STEPS = 128
SAMPLES = STEPS * STEP


@dataclass
class Examples:
    """All audio is float32 at 8 kHz."""

    readers: Sequence[np.ndarray]
    recordings: Sequence[Sequence[np.ndarray]]
    """Collections of sounds that are not speech. Each collection is used as often as another."""
    band: Band
    rng: np.random.Generator

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """(STEPS, WIDTH) features, and a label for each frame."""
        rng = self.rng
        scene = rng.choice([self._talk, self._no_talk, self._prompted], p=[0.47, 0.33, 0.2])
        audio, labels = scene()
        audio = audio.astype(np.float32) / rms(audio)
        if rng.random() < 0.75:
            audio = Channel.draw(RATE, rng, telephone=rng.random() < 0.5)(audio, rng)
        if rng.random() < 0.15:  # a short clip, amid digital silence
            start, length = rng.integers(STEPS // 2), rng.integers(12, STEPS // 2)
            for values in (audio.reshape(STEPS, -1), labels.reshape(STEPS, -1)):
                values[:start] = values[start + length :] = 0
        return features(audio, 0, STEPS).astype(np.float16), labels

    def _talk(self) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        audio, labels = self._voice()
        if rng.random() < 0.12:
            second, its_labels = self._voice()
            audio = add_at(audio, second, rng.uniform(0, 10))
            either = (labels == SPEECH) | (its_labels == SPEECH)
            labels = np.where(either, SPEECH, np.minimum(labels, its_labels))
        if rng.random() < 0.15:  # far from the microphone
            response = room(RATE, rng)
            response[0] = rng.uniform(0.1, 0.6)
            audio = Channel(RATE, room=response)(audio, rng)
        if rng.random() < 0.5:
            audio = add_at(audio, self._sound(), rng.uniform(0, 20))
        elif rng.random() < 0.25:
            audio = add_at(audio, self._noise(), rng.uniform(-2, 8))
        return audio, labels

    def _no_talk(self) -> tuple[np.ndarray, np.ndarray]:
        audio = self._sound()
        if self.rng.random() < 0.3:
            audio = add_at(audio, self._sound(), self.rng.uniform(0, 15))
        return audio, np.full(SAMPLES // HOP, OTHER, np.int8)

    def _prompted(self) -> tuple[np.ndarray, np.ndarray]:
        """Speech, part of which gives way to silence or another sound."""
        rng = self.rng
        (audio, labels), sound = self._talk(), self._sound()
        sound = sound * (rms(audio) / rms(sound) * log_uniform(rng, 0.1, 3) * (rng.random() < 0.85))
        start, stop = np.sort(rng.integers(-len(labels) // 3, 4 * len(labels) // 3, 2)).clip(0)
        audio[start * HOP : stop * HOP] = sound[start * HOP : stop * HOP]
        labels[start:stop] = OTHER
        return audio, labels

    def _voice(self) -> tuple[np.ndarray, np.ndarray]:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.05:
            audio = speak(Voice.draw(rng.choice(["m", "f"]), rng), SAMPLES / RATE, rng)
        elif kind < 0.075:
            audio = babble(rng.integers(1000), rng.integers(1000), 6, RATE)[0][:SAMPLES]
        else:
            speed = log_uniform(rng, 0.85, 1.2) if kind < 0.7 else log_uniform(rng, 0.7, 1.7)
            audio = self._stretch(self.readers, speed)
        return audio.astype(np.float32), label_frames(audio)

    def _noise(self) -> np.ndarray:
        return random_noise(SAMPLES, RATE, self.rng)

    def _sound(self) -> np.ndarray:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.22:
            return np.resize(self.band.play(SAMPLES / RATE), SAMPLES)
        if kind < 0.65:
            return EFFECTS[rng.integers(len(EFFECTS))](SAMPLES, rng).astype(np.float32)
        collection = self.recordings[rng.integers(len(self.recordings))]
        return self._stretch(collection, log_uniform(rng, 0.6, 1.6))

    def _stretch(self, recordings: Sequence[np.ndarray], speed: float) -> np.ndarray:
        """SAMPLES from one of the recordings. Short ones are strung together."""
        rng, pieces, missing = self.rng, [], int(SAMPLES * speed) + HOP
        choices = rng.integers(len(recordings), size=rng.integers(1, 5))
        while missing > 0:
            recording = recordings[rng.choice(choices)]
            start = rng.integers(max(len(recording) - missing, 1))
            pieces.append(recording[start : start + missing])
            missing -= len(pieces[-1])
        return change_speed(np.concatenate(pieces), speed)[:SAMPLES]
