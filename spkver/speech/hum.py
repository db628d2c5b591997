"""Finding and removing steady lines: mains buzz, whines and tones that last a whole recording.

A line stands out from its neighbours in the spectrum even at the quietest moments, and keeps its
phase for seconds, which no voice does. The first test is cheap, and picks what gets the second.
"""

import numpy as np

from .lines import STEP_SECONDS, Lines, phasors
from .notches import subtract_lines
from .spectra import RATE, magnitudes, spread, windows

SHORTEST = RATE
"""Samples. In less than this, a held vowel cannot be told from a line."""
SIZE, SPECTRA = 2048, 16
"""The size and the greatest number of the spectra in which candidates are sought."""
LOWEST, HIGHEST = 30.0, 3970.0
PROMINENCE = 2.0
"""How many times stronger than its surroundings a candidate is, in amplitude."""
MOST_LINES = 140
STRETCH = 5 * RATE
"""Samples over which a line must keep its phase."""
OFFSETS = 1024
"""The size of the transform that makes a rough frequency exact, to 0.025 Hz."""
SURE, LIKELY = 13.0, 3.5
"""The coherence needed by a line on its own, and by a harmonic of a buzz. Noise gives about 1."""
FAINTEST_LINE, FAINTEST_HUM = 10 ** (-65 / 20), 10 ** (-46 / 20)
"""The amplitudes, relative to the recording's, below which one line, or all, do not matter."""
TOLERANCE = 0.3
"""Hertz by which a measured harmonic may miss its multiple of the fundamental."""


def find_hum(audio: np.ndarray) -> np.ndarray:
    """The frequencies in Hz, rising, of the steady lines in audio at 8 kHz."""
    if len(audio) < SHORTEST:
        return np.empty(0)
    candidates, stretch = _prominent_peaks(audio)
    if len(candidates) == 0:
        return candidates
    hertz = _steady_lines(stretch, candidates)
    fundamental = _fundamental(hertz)
    if fundamental is None:
        return hertz
    harmonics = _harmonics(stretch, fundamental)
    apart = np.abs(hertz[:, None] - harmonics).min(axis=1, initial=np.inf) > 2
    return np.sort(np.r_[harmonics, hertz[apart]])


def remove_hum(audio: np.ndarray, rate: int, hertz: np.ndarray) -> np.ndarray:
    """A float32 copy of the audio without its DC offset and the lines at `hertz`."""
    cleaned = np.subtract(audio, audio.mean() if len(audio) else 0, dtype=np.float32)
    hertz = np.asarray(hertz, float)
    hertz = hertz[hertz < rate / 2]
    if len(hertz):
        subtract_lines(cleaned, rate, hertz)
    return cleaned


def _prominent_peaks(audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rough frequencies of the peaks that outlast the speech, and a stretch to test them on."""
    frames = windows(audio, SIZE, SIZE // 4)
    chosen = spread(len(frames), SPECTRA)
    spectra = magnitudes(frames[chosen])[:, 2:]  # an offset stays within two bins
    loudest = spectra.max(axis=1)
    sounding = loudest > 1e-5 * loudest.max()
    if sounding.sum() < 4:
        return np.empty(0), audio
    spectra = spectra[sounding] / loudest.max()
    level = np.sqrt(np.vdot(spectra, spectra) / len(spectra) / 1.5)
    quieter_half = np.sort(spectra, axis=0)[: len(spectra) // 2]
    quiet = quieter_half.mean(axis=0) + 1e-9

    # Each peak is compared with the bins 12 to 20 Hz below it, and with those above it.
    sides = np.convolve(quiet, np.ones(3) / 3, "same")
    bins = np.arange(int(LOWEST * SIZE / RATE) - 1, int(HIGHEST * SIZE / RATE) - 1)
    prominence = quiet[bins] / np.maximum(sides[bins - 4], sides[bins + 4])
    is_peak = (quiet[bins] > quiet[bins - 1]) & (quiet[bins] >= quiet[bins + 1])
    peaks = bins[is_peak & (prominence > PROMINENCE) & (quiet[bins] > FAINTEST_LINE * level)]
    if np.linalg.norm(quiet[peaks]) < FAINTEST_HUM * level:
        return np.empty(0), audio
    below, at, above = np.log(quiet[peaks + np.array([[-1], [0], [1]])])
    offsets = 0.5 * (below - above) / (below - 2 * at + above)

    middle = chosen[sounding][len(spectra) // 2] * SIZE // 4
    start = max(min(middle - STRETCH // 2, len(audio) - STRETCH), 0)
    stretch = audio[start : start + STRETCH]
    stretch = ((stretch - stretch.mean()) / loudest.max()).astype(np.float32)
    return ((peaks + 2 + offsets) * RATE / SIZE)[:MOST_LINES], stretch


def _phases(amplitudes: np.ndarray) -> np.ndarray:
    """Amplitudes of size 1, so that loud speech counts no more than a pause."""
    return amplitudes / (np.abs(amplitudes) + 1e-12)


def _steady_lines(stretch: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The exact frequencies of those candidates that keep their phase and never stop."""
    amplitudes = Lines(candidates, RATE).measure(stretch)
    steps = len(amplitudes)
    offsets = np.fft.fftfreq(OFFSETS, STEP_SECONDS)
    near = np.abs(offsets) < 2
    sums = np.fft.ifft(_phases(amplitudes).conj(), OFFSETS, axis=0)[near] * OFFSETS
    coherence = np.abs(sums) ** 2 / steps
    best = offsets[near][coherence.argmax(axis=0)]
    aligned = amplitudes * phasors(-STEP_SECONDS * np.arange(steps)[:, None] * best)
    direction = _phases(_phases(aligned).sum(axis=0))
    strength = np.sort((aligned * direction.conj()).real, axis=0)[steps // 2]
    absent = (np.abs(amplitudes) < 0.4 * strength).mean(axis=0)
    steady = (coherence.max(axis=0) > SURE) & (absent < 0.12)
    return (candidates + best)[steady]


def _fundamental(hertz: np.ndarray) -> float | None:
    """The frequency of which most lines are multiples, if chance does not explain that."""
    if len(hertz) < 3:
        return None
    guesses = (np.r_[hertz[0], np.diff(hertz)[:12]][:, None] / [1, 2, 3]).ravel()
    guesses = guesses[guesses > LOWEST]
    if len(guesses) == 0:
        return None
    # Each line that fits makes the guess more exact, and so lets it reach higher lines.
    moment, inertia, fitting = guesses.copy(), np.ones(len(guesses)), np.zeros(len(guesses))
    for line in hertz:
        multiple = np.rint(line * inertia / moment)
        slack = TOLERANCE * (1 + multiple / np.sqrt(inertia))
        fits = np.abs(line - multiple * moment / inertia) < slack
        moment += fits * multiple * line
        inertia += fits * multiple**2
        fitting += fits
    best = np.argmax(fitting + guesses / RATE)  # the highest, among equals
    return float(moment[best] / inertia[best]) if fitting[best] >= max(3, len(hertz) / 2) else None


def _harmonics(stretch: np.ndarray, fundamental: float) -> np.ndarray:
    """The multiples that are present. Where most are, so are those that the speech hides."""
    hertz = np.arange(fundamental, HIGHEST, fundamental)
    phases = _phases(Lines(hertz, RATE).measure(stretch))
    coherence = np.abs(phases.sum(axis=0)) ** 2 / len(phases)
    lead = np.cumsum(np.r_[0, (coherence > LIKELY) - 0.4])
    in_dense_run = np.arange(len(hertz)) < lead.argmax()
    return hertz[in_dense_run | (coherence > SURE)]
