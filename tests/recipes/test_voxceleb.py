from itertools import product

import pytest
from spkver_recipes.voxceleb.tree import VoxCelebTree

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


def test_m4a_goes_through_ffmpeg_only_when_commands_are_allowed(tmp_path):
    file = tmp_path / "it's aac/id1/v/00001.m4a"
    file.parent.mkdir(parents=True)
    file.touch()
    (tmp_path / "list.txt").write_text("1 id1/v/00001.wav id1/v/00001.wav\n")
    for allowed in (False, True):
        problems = Problems()
        split = VoxCelebTree(tmp_path, allowed, problems).read_split(tmp_path / "list.txt")
        assert bool(problems) != allowed
    assert split.test[0].source.command.startswith("ffmpeg ")
    assert split.test[0].source.files() == [file]
