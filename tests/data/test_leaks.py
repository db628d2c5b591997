import json
import shutil

import numpy as np
import pytest
import soundfile
import soxr

from spkver.data import duplicates
from spkver.data.corpus import prepare_corpus

RATE = 8000


@pytest.fixture
def corpus(small_corpus, tmp_path):
    return shutil.copytree(small_corpus, tmp_path / "corpus")


def leaks(corpus):
    prepare_corpus(corpus, corpus.parent / "data")
    return json.loads((corpus.parent / "data/leaks.json").read_text())


def summary(corpus):
    return [(leak["kind"], leak["splits"], leak["count"]) for leak in leaks(corpus)]


def read(file):
    audio, rate = soundfile.read(file)
    return soxr.resample(audio, rate, RATE)


def replace_in(file, old, new):
    file.write_text(file.read_text().replace(old, new))


COPIES = {
    "flac": lambda x: (x, RATE, "FLAC", "PCM_24"),
    "quieter mu-law": lambda x: (0.3 * x, RATE, "NIST", "ULAW"),
    "inverted floats": lambda x: (-7 * x, RATE, "WAV", "FLOAT"),
    "excerpt": lambda x: (x[9999:31111], RATE, "WAV", "PCM_16"),
    "after silence": lambda x: (np.r_[np.zeros(4321), x], RATE, "WAV", "PCM_16"),
}


def test_a_clean_corpus_has_an_empty_list(corpus, caplog):
    assert leaks(corpus) == []
    assert not caplog.records


@pytest.mark.parametrize("change", COPIES.values(), ids=COPIES)
def test_training_audio_is_found_in_eval_by_its_content(corpus, caplog, change):
    original = read(corpus / "train/rain3-1.wav")
    soundfile.write(corpus / "train/rain3-1.wav", original, RATE)
    audio, rate, form, subtype = change(original)
    soundfile.write(corpus / "eval/test/test21-0.wav", audio, rate, subtype, format=form)
    (leak,) = leaks(corpus)
    assert (leak["kind"], leak["splits"], leak["count"]) == ("audio-in-training", ["eval"], 1)
    assert "test21-0.wav matches" in leak["message"]
    assert "rain3-1.wav" in leak["message"]
    assert [(r.name, r.message) for r in caplog.records] == [("spkver.data", leak["message"])]


@pytest.mark.parametrize(("rate", "form"), [(44100, "WAV"), (16000, "MP3")])
def test_real_speech_is_found_after_resampling_or_lossy_coding(corpus, shared, rate, form):
    speech = shutil.copy(
        shared / "formats/awkward/audio/reference.wav", corpus / "train/rain3-1.wav"
    )
    copy = soxr.resample(read(speech), RATE, rate)
    soundfile.write(corpus / "eval/test/test21-0.wav", copy, rate, format=form)
    assert summary(corpus) == [("audio-in-training", ["eval"], 1)]


def test_a_copy_is_found_past_the_allowance_and_when_it_is_very_short(corpus, monkeypatch):
    monkeypatch.setattr(duplicates, "UNCOMPRESSED_HOURS", 0)
    shutil.copy(corpus / "train/rain3-1.wav", corpus / "eval/enroll/roll20-0.wav")
    short = read(corpus / "train/rain4-1.wav")[RATE : RATE * 3 // 2]
    soundfile.write(corpus / "train/rain4-1.wav", short, RATE)
    soundfile.write(corpus / "dev/test/test10-0.wav", short / 2, RATE)
    assert summary(corpus) == [("audio-in-training", [split], 1) for split in ("dev", "eval")]


def test_the_same_audio_on_both_sides_counts_only_where_a_trial_pairs_it(corpus, cli):
    shutil.copy(corpus / "dev/enroll/roll10-0.wav", corpus / "dev/test/test10-1.wav")
    assert summary(corpus) == [("audio-on-both-sides", ["dev"], 1)]
    assert "warning: The results on dev are tainted" in cli("validate", corpus).stdout
    replace_in(corpus / "dev/trials", "s10 test10-1 target\n", "")
    assert leaks(corpus) == []


@pytest.mark.parametrize(("start", "found"), [(2.0, 0), (1.8, 0), (0.5, 1)])
def test_segments_of_one_recording_leak_if_they_overlap(corpus, start, found):
    for side, times in (("enroll", "0 2"), ("test", f"{start} 4")):
        folder = corpus / "eval" / side
        (folder / "wav.scp").write_text(f"r {corpus}/eval/test/test20-0.wav\n")
        (folder / "segments").write_text(f"{side} r {times}\n")
        (folder / "utt2spk").write_text(f"{side} s20\n")
    (corpus / "eval/trials").write_text("s20 test target\n")
    assert summary(corpus) == [("audio-on-both-sides", ["eval"], 1)] * found


def test_silence_tones_and_a_shared_prompt_are_no_leak(corpus):
    time = np.arange(4 * RATE) / RATE
    dither = np.random.default_rng(0).integers(-1, 2, len(time)) / 32768
    sounds = [0 * time, dither, 0.3 * np.sin(2 * np.pi * 440 * time), 0.1 + 0 * time]
    for number, sound in enumerate(sounds):
        for name in ("train/rain", "eval/enroll/roll2", "eval/test/test2"):
            soundfile.write(corpus / f"{name}{number}-0.wav", sound, RATE)
    prompt = read(corpus / "dev/test/test10-0.wav")
    for name in ("train/rain5-1", "eval/enroll/roll25-1", "eval/test/test24-1"):
        file = corpus / f"{name}.wav"
        soundfile.write(file, np.r_[prompt, read(file)[: 2 * RATE]], RATE)
    soundfile.write(corpus / "dev/test/test10-0.wav", 0 * time, RATE)
    assert leaks(corpus) == []


def test_shared_speakers_are_found_by_id_and_through_target_trials(corpus):
    replace_in(corpus / "train/utt2spk", " s1\n", " s12\n")
    replace_in(corpus / "eval/test/utt2spk", " s20\n", " s2\n")
    dev, evaluation = leaks(corpus)
    assert (dev["kind"], dev["splits"], dev["count"]) == ("speakers-in-training", ["dev"], 1)
    assert "'s12' trains with" in dev["message"]
    assert "'s2', enrolled as 's20'," in evaluation["message"]


def test_a_message_names_at_most_five_files(corpus):
    for number in range(6):
        shutil.copy(corpus / f"train/rain{number}-0.wav", corpus / f"eval/test/test2{number}-0.wav")
    (leak,) = leaks(corpus)
    assert leak["count"] == 6
    assert 1 <= leak["message"].count(".wav") <= 5
    assert "and 4 more" in leak["message"]


def test_one_directory_may_be_both_sides_with_an_utterance_as_a_model(corpus):
    shutil.rmtree(corpus / "eval/enroll")
    (corpus / "eval/enroll").symlink_to("test")
    (corpus / "eval/trials").write_text("test20-0 test20-1 target\ntest20-1 test21-0 nontarget\n")
    assert leaks(corpus) == []
    enrolled = (corpus.parent / "data/eval/enroll/utt2spk").read_text()
    assert enrolled == "test20-0 test20-0\ntest20-1 test20-1\n"
    replace_in(corpus / "eval/trials", "test21-0", "test20-1")
    assert summary(corpus) == [("audio-on-both-sides", ["eval"], 1)]


def test_real_telephone_speech_raises_no_alarm(corpora, tmp_path):
    prepare_corpus(corpora / "phone", tmp_path)
    assert json.loads((tmp_path / "leaks.json").read_text()) == []
