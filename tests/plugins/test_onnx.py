"""The onnx subsystem, with a small network built here in WeSpeaker's export convention."""

import json
from pathlib import Path

import kaldi_native_fbank
import numpy as np
import onnx
import pytest
from spkver_plugins.onnx import Onnx, fbank, network

from spkver import Recording, SpkverError
from spkver.plugin.registry import Registry
from spkver.testing.bench import training_set
from spkver.testing.conformance import checks
from spkver.testing.signals import babble

WEIGHTS = np.random.default_rng(0).normal(0, 0.1, (80, 24)).astype(np.float32)
NETWORK = """
<ir_version: 8, opset_import: ["": 14]>
speaker (float[B, FRAMES, 80] feats) => (float[B, 24] embs) {
    projected = MatMul(feats, weights)
    rectified = Relu(projected)
    embs = ReduceMean<axes = [1], keepdims = 0>(rectified)
}
"""


def write_network(path, frames="T"):
    model = onnx.parser.parse_model(NETWORK.replace("FRAMES", frames))
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "weights"))
    onnx.save(model, path)
    return str(path)


def kaldi_filter_banks(audio):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins = 80
    online = kaldi_native_fbank.OnlineFbank(options)
    online.accept_waveform(16000, (audio * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(n) for n in range(online.num_frames_ready)])


@pytest.mark.parametrize("samples", [400, 559, 560, 16000])
def test_the_filter_banks_are_kaldis(samples):
    audio = np.pad(babble(1, 0, 1, 16000)[0], (0, 1000))[-samples - 800 : -800] + 0.01
    assert fbank.log_filter_banks(audio) == pytest.approx(kaldi_filter_banks(audio), abs=5e-3)


def test_the_vector_is_the_networks_answer_to_mean_normalised_filter_banks(tmp_path):
    plugin = Onnx(model=write_network(tmp_path / "a.onnx"), train_hours=0.01)
    with training_set(plugin) as data:
        plugin.train(data)
    audio = babble(1, 0, 2, 16000)[0]
    features = kaldi_filter_banks(audio)
    expected = np.maximum((features - features.mean(axis=0)) @ WEIGHTS, 0).mean(axis=0)
    (tmp_path / "a.onnx").unlink()  # The state holds the network.
    assert plugin.embed(audio) == pytest.approx(expected, abs=1e-3)
    assert plugin.represent(Recording("silence", lambda rate: np.zeros(rate, np.float32))) is None


@pytest.mark.parametrize("scoring", ["cosine", "plda"])
def test_it_passes_the_conformance_suite(tmp_path, scoring):
    plugin = Onnx(model=write_network(tmp_path / "a.onnx"), scoring=scoring, piece_seconds=3)
    assert "EER" in "".join(check() for check in checks(plugin) if check.name != "speed")


def test_a_recipe_scores_and_fuses_it(tmp_path, cli):
    write_network(tmp_path / "a.onnx")
    settings = ["subsystems=onnx", "onnx.model=a.onnx", "demo.train_speakers=8"]
    settings += ["demo.dev_speakers=0", "demo.eval_speakers=6", "demo.session_seconds=6"]
    cli("run", "demo", "--exp", "exp", "--jobs", 1, *(f"--set={s}" for s in settings), cwd=tmp_path)
    metrics = json.loads((tmp_path / "exp/report/metrics.json").read_text())
    assert "onnx" in metrics["fusion"]["fused"]["weights"]
    assert metrics["eval"]["abstentions"]["onnx"]["trials"] == 0


def test_a_hub_name_is_downloaded_at_its_revision(tmp_path, monkeypatch):
    def download(name, revision, allow_patterns):
        write_network(tmp_path / f"{revision}.onnx")
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert network.locate("owner/name@v1") == tmp_path / "v1.onnx"
    with pytest.raises(SpkverError, match=r"has 2 \.onnx files"):
        network.locate("owner/name@v2")


def test_an_unusable_network_is_named(tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    write_network(tmp_path / "fixed.onnx", frames="200")
    cases = {"absent": "no file", "text": "not an ONNX network", "fixed": "any number of frames"}
    for name, message in cases.items():
        plugin = Onnx(model=str(tmp_path / f"{name}.onnx"))
        with training_set(plugin) as data, pytest.raises(SpkverError, match=message):
            plugin.train(data)


def test_the_resemblyzer_example_tells_real_speakers_apart(corpora):
    pytest.importorskip("resemblyzer")
    from spkver.data.audio import load_audio
    from spkver.data.source import Source

    example = Path(__file__).parents[2] / "examples/resemblyzer_plugin.py"
    plugin = Registry([example]).make("resemblyzer")
    speakers = sorted(corpora.glob("LibriSpeech/*/*/"))[:2]
    files = [file for speaker in speakers for file in sorted(speaker.glob("*/*.flac"))[:2]]
    a, b, c, d = (plugin.embed(load_audio(Source(file), 16000)) for file in files)
    assert min(a @ b, c @ d) > max(a @ c, b @ d)
    assert plugin.embed(np.zeros(16000, np.float32)) is None
