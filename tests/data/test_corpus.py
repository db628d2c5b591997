import shutil

import numpy as np
import pytest
import soundfile

from spkver import SpkverError
from spkver.data.corpus import prepare_corpus
from spkver.data.datadir import load_utterances

PARTS = ("train", "dev/enroll", "dev/test", "eval/enroll", "eval/test")


@pytest.fixture
def corpus(tmp_path):
    root = tmp_path / "corpus"
    for part in PARTS:
        (root / part).mkdir(parents=True)
        for name in "ab":
            soundfile.write(root / part / f"{name}.wav", np.zeros(800), 8000)
        (root / part / "wav.scp").write_text("a a.wav\nb b.wav\n")
        (root / part / "utt2spk").write_text("a m1\nb m2\n")
    (root / "dev/trials").write_text("m1 a target\nm1 b nontarget\n")
    (root / "eval/trials").write_text("0 m2 a\r\n1 m1 a\r\n")
    return root


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_the_output_is_clean_and_the_same_each_time(corpus, tmp_path):
    watched = prepare_corpus(corpus, tmp_path / "one")
    prepare_corpus(corpus, tmp_path / "two")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert (tmp_path / "one/eval/trials").read_text() == "m2 a nontarget\nm1 a target\n"
    assert [u.speaker for u in load_utterances(tmp_path / "one/eval/enroll")] == ["m1", "m2"]
    inputs = {file for file in corpus.rglob("*") if file.is_file()}
    assert inputs | {corpus / "train/segments"} <= set(watched)


def test_dev_and_labels_are_optional(corpus, tmp_path):
    shutil.rmtree(corpus / "dev")
    (corpus / "eval/trials").write_text("m2 a\nm1 b\n")
    assert corpus / "dev/trials" in prepare_corpus(corpus, tmp_path / "out")
    assert (tmp_path / "out/eval/trials").read_text() == "m2 a\nm1 b\n"
    assert not (tmp_path / "out/dev").exists()


def test_problems_of_all_parts_come_together_and_nothing_is_written(corpus, tmp_path, cli):
    (corpus / "train/b.wav").unlink()
    (corpus / "dev/trials").write_text("m1 a target\nm1 a nontarget\n")
    (corpus / "eval/trials").write_text("m1 a target\nm9 a nontarget\nm1 z nontarget\n")
    with pytest.raises(SpkverError) as caught:
        prepare_corpus(corpus, tmp_path / "out")
    for message in (str(caught.value), cli("validate", corpus, ok=False).stderr):
        assert "4 problems" in message
        assert "train/wav.scp:2: " in message
        assert "dev/trials:2: " in message
        assert "eval/trials:2: unknown model 'm9'" in message
        assert "eval/trials:3: unknown test 'z'" in message
    assert not (tmp_path / "out").exists()


def test_a_trial_in_both_dev_and_eval_is_refused_under_any_ids(corpus, tmp_path):
    (corpus / "dev/enroll/wav.scp").write_text("a ../../eval/enroll/b.wav\nb b.wav\n")
    prepare_corpus(corpus, tmp_path / "out")
    (corpus / "dev/test/wav.scp").write_text(f"a a.wav\nb {corpus}/eval/test/a.wav\n")
    with pytest.raises(SpkverError, match=r"dev/trials:2: .* same audio as .*eval/trials:1 "):
        prepare_corpus(corpus, tmp_path / "out")
