"""The general recipe, on synthetic voices in LibriSpeech's layout and with a small network."""

import hashlib
import json
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler
from types import SimpleNamespace

import distributed
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from spkver_recipes.general.list_speech import LibriSpeech, prepare
from spkver_recipes.general.readers import Reader, deal
from spkver_recipes.librispeech import download

from spkver import SpkverError
from spkver.runner.recipe import Recipe

CHAPTERS = {
    "train-clean-5": dict.fromkeys(range(2, 8), 1),
    "dev-clean": dict.fromkeys(range(10, 22), 2),
}


@pytest.fixture(scope="module")
def corpus(record, tmp_path_factory):
    root, lines = tmp_path_factory.mktemp("general") / "LibriSpeech", []
    for subset, readers in CHAPTERS.items():
        for reader, count in readers.items():
            lines.append(f"{reader} | {'MF'[reader % 2]} | {subset} | 1.00 | Reader")
            for chapter, part in np.ndindex(count, 4):
                name = f"{subset}/{reader}/{chapter}/{reader}-{chapter}-{part:04}.flac"
                record(root / name, reader, seconds=3)
    (root / "SPEAKERS.TXT").write_text("\n".join(lines))
    return root


def test_it_selects_the_neural_system():
    assert Recipe("general").configure("default") == Recipe("kaldi").configure("neural")


@given(st.lists(st.tuples(st.sampled_from("fm"), st.integers(1, 3)), min_size=12, max_size=60))
def test_no_reader_is_in_two_splits_and_only_those_with_sessions_are_tested(kinds):
    readers = [Reader(str(n), sex, [None] * count) for n, (sex, count) in enumerate(kinds)]
    assume(sum(count > 1 for _, count in kinds) >= 8)
    dealt = deal(readers, 100, 40, 12, np.random.default_rng(0))
    assert sorted(dealt["train"] + dealt["dev"] + dealt["eval"]) == sorted(readers)
    assert min(map(len, dealt.values())) >= 4
    assert all(len(reader.chapters) > 1 for reader in dealt["dev"] + dealt["eval"])


def test_too_few_readers_are_refused():
    with pytest.raises(SpkverError, match="Found 20 readers, 0 of them with several chapters"):
        deal([Reader(str(n), "f", [None]) for n in range(20)], 9, 9, 9, np.random.default_rng(0))


def test_it_lists_what_it_downloads(corpus, serve, tmp_path, monkeypatch):
    for subset in CHAPTERS:
        resource = download.ARCHIVES[subset][0]
        archive = tmp_path / f"served/{resource}/{subset}.tar.gz"
        archive.parent.mkdir(parents=True)
        with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
            for name in (subset, "SPEAKERS.TXT"):
                tar.add(corpus / name, f"LibriSpeech/{name}")
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        monkeypatch.setitem(download.ARCHIVES, subset, (resource, f"sha256:{checksum}"))
    mirror = serve(partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    options = {"librispeech": LibriSpeech(mirror=mirror, cache=tmp_path / "cache")}
    prepare(
        SimpleNamespace(options=options, corpus=None, general=SimpleNamespace(seed=0)), tmp_path
    )
    lines = (tmp_path / "data/train/spk2utt").read_text().splitlines()
    assert {int(line.split()[0]) for line in lines} == set(CHAPTERS["train-clean-5"])
    for split in ("dev", "eval"):
        trials = map(str.split, (tmp_path / f"data/{split}/trials").read_text().splitlines())
        for model, test, label in trials:
            assert (model.split("-")[0] == test.split("-")[0]) == (label == "target")
            assert not test.startswith(f"{model}-")


@pytest.fixture
def scheduler():
    """The address of a Dask cluster on loopback."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        yield cluster.scheduler_address


def test_on_dask_it_makes_a_system_that_compares_two_recordings(
    corpus, write_network, scheduler, cli, tmp_path
):
    network = write_network(framework="3d-speaker")
    settings = ["subsystems=onnx", f"onnx.model={network}", "onnx.train_hours=0.05"]
    sets = [f"--set={setting}" for setting in [*settings, "fusion.hours=0.05"]]
    cli("run", "general", "--corpus", corpus, "--cluster", scheduler, *sets, cwd=tmp_path)
    first, second, *_ = sorted(corpus.glob("dev-clean/10/*/*.flac"))
    cli("enroll", first, "--exp", "exp/general", "--out", "a.voice", cwd=tmp_path)
    result = cli("verify", "a.voice", second, "--exp", "exp/general", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["llr"] > 0
