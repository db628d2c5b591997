"""Training examples: one or two voices, resampled, through a channel, in noise."""

from dataclasses import dataclass

import numpy as np
import soxr
from labels import resample_f0
from spkver_plugins.pitchnet.features import analyse, pad, peak_level, step_power
from stretches import Rng, synthesise

from spkver.channels import sounds
from spkver.channels.channel import Channel
from spkver.channels.codecs import round_trip
from spkver.channels.mixing import add_at
from spkver.pitch.frames import HOP, RATE

FRAMES = 320
CODECS = ["mu-law", "a-law", "gsm", "adpcm"]
Clip = tuple[np.ndarray, np.ndarray]
"""Samples at 8 kHz, and F0 labels at every multiple of 10 ms: 0 is unvoiced, NaN in doubt."""


@dataclass
class Examples:
    speakers: list[Clip]
    talkers: int
    rng: Rng

    def speech(self, speaker: int) -> Clip:
        """A cut, played faster or slower so that every pitch and vocal tract length is met."""
        audio, f0 = self.speakers[speaker]
        spread = 0.4 if self.rng.random() < 0.2 else 0.12
        speed = np.round(40 * np.exp(np.clip(self.rng.normal(0, spread), -0.5, 0.7))) / 40
        frames = int(FRAMES * speed) + 2
        start = self.rng.integers(len(f0) - frames)
        cut = soxr.resample(audio[start * HOP : (start + frames) * HOP], RATE * speed, RATE, "MQ")
        f0 = resample_f0(np.arange(frames), f0[start : start + frames], np.arange(FRAMES) * speed)
        return cut[: FRAMES * HOP], speed * f0

    def voice(self, speaker: int, synthetic: bool, telephone: bool) -> Clip:
        audio, f0 = synthesise(FRAMES, self.rng) if synthetic else self.speech(speaker)
        return self.through_channel(audio, telephone), f0

    def through_channel(self, audio: np.ndarray, telephone: bool) -> np.ndarray:
        """One talker's way to the recorder. Now and then it is direct, as in a studio."""
        direct = not telephone and self.rng.random() < 0.35
        channel = Channel(RATE) if direct else Channel.draw(RATE, self.rng, telephone)
        return channel(audio.astype(np.float32), self.rng)

    def noise(self) -> np.ndarray:
        return sounds.random_noise(FRAMES * HOP, RATE, self.rng)

    def recorded(self, audio: np.ndarray) -> np.ndarray:
        """What the recorder does to the whole scene: hum or a codec, now and then."""
        kind = self.rng.random()
        if kind < 0.05:
            return add_at(audio, sounds.buzz(RATE, self.rng), self.rng.uniform(22, 45))
        if kind < 0.2:
            return round_trip(audio, RATE, self.rng.choice(CODECS))
        return audio

    def one_talker(self) -> Clip:
        rng = self.rng
        first, second = rng.choice(len(self.speakers), 2, replace=False)
        synthetic = rng.random() < 0.15
        telephone = rng.random() < (0.15 if synthetic else 0.4)
        audio, f0 = self.voice(first, synthetic, telephone)
        if rng.random() < 0.12 and not synthetic and self.talkers == 1:
            (other, other_f0), down = self.voice(second, False, telephone), rng.uniform(2, 25)
            audio = add_at(audio, other, down)
            if down < 18:  # heard alone, a voice this loud could be either talker's
                f0[(f0 == 0) & (other_f0 != 0)] = np.nan
        if rng.random() < (0.3 if telephone else 0.6):
            audio = add_at(audio, self.noise(), rng.triangular(-7, -2, 32))
        return audio, f0[:, None]

    def two_talkers(self) -> Clip:
        rng = self.rng
        if rng.random() < 0.1:
            audio, f0 = self.one_talker()
            return audio, np.c_[f0, np.zeros(FRAMES)]
        synthetic, telephone = rng.random() < 0.08, rng.random() < 0.45
        pair = rng.choice(len(self.speakers), 2, replace=False)
        (first, first_f0), (second, second_f0) = (self.voice(s, synthetic, telephone) for s in pair)
        audio = add_at(first, second, abs(rng.normal(0, 5)))
        if rng.random() < 0.2:
            audio = add_at(audio, self.noise(), rng.uniform(5, 35))
        return audio, np.c_[first_f0, second_f0]

    def nobody(self) -> Clip:
        white = self.rng.random() < 0.5
        noise = sounds.white_noise(FRAMES * HOP, self.rng) if white else self.noise()
        audio = self.through_channel(noise, telephone=self.rng.random() < 0.2)
        return audio, np.zeros((FRAMES, self.talkers))

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """Features (FRAMES / 2, WIDTH) and labels (FRAMES, talkers)."""
        scene = self.one_talker if self.talkers == 1 else self.two_talkers
        audio, f0 = self.nobody() if self.rng.random() < 0.05 / self.talkers else scene()
        samples = pad(self.recorded(audio))
        level = peak_level(step_power(samples))[: FRAMES // 2]
        features, _ = analyse(samples, level)
        return features.astype(np.float16), f0.astype(np.float32)
