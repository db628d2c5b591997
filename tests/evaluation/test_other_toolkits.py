"""Keys and scores as other toolkits and NIST's releases have them."""

import pytest

from spkver import SpkverError, evaluate_files
from spkver.evaluation.costs import PRESETS

USUAL = (10, 20, 0.2, 0.7)
SRE18 = {"cost": PRESETS["sre18"], "where": ["phone_num_match=Y"]}


@pytest.mark.parametrize(
    ("scores", "key", "options", "expected"),
    [
        ("tables/sep-line.csv", "tables/key.txt", {}, USUAL),
        ("tables/r-write-table.txt", "tables/key.txt", {}, USUAL),
        ("tables/r-write-table-bare.txt", "tables/key.txt", {}, USUAL),
        ("tables/r-write-csv.csv", "tables/key.txt", {}, USUAL),
        ("tables/trailing-column.csv", "tables/float-labels.txt", {}, USUAL),
        ("scores/speechbrain.txt", "scores/voxceleb-list.txt", {}, USUAL),
        ("scores/wespeaker-asnorm.txt", "scores/voxceleb-list.txt", {}, USUAL),
        ("scores/sasv.txt", "scores/sasv-key.txt", {}, USUAL),
        ("scores/kaldi-sre08.scores", "scores/kaldi-sre08.trials", {}, USUAL),
        ("scores/kaldi-sre08.scores", "scores/nist-sre08.key", {"where": ["c6=Y"]}, (5, 10, 0.1)),
        ("nist/sre24-visual-scores.tsv", "nist/sre24-visual-key.tsv", {}, USUAL),
        ("nist/sre18-scores.tsv", "nist/sre18-key.tsv", SRE18, (5, 10, 0.2, 0.4)),
        (
            "nist/sre16/scores.tsv",
            "nist/sre16/docs/sre16_eval_trial_key.tsv",
            {"cost": PRESETS["sre16"]},
            (20, 20, 0.25, 0.25),
        ),
    ],
)
def test_the_samples_give_their_known_figures(shared, scores, key, options, expected):
    folder = shared / "formats/awkward"
    result = evaluate_files(folder / scores, folder / key, **options)
    figures = [result[name] for name in ("targets", "nontargets", "eer", "min_dcf")]
    assert figures[: len(expected)] == pytest.approx(expected)


@pytest.fixture
def measured(tmp_path):
    def measure(scores, key, *arguments, **options):
        (tmp_path / "scores").write_text(scores)
        (tmp_path / "key").write_text(key)
        return evaluate_files(tmp_path / "scores", tmp_path / "key", *arguments, **options)

    return measure


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        ("a/1 b/2 9\na/1 b/3 -9\n", "0 a/1.wav b/3.wav\n1 a/1.wav b/2.wav\n"),
        ("a/1.m4a b/2.m4a 9\na/1.m4a b/3.m4a -9\n", "a-1 b-2 target\na-1 b-3 nontarget\n"),
        ("7 x-B 9\n7 x-A -9\n", "7,x,a,nontarget\n7,x,b,target\n"),
        ("7 x.sph b 9\n7 x.sph a -9\n", "7 x_A nontarget Y\n7 x_B target N\n"),
        ("7 x 9\n7 y -9\n", "7,x.sph,a,target\n7,y.sph,b,nontarget\n"),
    ],
)
def test_ids_that_differ_only_in_spelling_are_matched(measured, scores, key):
    result = measured(scores, key)
    assert (result["accepted"], result["missed"]) == (0, 0)


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        ("7 x_B 1\n", "7,x,a,target\n"),
        ("7 x 1\n", "7,x,a,target\n7,x,b,nontarget\n"),
        ("m x 1\n", "m x.wav target\nm x.flac nontarget\n"),
        ("m b/1.wav 1\n", "m c/1.wav target\n"),
    ],
)
def test_ids_that_may_be_other_audio_are_not_matched(measured, scores, key):
    with pytest.raises(SpkverError, match="missing trial"):
        measured(scores, key)


def test_spoofs_are_left_out_whether_or_not_they_have_scores(measured):
    key = "m a bonafide target\nm b bonafide nontarget\nm c A07 spoof\nm d A08 spoof\n"
    result = measured("m a 2\nm b 1\nm c 3\n", key)
    assert (result["nontargets"], result["eer"]) == (1, 0)
    assert "2 trials that are spoofs" in result["notes"][0]


def test_same_number_targets_borrow_the_nontargets_from_other_numbers(measured):
    key = "model test label phone_num_match\nm a 1 Y\nm b 1 N\nm c 0 N\nm d 0 Y\n"
    result = measured("m a 2\nm b 0\nm c 1\nm d 3\n", key, **SRE18)
    assert (result["targets"], result["nontargets"], result["eer"]) == (1, 1, 0)


@pytest.fixture
def sre16(tmp_path):
    """A woman enrolled from two phones and a man from one, with a segment key for each side."""
    tables = {
        "docs/sre16_dev_enrollment": "modelid segment side|w e1 a|w e2 a|m e3 a",
        "docs/sre16_dev_enrollment_segment_key": "segment call_id|e1 1|e2 2|e3 3",
        "docs/sre16_dev_test_segment_key": "segment call_id|t4 4|t5 5|t6 6",
        "docs/sre16_dev_trial_key": "modelid segment side targettype|w t4 a target|w t5 a target"
        "|m t6 a target|w t6 a nontarget|m t4 a nontarget",
        "metadata/calls": "call_id date language_id|" + "|".join(f"{n} x ceb" for n in range(1, 7)),
        "metadata/call_sides": "call_id side subject_id phone_id"
        "|1 a W p1|2 b W p2|3 a M p3|4 a W p2|5 b W p4|6 a M p3",
        "metadata/subjects": "subject_id sex|W F|M M",
        "scores": "modelid segment side llr|w t4 a 9|w t5 a 0|m t6 a 9|w t6 a 1|m t4 a 1",
    }
    for name, text in tables.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.tsv").write_text(text.replace(" ", "\t").replace("|", "\r\n"))
    return tmp_path / "scores.tsv", tmp_path / "docs/sre16_dev_trial_key.tsv"


@pytest.mark.parametrize(
    ("where", "targets", "missed"),
    [("phone_num_match=Y", 2, 0), ("num_enroll_segs=2", 2, 0.5), ("gender=male", 1, 0)],
)
def test_sre16s_conditions_come_from_the_releases_tables(sre16, where, targets, missed):
    result = evaluate_files(*sre16, PRESETS["sre16"], where=[where, "language=ceb"])
    assert (result["targets"], result["missed"]) == (targets, missed)


def test_a_segment_that_sre16s_tables_lack_is_named(sre16):
    sre16[1].with_name("sre16_dev_test_segment_key.tsv").write_text("segment\tcall_id\nt4\t4\n")
    with pytest.raises(SpkverError, match=r"trial_key.tsv:3: .* 't5'"):
        evaluate_files(*sre16, PRESETS["sre16"])
