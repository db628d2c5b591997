TINY = ["demo={train_speakers: 4, dev_speakers: 6, eval_speakers: 6, session_seconds: 6}"]


def test_a_copy_of_the_demo_runs_and_says_that_it_is_synthetic(cli, run_recipe, table, tmp_path):
    cli("init", "demo", tmp_path / "mine")
    assert "synthetic" in run_recipe(tmp_path / "mine", settings=TINY).stderr
    trials = table("data/eval/trials")
    assert [row[:2] for row in table("scores/eval/fused.txt")] == [row[:2] for row in trials]
    for model, test, label in trials:
        (_, speaker, day), (_, other, other_day, _) = model.split("-"), test.split("-")
        assert speaker[0] == other[0]
        assert (speaker, day) != (other, other_day)
        assert (label == "target") == (speaker == other)
    conditions = {condition for _, condition in table("data/eval/test/utt2cond")}
    assert conditions == {"matched", "mismatched", "overlapped"}
    assert "Nothing to do" in run_recipe(tmp_path / "mine", settings=TINY).stdout
