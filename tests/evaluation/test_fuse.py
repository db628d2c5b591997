"""`spkver fuse`, and the logistic regression behind it."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from spkver import SpkverError, evaluate, fuse
from spkver.data.trials import read_scores, write_scores, write_trials
from spkver.scoring import linear
from spkver.scoring.linear import cross_validate, train_linear


def population(seed, speakers=15, tests=6, systems=2):
    """Every model against every test: scores, labels, and each side's speaker."""
    random = np.random.default_rng(seed)
    model, test = np.divmod(np.arange(speakers * speakers * tests) // tests, speakers)
    target = model == test
    scores = random.normal(1.5 * target, 1, (systems, len(target))) + random.normal(size=len(test))
    return scores, target, (model, test)


def reference(scores, target, prior):
    weights = np.where(target, prior / target.mean(), (1 - prior) / (~target).mean())
    fitted = LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12)
    fitted.fit(scores.T, target, sample_weight=weights)
    return lambda new: fitted.decision_function(new.T) - np.log(prior / (1 - prior))


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([0.001, 0.01, 0.5, 0.9]))
def test_the_fit_is_scikit_learns(seed, systems, prior):
    scores, target, _ = population(seed, systems=systems)
    fusion = train_linear(scores, target, prior)
    assert not fusion.separable
    assert fusion(scores) == pytest.approx(reference(scores, target, prior)(scores), abs=1e-4)


def test_the_starting_sample_and_the_chunks_do_not_change_the_fit(monkeypatch):
    scores, target, _ = population(0)
    monkeypatch.setattr(linear, "START_SAMPLE", 4)
    monkeypatch.setattr(linear, "CHUNK", 100)
    expected = reference(scores, target, 0.5)(scores)
    assert train_linear(scores, target)(scores) == pytest.approx(expected, abs=1e-4)


def test_units_repeats_and_constant_systems_change_nothing():
    scores, target, _ = population(1)
    odd = np.stack([1e-9 * scores[0], 1e6 * scores[1] + 1e9, scores[0], np.full(len(target), 7.0)])
    expected = train_linear(scores, target)(scores)
    assert train_linear(odd, target)(odd) == pytest.approx(expected, abs=1e-4)


def test_a_systems_mark_for_a_failed_nontarget_does_not_upset_the_rest():
    scores, target, _ = population(2, systems=1)
    row = np.flatnonzero(~target)[0]
    scores[0, row] = -50
    expected = reference(scores, target, 0.5)(scores)[target]
    scores[0, row] = -1e30
    assert train_linear(scores, target)(scores)[target] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("prior", [0.01, 0.5])
def test_separable_scores_earn_no_more_certainty_than_their_number(prior):
    target = np.arange(120) < 20
    scores = target[None].astype(float)
    fusion = train_linear(scores, target, prior)
    assert fusion.separable
    # With two distinct scores the fit is exact, so the ratios are the rule of succession's.
    assert fusion(np.array([[1.0, 0.0]])) == pytest.approx(np.log([21 / 22 * 102, 102 / 22 / 101]))


def test_a_system_that_separates_only_some_trials_is_held_back_too():
    scores, target, _ = population(3, systems=1)
    certain = target & (np.arange(len(target)) % 2 == 0)
    fusion = train_linear(np.stack([scores[0], certain]), target)
    assert fusion.separable
    assert 2 < fusion.weights[1] < 10


def test_cross_validation_is_a_fit_without_the_folds_of_a_trials_speakers():
    scores, target, (model, test) = population(4)
    fused, _ = cross_validate(scores, target, (model, test), 0.1)
    for folds in ([0, 0], [1, 3]):
        held = (model % 5 == folds[0]) & (test % 5 == folds[1])
        rest = ~np.isin(model % 5, folds) & ~np.isin(test % 5, folds)
        expected = reference(scores[:, rest], target[rest], 0.1)(scores[:, held])
        assert fused[held] == pytest.approx(expected, abs=1e-4)


def write_lists(folder, seed, **size):
    """A key, and two systems' files in different orders."""
    scores, target, (model, test) = population(seed, **size)
    tests = [f"t{speaker}-{n % 6}" for n, speaker in enumerate(test)]
    frame = pl.DataFrame({"model": [f"m {n}" for n in model], "test": tests, "target": target})
    write_trials(folder / "key", frame)
    write_scores(folder / "a", frame.with_columns(score=scores[0]).reverse())
    write_scores(folder / "b", frame.with_columns(score=scores[1]))
    return frame, scores


def test_the_command_trains_on_one_list_and_writes_another_in_its_order(tmp_path, cli):
    (dev, taught), (trials, given) = (write_lists(tmp_path / k, n) for n, k in enumerate("de"))
    arguments = "d/a d/b --key d/key --apply e/a --apply e/b --out out --p-target 0.05"
    assert "Wrote 1,350" in cli("fuse", *arguments.split(), cwd=tmp_path).stdout
    written = read_scores(tmp_path / "out").reverse()
    assert written.select("model", "test").equals(trials.select("model", "test"))
    expected = reference(taught, dev["target"].to_numpy(), 0.05)(given)
    assert written["score"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_without_other_scores_the_keys_trials_are_cross_validated(tmp_path):
    trials, _ = write_lists(tmp_path, 5, speakers=40)
    fused = fuse(str(tmp_path / "a"), str(tmp_path / "key"), str(tmp_path / "out"))
    written = read_scores(tmp_path / "out")
    assert "folds of speakers" in str(fused)
    assert written["test"].equals(trials["test"])
    metrics = evaluate(written["score"], trials["target"])
    assert metrics.min_cllr < metrics.cllr < metrics.min_cllr + 0.05


def test_too_few_speakers_are_said_or_refused(tmp_path):
    write_lists(tmp_path, 6, speakers=3)
    files = tmp_path / "a", tmp_path / "key", tmp_path / "out"
    assert "NOT cross-validated by speaker" in str(fuse(*files))
    files[0].write_text("m a 1\nm b 2\nm c 0\nm d 1.5\n")
    files[1].write_text("m a target\nm b target\nm c nontarget\nm d nontarget\n")
    with pytest.raises(SpkverError, match="--apply"):
        fuse(*files)


def test_only_a_score_file_that_is_no_input_is_replaced(tmp_path):
    write_lists(tmp_path, 7)
    (tmp_path / "link").hardlink_to(tmp_path / "a")
    (tmp_path / "notes").write_text("My notes\n")
    (tmp_path / "other-key").write_text("a b 1\na c 0\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("a", "link", "key", "notes", "other-key"):
        with pytest.raises(SpkverError, match="--force"):
            fuse(tmp_path / "a", tmp_path / "key", tmp_path / name)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    fuse(tmp_path / "a", tmp_path / "key", tmp_path / "b")
    fuse(tmp_path / "a", tmp_path / "key", tmp_path / "notes", force=True)
    assert (tmp_path / "notes").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("apply", "message"),
    [
        (["m t 1\n"], "one --apply for each"),
        (["m t 1\n", "m t -inf\n"], "'m t' is -inf"),
        (["m t 1\n", "m u 1\n"], "1 missing trial"),
    ],
)
def test_wrong_files_to_apply_to_are_named(tmp_path, apply, message):
    write_lists(tmp_path, 8)
    others = [tmp_path / f"apply{n}" for n in range(len(apply))]
    for path, text in zip(others, apply, strict=True):
        path.write_text(text)
    with pytest.raises(SpkverError, match=message):
        fuse([tmp_path / "a", tmp_path / "b"], tmp_path / "key", tmp_path / "out", apply=others)
    assert not (tmp_path / "out").exists()
