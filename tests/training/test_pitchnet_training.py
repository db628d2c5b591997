import importlib
from pathlib import Path

import numpy as np
import pytest
from spkver_plugins.pitchnet.network import Network

from spkver.storage import load_arrays


@pytest.fixture
def script(monkeypatch):
    """Import one of the training scripts."""
    for package in ("torch", "parselmouth", "pysptk"):
        pytest.importorskip(package)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training" / "pitchnet")
    return importlib.import_module


def test_synthetic_labels_agree_with_praat_and_rapt(script):
    rng, labels = np.random.default_rng(0), script("labels")
    clips = [script("stretches").synthesise(200, rng) for _ in range(8)]
    audio, truth = map(np.concatenate, zip(*clips, strict=True))
    audio = audio.astype(np.float32)
    heard = labels.consensus(labels.praat(audio, np.arange(len(truth)) / 100), labels.rapt(audio))
    both = (truth > 0) & (heard > 0)
    assert both.sum() > 0.5 * np.count_nonzero(truth)
    assert np.median(np.abs(heard[both] / truth[both] - 1)) < 0.003


@pytest.mark.parametrize("talkers", [1, 2])
def test_numpy_computes_what_torch_trained(script, tmp_path, talkers):
    torch, train, rng = script("torch"), script("train"), np.random.default_rng(0)
    speakers = [script("stretches").synthesise(900, rng) for _ in range(2)]
    examples = train.Examples([(a.astype(np.float32), f0) for a, f0 in speakers], talkers, rng)
    train.train(examples, 2, tmp_path / "weights")
    weights, inputs = load_arrays(tmp_path / "weights"), examples.draw()[0].astype(np.float32)
    model = train.PitchNet(talkers, **train.SHAPES[talkers])
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    network = Network(weights)
    heads = [head(network(inputs)) for head in (network.pitch, network.count, network.timbre)]
    for ours, theirs in zip(heads, model(torch.tensor(inputs)[None]), strict=True):
        if theirs is not None:
            assert np.allclose(ours, theirs[0].detach().numpy(), atol=1e-4)
