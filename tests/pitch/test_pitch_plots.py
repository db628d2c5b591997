import io

import numpy as np
import pytest
from scipy import stats

from spkver import PitchTrack
from spkver.pitch.ltm import LTM
from spkver.pitch.plots import ltm_quantiles, pitch_figure


def test_the_mixtures_quantiles_invert_its_distribution():
    ltm, shares = LTM(np.log(120), 0.1, 0.15, 0.8, 0.05), np.linspace(0.01, 0.99, 30)
    modes = stats.norm(np.log([60, 120, 240]), 0.1)
    assert np.allclose(modes.cdf(ltm_quantiles(ltm, shares)[:, None]) @ ltm[2:], shares, atol=1e-4)


def test_a_tone_is_drawn_at_its_frequency_and_time():
    audio = np.sin(2 * np.pi * 300 * np.arange(16000) / 8000)
    audio[:12000] = 0
    track = PitchTrack(np.arange(200) / 100, np.c_[300 * (np.arange(200) >= 150), np.zeros(200)])
    axes = pitch_figure(audio, 8000, track).axes[0]
    image, (left, right, bottom, top) = axes.images[0].get_array(), axes.images[0].get_extent()
    row, column = np.add(np.unravel_index(image.argmax(), image.shape), 0.5) / image.shape
    assert bottom + row * (top - bottom) == pytest.approx(300, abs=4)
    assert left + column * (right - left) > 1.5
    assert [len(line.get_xdata()) for line in axes.lines] == [50, 0]


@pytest.mark.parametrize(("samples", "f0"), [(0, 0), (3, 0), (8000, 0), (8000, 100)])
def test_degenerate_tracks_and_odd_titles_can_be_drawn(samples, f0):
    times = np.arange(samples // 80 + 1) / 100
    picture = io.BytesIO()
    figure = pitch_figure(np.zeros(samples), 8000, PitchTrack(times, f0 + 0 * times), r"$\oops$")
    figure.savefig(picture)
    assert picture.getvalue().startswith(b"\x89PNG")
