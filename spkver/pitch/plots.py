"""Pictures of a pitch track. Each `draw_` function draws on axes that it is given."""

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from spkver.pitch.ltm import LTM, OCTAVE, fit_ltm
from spkver.pitch.track import PitchTrack

COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7")
COLUMNS = 1500
"""The most spectra that are drawn: about one for each pixel."""
WINDOW = 0.064
DEPTH_DB = 55
FEWEST_FRAMES = 10
TICKS = np.array([25, 35, 50, 70, 100, 140, 200, 280, 400, 560, 800, 1100, 1600])


def pitch_figure(
    audio: np.ndarray, rate: int, track: PitchTrack, title: str = "", start: float = 0
) -> Figure:
    """The tracks over the spectrogram; below, each talker's LTM fit and its QQ plot.

    `start` is the time of the first sample, on the track's clock.
    """
    height = 4.2 + 3 * track.talkers
    figure = Figure(figsize=(11, height))
    grid = figure.add_gridspec(1 + track.talkers, 2, height_ratios=[1.5] + [1] * track.talkers)
    grid.update(left=0.07, right=0.98, bottom=0.55 / height, top=1 - 0.4 / height, hspace=0.38)
    above = figure.add_subplot(grid[0, :])
    draw_spectrogram(above, audio, rate, top=max(1000, 1.2 * track.f0.max(initial=0)), start=start)
    draw_tracks(above, track)
    above.set_title(title, parse_math=False)
    for talker, f0 in enumerate(track.f0.T):
        left, right = (figure.add_subplot(grid[1 + talker, side]) for side in (0, 1))
        if np.count_nonzero(f0) < FEWEST_FRAMES:
            left.text(0, 0.5, f"Talker {talker + 1}: too few voiced frames for a fit")
            left.set_axis_off()
            right.set_axis_off()
            continue
        ltm, colour = fit_ltm(f0), COLOURS[talker % len(COLOURS)]
        draw_ltm(left, f0, ltm, colour)
        draw_qq(right, f0, ltm, colour)
    return figure


def draw_spectrogram(
    axes: Axes, audio: np.ndarray, rate: int, top: float = 1000, start: float = 0
) -> None:
    """A narrowband spectrogram, up to `top` Hz."""
    size, samples = round(WINDOW * rate), audio if len(audio) else np.zeros(1)
    edges = np.linspace(0, len(samples), min(COLUMNS, 200 * len(samples) // rate + 1) + 1)
    places = ((edges[1:] + edges[:-1]) / 2).astype(int)[:, None] + np.arange(size) - size // 2
    frames = samples.take(places, mode="clip")
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(size)
    spacing = rate / (2 * size)
    spectra = np.abs(np.fft.rfft(frames, 2 * size))[:, : int(top / spacing) + 2]
    decibels = 20 * np.log10(spectra.T + 1e-9)
    loudest = max(decibels.max(), -60)
    extent = (start, start + len(samples) / rate, -spacing / 2, (len(decibels) - 0.5) * spacing)
    image = axes.imshow(decibels, "Greys", aspect="auto", origin="lower", extent=extent)
    image.set_clim(loudest - DEPTH_DB, loudest + 15)  # never black, so that the tracks stand out
    axes.set(xlim=extent[:2], ylim=(0, top), xlabel="Time (s)", ylabel="Frequency (Hz)")


def draw_tracks(axes: Axes, track: PitchTrack) -> None:
    size = 3 if len(track.times) < 2 * COLUMNS else 1
    for talker, f0 in enumerate(track.f0.T):
        colour, label = COLOURS[talker % len(COLOURS)], f"Talker {talker + 1}"
        axes.plot(track.times[f0 > 0], f0[f0 > 0], ".", ms=size, color=colour, label=label)
    if track.talkers > 1:
        axes.legend(loc="upper right", markerscale=9 / size)


def draw_ltm(axes: Axes, f0: np.ndarray, ltm: LTM, colour: str = COLOURS[0]) -> None:
    """The histogram of log F0, and the density of the fitted mixture."""
    log_f0 = np.log(f0[f0 > 0])
    reach = OCTAVE + 2 * ltm.std
    low, high = min(ltm.mean - reach, log_f0.min()), max(ltm.mean + reach, log_f0.max())
    heights, edges = np.histogram(log_f0, 80, (low, high), density=True)
    axes.stairs(heights, edges, fill=True, color=colour, alpha=0.5)
    grid = np.linspace(low, high, 400)
    axes.plot(grid, ltm.density(grid), color="black", lw=1.2)
    ticks = TICKS[(np.log(TICKS) >= low) & (np.log(TICKS) <= high)]
    axes.set_xticks(np.log(ticks), map(str, ticks))
    axes.yaxis.set_major_locator(NullLocator())
    axes.set(xlim=(low, high), xlabel="F0 (Hz, log scale)", ylabel="Density")
    axes.set_title(
        f"LTM: {np.exp(ltm.mean):.0f} Hz, s.d. {12 * ltm.std / OCTAVE:.1f} semitones, "
        f"{ltm.halved:.0%} halved, {ltm.doubled:.0%} doubled",
        fontsize=10,
    )


def draw_qq(axes: Axes, f0: np.ndarray, ltm: LTM, colour: str = COLOURS[0]) -> None:
    """Quantiles of F0 against the mixture's, and against those of one lognormal."""
    log_f0 = np.log(f0[f0 > 0], dtype=np.float64)
    points = min(len(log_f0), 200)
    shares = (np.arange(points) + 0.5) / points
    observed = np.exp(np.quantile(log_f0, shares))
    normal = log_f0.mean() + log_f0.std() * np.array([NormalDist().inv_cdf(p) for p in shares])
    axes.plot(np.exp(normal), observed, ".", ms=3, color="0.65", label="One lognormal")
    axes.plot(np.exp(ltm_quantiles(ltm, shares)), observed, ".", ms=4, color=colour, label="LTM")
    axes.axline((observed[points // 2],) * 2, slope=1, color="black", lw=0.8)
    axes.set(xlabel="Model quantile (Hz)", ylabel="Observed quantile (Hz)")
    axes.set_title("QQ plot", fontsize=10)
    axes.legend(loc="upper left", markerscale=2)


def ltm_quantiles(ltm: LTM, shares: np.ndarray) -> np.ndarray:
    """The log F0 below which the mixture has each share of its mass."""
    edges = ltm.mean + (OCTAVE + 6 * ltm.std) * np.linspace(-1, 1, 4001)
    mass = np.r_[0, np.cumsum(ltm.density((edges[1:] + edges[:-1]) / 2))]
    return np.interp(shares, mass / mass[-1], edges)
