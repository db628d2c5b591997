import runpy

import numpy as np
import pytest

from spkver import PitchTrack
from spkver.pitch import metrics


def test_one_talker_errors_are_counted_by_kind():
    reference = np.array([100, 100, 100, 0, 0, np.nan])[:, None]
    estimate = np.array([101, 200, 0, 90, 0, 300.0])[:, None]
    assert metrics.score_one_talker([(reference, estimate)]) == pytest.approx(
        {"frames": 5, "ffe": 60, "gpe": 50, "vde": 40, "fine_cents": 17.226}, abs=1e-3
    )


def test_a_swap_is_a_track_error_but_no_frame_error():
    reference = np.tile([100.0, 200.0], (40, 1))
    estimate = np.vstack([reference[:30], reference[30:, ::-1]])
    scores = metrics.score_two_talkers([(reference, estimate)])
    assert (scores["frame_error"], scores["track_error"], scores["gpe"]) == (0, 25, 25)
    assert scores["rmse_hz"] == pytest.approx(50)


def test_measures_without_frames_are_undefined():
    silence = np.zeros((30, 2))
    scores = metrics.score_two_talkers([(silence, silence)])
    assert np.isnan([scores["gpe"], scores["rmse_hz"]]).all()
    assert scores["frame_error"] == 0


def test_a_missing_talker_is_unvoiced():
    _, estimate = metrics.align(np.array([[0, 100, 200.0]]), PitchTrack([0], [100]))
    assert estimate.tolist() == [[100, 0]]


@pytest.mark.parametrize("talkers", [1, 2])
def test_measures_agree_with_the_reference_scorer(shared, tmp_path, talkers):
    rng, pairs = np.random.default_rng(talkers), []
    for clip in range(4):
        f0 = np.repeat(rng.choice([0, 110, 150, 220], (12, talkers)), 30, axis=0).astype(float)
        guess = f0 * rng.choice([0, 0.5, 1.02, 1.1, 0.99], f0.shape) + (f0 == 0) * (clip == 0) * 99
        f0[rng.integers(len(f0), size=3)] = np.nan
        reference = np.column_stack([np.arange(len(f0)) / 100, f0])
        track = PitchTrack(np.arange(len(f0)) * 0.0097, guess[:, :: (-1) ** clip])
        np.savetxt(tmp_path / f"{clip}.f0", reference)
        np.savetxt(tmp_path / f"{clip}.tsv", np.column_stack([track.times, track.f0]))
        pairs.append(metrics.align(reference, track))
    expected = runpy.run_path(shared / "tools/score_pitch.py")["score"](tmp_path, tmp_path)
    scores = (metrics.score_one_talker if talkers == 1 else metrics.score_two_talkers)(pairs)
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=0.051)
