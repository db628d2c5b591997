"""Test signals from the voice synthesiser, whose pitch is known."""

import numpy as np

from spkver.synthesis.glottis import harmonics
from spkver.synthesis.tract import through_tract

NEUTRAL_FORMANTS = np.array([500.0, 1500.0, 2500.0, 3400.0])
BANDWIDTH, TILT_CORNER = 250.0, 150.0
"""In Hz. The formants are wide and the source is dull, so that the low harmonics are strong."""


def voice(
    f0: np.ndarray, rate: int, formants: np.ndarray = NEUTRAL_FORMANTS, seed: int = 0
) -> np.ndarray:
    """A vowel that follows `f0`, given for each sample in Hz, with faint noise where that is 0."""
    # A uniform tube has a formant in every kilohertz, up to half the rate.
    formants = np.r_[formants, np.arange(4500, rate / 2, 1000)]
    bandwidths, tilt = np.full(len(formants), BANDWIDTH), np.exp(-2 * np.pi * TILT_CORNER / rate)
    vowel = through_tract(harmonics(f0, rate), rate, formants, bandwidths, tilt)
    noise = np.random.default_rng(seed).normal(0, 3e-4, len(f0))
    return (0.4 * vowel / max(np.abs(vowel).max(), 1e-9) + noise).astype(np.float32)


def babble(speaker: int, take: int, seconds: int, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Syllables, three a second, in a speaker's own pitch and tract; and each sample's F0."""
    own, random = np.random.default_rng(speaker), np.random.default_rng([speaker, take])
    pitch = 90 * 2.8 ** (speaker * 0.382 % 1)
    formants = NEUTRAL_FORMANTS * own.uniform(0.8, 1.2, 4)
    progress = np.linspace(0, 1, rate // 3)
    audio, f0 = [], []
    for _ in range(3 * seconds):
        glide = pitch * np.exp(np.interp(progress, [0, 0.4, 0.8], random.normal(0, 0.06, 3)))
        f0.append(glide * (progress < 0.8))
        vowel = formants * random.uniform(0.9, 1.1, 4)
        audio.append(random.uniform(0.4, 1) * voice(f0[-1], rate, vowel, take + len(f0)))
    return np.concatenate(audio), np.concatenate(f0)
