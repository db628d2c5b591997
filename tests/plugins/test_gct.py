import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from spkver_plugins.gct import (
    GctKalman,
    GctTvgmm,
    cancel,
    gratings,
    kalman,
    linking,
    patches,
    published,
    tvgmm,
)

from spkver import SpkverError
from spkver.pitch import metrics

LIMITS = (60.0, 500.0)
seeds = st.integers(0, 1000)


def mixture(*contours):
    """Synthetic voices with these F0s every 10 ms: the audio, and the F0 (frames, talkers)."""
    f0 = np.column_stack(contours).astype(float)
    per_sample = np.repeat(f0, 80, axis=0)[40:]
    phase = 2 * np.pi * np.cumsum(per_sample, axis=0) / 8000
    parts = (np.cos(k * phase + k**2) / k**0.5 * (k * per_sample < 3800) for k in range(1, 35))
    return (0.03 * sum(parts) * (per_sample > 0)).sum(axis=1).astype(np.float32), f0


def test_a_grating_peak_gives_the_pitch_and_its_slope():
    audio, f0 = mixture(100 * 2 ** (np.arange(40) / 32))
    found = gratings.find_candidates(audio, LIMITS)
    best = (np.arange(10, 30), found.merit[10:30].argmax(axis=1))
    np.testing.assert_allclose(found.f0[best], f0[10:30, 0], rtol=0.015)
    assert found.slope[best].mean() == pytest.approx(1 / 32, rel=0.25)


def test_published_candidates_are_the_peaks_of_a_plain_2d_fft():
    audio, _ = mixture(np.linspace(130, 150, 40))
    found = patches.find_candidates(audio, np.array([20.0]), 2, LIMITS)[0, ::2]
    windows = [audio[1110 + 20 * n :][:200] * np.hanning(202)[1:-1] for n in range(40)]
    spectrogram, taper = np.abs(np.fft.rfft(windows, 512)), np.outer(np.hamming(40), np.hamming(38))
    for first, candidate in zip(patches.FIRST_BINS, found, strict=True):
        patch = spectrogram[:, first : first + 38]
        patch = patch - np.average(patch, axis=1, weights=np.hamming(38), keepdims=True)
        ridge = np.abs(np.fft.fft2(patch * taper, (40, 4096))).max(axis=0)
        lag = (300 + ridge[300:1070].argmax()) / 8
        assert candidate == pytest.approx(8000 / lag, rel=0.01)


def test_cancelling_removes_one_voice_and_keeps_another():
    (glide, f0), (other, _) = mixture(120 * 2 ** (np.arange(50) / 200)), mixture(np.full(50, 197))

    def left(audio):
        residual = cancel.cancel(audio, f0[:, 0], np.full(50, 1 / 200))
        return (np.abs(np.fft.rfft([residual[400:-400], audio[400:-400]]))[:, :600] ** 2).sum(1)

    assert np.divide(*left(glide)) < 0.02
    assert np.divide(*left(other)) > 0.5


@given(seeds)
def test_an_em_step_is_bayes_rule_and_a_weighted_polynomial_fit(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(150, 20, (12, 6)), rng.uniform(50, 100, (12, 6))
    means = np.tile([135.0, 165.0], (12, 1))
    seen = tvgmm.Observations(values, weights, np.zeros_like(values))
    fitted = tvgmm.fit(means, seen, tvgmm.Pieces.whole(12, 2), 15, iterations=1)
    densities = norm.pdf(values, means.T[:, :, None], 15)
    for density, curve in zip(densities, fitted.T, strict=True):
        shares = np.sqrt(weights * density / densities.sum(axis=0)).ravel()
        polynomial = np.polyfit(np.repeat(np.arange(12), 6), values.ravel(), 4, w=shares)
        np.testing.assert_allclose(curve, np.polyval(polynomial, np.arange(12)), rtol=1e-4)


@given(st.integers(0, 10), st.integers(1, 40))
def test_overlapping_pieces_reproduce_a_line_and_its_slope(start, length):
    line = 7 + 0.01 * np.arange(50)[:, None]
    means = np.zeros((50, 2))
    means[start : start + length, 1:] = line[start : start + length] + 0.02
    pieces = tvgmm.Pieces.overlapping(np.array([[1, start, start + length]]), 2, 6)
    seen = tvgmm.Observations(line, np.ones_like(line), np.full_like(line, 0.01))
    fitted = tvgmm.fit(means, seen, pieces, 0.1, 5, outlier=0.1, slope_weight=0.5)
    np.testing.assert_allclose(fitted, line * (means > 0), atol=1e-3)


def test_centroids_find_two_clusters():
    found = published.centroids(np.array([[210, 98, 102, 190, 100.0]]), 2)
    assert found.tolist() == [[100, 200]]


@given(seeds)
def test_the_kalman_smoother_gives_the_gaussian_posterior_mean(seed):
    observed, steps = np.random.default_rng(seed).normal(150, 20, (9, 1)), np.arange(9)
    slopes = np.tril(0.6 ** (steps[:, None] - steps))  # from independent random changes
    moves = np.cumsum(slopes, axis=0) - slopes[0]
    prior = 20**2 + 5**2 * moves @ moves.T
    gain = prior[:, 1:] @ np.linalg.inv(prior[1:, 1:] + 20**2 * np.eye(8))
    expected = observed[0] + gain @ (observed[1:] - observed[0])
    np.testing.assert_allclose(kalman.Model(0.6, 5, 20).smooth(observed), expected)


@pytest.mark.parametrize(("hertz", "harmonics"), [(110, 5), (200, 3), (260, 3), (330, 11)])
def test_the_kalman_tracker_follows_a_tone_that_leaves_patches_empty(hertz, harmonics):
    phase = 2 * np.pi * hertz * np.arange(4000) / 8000
    audio = sum(0.2 * np.sin(k * phase) / k for k in range(1, harmonics + 1))
    np.testing.assert_allclose(GctKalman().track(audio, 8000).f0[10:-10], hertz, rtol=0.02)


def test_kalman_training_learns_that_glides_persist():
    audio, f0 = mixture(np.linspace(100, 120, 80), np.linspace(230, 180, 80))
    options = GctKalman(talkers=2).train([(audio, f0)])
    assert options["persistence"] == pytest.approx(1, abs=0.02)
    assert GctKalman(**options).options.process_sd < 0.1


def test_kalman_training_needs_an_overlap():
    with pytest.raises(SpkverError, match="250 ms"):
        GctKalman().train([mixture(np.full(20, 100), np.full(20, 170))])


@given(seeds, st.integers(2, 4))
def test_linking_undoes_a_shuffle(seed, talkers):
    tracks = np.outer(np.linspace(1, 1.1, 30), [90, 140, 210, 320][:talkers])
    shuffled = np.random.default_rng(seed).permuted(tracks, axis=1)
    np.testing.assert_array_equal(linking.assign_talkers(shuffled), tracks)


def test_a_gap_is_bridged_only_under_another_voice():
    f0 = np.tile([100.0, 170.0], (60, 1))
    f0[15:20, 1] = f0[35:40] = 0
    restored = linking.restore_masked(f0)
    assert (restored[15:20, 1] == 170).all()
    assert not restored[35:40].any()


@pytest.mark.parametrize("pitches", [(100, 170), (190, 225), (95, 155, 260)])
def test_talkers_and_their_voicing_are_found(pitches):
    frames = np.arange(200)
    contours = [
        pitch * (1 + 0.03 * np.sin(frames / 15 + j)) * (np.abs(frames - 70 - 30 * j) < 60)
        for j, pitch in enumerate(pitches)
    ]
    audio, f0 = mixture(*contours)
    found = GctTvgmm(talkers=len(pitches)).track(audio, 8000).f0
    assert np.mean(metrics.relative_error(f0, found) < 0.03) > 0.9


@pytest.mark.parametrize("tracker", [GctTvgmm(talkers=2, preset="published"), GctKalman(talkers=2)])
def test_the_papers_methods_follow_separated_talkers(tracker):
    audio, f0 = mixture(np.linspace(105, 115, 60), np.linspace(200, 185, 60))
    found = tracker.track_overlaps(audio, 8000, np.array([[0, 0.6]])).f0
    assert metrics.relative_error(f0, found)[5:-5].max() < 0.2


def test_given_overlaps_voice_two_talkers_in_unison():
    audio, _ = mixture(np.full(80, 150))
    found = GctTvgmm(talkers=2).track_overlaps(audio, 8000, np.array([[0.2, 0.5]])).f0
    np.testing.assert_allclose(found[20:50], 150, rtol=0.01)
    assert ((found[np.r_[5:20, 50:75]] > 0).sum(axis=1) == 1).all()


def test_real_mixtures_are_tracked(corpora):
    pairs = []
    for file in sorted((corpora / "pitch/librispeech").glob("mixed-*/*.wav"))[::5]:
        track = GctTvgmm(talkers=2).track(*soundfile.read(file))
        pairs.append(metrics.align(np.loadtxt(file.with_suffix(".f0")), track))
    scores = metrics.score_two_talkers(pairs)
    assert scores["gpe"] < 12
    assert scores["frame_error"] < 25
