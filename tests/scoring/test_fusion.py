import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spkver.scoring.fusion import cross_validate, fixed_fusion, train_fusion


def gaussian_scores(trials, seed=0, separation=(2.0, 1.0)):
    """Independent unit-variance scores, whose true log-likelihood ratio is known."""
    rng, gap = np.random.default_rng(seed), np.array(separation)
    target = rng.random(trials) < 0.25
    scores = rng.standard_normal((trials, len(gap))) + target[:, None] * gap
    return scores, target, (scores - gap / 2) @ gap


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_fusion_finds_the_true_ratio_at_any_prior(prior):
    scores, target, truth = gaussian_scores(100_000)
    none = np.empty((len(scores), 0))
    fused = train_fusion(scores * [10, 0.1] + 7, none, target, prior)(scores * [10, 0.1] + 7, none)
    assert np.abs(fused - truth).mean() < 0.1


def test_weights_follow_a_quality_measure_but_not_beyond_its_range():
    clear, noisy = gaussian_scores(40_000, 0, [3.0]), gaussian_scores(40_000, 1, [1.0])
    scores, target, truth = (np.concatenate(pair) for pair in zip(clear, noisy, strict=True))
    quality = np.repeat([[0.0], [1.0]], 40_000, axis=0)
    fusion = train_fusion(scores, quality, target)
    assert np.abs(fusion(scores, quality) - truth).mean() < 0.25
    np.testing.assert_array_equal(fusion(scores, quality), fusion(scores, 200 * quality - 100))


def test_an_abstention_adds_nothing():
    scores, target, _ = gaussian_scores(5000)
    fusion = train_fusion(scores, np.empty((5000, 0)), target)
    parts = fusion.parts(np.array([[3, np.nan], [np.nan, np.nan]]), np.empty((2, 0)))
    assert parts[0, 1] > 3
    assert parts[0, 2] == 0
    assert not parts[1].any()


def test_too_few_targets_train_nothing():
    assert train_fusion(np.ones((50, 1)), np.empty((50, 0)), np.arange(50) < 2) is None


@given(st.integers(0, 19), st.integers(0, 19))
def test_cross_validation_hides_both_speakers_from_a_trial(first, second):
    rng = np.random.default_rng(0)
    model, test = np.divmod(np.arange(800) % 400, 20)
    target, none = model == test, np.empty((800, 0))
    scores = rng.standard_normal((800, 1)) + 2 * target[:, None]
    own = (model == first) & (test == second)
    related = (np.isin(model, [first, second]) | np.isin(test, [first, second])) & ~own
    spoilt = np.where(related[:, None], 50 * rng.standard_normal((800, 1)), scores)
    fallback = fixed_fusion(np.ones(1), np.zeros(1), 0)
    (before, missed), (after, _) = (
        cross_validate(s, none, target, (model, test), 0.5, fallback) for s in (scores, spoilt)
    )
    assert not missed
    np.testing.assert_array_equal(before[own], after[own])
    assert (before[~related & ~own] != after[~related & ~own]).any()
