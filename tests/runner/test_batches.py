"""Cutting a trial list into batches."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from spkver.stages.batches import plan_batches

MODELS, TESTS = list("abcd"), list("uvwxyz")
pairs = st.tuples(st.sampled_from(MODELS), st.sampled_from(TESTS))


def planned(trials, limit):
    table = pl.DataFrame(trials, schema={"model": pl.String, "test": pl.String}, orient="row")
    return plan_batches(table, MODELS, dict.fromkeys(TESTS, 1.0), float, limit)


@given(st.lists(pairs, unique=True), st.floats(0.5, 10))
def test_every_trial_is_planned_once_and_knows_its_row(trials, limit):
    batches, rows = planned(trials, limit)
    order = [(MODELS[n], test.name) for batch in batches for test in batch for n in test.models]
    assert sorted(rows) == list(range(len(trials)))
    assert order == [trials[row] for row in rows]


def test_tests_that_meet_the_same_models_share_a_batch():
    trials = [("a", "u"), ("b", "v"), ("a", "w"), ("b", "x")]
    batches, _ = planned(trials, limit=2)
    assert [[test.name for test in batch] for batch in batches] == [["u", "w"], ["v", "x"]]
