"""A whole channel, from the talker's room to the stored file, drawn at random."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft

from spkver.channels import responses, sounds
from spkver.channels.codecs import noise_suppressed, round_trip, transform_coded
from spkver.channels.mixing import add_at, add_stretch, at_peak, log_uniform, rms

NOISE_SECONDS = 4


@dataclass(frozen=True)
class Channel:
    """What one place and device do to every recording, in the order of these fields.

    Recordings that pass through one Channel share all of it, but not the moment in its sounds.
    Nothing here delays the speech.
    """

    rate: int
    suppression: float = 0
    """The strength of `noise_suppressed`, which takes away noise that the speech came with."""
    saturation: tuple[float, float] | None = None
    """The drive and the bias of a microphone that distorts."""
    backgrounds: tuple[tuple[np.ndarray, float], ...] = ()
    """Sounds that loop under the speech, each so many decibels below it."""
    room: np.ndarray | None = None
    gains: np.ndarray | None = None
    """The response of the microphone and the line, on `responses.grid`."""
    levelling: float = 0
    """How much of the syllables' changes in level a gain control removes, from 0 to 1."""
    clipping: float | None = None
    """The largest sample, as a multiple of the RMS."""
    coarseness: float = 0
    """Of `transform_coded`."""
    codec: str | None = None
    hiss_db: float | None = None

    @classmethod
    def draw(
        cls,
        rate: int,
        rng: np.random.Generator,
        telephone: bool = False,
        babble: np.ndarray | None = None,
    ) -> Self:
        """Always coloured, and with each other ill by chance. `babble` is a crowd, at `rate`."""

        def chance(probability: float) -> bool:
            return rng.random() < probability

        backgrounds = []
        if babble is not None and chance(0.15):
            backgrounds.append((babble, rng.uniform(10, 25)))
        if chance(0.7 if telephone else 0.45):
            noise = sounds.random_noise(NOISE_SECONDS * rate, rate, rng)
            backgrounds.append((noise, rng.uniform(5, 30)))
        gains = responses.colouring(rate, rng.uniform(2, 6), rng)
        if telephone:
            gains *= responses.telephone_band(rate, rng)
        elif chance(0.3):
            high = rng.uniform(0.65, 1) * rate / 2
            gains *= responses.band_pass(rate, log_uniform(rng, 30, 250), high)
        distorts = chance(0.5 if telephone else 0.15)
        return cls(
            rate,
            suppression=log_uniform(rng, 3, 30) if not backgrounds and chance(0.5) else 0,
            saturation=(rng.uniform(0.2, 1), rng.uniform(-0.4, 0.4)) if distorts else None,
            backgrounds=tuple(backgrounds),
            room=responses.room(rate, rng) if chance(0.35) else None,
            gains=gains,
            levelling=rng.uniform(0.2, 0.8) if chance(0.15) else 0,
            clipping=rng.uniform(1.5, 4) if chance(0.1) else None,
            coarseness=rng.uniform(0.5, 2) if chance(0.2) else 0,
            codec="gsm" if rate == 8000 and chance(0.03) else None,
            hiss_db=rng.uniform(20, 45) if chance(0.3) else None,
        )

    def with_background(self, sound: np.ndarray, ratio_db: float) -> Self:
        return replace(self, backgrounds=(*self.backgrounds, (sound, ratio_db)))

    def __call__(self, audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Pass float32 samples at `rate` through the channel. The result's peak is 0.7."""
        if self.suppression:
            audio = noise_suppressed(audio, self.rate, self.suppression)
        if self.saturation:
            drive, bias = self.saturation
            audio = np.tanh(np.float32(drive / rms(audio)) * audio + np.float32(drive * bias))
            audio -= audio.mean()
        for sound, ratio_db in self.backgrounds:
            audio = add_stretch(audio, sound, ratio_db, rng)
        audio = self._filtered(audio)
        if self.levelling:
            audio = self._levelled(audio)
        if self.clipping:
            limit = self.clipping * rms(audio)
            audio = np.clip(audio, -limit, limit)
        if self.coarseness:
            audio = transform_coded(audio, self.rate, self.coarseness)
        if self.codec:
            audio = round_trip(audio, self.rate, self.codec)
        if self.hiss_db is not None:
            audio = add_at(audio, sounds.white_noise(len(audio), rng), self.hiss_db)
        return at_peak(audio).astype(np.float32, copy=False)

    def _filtered(self, audio: np.ndarray) -> np.ndarray:
        if self.room is None and self.gains is None:
            return audio
        tail = self.rate // 20 if self.room is None else len(self.room)
        size = fft.next_fast_len(len(audio) + tail, real=True)
        spectrum = fft.rfft(audio, size)
        if self.room is not None:
            spectrum *= fft.rfft(self.room, size)
        if self.gains is not None:
            spectrum = responses.shaped(spectrum, self.gains)
        return fft.irfft(spectrum, size)[: len(audio)]

    def _levelled(self, audio: np.ndarray) -> np.ndarray:
        step = self.rate // 10
        blocks = np.resize(audio / rms(audio), (len(audio) // step + 1, step))
        gains = (np.sqrt(np.mean(blocks**2, axis=1)) + 0.2) ** -self.levelling
        centres = step * (np.arange(len(gains)) + 0.5)
        return audio * np.interp(np.arange(len(audio)), centres, gains).astype(np.float32)
