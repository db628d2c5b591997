import json
import shutil

import numpy as np
import pytest
import soundfile

from spkver import SpkverError, Verifier, Voiceprint


@pytest.fixture(scope="module")
def exp(tmp_path_factory, cli, small_corpus):
    exp = tmp_path_factory.mktemp("verify")
    every_test_overlaps = ["--set", "talkers.threshold=0"]
    cli("run", "kaldi", "--corpus", small_corpus, "--exp", exp, *every_test_overlaps)
    return exp


@pytest.fixture(scope="module")
def enrolment(small_corpus):
    return sorted((small_corpus / "eval/enroll").glob("roll20-*.wav"))


def test_verify_gives_the_recipes_scores(exp, enrolment, small_corpus, read_scores):
    verifier = Verifier(exp)
    voiceprint = verifier.enroll(*enrolment)
    for file in (small_corpus / "eval/test").glob("*.wav"):
        verdict = verifier.verify(voiceprint, file)
        assert verdict.llr == pytest.approx(read_scores(exp)["s20", file.stem], abs=1e-4)
        assert verdict.llr == pytest.approx(sum(verdict.parts.values()))
        samples, rate = soundfile.read(file, dtype="int16")
        assert verifier.verify(voiceprint, samples, rate=rate).llr == pytest.approx(verdict.llr)


def test_an_exported_system_works_alone(exp, enrolment, small_corpus, cli, read_scores, tmp_path):
    cli("export", exp, "--out", tmp_path / "system")
    cli("enroll", *enrolment, "--exp", "system", "--out", "voice", cwd=tmp_path)
    test = small_corpus / "eval/test/test20-0.wav"
    verify = ["verify", "voice", test, "--exp", "system", "--p-target", 0.5]
    verdict = json.loads(cli(*verify, "--json", cwd=tmp_path).stdout)
    assert verdict["llr"] == pytest.approx(read_scores(exp)["s20", "test20-0"], abs=1e-4)
    assert verdict["accept"] is True
    assert "REJECT" in cli(*verify, "--c-fa", 1e30, cwd=tmp_path).stdout
    assert (tmp_path / "voice").stat().st_mode & 0o077 == 0


def test_too_little_speech_is_never_accepted(exp, enrolment):
    verifier, (speech, rate) = Verifier(exp), soundfile.read(enrolment[0])
    voiceprint = verifier.enroll(*enrolment)
    hiss = np.random.default_rng(0).normal(0, 0.1, 5 * rate)
    for audio in (np.zeros(5 * rate), speech[:rate], np.pad(speech[:rate], 5 * rate), hiss):
        verdict = verifier.verify(voiceprint, audio, rate=rate, p_target=1 - 1e-12)
        assert (verdict.accept, verdict.reason) == (False, "too little speech")
        with pytest.raises(SpkverError, match="Too little speech"):
            verifier.enroll(audio, rate=rate)


def test_another_systems_voiceprint_is_refused(exp, enrolment, cli, tmp_path):
    Verifier(exp).enroll(*enrolment).save(tmp_path / "voice")
    other = shutil.copytree(exp, tmp_path / "other")
    changes = ["--set", "talkers.threshold=0", "--set", "ltm.min_frames=11"]
    cli("run", "kaldi", "--exp", other, "--stop-stage", "fuse", *changes)
    with pytest.raises(SpkverError, match="another system"):
        Verifier(other).verify(Voiceprint.load(tmp_path / "voice"), enrolment[0])


def test_enroll_does_not_overwrite_a_recording(exp, enrolment, cli, tmp_path):
    precious = shutil.copy(enrolment[0], tmp_path / "a.wav")
    result = cli("enroll", precious, "--exp", exp, "--out", precious, ok=False)
    assert "not a voiceprint" in result.stderr
    assert precious.read_bytes() == enrolment[0].read_bytes()
