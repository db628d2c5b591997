import shutil

from spkver.data.datadir import load_utterances

STAGE_0 = ("--stop-stage", 0)


def speakers(tmp_path, name):
    return {u.speaker for u in load_utterances(tmp_path / "exp/data" / name)}


def test_plain_folders_get_disjoint_splits_and_every_trial_a_score(
    record, run_recipe, table, tmp_path
):
    corpus = tmp_path / "my voices"
    for number in range(12):
        for name in ("day 1/a.wav", "day 1/b.FLAC", "day 2/#1.sph"):
            record(corpus / f"José {number}" / name, number)
    record(corpus / "once" / "only.wav", 12)
    (corpus / "once" / "._only.wav").write_text("a resource fork")
    run_recipe("kaldi", "--corpus", corpus)
    train, dev, evaluation = (speakers(tmp_path, n) for n in ("train", "dev/enroll", "eval/enroll"))
    assert "once" in train
    assert len(train | dev | evaluation) == len(train) + len(dev) + len(evaluation) == 13
    trials = table("data/eval/trials")
    assert len(table("scores/eval/fused.txt")) == len(trials) == len(evaluation) ** 2
    for model, test, label in trials:
        assert test.endswith("/day%202/%231.sph")
        assert (label == "target") == test.startswith(f"{model}/")

    assert "Nothing to do" in run_recipe("kaldi", *STAGE_0).stdout
    record(corpus / "once" / "stereo.wav", 12, 13)
    assert "protocol.channel=1" in run_recipe("kaldi", *STAGE_0, ok=False).stderr


def test_a_prepared_corpus_and_a_lone_data_directory_are_both_taken(
    record, run_recipe, table, tmp_path
):
    corpus = tmp_path / "corpus"
    names = [(f"u{n}", n // 2) for n in range(8)]
    for name, speaker in names:
        record(corpus / "train" / f"{name}.wav", speaker)
    (corpus / "train/wav.scp").write_text("".join(f"{k} {k}.wav\n" for k, _ in names))
    (corpus / "train/utt2spk").write_text("".join(f"{k} s{speaker}\n" for k, speaker in names))
    run_recipe("kaldi", "--corpus", corpus / "train", *STAGE_0)
    assert not speakers(tmp_path, "train") & speakers(tmp_path, "eval/enroll")
    assert {label for *_, label in table("data/eval/trials")} == {"target", "nontarget"}

    for side in ("enroll", "test"):
        shutil.copytree(corpus / "train", corpus / "eval" / side)
    (corpus / "eval/trials").write_text("s0 u1\ns1 u1\n")
    run_recipe("kaldi", "--corpus", corpus, *STAGE_0)
    assert table("data/eval/trials") == [["s0", "u1"], ["s1", "u1"]]


def test_too_few_speakers_and_stray_files_are_explained(record, run_recipe, tmp_path):
    record(tmp_path / "corpus/ann/a.wav", 1)
    record(tmp_path / "corpus/stray.wav", 2)
    message = run_recipe("kaldi", "--corpus", tmp_path / "corpus", ok=False).stderr
    assert "stray.wav: belongs to no speaker" in message
    assert "at least two such speakers" in message


def test_rotations_test_everyone_and_the_seed_changes_no_split(record, run_recipe, tmp_path):
    for number in range(6):
        for name in "ab":
            record(tmp_path / f"corpus/s{number}/{name}.wav", number, seconds=1)
    tested = []
    for rotation in (1, 2):
        settings = ["protocol.rotations=2", f"protocol.rotation={rotation}", f"seed={rotation}"]
        run_recipe("kaldi", "--corpus", tmp_path / "corpus", *STAGE_0, settings=settings)
        tested += speakers(tmp_path, "eval/enroll")
    assert sorted(tested) == [f"s{number}" for number in range(6)]
    settings = ["protocol.rotations=2", "protocol.rotation=3"]
    assert "at least 3" in run_recipe("kaldi", *STAGE_0, settings=settings, ok=False).stderr
