import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from spkver.channels.sounds import melody
from spkver.speech.detector import run_network
from spkver.storage import load_arrays

FOLDER = Path(__file__).parents[2] / "training" / "speechnet"


@pytest.fixture
def script(monkeypatch):
    """Import one of the training scripts, whose names another network's scripts share."""
    names = [file.stem for file in FOLDER.glob("*.py")]
    for name in names:
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(FOLDER)
    yield importlib.import_module
    for name in names:
        sys.modules.pop(name, None)


def test_numpy_computes_what_torch_trained(script, talk, tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("tinysoundfont")
    train, rng = script("train"), np.random.default_rng(0)
    band = SimpleNamespace(play=lambda seconds: melody(seconds, 8000, rng))
    examples = train.Examples([talk(0, 12)], [[band.play(3)]], band, rng)
    inputs, labels = map(np.stack, zip(*(examples.draw() for _ in range(20)), strict=True))
    train.train(inputs, labels, 2, tmp_path / "weights")
    weights = {k: array.astype("f4") for k, array in load_arrays(tmp_path / "weights").items()}
    model, example = train.SpeechNet(), inputs[0].astype("f4")
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    expected = model(torch.tensor(example)[None])[0].detach().numpy()
    assert np.allclose(run_network(weights, example).ravel(), expected, atol=1e-4)


def test_the_projection_finds_the_direction_in_which_talkers_differ(script):
    fit_turns, rng = script("fit_turns"), np.random.default_rng(0)
    talkers, calls = np.arange(160) // 80, []
    for _ in range(400):
        chunks = rng.normal(0, 2, (160, 40))
        chunks[:, 7] += rng.normal(0, 6, 2)[talkers]
        calls.append(fit_turns.Described(chunks, talkers, None))
    projection, between = fit_turns.fit_projection(calls)
    assert abs(projection[7, -1]) == pytest.approx(1 / 2, rel=0.05)
    assert between[-1] == pytest.approx((6 / 2) ** 2, rel=0.2)
