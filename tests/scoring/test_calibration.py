from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from spkver.scoring.calibration import Calibration
from spkver.scoring.calibration_training import gradients, train_calibration


def gaussian_scores(trials, separation, seed=0):
    """Independent unit-variance scores, whose true log-likelihood ratio is known."""
    rng = np.random.default_rng(seed)
    target = rng.random(trials) < 0.25
    scores = rng.standard_normal((trials, np.shape(separation)[-1])) + target[:, None] * separation
    return scores, target, ((scores - np.divide(separation, 2)) * separation).sum(axis=1)


def train(scores, target, measures=None, tolerance=np.inf, prior=0.5):
    measures = np.empty((len(scores), 0)) if measures is None else measures
    tolerances = np.array([[np.inf], [tolerance]]).repeat(measures.shape[1], axis=1)
    return train_calibration(scores, measures, target, np.ones(len(scores)), tolerances, prior)


@pytest.fixture(scope="module")
def curved():
    """Both the scores' shift and their worth are curved functions of one measure."""
    measure = np.random.default_rng(1).uniform(-1, 1, (60_000, 1))
    scores, target, truth = gaussian_scores(60_000, 2.5 - 1.5 * measure**2)
    scores += 2 * measure**2
    return train(scores, target, measure, tolerance=0.5), scores, measure, truth, target


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_it_finds_the_true_ratio_at_any_prior_and_scale(prior):
    scores, target, truth = gaussian_scores(60_000, [2.0, 1.0])
    scores = scores * [10, 0.1] + 7
    ratios = train(scores, target, prior=prior)(scores, np.empty((len(scores), 0)))
    assert np.abs(ratios.llr - truth).mean() < 0.12


def test_scale_and_offset_follow_a_measure_along_a_curve(curved):
    _, scores, measure, truth, target = curved
    measure = measure.repeat(6, axis=1)  # As when several subsystems measure the same thing.
    calibration = train(scores, target, measure)
    # The curve is symmetric, so whatever is linear in the measure does no better than this line.
    line = np.polyval(np.polyfit(scores[:, 0], truth, 1), scores[:, 0])
    error = np.abs(calibration(scores, measure).llr - truth).mean()
    assert error < 0.6 * np.abs(line - truth).mean()


@given(st.floats(-3, 3))
def test_the_ratio_rises_with_the_score_and_stays_within_its_bounds(curved, measure):
    calibration, scores = curved[0], np.sinh(np.linspace(-12, 12, 200))[:, None]
    llr = calibration(scores, np.full((200, 1), measure)).llr
    assert (np.diff(llr) > 0).all()
    assert -np.log(15_500) < llr[0] < llr[-1] < np.log(45_500)


def test_unfamiliar_audio_shrinks_the_ratio_towards_zero(curved):
    ratios = curved[0](np.full((4, 1), 5.0), np.array([[-0.85], [-1.5], [-3], [-20]]))
    assert ratios.familiarity[0] == 1
    assert (np.diff(ratios.llr) < 0).all()
    assert ratios.llr[0] > 2
    assert 0 < ratios.llr[-1] < 0.02


def test_two_unfamiliar_sides_count_against_a_match_until_they_become_familiar(curved):
    both = replace(curved[0], tolerances=np.full((2, 1), 0.5))
    score, strange = np.array([[4.0]]), np.array([[-1.5]])
    assert both(score, strange).llr < curved[0](score, strange).llr - 0.5
    assert both.familiar_with(strange)(score, strange).familiarity == 1


def test_an_abstention_adds_nothing():
    scores, target, _ = gaussian_scores(5000, [2.0, 1.0])
    parts = train(scores, target)(np.array([[3, np.nan], [np.nan] * 2]), np.empty((2, 0))).parts
    assert parts[0, 1] > 3
    assert parts[0, 2] == 0
    assert not parts[1].any()


def test_few_trials_earn_no_certainty_and_fewer_train_nothing():
    target = np.arange(40) < 10
    scores = np.where(target, 100.0, -100.0)[:, None]
    assert train(scores, target)(1000 * scores, np.empty((40, 0))).llr.max() < np.log(31)
    assert train(scores, np.arange(40) < 2) is None


def test_a_correction_scales_and_shifts_the_ratio(curved):
    calibration, scores, measure, *_ = curved
    free = replace(calibration, bounds=np.array([-np.inf, np.inf]), floors=np.array([-9]))
    corrected = free.corrected(0.7, -1)(scores, measure).llr
    np.testing.assert_allclose(corrected, 0.7 * free(scores, measure).llr - 1, atol=1e-9)


def test_the_gradients_are_those_of_the_cross_entropy():
    rng, target = np.random.default_rng(0), np.arange(20) < 10
    scores, measures = rng.standard_normal((20, 2)), rng.uniform(-1, 1, (20, 3))
    layers = [rng.standard_normal((4, 5)), rng.standard_normal((9, 3))]
    blank = Calibration.linear(layers[1], np.zeros(2), -np.ones(3), np.ones(3))

    def loss(flat):
        hidden, output = flat[:20].reshape(4, 5), flat[20:].reshape(9, 3)
        network = replace(blank, hidden=hidden, output=output, positive=np.array(True))
        odds = network(scores, measures).llr + np.log(0.2 / 0.8)
        costs = np.where(target, np.logaddexp(0, -odds), 4 * np.logaddexp(0, odds))
        return costs.mean()

    found = gradients(layers, blank.evidence(scores), blank.gates(measures), target, 0.2)
    expected = approx_fprime(np.concatenate(layers, axis=None), loss, 1e-7)
    np.testing.assert_allclose(np.concatenate(found, axis=None), expected, atol=1e-5)
