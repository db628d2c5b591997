from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV, ROCCH
from sklearn.metrics import roc_curve

from spkver import SpkverError, evaluate
from spkver.evaluation.costs import PRESETS, Cost, choose_cost


@st.composite
def trials(draw):
    """Scores with no ties, some, or little else; and labels of both kinds."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    labels = np.r_[True, False, random.random(draw(st.integers(0, 400))) < 0.3]
    scores = random.normal(draw(st.floats(-1, 5)) * labels, 2)
    return scores.round(draw(st.sampled_from([-1, 0, 1, 15]))), labels


@given(trials(), st.sampled_from([*PRESETS.values(), Cost((0.9,), 2, 3)]), st.booleans())
def test_metrics_agree_with_scikit_learn(data, cost, equalised):
    scores, labels = data
    parts = np.arange(len(scores)) % 7 // 3 if equalised else None
    weights = np.ones(len(scores))
    if equalised:
        weights /= [
            np.sum((parts == p) & (labels == t)) for p, t in zip(parts, labels, strict=True)
        ]
    fa, hit, thresholds = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    best, actual = [], []
    for prior in cost.p_targets:
        of_miss, of_fa = cost.c_miss * prior, cost.c_fa * (1 - prior)
        costs = (of_miss * (1 - hit) + of_fa * fa) / min(of_miss, of_fa)
        best.append(costs.min())
        actual.append(costs[thresholds >= np.log(of_fa / of_miss)][-1])
    metrics = evaluate(scores, labels, cost, parts)
    assert metrics.eer == pytest.approx(np.interp(1, fa + hit, fa), abs=1e-9)
    assert metrics.min_dcf == pytest.approx(np.mean(best))
    assert metrics.act_dcf == pytest.approx(np.mean(actual))
    assert metrics.fa_at_10_miss == pytest.approx(np.interp(0.9 - 1e-10, hit, fa), abs=1e-6)


@given(trials())
def test_metrics_agree_with_llreval(data):
    scores, labels = data
    metrics, pav = evaluate(scores, labels), PAV(scores, labels.astype(int))
    assert metrics.cllr == pytest.approx(cllr(scores[labels], scores[~labels]))
    assert metrics.min_cllr == pytest.approx(min_cllr(pav), abs=1e-9)
    assert metrics.eer_rocch == pytest.approx(ROCCH(pav).EER(), abs=1e-4)


@given(trials())
def test_the_order_of_trials_never_matters(data):
    scores, labels = data
    order = np.argsort(labels)
    assert asdict(evaluate(scores[order], labels[order])) == pytest.approx(asdict(evaluate(*data)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nonsep", {"eer_rocch": 0.116364, "cllr": 3.61833, "min_cllr": 0.403062}),
        ("linsep", {"eer": 0, "cllr": 1.2097942, "min_cllr": 0}),
    ],
)
def test_the_reference_score_sets(shared, name, expected):
    folder = shared / "formats/scores"
    targets, others = (np.loadtxt(folder / f"{name}-{k}.txt") for k in ("positives", "negatives"))
    metrics = evaluate(np.r_[targets, others], [1] * len(targets) + [0] * len(others))
    assert {key: getattr(metrics, key) for key in expected} == pytest.approx(expected, rel=5e-6)


def test_equal_scores_are_chance():
    metrics = evaluate(np.zeros(5), [1, 0, 0, 1, 0])
    assert (metrics.eer, metrics.min_dcf, metrics.cllr) == pytest.approx((0.5, 1, 1))


def test_infinite_scores_are_certain_answers():
    assert evaluate([np.inf, -np.inf], [1, 0]).cllr == 0
    assert evaluate([np.inf, -np.inf], [0, 1]).cllr == np.inf


@pytest.mark.parametrize("labels", [[], [1, 1], [0]])
def test_metrics_are_undefined_without_both_classes(labels):
    values = asdict(evaluate(np.ones(len(labels)), labels))
    assert {key for key in values if values[key] is not None} == {"targets", "nontargets"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate([1, np.nan], [1, 0]), "index 1"),
        (lambda: evaluate([1, 2], [1, -1]), "Labels"),
        (lambda: evaluate([1, 2], [1]), "label for each"),
        (lambda: choose_cost("sre1"), "Did you mean"),
        (lambda: choose_cost(p_targets=[1]), "between 0 and 1"),
        (lambda: choose_cost(c_fa=0), "above 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(SpkverError, match=message):
        call()
