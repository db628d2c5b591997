import numpy as np

from spkver.plugin.registry import Registry
from spkver.system.calibrating import FOLDS, Lesson, calibrate
from spkver.system.configured import System
from spkver.system.fusion import Evidence

SYSTEM = System({"subsystems": ["gmm-ubm"]}, Registry())
MODEL, TEST = np.divmod(np.arange(4 * 144) % 144, 12)
TARGET = MODEL == TEST
SCORES = np.random.default_rng(0).standard_normal(len(MODEL)) + 2 * TARGET


def calibrated(scores, target=TARGET):
    lesson = Lesson(Evidence({"gmm-ubm": scores}, {}), target, MODEL, TEST)
    return calibrate(SYSTEM, ["gmm-ubm"], [lesson])


def test_no_trial_meets_a_calibration_that_met_its_models_speaker():
    own = (MODEL == 4) & (TEST == 5)
    related = ((MODEL == 4) | (TEST == 4)) & ~own
    before, after = calibrated(SCORES), calibrated(np.where(related, -5 * SCORES, SCORES))
    assert before.trained
    assert not before.uncalibrated
    np.testing.assert_array_equal(before.held_out[own], after.held_out[own])
    others = ~related & (MODEL % FOLDS != 4 % FOLDS)
    assert (before.held_out[others] != after.held_out[others]).all()


def test_without_targets_the_scores_are_only_weighted():
    result = calibrated(SCORES, np.zeros_like(TARGET))
    assert not result.trained
    np.testing.assert_allclose(result.held_out, 5 * SCORES)
