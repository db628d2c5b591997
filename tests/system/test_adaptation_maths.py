import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkver.cepstral.adaptation import common_directions, cosines_without
from spkver.scoring.calibration import Calibration
from spkver.scoring.normalise import unit
from spkver.scoring.recalibration import recalibrate

SIZE = 2000


def recordings(speakers, channel, rng):
    """Unit vectors of these speakers, with a common direction of this strength, and that."""
    voices, common = unit(rng.normal(size=(speakers.max() + 1, SIZE))), unit(rng.normal(size=SIZE))
    noise = unit(rng.normal(size=(len(speakers), SIZE)))
    return unit(noise + 0.4 * voices[speakers] + channel * common).astype(np.float32), common


@given(st.integers(0, 2**32))
def test_cosines_are_those_of_the_projected_vectors(seed):
    rng = np.random.default_rng(seed)
    vectors, shares = unit(rng.normal(size=(6, 30))), rng.random(3)
    directions = np.linalg.qr(rng.normal(size=(30, 3))).Q.T
    along = vectors @ directions.T
    projected = unit(vectors - along * shares @ directions)
    found = cosines_without(vectors[1:] @ vectors[0], along[1:], along[0], shares)
    np.testing.assert_allclose(found, projected[1:] @ projected[0], atol=1e-9)


def test_a_shared_channel_is_found_and_removed():
    vectors, common = recordings(np.arange(200) % 25, 0.3, np.random.default_rng(0))
    directions, shares = common_directions(vectors)
    assert abs(directions[0] @ common) > 0.9
    assert shares[0] == 1
    np.testing.assert_allclose(directions @ directions.T, np.eye(3), atol=1e-4)


@pytest.mark.parametrize(
    "speakers", [np.arange(100) % 5, np.arange(12), np.maximum(np.arange(100) - 35, 0)]
)
def test_voices_are_not_taken_for_a_channel(speakers):
    vectors, _ = recordings(speakers, 0, np.random.default_rng(0))
    assert common_directions(vectors)[1].max() < 0.1


def test_recalibration_nears_the_true_ratio_as_speakers_are_added():
    rng, none = np.random.default_rng(0), np.zeros(0)
    target = np.arange(6000) < 3000
    truth = rng.normal(np.where(target, 2, -2), 2)  # a variance of twice the mean: its own ratio
    scores, measures = (2 * truth + 3)[:, None], np.zeros((6000, 0))
    plain = Calibration.linear(np.array([[0.0, 1]]), np.zeros(1), none, none)
    errors = [
        np.abs(recalibrate(plain, scores, measures, target, n)(scores, measures).llr - truth).mean()
        for n in (2, 20, 2000)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.15
