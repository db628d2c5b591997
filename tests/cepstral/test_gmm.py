import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.mixture import GaussianMixture

from spkver.cepstral import compensation, likelihood, shortlists
from spkver.cepstral import gmm as em
from spkver.cepstral.aligned import Aligner
from spkver.cepstral.gmm import Gmm
from spkver.cepstral.overlap import overlap_probability, train_detector
from spkver.scoring.normalise import unit


def example(seed, components=8, size=5, frames=700):
    rng = np.random.default_rng(seed)
    shape = components, size
    gmm = Gmm(rng.dirichlet([5] * components), rng.normal(size=shape), rng.uniform(0.5, 2, shape))
    return gmm, rng.normal(0, 1.5, (frames, size)).astype(np.float32)


def exact_joint(gmm, frames):
    densities = stats.norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances))
    return densities.sum(axis=2) + np.log(gmm.weights)


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize(("beam", "tolerance"), [(60, 1e-4), (em.BEAM, 0.05)])
def test_em_follows_scikit_learn(beam, tolerance):
    start, frames = example(0, frames=3000)
    ours = em.train_em(start, lambda gmm: em.statistics(gmm, frames, beam), 5)
    theirs = GaussianMixture(8, covariance_type="diag", max_iter=5, tol=0, reg_covar=0)
    theirs.set_params(
        weights_init=start.weights, means_init=start.means, precisions_init=1 / start.variances
    ).fit(np.float64(frames))
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=tolerance)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=tolerance)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, atol=tolerance)


@given(st.integers(0, 1000), st.integers(0, 9000), st.integers(1, 40))
def test_a_shortlist_gives_the_full_statistics_even_after_a_small_move(seed, count, size):
    gmm, frames = example(seed, components=20, size=size, frames=count)
    moved = Gmm(gmm.weights, gmm.means + 0.01, gmm.variances)
    listed = shortlists.listed_statistics(moved, frames, shortlists.shortlist(gmm, frames))
    np.testing.assert_allclose(listed, em.statistics(moved, frames), rtol=2e-3, atol=0.05)


def test_map_is_reynolds_interpolation():
    ubm, frames = example(1)
    posteriors = special.softmax(exact_joint(ubm, frames), axis=1)
    counts = posteriors.sum(axis=0)[:, None]
    alpha = counts / (counts + 16)
    expected = alpha * (posteriors.T @ frames) / counts + (1 - alpha) * ubm.means
    adapted = em.adapt_means(ubm, em.statistics(ubm, frames, 60), 16)
    np.testing.assert_allclose(adapted, expected, atol=1e-4)


def test_centred_statistics_are_softened_and_weighted():
    ubm, frames = example(2)
    weights = np.random.default_rng(0).random(len(frames))
    joint = 0.5 * exact_joint(ubm, frames)
    joint[joint < joint.max(axis=1, keepdims=True) - em.SOFT_BEAM] = -np.inf
    posteriors = special.softmax(joint, axis=1) * weights[:, None]
    expected = np.einsum("tc,tcd->cd", posteriors, frames[:, None] - ubm.means)
    counts, sums, *_ = Aligner.fit(ubm, frames, 0).statistics(frames, 0.5, weights)
    np.testing.assert_allclose(counts, posteriors.sum(axis=0), rtol=1e-3)
    np.testing.assert_allclose(sums, expected / np.sqrt(ubm.variances), atol=0.02)
    _, unweighted = em.centred_statistics(ubm, frames, 0.5)
    expected = np.einsum("tc,tcd->cd", special.softmax(joint, axis=1), frames[:, None] - ubm.means)
    np.testing.assert_allclose(unweighted, expected / np.sqrt(ubm.variances), atol=0.02)


@given(st.integers(0, 1000), st.integers(1, 8))
def test_top_c_ratios_match_a_direct_sum(seed, top):
    ubm, frames = example(seed)
    speaker = Gmm(ubm.weights, ubm.means + 0.3 * example(seed + 1)[0].means, ubm.variances)
    best = np.argsort(-exact_joint(ubm, frames), axis=1)[:, :top]
    own, background = (
        special.logsumexp(np.take_along_axis(exact_joint(g, frames), best, 1), axis=1)
        for g in (speaker, ubm)
    )
    shift = likelihood.mean_shift(ubm, speaker.means)
    (ratios,) = likelihood.top_ratios([shift], frames, *likelihood.top_components(ubm, frames, top))
    assert np.mean(np.abs(ratios - (own - background)) < 1e-3) > 0.995  # Ties may swap.


def test_full_likelihoods_and_the_best_three_quarters():
    gmm, frames = example(3, frames=4400)
    exact = special.logsumexp(exact_joint(gmm, frames), axis=1)
    ours = likelihood.log_likelihoods([gmm.natural], frames)
    np.testing.assert_allclose(ours[0], exact, atol=1e-4)
    assert likelihood.mean_of_best(ours, 0.75) == pytest.approx(np.sort(exact)[1100:].mean())


def test_nuisance_directions_are_the_within_class_eigenvectors():
    rng = np.random.default_rng(0)
    labels, channel = np.repeat(np.arange(20), 20), np.linalg.qr(rng.normal(size=(100, 4))).Q.T
    vectors = 5 * rng.normal(size=(20, 100))[labels] + 0.1 * rng.normal(size=(400, 100))
    vectors += rng.normal(size=(400, 4)) * [9, 6, 3, 1] @ channel
    residuals = vectors - np.array([vectors[labels == k].mean(axis=0) for k in labels])
    _, deviations, expected = np.linalg.svd(residuals)
    found, gains, _ = compensation.nuisance_directions(np.float32(vectors), labels, 4, 0, 1, 0)
    np.testing.assert_allclose(np.abs(found @ expected[:4].T), np.eye(4), atol=1e-3)
    np.testing.assert_allclose(gains, deviations[3] / deviations[:4], rtol=1e-3)


@given(st.integers(0, 1000))
def test_quantised_scoring_is_the_cosine_after_shrinking(seed):
    rng = np.random.default_rng(seed)
    directions, gains = np.linalg.qr(rng.normal(size=(500, 30))).Q.T, rng.uniform(0.1, 1, 30)
    model, test = unit(rng.normal(size=(2, 500)) + 5 * rng.normal(size=30) @ directions)
    shrink = np.eye(500) - directions.T * (1 - gains) @ directions
    stored = compensation.quantise(compensation.as_model(model[None], directions, gains))
    product = compensation.products(stored, compensation.quantise(test))
    cosine = product / compensation.shrunk_length(directions @ test, gains, 1)
    assert cosine == pytest.approx(unit(shrink @ model) @ unit(shrink @ test), abs=3e-4)


def test_the_overlap_detector_learns_a_shift_in_occupancy():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([5] * 16, 2)
    overlapped = np.arange(400) % 4 == 0
    counts = np.array([rng.multinomial(500, shares[int(flag)]) for flag in overlapped])
    detector = train_detector(counts[:200], overlapped[:200])
    found = [overlap_probability(detector, row) > 0.5 for row in counts[200:]]
    assert found == list(overlapped[200:])


def test_sums_of_features_that_the_ubm_does_not_see_follow_scikit_learns_posteriors():
    from sklearn.mixture import GaussianMixture

    from spkver.cepstral.aligned import Aligner
    from spkver.cepstral.gmm import Gmm

    rng = np.random.default_rng(0)
    seen = rng.standard_normal((2000, 2)) + 12 * rng.integers(3, size=(2000, 1))
    frames = np.float32(np.c_[seen, seen[:, :1] ** 2 + rng.standard_normal((2000, 3))])
    peer = GaussianMixture(3, covariance_type="diag", random_state=0).fit(seen)
    aligner = Aligner.fit(Gmm(peer.weights_, peer.means_, peer.covariances_), frames, 2)
    posteriors, values = peer.predict_proba(seen), frames[:, 2:]
    means = posteriors.T @ values / posteriors.sum(axis=0)[:, None]
    np.testing.assert_allclose(aligner.means, means, rtol=1e-3)
    found, signs = aligner.statistics(frames[:64]), np.repeat([1, -1], 32)[:, None]
    offsets = (values[:64, None] - means) / aligner.deviations * posteriors[:64, :, None]
    np.testing.assert_allclose(found.sums, offsets.sum(axis=0), atol=0.01)
    np.testing.assert_allclose(found.difference, (offsets * signs[..., None]).sum(0), atol=0.01)
    assert found.fit == pytest.approx(peer.score(seen[:64]) / 2, abs=1e-3)


def test_separations_are_the_ratios_of_between_to_within_variances():
    rng, labels, spreads = np.random.default_rng(0), np.repeat(np.arange(400), 5), [0.5, 1, 2]
    vectors = (rng.standard_normal((400, 6)) * np.tile(spreads, 2))[labels]
    vectors += rng.standard_normal(vectors.shape)
    expected = np.square(spreads) / np.mean(np.square(spreads))
    np.testing.assert_allclose(compensation.separations(vectors, labels, 3), expected, rtol=0.2)


@given(st.integers(0, 13), st.integers(1, 70))
def test_quantised_products_are_exact_for_any_number_of_rows(count, size):
    vectors = compensation.quantise(unit(np.random.default_rng(size).normal(size=(14, size))))
    rows, vector = vectors[:count], vectors[-1]
    exact = rows.astype(np.int64) @ vector / compensation.FULL_SCALE**2
    assert np.array_equal(compensation.products(rows, vector), exact)


@given(st.integers(1, 40), st.floats(0, 30))
def test_pruning_keeps_just_the_components_within_the_beam(width, beam):
    joint = np.random.default_rng(width).normal(0, 5, (6, width)).astype(np.float32)
    frames, components = np.nonzero(joint >= joint.max(axis=1, keepdims=True) - np.float32(beam))
    posteriors = em.prune(joint, beam)
    assert np.array_equal(posteriors.components, components)
    assert np.array_equal(np.diff(posteriors.starts), np.bincount(frames))
