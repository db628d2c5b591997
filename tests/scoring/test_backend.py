import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from spkver_plugins.ivector.extractor import Extractor

from spkver import SpkverError
from spkver.parts.backend import Backend, BackendOptions
from spkver.parts.vector_statistics import Statistics, band_of
from spkver.scoring.normalise import cohort_statistics, s_norm, unit
from spkver.scoring.plda import covariances, diagonalise, plda_ratios


def speakers(count, each, seed=0):
    """Vectors in which two noisy dimensions hide six informative ones."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    noise = rng.normal(size=(count * each, 8)) * np.r_[5, 5, np.linspace(0.1, 0.4, 6)]
    return rng.normal(size=(count, 8))[labels] + noise, labels


def statistics(vectors, labels):
    return Statistics.of(vectors, np.tile(band_of(8000), (len(labels), 1)), labels)


def test_lda_directions_are_scikit_learns():
    vectors, labels = speakers(60, 10)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(vectors, labels).scalings_
    ours, _ = diagonalise(*covariances(vectors, labels), 0)
    np.testing.assert_allclose(np.abs((unit(ours.T) * unit(theirs.T)).sum(axis=1)), 1, atol=1e-3)


def test_plda_is_the_ratio_of_two_joint_normals():
    between, (model, test) = np.array([4, 1, 0.2]), np.random.default_rng(0).normal(size=(2, 3))
    total, shared = np.diag(1 + between), np.diag(between)
    same, different = (
        stats.multivariate_normal.logpdf(np.r_[model, test], cov=np.block([[total, c], [c, total]]))
        for c in (shared, 0 * shared)
    )
    assert plda_ratios(model[None], test, between) == pytest.approx(same - different)


def test_s_norm_uses_the_nearest_of_the_cohort():
    model, test = (cohort_statistics(np.array(s), 2) for s in ([-9, 1, 3], [4, -9, 0]))
    assert s_norm(np.array([6.0]), model[None], test) == pytest.approx((4 / 1 + 4 / 2) / 2)


def test_plda_sees_past_noise_that_fools_the_cosine():
    accuracy, (vectors, labels) = {}, speakers(30, 2, seed=1)
    for scoring in ("cosine", "plda"):
        options = BackendOptions(scoring=scoring, whitening=0)
        backend = Backend.fit(statistics(*speakers(300, 8)), options)
        models = backend.describe(backend.project(vectors[::2]))
        tests = [backend.describe(backend.project(vector[None])) for vector in vectors[1::2]]
        best = [backend.compare(models, test).argmax() for test in tests]
        accuracy[scoring] = np.mean(best == labels[1::2])
    assert accuracy["cosine"] < 0.5 < 0.75 < accuracy["plda"]


def test_plda_needs_repeated_speakers():
    with pytest.raises(SpkverError, match="several recordings"):
        Backend.fit(statistics(*speakers(10, 1)), BackendOptions(scoring="plda"))


def test_the_ivector_extractor_recovers_planted_factors():
    rng = np.random.default_rng(0)
    loadings, factors = rng.normal(size=(6, 4, 2)), rng.normal(size=(2000, 2))
    counts = np.float32(rng.uniform(1, 20, (2000, 6)))
    sums = counts[..., None] * np.einsum("cdr,ur->ucd", loadings, factors)
    sums = np.float32(sums + np.sqrt(counts)[..., None] * rng.normal(size=sums.shape))
    extractor = Extractor(0.02 * rng.normal(size=loadings.shape))
    for _ in range(8):
        extractor = extractor.maximise(extractor.expect(counts, sums))
    ours, truth = extractor.loadings.reshape(24, 2), loadings.reshape(24, 2)
    np.testing.assert_allclose(ours @ ours.T, truth @ truth.T, atol=0.4)
    residuals = np.linalg.lstsq(extractor.extract(counts, sums), factors)[1]
    assert residuals.sum() < 0.01 * factors.size
