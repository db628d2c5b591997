from statistics import NormalDist

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from spkver import evaluate
from spkver.evaluation.bootstrap import SpeakerBootstrap, intervals, paired_test


def population(random, speakers=30, tests=8):
    """Every model against every test. Targets are N(2, 1) and nontargets N(0, 1), in clusters."""
    model, test = np.divmod(np.arange(speakers * speakers * tests) // tests, speakers)
    labels = model == test
    goat, lamb = random.normal(0, 1, (2, speakers))
    shared = np.where(labels, 2 + 0.7 * goat[model], 0.35 * (lamb[model] + lamb[test]) * 2**0.5)
    return shared + random.normal(0, 0.51**0.5, len(labels)), labels, model, test


def drawn(bootstrap, scores):
    metrics = evaluate(scores, bootstrap.labels)
    return metrics, bootstrap.replicates(scores, metrics)


def test_intervals_cover_the_true_eer_although_trials_are_clustered():
    random, covered = np.random.default_rng(0), []
    for _ in range(60):
        scores, *trials = population(random)
        low, high = intervals(drawn(SpeakerBootstrap(*trials), scores)[1])["eer"]
        covered.append(low < NormalDist().cdf(-1) < high)
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize(("speakers", "tests"), [(20, 8), (140, 1)])
def test_the_spread_is_that_of_a_plain_bootstrap(speakers, tests):
    random, plain = np.random.default_rng(1), []
    scores, labels, model, test = population(random, speakers, tests)
    for _ in range(300):
        counts = np.bincount(random.integers(speakers, size=speakers), minlength=speakers)
        weights = counts[model] * np.where(labels, 1, counts[test])
        fa, hit, _ = roc_curve(labels, scores, sample_weight=weights)
        plain.append(np.interp(1, fa + hit, fa))
    ours = drawn(SpeakerBootstrap(labels, model, test), scores)[1]["eer"]
    assert ours.std() == pytest.approx(np.std(plain), rel=0.2)
    assert ours.mean() == pytest.approx(np.mean(plain), abs=0.005)


def test_pairing_finds_a_gain_that_overlapping_intervals_hide():
    scores, *trials = population(np.random.default_rng(2))
    bootstrap = SpeakerBootstrap(*trials)
    baseline, better = drawn(bootstrap, scores), drawn(bootstrap, scores + 0.2 * trials[0])
    assert intervals(better[1])["eer"][1] > intervals(baseline[1])["eer"][0]
    gain = paired_test(better, baseline)["eer"]
    assert gain.interval[0] < gain.difference < gain.interval[1] < 0
    assert gain.p_value < 0.05
    assert paired_test(baseline, baseline)["eer"].p_value == 1


def test_equally_good_systems_are_rarely_told_apart():
    random, p_values = np.random.default_rng(3), []
    for _ in range(30):
        scores, *trials = population(random)
        bootstrap = SpeakerBootstrap(*trials)
        twins = (drawn(bootstrap, scores + population(random)[0]) for _ in range(2))
        p_values.append(paired_test(*twins)["eer"].p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.1


def test_too_few_speakers_give_no_interval():
    scores, *trials = population(np.random.default_rng(4), speakers=3)
    assert intervals(drawn(SpeakerBootstrap(*trials), scores)[1]) == {}
