"""Vector files, against kaldiio, numpy and, where it is installed, Kaldi."""

import shutil
import subprocess
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spkver import SpkverError
from spkver.data.vectors import archives_of, read_vectors, write_vectors

VALUES = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
VALUES[0] = [1, 0, 1e-30, -3e20, 2]
VECTORS = dict(zip(["file", "id1/a.wav", "说话人"], VALUES, strict=True))


def assert_same(found, rtol=0):
    assert sorted(found) == sorted(VECTORS)
    for key, vector in VECTORS.items():
        np.testing.assert_allclose(found[key], vector, rtol=rtol)


@pytest.mark.parametrize("text", [False, True])
def test_kaldiio_reads_our_archive_and_its_index(tmp_path, text):
    write_vectors(str(tmp_path / "a b.ark"), VECTORS, text)
    assert_same(dict(kaldiio.load_ark(str(tmp_path / "a b.ark"))))
    assert_same(kaldiio.load_scp(str(tmp_path / "a b.scp")))
    assert_same(read_vectors(tmp_path / "a b.ark"))
    assert_same(read_vectors(str(tmp_path / "a b.scp")))


@pytest.mark.skipif(not shutil.which("copy-vector"), reason="Kaldi's copy-vector is not on PATH")
@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("source", ["ark:ours.ark", "scp:ours.scp"])
def test_vectors_pass_through_kaldi_and_back(tmp_path, text, source):
    write_vectors(tmp_path / "ours.ark", VECTORS, text)
    target = f"ark,{'b' if text else 't'},scp:theirs.ark,theirs.scp"
    subprocess.run(["copy-vector", source, target], cwd=tmp_path, check=True)
    assert_same(read_vectors(tmp_path / "theirs.ark"), rtol=1e-6)
    assert_same(read_vectors(tmp_path / "theirs.scp"), rtol=1e-6)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5,), (1, 5)])
def test_we_read_what_kaldiio_writes(tmp_path, text, dtype, shape):
    arrays = {key: vector.astype(dtype).reshape(shape) for key, vector in VECTORS.items()}
    kaldiio.save_ark(str(tmp_path / "a.ark"), arrays, str(tmp_path / "a.scp"), text=text)
    assert_same(read_vectors(tmp_path / "a.ark"))
    assert_same(read_vectors(tmp_path / "a.scp"))


def test_npz_is_numpys(tmp_path):
    write_vectors(tmp_path / "ours.npz", VECTORS)
    with np.load(tmp_path / "ours.npz") as ours:
        assert_same(dict(ours))
    np.savez_compressed(tmp_path / "theirs.npz", a=np.ones((1, 1, 5)))
    vectors = read_vectors([tmp_path / "theirs.npz", tmp_path / "ours.npz"])
    assert vectors.pop("a").tolist() == [1] * 5
    assert_same(vectors)


def test_an_index_is_read_after_its_folder_has_moved(tmp_path):
    write_vectors(tmp_path / "old/a.ark", VECTORS)
    (tmp_path / "old").rename(tmp_path / "new")
    assert_same(read_vectors(tmp_path / "new/a.scp"))
    assert archives_of(tmp_path / "new/a.scp") == [tmp_path / "new/a.ark"]


def test_a_text_archive_may_come_from_windows(tmp_path):
    (tmp_path / "A.TXT").write_bytes(b"\xef\xbb\xbfa\t[ 1 2 ]\r\n\r\nb  [3 4]\r\n")
    found = read_vectors(tmp_path / "A.TXT")
    assert {key: vector.tolist() for key, vector in found.items()} == {"a": [1, 2], "b": [3, 4]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.scp", b"a touch ran |\n", "a.scp:1: this line is a command"),
        ("a.scp", b"a absent.ark:2\n", "no file absent.ark"),
        ("a.scp", b"a\n", "expected `<id> <archive>:<offset>`"),
        ("a.ark", b"a [ 1 2 ]\nb [ 1 2 3 ]\n", "'b' has 3 dimensions"),
        ("a.ark", b"a [ 1 2 ]\na [ 1 3 ]\n", "two different vectors"),
        ("a.ark", b"a [ 1 nan ]\n", "not finite"),
        ("a.ark", b"a [\n 1 2\n 3 4 ]\n", "not a vector"),
        ("a.ark", b"a \0BFV \x04\xff\xff\xff\x7f\0\0", "no whole vector at byte 2"),
        ("a.ark", b"", "holds no vectors"),
        ("a.npz", b"text", "cannot read it"),
        ("a.pt", b"", "Give a .npz, .ark or .scp"),
    ],
)
def test_a_bad_file_is_named(tmp_path, monkeypatch, name, content, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SpkverError, match=message):
        read_vectors(name)
    assert not (tmp_path / "ran").exists()


def test_pickled_objects_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.array([{"b": 1}], object))
    with pytest.raises(SpkverError, match="cannot read it"):
        read_vectors(tmp_path / "a.npz")


def test_an_id_that_kaldi_cannot_hold_leaves_no_file(tmp_path):
    with pytest.raises(SpkverError, match="cannot hold spaces"):
        write_vectors(tmp_path / "a.ark", {"a b": [1.0]})
    assert not list(tmp_path.iterdir())


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["a.npz", "a.ark", "a.scp", "t.ark"]), st.floats(0, 1), st.binary(max_size=4)
)
def test_damage_gives_finite_vectors_or_a_message(tmp_path_factory, name, where, noise):
    folder = tmp_path_factory.getbasetemp() / "damaged-vectors"
    for file in ("a.npz", "a.ark", "t.ark"):
        write_vectors(folder / file, VECTORS, text=file == "t.ark")
    content = (folder / name).read_bytes()
    start = int(where * len(content))
    rest = content[start + len(noise) :] if noise else b""
    (folder / name).write_bytes(content[:start] + noise + rest)
    with suppress(SpkverError):
        assert np.isfinite(list(read_vectors(folder / name).values())).all()
