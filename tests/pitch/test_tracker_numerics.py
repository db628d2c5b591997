from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkver.pitch import correlation, frames, viterbi

seeds = st.integers(0, 1000)


@given(seeds, st.integers(1, 2))
def test_the_best_path_is_the_best_of_all_paths(seed, talkers):
    rng = np.random.default_rng(seed)
    f0, merit = rng.choice([0, 80, 100, 300], (4, 3, talkers)), rng.random((4, 3))

    def cost(a, b):
        return min(0.7 * abs(np.log2(a / b)), 0.9) if a and b else 0.3 * (a != b)

    def total(path):
        moves = pairwise(f0[range(4), path])
        return merit[range(4), path].sum() - sum(sum(map(cost, a, b)) for a, b in moves)

    best = max(map(total, product(range(3), repeat=4)))
    assert total(viterbi.best_path(f0, merit, 0.7, 0.3, 0.9)) == pytest.approx(best, abs=1e-5)


def test_voicing_ignores_a_blip_that_does_not_pay_for_its_switches():
    evidence = np.array([-1, 0.3, -1, 1, 1, -0.3, 1])
    assert viterbi.decide_voicing(evidence, 0.2).tolist() == [0, 0, 0, 1, 1, 1, 1]


@given(seeds, st.integers(1, 3), st.sampled_from([20, 40]), st.integers(2, 110))
def test_correlation_is_the_cosine_between_two_stretches(seed, span, hop, lags):
    margin, length = correlation.reach(lags, hop, span), span * hop
    samples = np.random.default_rng(seed).standard_normal(2 * margin + 3 * hop + 1, np.float32)
    result, power = correlation.correlate(samples, hop, lags, span, margin)
    assert result.shape == (lags, 4)
    for frame, lag in product(range(4), range(lags)):
        start = margin + frame * hop - length // 2 - lag // 2
        a, b = samples[start:][:length], samples[start + lag :][:length]
        assert result[lag, frame] == pytest.approx(a @ b / np.sqrt(a @ a * (b @ b)), abs=1e-4)
        assert lag or power[frame] == pytest.approx(np.mean(a**2), rel=1e-4)


@given(st.floats(62, 490))
def test_a_peak_is_found_between_coarse_lags(f0):
    lags = np.arange(correlation.count_lags(60, 2000), dtype=np.float32)
    fine = correlation.at_full_rate(np.cos(2 * np.pi * f0 * lags / 2000)[:, None], 2000)
    found, merit = correlation.pick_peaks(fine, 60.0, 500.0, 3, 0.03)
    assert found[0, merit.argmax()] == pytest.approx(f0, rel=0.005)


@given(st.integers(0, 2000), st.integers(1, 7))
def test_excerpts_hold_every_frame_once(samples, size):
    audio = np.arange(samples, dtype=np.float32)
    pieces = [frames.windows(x, 201, frames.HOP) for x in frames.excerpts(audio, 100, size)]
    places = np.arange(frames.count_frames(audio))[:, None] * frames.HOP + np.arange(-100, 101)
    expected = np.diff(places.clip(0, max(samples - 1, 0)))
    np.testing.assert_allclose(np.diff(np.vstack(pieces)), expected, atol=1e-3)
