"""What tells two talkers of one recording apart: a row of numbers for each chunk of speech.

The mean spectrum is not removed from the talkers, so a difference of microphone counts too.
"""

import numpy as np

from .spectra import HOP, RATE, magnitudes, mel_bands, triangles, windows

CHUNK = 16
"""Frames of speech that are described together, and get the same talker."""
SPECTRA_PER_CHUNK = 4
SIZE, BANDS = 384, 32
BLOCK = 512
"""Spectra that are analysed at once."""
PITCHES = np.geomspace(60, 420, 72)
PITCH_BINS = slice(3, 67)
"""The part of the spectrum, up to 1,400 Hz, whose harmonics give a rough pitch."""
REGISTERS = 12
WIDTH = 2 * BANDS + REGISTERS


def _combs() -> np.ndarray:
    """(bins, PITCHES) weights that peak at each harmonic, and ignore the spectrum's envelope."""
    hertz = np.fft.rfftfreq(SIZE, 1 / RATE)[PITCH_BINS, None]
    taper = np.cos(0.5 * np.pi * hertz / hertz[-1]) * np.minimum(hertz / PITCHES, 1) ** 2
    combs = np.cos(2 * np.pi * hertz / PITCHES) * taper
    envelopes = np.linalg.qr(np.vander(hertz[:, 0] / hertz[-1], 3)).Q
    combs -= envelopes @ (envelopes.T @ combs)
    return (combs / np.linalg.norm(combs, axis=0)).astype(np.float32)


TO_BANDS, TO_PITCHES = mel_bands(SIZE, BANDS), _combs()
TO_REGISTERS = triangles(np.arange(len(PITCHES)), np.linspace(5, len(PITCHES) - 8, REGISTERS))


def describe_chunks(audio: np.ndarray, spoken: np.ndarray) -> np.ndarray:
    """(chunks, WIDTH), for each whole CHUNK of the frames whose numbers are in `spoken`.

    The parts are the band levels of voiced sounds, those of unvoiced sounds, and the share of
    each register of pitch. Each is relative to the whole recording's.
    """
    gap = CHUNK // SPECTRA_PER_CHUNK
    chosen = spoken[gap // 2 : len(spoken) // CHUNK * CHUNK : gap]
    frames = windows(audio, SIZE)
    starts = np.clip(chosen * HOP + (HOP - SIZE) // 2, 0, len(frames) - 1)
    blocks = [_analyse(frames[starts[i : i + BLOCK]]) for i in range(0, len(starts), BLOCK)]
    levels, registers, voicing = (np.concatenate(part) for part in zip(*blocks, strict=True))
    parts = [(levels, voicing), (levels, 1 - voicing), (registers, voicing)]
    return np.hstack([_chunk_deviations(values, weights) for values, weights in parts])


def _analyse(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's log band levels, its register, and how clearly it is voiced, from 0 to 1."""
    spectra = magnitudes(frames)
    bands = spectra @ TO_BANDS
    floor = bands @ np.full((BANDS, 1), 3e-3 / BANDS, np.float32) + np.float32(1e-20)
    salience = np.log(spectra[:, PITCH_BINS] / floor + 30) @ TO_PITCHES
    best = salience.argmax(axis=1)
    voicing = np.clip(0.7 * salience[np.arange(len(best)), best] - 1, 0, 1)
    return np.log(bands + floor), TO_REGISTERS[best], voicing


def _chunk_deviations(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    deviations = values - weights @ values / (weights.sum() + np.float32(1e-6))
    chunks = deviations.reshape(-1, SPECTRA_PER_CHUNK, values.shape[1])
    return (weights.reshape(-1, 1, SPECTRA_PER_CHUNK) @ chunks)[:, 0]
