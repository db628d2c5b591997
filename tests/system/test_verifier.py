import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import soundfile

from spkver import SpkverError, Verifier, Voiceprint
from spkver.channels import sounds

FORMAT1 = Path(__file__).parents[1] / "format1"
RATE = 8000


@pytest.fixture
def test(small_corpus):
    return small_corpus / "eval/test/test20-0.wav"


@pytest.fixture
def stereo(small_corpus, tmp_path):
    """Speaker 21 on channel A, and on B four seconds each of speakers 23 and 20."""
    first, second, other = (
        soundfile.read(small_corpus / f"eval/test/test{n}-0.wav")[0] for n in (23, 20, 21)
    )
    rate = soundfile.info(small_corpus / "eval/test/test20-0.wav").samplerate
    both = np.r_[np.resize(first, 4 * rate), second]
    soundfile.write(tmp_path / "my call.wav", np.c_[np.resize(other, len(both)), both], rate)
    return tmp_path / "my call.wav"


def test_verify_gives_the_recipes_scores(exp, verifier, voiceprints, small_corpus, read_scores):
    for file in (small_corpus / "eval/test").glob("*.wav"):
        verdict = verifier.verify(voiceprints["s20"], file)
        assert verdict.llr == pytest.approx(read_scores(exp)["s20", file.stem], abs=1e-3)
        assert verdict.llr == pytest.approx(sum(verdict.parts.values()))
        samples, rate = soundfile.read(file, dtype="int16")
        from_samples = verifier.verify(voiceprints["s20"], samples, rate=rate)
        assert from_samples.llr == pytest.approx(verdict.llr)


def test_an_exported_system_works_alone(exp, enrolment, test, cli, command, read_scores, tmp_path):
    system, voice = tmp_path / "system", tmp_path / "voice"
    command("export", exp, "--out", system)
    command("enroll", *enrolment, "--exp", system, "--out", voice)
    verify = ["verify", voice, test, "--exp", system, "--p-target", 0.99999]
    verdict = json.loads(cli(*verify, "--json").stdout)
    assert verdict["llr"] == pytest.approx(read_scores(exp)["s20", "test20-0"], abs=1e-3)
    assert verdict["accept"] is True
    assert "REJECT" in command(*verify, "--c-fa", 1e30)
    assert voice.stat().st_mode & 0o077 == 0


def test_a_recording_stands_for_a_voiceprint_against_several_tests(
    exp, verifier, enrolment, test, command
):
    tests = [test, test.with_name("test21-0.wav")]
    verdicts = json.loads(command("verify", enrolment[0], *tests, "--exp", exp, "--json"))
    voiceprint = verifier.enroll(enrolment[0])
    assert [(v["audio"], v["llr"]) for v in verdicts] == [
        (str(file), pytest.approx(verifier.verify(voiceprint, file).llr)) for file in tests
    ]


def test_names_and_flags_choose_the_same_stretch(exp, verifier, enrolment, stereo, test, command):
    expected = verifier.verify(enrolment[0], test)
    for choice in ([f"{stereo}:B@4-"], [stereo, "--channel", 2, "--start", 4]):
        verdict = json.loads(command("verify", enrolment[0], *choice, "--exp", exp, "--json"))
        assert verdict["llr"] == pytest.approx(expected.llr)
        np.testing.assert_allclose(verdict["stretches"], np.add(expected.stretches, 4))
    voice = stereo.with_name("a.voice")
    command("enroll", stereo, "--channel", 2, "--start", 4, "--exp", exp, "--out", voice)
    as_claim = verifier.verify(test, enrolment[0]).llr
    assert verifier.verify(str(voice), enrolment[0]).llr == pytest.approx(as_claim)
    assert verifier.verify(f"{stereo}:2@4-", enrolment[0]).llr == pytest.approx(as_claim)


def test_rttm_holds_the_scored_stretches_and_spares_another(exp, enrolment, stereo, command):
    rttm = stereo.with_name("out.rttm")
    verify = ["verify", enrolment[0], f"{stereo}:B@4-", "--exp", exp, "--p-target", 0.99999]
    verdict = json.loads(command(*verify, "--rttm", rttm, "--json"))
    rows = [line.split() for line in rttm.read_text().splitlines()]
    assert {(len(row), *row[:3], row[7]) for row in rows} == {
        (10, "SPEAKER", "my%20call", "2", "roll20-0")
    }
    times = [(float(row[3]), float(row[3]) + float(row[4])) for row in rows]
    np.testing.assert_allclose(times, verdict["stretches"])
    command(*verify, "--rttm", rttm)
    rttm.write_text("SPEAKER mine\n")
    with pytest.raises(SpkverError, match="--force"):
        command(*verify, "--rttm", rttm)
    assert rttm.read_text() == "SPEAKER mine\n"


def test_too_little_speech_is_never_accepted(verifier, voiceprints, enrolment):
    speech, rate = soundfile.read(enrolment[0])
    for audio in (np.zeros(5 * rate), speech[:rate], np.pad(speech[:rate], 5 * rate)):
        verdict = verifier.verify(voiceprints["s20"], audio, rate=rate, p_target=1 - 1e-12)
        assert (verdict.accept, verdict.reason) == (False, "too little speech")
        with pytest.raises(SpkverError, match="Too little speech"):
            verifier.enroll(audio, rate=rate)


def dtmf(rng):
    pairs = np.c_[rng.choice([697, 770, 852, 941], 50), rng.choice([1209, 1336, 1477], 50)]
    return np.concatenate([np.pad(sounds.tones(1000, RATE, p, [1, 1]), (0, 600)) for p in pairs])


NOT_SPEECH = {
    "tone": lambda rng: sounds.tones(10 * RATE, RATE, rng.uniform(100, 1000, 1), [1]),
    "ring": lambda rng: np.tile(np.pad(sounds.tones(RATE, RATE, [440, 480], [1, 1]), RATE), 4),
    "dtmf": dtmf,
    "music": lambda rng: sounds.melody(10, RATE, rng),
    "buzz": lambda rng: np.tile(sounds.buzz(RATE, rng), 10),
    "hiss": lambda rng: sounds.white_noise(10 * RATE, rng),
    "noise": lambda rng: sounds.random_noise(10 * RATE, RATE, rng),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_other_sounds_are_never_enrolled_or_accepted(verifier, voiceprints, kind):
    for rng in map(np.random.default_rng, range(4)):
        sound = NOT_SPEECH[kind](rng)
        sound = 0.5 * sound / np.abs(sound).max()
        assert not verifier.verify(voiceprints["s20"], sound, rate=RATE, p_target=1 - 1e-12).accept
        with pytest.raises(SpkverError, match="Too little speech"):
            verifier.enroll(sound, rate=RATE)


def test_a_voiceprint_finds_its_system_in_the_history(exp, verifier, voiceprints, test, tmp_path):
    replace(verifier.system.exported, identity="newer").save(tmp_path / "system.spkver")
    with pytest.raises(SpkverError, match="another system"):
        Verifier(tmp_path).verify(voiceprints["s20"], test)
    verifier.export(tmp_path / "history/1/system.spkver")
    (tmp_path / "history/2").mkdir()
    (tmp_path / "history/2/system.spkver").write_text("damaged")
    verdict = Verifier(tmp_path).verify(voiceprints["s20"], test)
    present = verifier.verify(voiceprints["s20"], test)
    assert verdict.llr == present.llr
    assert str(Path("history/1")) in verdict.notes[0]
    assert verdict.notes[1:] == present.notes


@pytest.mark.parametrize("name", ["enroll", "export"])
def test_only_force_replaces_other_content(exp, voiceprints, enrolment, command, tmp_path, name):
    inputs = [enrolment[0], "--exp", exp] if name == "enroll" else [exp]
    voiceprints["s21"].save(tmp_path / "other.voice")
    others = [enrolment[0], FORMAT1 / "system.spkver", FORMAT1 / "speech.voice"]
    for other in [*others, tmp_path / "other.voice"]:
        out = shutil.copy(other, tmp_path / "out")
        with pytest.raises(SpkverError, match="--force"):
            command(name, *inputs, "--out", out)
        assert out.read_bytes() == other.read_bytes()
    command(name, *inputs, "--out", out, "--force")
    assert out.read_bytes() != other.read_bytes()
    command(name, *inputs, "--out", out)  # The same content is no loss.


def test_any_flipped_bit_in_a_voiceprint_is_noticed(voiceprints, tmp_path):
    file, rng = tmp_path / "a.voice", np.random.default_rng(0)
    voiceprints["s20"].save(file)
    whole = file.read_bytes()
    for place in rng.integers(len(whole), size=300):
        data = bytearray(whole)
        data[place] ^= 1 << rng.integers(8)
        file.write_bytes(data)
        with pytest.raises(SpkverError, match="damaged"):
            Voiceprint.load(file)


def test_a_flipped_exponent_in_a_format_1_voiceprint_is_noticed(tmp_path):
    arrays = safetensors.numpy.load_file(FORMAT1 / "speech.voice")
    arrays["models/supervector/channel"].view(np.uint8)[3] ^= 0x40
    safetensors.numpy.save_file(arrays, tmp_path / "a.voice")
    with pytest.raises(SpkverError, match="damaged"):
        Verifier(FORMAT1 / "system.spkver").verify(tmp_path / "a.voice", FORMAT1 / "speech.flac")
