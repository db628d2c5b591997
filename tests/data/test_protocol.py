from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from spkver.channels.handset import Handset, linear_phase_filter
from spkver.channels.mixing import add_at
from spkver.channels.sounds import pink_noise
from spkver.data.protocol import Rotation, Side, make_trials, split_speakers

sides = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 2)), min_size=1, max_size=20).map(
    lambda pairs: [
        Side(f"u{n}", f"s{a}", f"s{a}-{b}", "mf"[a % 2]) for n, (a, b) in enumerate(pairs)
    ]
)


@given(sides, sides, st.none() | st.integers(1, 4))
def test_trials_are_same_sex_across_sessions_and_keep_every_target(models, tests, impostors):
    trials = make_trials(models, tests, np.random.default_rng(0), impostors)
    rows = trials.select("model", "test", "target").rows()
    allowed = {
        (m.id, t.id, m.speaker == t.speaker)
        for m in models
        for t in tests
        if m.sex == t.sex and m.session != t.session
    }
    assert len(set(rows)) == len(rows)
    assert {row for row in allowed if row[2]} <= set(rows) <= allowed
    possible = Counter(test for _, test, target in allowed if not target)
    expected = {test: min(count, impostors or count) for test, count in possible.items()}
    assert Counter(test for _, test, target in rows if not target) == expected


@given(st.integers(2, 40), st.integers(1, 5), st.integers(0, 99))
def test_only_testable_speakers_are_tested_and_someone_trains(testable, others, seed):
    others -= testable > 2
    sexes = {f"s{n}": "mf"[n % 2] for n in range(testable + others)}
    split_of = split_speakers(sexes, list(sexes)[:testable], np.random.default_rng(seed))
    counts = Counter(split_of.values())
    assert counts["train"] >= 1
    assert counts["eval"] >= 2
    assert counts["dev"] != 1
    assert all(split_of[speaker] == "train" for speaker in list(sexes)[testable:])


def test_the_filter_design_agrees_with_scipy():
    hertz, gains = np.array([0, 300, 1000, 3400, 4000]), np.array([0, 1, 2, 0.5, 0])
    expected = signal.firwin2(129, hertz, gains, fs=8000)
    np.testing.assert_allclose(linear_phase_filter(hertz, gains, 8000, 129), expected, atol=1e-3)


def test_noise_is_pink_and_is_added_at_the_ratio_asked():
    rng = np.random.default_rng(0)
    noise, speech = pink_noise(80000, rng), rng.normal(size=80000)
    hertz, power = signal.welch(noise, 8000)
    assert abs(np.polyfit(np.log(hertz[5:-1]), np.log(power[5:-1]), 1)[0] + 1) < 0.05
    added = add_at(speech, noise, 20) - speech
    assert np.isclose(np.linalg.norm(speech) / np.linalg.norm(added), 10)


def test_a_handset_keeps_the_timing_and_drops_the_low_frequencies():
    rng = np.random.default_rng(0)
    speech = rng.normal(size=16000)
    heard = Handset.draw(rng)(speech, 8000, rng)
    assert signal.correlate(heard, speech, "same").argmax() == 8000
    hertz, power = signal.welch(heard, 8000, nperseg=512)
    assert power[(hertz > 20) & (hertz < 100)].mean() < 0.01 * power[hertz > 400].mean()


@given(st.integers(2, 8), st.integers(0, 30))
def test_over_the_rotations_every_speaker_is_tested_once(total, spare):
    sexes = {f"s{n}": "mf"[n % 3 == 0] for n in range(2 * total + spare)}
    tested = []
    for number in range(1, total + 1):
        split_of = split_speakers(sexes, sexes, np.random.default_rng(0), Rotation(number, total))
        counts = Counter(split_of.values())
        assert min(counts.values()) >= 2
        assert ("train" in counts, "dev" in counts) == (True, len(sexes) >= 12)
        tested += [speaker for speaker, split in split_of.items() if split == "eval"]
    assert sorted(tested) == sorted(sexes)
