import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from spkver import SpkverError, storage
from spkver.runner.config import merge, parse_settings, read_yaml
from spkver.runner.shards import in_groups


@given(arrays.arrays(st.sampled_from(["f4", "f8", "i2", "?"]), arrays.array_shapes(min_dims=0)))
def test_arrays_come_back_whatever_their_layout(array):
    (back,) = storage.decode(storage.encode({"a": array.T}), None).values()
    np.testing.assert_array_equal(back, array.T, strict=True)


def test_newer_and_damaged_files_are_refused(tmp_path):
    safetensors.numpy.save_file({storage.VERSION_KEY: np.array(99)}, tmp_path / "new")
    with pytest.raises(SpkverError, match="newer spkver"):
        storage.load_arrays(tmp_path / "new")
    (tmp_path / "cut").write_bytes(storage.encode({"a": np.ones(9)})[:-1])
    with pytest.raises(SpkverError, match="damaged"):
        storage.load_arrays(tmp_path / "cut")


@given(st.lists(st.floats(0, 10)), st.floats(0.1, 20))
def test_groups_keep_every_item_in_order_and_stop_at_the_limit(sizes, limit):
    groups = in_groups(dict(enumerate(sizes)), sizes, limit)
    assert [key for group in groups for key in group] == list(range(len(sizes)))
    assert all(sum(list(group.values())[:-1]) <= limit for group in groups)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.yaml").write_bytes("pitch:\r\n\r\n  model: ltm\r\n".encode(encoding))
    settings = parse_settings(["pitch.tracker=autocorr", "seed=3"])
    expected = {"pitch": {"model": "ltm", "tracker": "autocorr"}, "seed": 3}
    assert merge(read_yaml(tmp_path / "a.yaml"), settings) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: 1\na: 2", "twice"), ("a: " + "[" * 500, "nesting"), ("- a", "key: value")],
)
def test_ambiguous_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SpkverError, match=message):
        read_yaml(tmp_path / "a.yaml")
