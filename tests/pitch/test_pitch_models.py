import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from spkver_plugins.pitch_statistics import Gaussian, Ltm

from spkver import Contour
from spkver.pitch.ltm import fit_ltm, symmetric_kl
from spkver.pitch.prosody import prosodic_features, source_features


def contour(f0, audio=None):
    return Contour(np.float32(f0), lambda: np.float32(audio))


@given(st.floats(80, 250), st.floats(0.05, 0.2), st.floats(0, 0.3), st.floats(0, 0.15))
def test_ltm_recovers_its_parameters(centre, std, halved, doubled):
    rng, whole = np.random.default_rng(0), 1 - halved - doubled
    errors = rng.choice([0.5, 1, 2], 20_000, p=[halved, whole, doubled])
    ltm = fit_ltm(np.r_[0, 0, rng.lognormal(np.log(centre), std, 20_000) * errors])
    assert ltm == pytest.approx((np.log(centre), std, halved, whole, doubled), abs=0.015)
    assert ltm.vocal_fry == pytest.approx(halved / whole, abs=0.03)


@given(st.lists(st.floats(30, 1000), min_size=1, max_size=50))
def test_the_main_mode_is_the_heaviest_for_any_track(f0):
    ltm = fit_ltm(np.array(f0))
    assert np.isfinite(ltm).all()
    assert ltm.whole >= max(ltm.halved, ltm.doubled)


def test_symmetric_kl_is_the_integral():
    p, q = stats.norm(4.8, 0.15), stats.norm(5.0, 0.25)
    value, _ = integrate.quad(lambda x: (p.pdf(x) - q.pdf(x)) * (p.logpdf(x) - q.logpdf(x)), 2, 8)
    assert symmetric_kl(4.8, 0.15, 5.0, 0.25) == pytest.approx(value)


def test_the_gaussian_model_sheds_outliers():
    f0 = np.r_[np.random.default_rng(0).normal(120, 10, 2000), np.full(60, 240)]
    assert Gaussian().fit(contour(f0))["mean"] == pytest.approx(120, abs=1)


@pytest.mark.parametrize("model", [Ltm(), Gaussian()])
def test_models_abstain_without_voicing_and_cope_with_a_monotone(model):
    assert model.fit(contour(np.zeros(500))) is None
    low, high = (model.fit(contour(np.full(500, f0))) for f0 in (100, 150))
    same, other = model.score([low, high], low)
    assert same == 0
    assert -np.inf < other < model.neutral


def pulses(jitter=0.0, shimmer=0.0, noise=0.0):
    """Two seconds of decaying resonances at 100 Hz, as a contour."""
    rng, seconds = np.random.default_rng(0), np.arange(16000) / 8000
    audio = noise * rng.standard_normal(16000)
    for start in np.cumsum(0.01 * (1 + jitter * rng.standard_normal(200))):
        since = np.maximum(seconds - start, 0)
        audio += (1 + shimmer * rng.standard_normal()) * np.exp(-500 * since) * np.sin(3000 * since)
    return contour(np.full(200, 100), audio)


@pytest.mark.parametrize(
    ("change", "column", "sign"), [("noise", 2, -1), ("jitter", 3, 1), ("shimmer", 4, 1)]
)
def test_each_voice_measure_follows_its_cause(change, column, sign):
    small, large = (
        source_features(pulses(**{change: size})).mean(axis=0) for size in (0.005, 0.03)
    )
    assert sign * (large[column] - small[column]) > 0.8


def test_prosodic_features_give_the_level_and_slope_of_a_glide():
    f0 = 100 * np.exp(0.5 * (np.arange(16000) + 0.5) / 8000)
    phase = 2 * np.pi * np.cumsum(f0) / 8000
    frames = prosodic_features(contour(f0[40::80], np.sin(phase) + np.sin(2 * phase)))[10:-10]
    np.testing.assert_allclose(frames[:, 0], np.log(f0[40::80])[10:-10], atol=0.01)
    assert frames[:, 1].mean() == pytest.approx(0.5 * 0.02, rel=0.05)
