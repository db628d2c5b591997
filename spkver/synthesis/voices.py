"""Synthetic voices: glottal pulses and noise through a vocal tract that moves between vowels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spkver.synthesis.glottis import count_cycles, pulses
from spkver.synthesis.tract import hop_length, through_tract

RATE = 8000
HOP = hop_length(RATE)
# Four formants in hertz, near those of a man's vowels in heed, hid, head, had, hod, hawed, who'd
# and heard, and their bandwidths.
VOWELS = np.array(
    [
        [280, 2250, 2950, 3500],
        [400, 1950, 2550, 3450],
        [540, 1800, 2500, 3450],
        [670, 1680, 2420, 3400],
        [720, 1100, 2450, 3350],
        [560, 860, 2420, 3300],
        [310, 900, 2250, 3250],
        [490, 1350, 1750, 3200],
    ]
)
BANDWIDTHS = np.array([80, 110, 160, 240])
SYLLABLES_PER_PHRASE = 7
SOFTNESS = 0.21
"""The share of a pulse that comes one sample late, which dulls the highest harmonics a little."""


@dataclass(frozen=True)
class Voice:
    pitch: float
    """The typical F0, in hertz."""
    pitch_range: float
    """The spread of the syllables' log F0."""
    formants: np.ndarray
    """Like VOWELS, for this speaker's tract and accent."""
    tilt: float
    """The pole of the glottal low-pass filter."""
    breath: float
    creak: float
    """The share of syllables in vocal fry, where every other pulse fails."""
    syllable_seconds: float

    @classmethod
    def draw(cls, sex: str, rng: np.random.Generator) -> Self:
        pitch, tract = {"m": (115, 1.0), "f": (205, 1.13)}[sex]
        accent = rng.lognormal(0, 0.035, VOWELS.shape)
        return cls(
            pitch=pitch * rng.lognormal(0, 0.14),
            pitch_range=0.1 * rng.lognormal(0, 0.3),
            formants=VOWELS * tract * rng.lognormal(0, 0.04) * accent,
            tilt=rng.uniform(0.8, 0.95),
            breath=rng.uniform(0.03, 0.15),
            creak=rng.beta(1.2, 10),
            syllable_seconds=0.22 * rng.lognormal(0, 0.12),
        )

    def on_another_day(self, rng: np.random.Generator) -> Self:
        return replace(
            self,
            pitch=self.pitch * rng.lognormal(0, 0.05),
            formants=self.formants * rng.lognormal(0, 0.015, VOWELS.shape),
        )


def speak(voice: Voice, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Babble at RATE: phrases of syllables, each a hiss or a gap and then a vowel."""
    samples = round(seconds * RATE)
    count = int(2 * seconds / voice.syllable_seconds) + 2
    edges = np.r_[0, np.cumsum(voice.syllable_seconds * rng.uniform(0.6, 1.4, count))]
    # Time is measured in syllables from here on: 2.5 is the middle of the third.
    clock = np.interp(np.arange(samples + HOP) / RATE, edges, np.arange(count + 1))
    middles = np.arange(count) + 0.6
    targets = voice.formants[rng.integers(len(VOWELS), size=count)]
    targets = targets * rng.lognormal(0, 0.03, targets.shape)
    formants = np.stack([np.interp(clock[::HOP], middles, column) for column in targets.T], 1)
    source = _excitation(voice, clock, count, rng)
    return through_tract(source, RATE, formants, BANDWIDTHS, voice.tilt)[:samples]


def _excitation(
    voice: Voice, clock: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    syllable, within = clock.astype(int), (clock % 1).astype(np.float32)
    in_phrase = (np.arange(count) + rng.integers(SYLLABLES_PER_PHRASE)) % SYLLABLES_PER_PHRASE
    declination = 0.5 - in_phrase / SYLLABLES_PER_PHRASE
    accents = voice.pitch * np.exp(voice.pitch_range * (rng.normal(size=count) + declination))
    f0 = np.interp(clock, np.arange(count) + 0.6, accents)
    creaky = (rng.random(count) < voice.creak)[syllable]
    odd_cycle = np.rint(count_cycles(f0, RATE)).astype(int) % 2 == 1
    sharp = np.where(creaky & odd_cycle, 0, pulses(f0, RATE))
    glottal = (1 - SOFTNESS) * sharp + SOFTNESS * np.roll(sharp, 1)

    loudness = rng.lognormal(0, 0.3, count) * (in_phrase < SYLLABLES_PER_PHRASE - 1)
    vowel = np.clip(2 * np.sin(np.pi * (within - 0.25) / 0.75), 0, 1)
    hiss = 0.03 * (rng.random(count) < 0.5)[syllable] * (within < 0.25)
    noise = rng.standard_normal(len(clock), np.float32)
    source = vowel * (glottal + 0.1 * voice.breath * noise) + hiss * noise
    return (loudness[syllable] * source).astype(np.float32)
