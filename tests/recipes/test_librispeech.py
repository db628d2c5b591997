import hashlib
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from spkver_recipes.librispeech import download
from spkver_recipes.librispeech.chapters import find_subsets, read_sessions

from spkver import SpkverError
from spkver.data.problems import Problems

SUBSETS = {"train-clean-5": [2, 3], "dev-clean": [4, 6, 8], "test-clean": [10, 12, 14, 15]}


@pytest.fixture(scope="module")
def corpus(record, tmp_path_factory):
    root = tmp_path_factory.mktemp("libri") / "LibriSpeech"
    speakers, chapters = ["; Some comment", ";ID |SEX| SUBSET |MINUTES| NAME"], ["; ID|READER"]
    for subset, readers in SUBSETS.items():
        for n in readers:
            speakers.append(f"{n:<4} | {'MF'[n % 2]} | {subset} | 1.00 | |CBW|Reader")
            for chapter in range(100 * n, 100 * n + (1 if n == 15 else 2)):
                book = 1 if n == 10 else chapter
                chapters.append(f"{chapter} | {n} | 0.5 | {subset} | 7 | {book} | One | A | B")
                for part in range(2):
                    name = f"{subset}/{n}/{chapter}/{n}-{chapter}-{part:04}.flac"
                    record(root / name, n, seconds=15.5)
    (root / "SPEAKERS.TXT").write_text("\n".join(speakers))
    (root / "CHAPTERS.TXT").write_text("\n".join(chapters))
    return root


@pytest.fixture
def mirror(corpus, tmp_path, monkeypatch):
    """A server on loopback with an archive of dev-clean; its address, and the archive."""
    archive = tmp_path / "served/12/dev-clean.tar.gz"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        for name in ("dev-clean", "SPEAKERS.TXT"):
            tar.add(corpus / name, f"LibriSpeech/{name}")
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(download.ARCHIVES, "dev-clean", (12, f"sha256:{checksum}"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", archive
        server.shutdown()


def test_the_papers_protocol_gives_its_table_and_figure(corpus, run_recipe, table, tmp_path):
    settings = ["librispeech={test_seconds: 30, enroll_seconds: 20}", "pitch.tracker=autocorr"]
    run = run_recipe("librispeech", "--corpus", corpus.parent, system="paper", settings=settings)
    assert {speaker for _, speaker in table("data/train/utt2spk")} == {"2", "3", "15"}
    assert {name.split("-")[0] for name, _ in table("data/dev/test/utt2spk")} == {"4", "6", "8"}
    assert {seconds for _, seconds in table("data/eval/test/utt2dur")} == {"30.000"}
    assert len(table("scores/eval/fused.txt")) == 6 * 5
    rows = table("paper/results.txt")
    assert "cepstral paper 18.9 / 73.9 2.7 / 42.0 5.9 / 20.2" in map(" ".join, rows)
    books = [(row[-6], int(row[-4])) for row in rows if row[-5:-4] == ["book"] and len(row) < 9]
    assert sum(count for kind, count in books if kind == "same") == 2
    assert sum(count for kind, count in books if kind == "another") == 4
    assert "Table 1" in run.stdout
    assert (tmp_path / "exp/paper/figure5.png").stat().st_size > 10_000


def test_a_chapter_is_its_files_end_to_end_and_training_is_capped(corpus):
    splits, _ = read_sessions(find_subsets(corpus, []), 3 * 10, 0, Problems())
    assert [session.seconds for session in splits["train"]] == [15.5] * 3
    session = splits["eval"][0]
    np.testing.assert_array_equal(session.load(14, 3), session.load(0, 31)[14 * 8000 : 17 * 8000])


def test_a_download_is_checked_unpacked_and_cached(corpus, mirror, tmp_path):
    url, archive = mirror
    (folder,) = download.fetch(["dev-clean"], url, tmp_path / "cache")
    for name in ("SPEAKERS.TXT", "dev-clean/4/400/4-400-0001.flac"):
        assert (folder.parent / name).read_bytes() == (corpus / name).read_bytes()
    assert set(read_sessions([folder], 3600, 0, Problems())[0]) == {"train", "eval"}
    archive.unlink()
    assert download.fetch(["dev-clean"], url, tmp_path / "cache") == [folder]
    with pytest.raises(SpkverError, match="404"):
        download.fetch(["dev-clean"], url, tmp_path / "another cache")


def test_a_download_with_the_wrong_checksum_is_not_kept(mirror, run_recipe, tmp_path):
    cache = tmp_path / "cache"
    options = {"mirror": mirror[0], "cache": cache, "subsets": "dev-clean"}
    settings = [f"librispeech.{key}={value}" for key, value in options.items()]
    assert "does not match" in run_recipe("librispeech", settings=settings, ok=False).stderr
    assert {file.name for file in cache.iterdir()} <= {"lock"}
