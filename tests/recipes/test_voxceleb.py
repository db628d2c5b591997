from itertools import product

import pytest
from spkver_recipes.voxceleb.tree import VoxCelebTree

from spkver import SpkverError
from spkver.data.datadir import load_utterances
from spkver.data.problems import Problems


@pytest.fixture(scope="module")
def corpus(record, tmp_path_factory):
    root = tmp_path_factory.mktemp("vox")
    for speaker, video in product(range(16), ("-x_1", "y2")):
        part = "test" if speaker < 4 else "dev"
        record(root / f"vox1_{part}_wav/wav/id1{speaker:04}/{video}/00001.wav", speaker)
    lines = [
        f"{int(a == b)} id1{a:04}/-x_1/00001.wav id1{b:04}/y2/00001.wav\n"
        for a, b in product(range(4), repeat=2)
    ]
    (root / "veri_test2.txt").write_text("".join(lines))
    rows = [f"id1{n:04}\tA_B\t{'mf'[n % 2]}\tUK\tdev\n" for n in range(16)]
    header = "VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet\n"
    (root / "vox1_meta.csv").write_text(header + "".join(rows))
    return root


def test_each_utterance_is_a_model_and_no_tested_speaker_trains(
    corpus, run_recipe, table, tmp_path
):
    run_recipe("voxceleb", "--corpus", corpus)
    listed = [line.split()[1:] for line in (corpus / "veri_test2.txt").read_text().splitlines()]
    assert [row[:2] for row in table("scores/eval/fused.txt")] == listed
    parts = [
        load_utterances(tmp_path / "exp/data" / n) for n in ("train", "dev/test", "eval/enroll")
    ]
    train, dev, evaluation = ({u.id[:7] for u in part} for part in parts)
    assert (len(train), len(dev), len(train | dev | evaluation)) == (8, 4, 16)
    assert [(u.speaker, u.sex) for u in parts[2][:2]] == [(listed[0][0], "m"), (listed[4][0], "f")]


def test_a_listed_file_that_is_absent_is_named_by_line(corpus, run_recipe, tmp_path):
    good = "1 id10000/y2/00001.wav id10000/-x_1/00001.wav\n"
    (tmp_path / "list.txt").write_text(good + "0 id10000/y2/00001.wav id19999/z/00001.wav\n")
    settings = [f"voxceleb.trials={tmp_path / 'list.txt'}"]
    message = run_recipe("voxceleb", "--corpus", corpus, settings=settings, ok=False).stderr
    assert "list.txt:2: there is no id19999/z/00001.wav" in message


def listed(root, files, trial):
    """The files that a one-line list tests, and the speakers left to train on."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "list.txt").write_text(f"1 {trial} {trial}\n")
    problems = Problems()
    tree = VoxCelebTree(root, problems)
    split = tree.read_split(root / "list.txt")
    others = tree.other_speakers(split, 9)
    problems.raise_any()
    return split.test[0].source.path.relative_to(root).as_posix(), sorted(others)


NOISE = [
    "musan/speech/librivox/c.wav",
    "RIRS_NOISES/simulated_rirs/smallroom/Room001/d.wav",
    "RIRS_NOISES/pointsource_noises/e.wav",
]
TODAY = ["wav/id10001/a_b-c_12345/00012.wav", "aac/id00002/abcdefghijk/00001.m4a"]
FIRST = ["wav/Ann_B._Lee/a_b-c_12345_0000012.wav", "wav/Bob/abcdefghijk_0000001.wav"]


@pytest.mark.parametrize("files", [TODAY, FIRST])
@pytest.mark.parametrize(
    "trial",
    [TODAY[0].removeprefix("wav/"), FIRST[0].removeprefix("wav/"), "id10001-a_b-c_12345-00012"],
)
def test_any_list_works_with_any_tree_and_only_speakers_train(tmp_path, files, trial):
    (tmp_path / "vox1_meta.csv").write_text("id10001\tAnn_B._Lee\tf\nid00002\tBob\tm\n")
    others = [*NOISE, "esc50/audio/dog/1.wav"]
    assert listed(tmp_path, files + others, trial) == (files[0], ["id00002"])


def test_another_corpus_in_this_layout_keeps_its_own_names(tmp_path):
    files = ["test/ann/v/1.wav", "dev/bob/v/1.wav"]
    assert listed(tmp_path, files + NOISE, "ann/v/1.wav") == (files[0], ["bob"])


def test_names_without_the_meta_file_get_advice(tmp_path):
    with pytest.raises(SpkverError, match=r"add vox1_meta\.csv"):
        listed(tmp_path, TODAY, FIRST[0].removeprefix("wav/"))
