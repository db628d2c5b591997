"""Synthetic voices whose pitch is known."""

import numpy as np

NEUTRAL_FORMANTS = np.array([500.0, 1500.0, 2500.0, 3400.0])


def voice(
    f0: np.ndarray, rate: int, formants: np.ndarray = NEUTRAL_FORMANTS, seed: int = 0
) -> np.ndarray:
    """A vowel that follows `f0`, given for each sample in Hz, with faint noise where that is 0."""
    phase = np.pi * np.cumsum(f0) / rate + 0.1
    harmonics = int(0.48 * rate / max(f0.max(initial=0), 50))
    # The Dirichlet kernel is the sum of that many equal harmonics.
    pulses = (np.sin((2 * harmonics + 1) * phase) / np.sin(phase) - 1) * (f0 > 0)
    hertz = np.fft.rfftfreq(len(f0), 1 / rate)
    peaks = 1 + (2 / (1 + ((hertz[:, None] - formants) / 120) ** 2)).sum(axis=1)
    vowel = np.fft.irfft(np.fft.rfft(pulses) * peaks / (1 + (hertz / 400) ** 1.5), len(f0))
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
