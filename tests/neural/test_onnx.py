"""The onnx subsystem, with small networks built here, and each toolkit's front end."""

import runpy
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import onnx
import pytest
import soundfile
from scipy import signal, stats
from spkver_plugins.onnx import Onnx, graph
from spkver_plugins.onnx.filter_banks import KaldiBanks, NemoBanks
from spkver_plugins.onnx.network import Network

from spkver import SpkverError
from spkver.plugin.registry import Registry
from spkver.scoring.normalise import unit
from spkver.testing.conformance import checks
from spkver.testing.signals import babble

QUICK = {"train_hours": 0.03}
AUDIO = babble(1, 0, 2, 16000)[0] + np.float32(0.01)
NEMO = {"framework": "nemo", "sample_rate": 16000, "feature_normalize_type": "per_feature"}
NEMO |= {"window_size_ms": 25, "window_stride_ms": 10, "window_type": "hann", "feat_dim": 80}
HEADER = '<ir_version: 8, opset_import: ["": 14]>'
NEMO_NETWORK = f"""{HEADER}
speaker (float[B, 80, T] audio_signal, int64[B] length) => (float[B] logits, float[B, 24] embs) {{{{
    logits = Cast<to = 1>(length)
    projected = Conv(audio_signal, weights)
    embs = ReduceMax<axes = [2], keepdims = 0>(projected)
}}}}"""


def kaldi_banks(audio, rate=16000, window="hamming", full_scale=32768):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.frame_opts.samp_freq, options.mel_opts.num_bins = rate, 80
    online = knf.OnlineFbank(options)
    online.accept_waveform(rate, (audio * full_scale).tolist())
    features = np.array([online.get_frame(n) for n in range(online.num_frames_ready)])
    return features - features.mean(axis=0)


def nemo_banks(audio, length=400, bands=80):
    """From SciPy's transform, and kaldi-native-fbank's version of librosa's filters."""
    mel = knf.MelBanksOptions()
    mel.num_bins, mel.low_freq, mel.is_librosa = bands, 0, True
    filters = knf.MelBanks(mel, knf.FrameExtractionOptions(), 1.0).get_matrix()
    transform = signal.ShortTimeFFT(signal.windows.hann(length), 160, 16000, mfft=512)
    emphasised = signal.lfilter([1, -0.97], 1, audio)
    powers = transform.spectrogram(emphasised, p0=0, p1=len(audio) // 160 + 1, padding="even")
    return stats.zscore(np.log(filters @ powers + 2**-24).T, ddof=1)


@pytest.mark.parametrize("samples", [559, 560, 16000])
@pytest.mark.parametrize("settings", [(16000, "hamming", 32768), (8000, "povey", 1)])
def test_kaldis_filter_banks(samples, settings):
    audio, (rate, *others) = AUDIO[1000 : 1000 + samples], settings
    ours = KaldiBanks(rate, 80, *others)(audio)
    np.testing.assert_allclose(ours, kaldi_banks(audio, *settings), atol=5e-3)


@pytest.mark.parametrize(("length", "bands"), [(400, 80), (320, 64)])
def test_nemos_filter_banks(length, bands):
    ours = NemoBanks(16000, bands, "hann", length, 160)(AUDIO)
    np.testing.assert_allclose(ours, nemo_banks(AUDIO, length, bands), atol=5e-3)


@pytest.mark.parametrize(
    ("metadata", "toolkit", "settings"),
    [
        ({}, None, (16000, "hamming", 32768)),
        ({}, "3d-speaker", (16000, "povey", 1)),
        ({"framework": "wespeaker", "normalize_samples": 0}, None, (16000, "hamming", 32768)),
        ({"framework": "3d-speaker", "sample_rate": 8000}, None, (8000, "povey", 1)),
    ],
)
def test_metadata_chooses_the_front_end(
    write_network, trained, weights, metadata, toolkit, settings
):
    plugin = trained(Onnx(model=write_network(**metadata), toolkit=toolkit, **QUICK))
    Path(plugin.options.model).unlink()  # The state holds the network.
    expected = np.maximum(kaldi_banks(AUDIO, *settings) @ weights.T, 0).mean(axis=0)
    assert plugin.rate == settings[0]
    assert plugin.embed(AUDIO) == pytest.approx(expected, abs=1e-3)
    assert plugin.embed(np.zeros(16000, np.float32)) is None


def test_nemos_vector_is_its_second_output(write_network, trained, weights):
    plugin = trained(Onnx(model=write_network(text=NEMO_NETWORK, **NEMO), **QUICK))
    expected = (nemo_banks(AUDIO) @ weights.T).max(axis=0)
    assert plugin.embed(AUDIO) == pytest.approx(expected, abs=2e-3)


def test_a_format_1_state_keeps_wespeakers_front_end_whatever_the_metadata(write_network, weights):
    content = Path(write_network(framework="3d-speaker")).read_bytes()
    plugin = Onnx()
    plugin.load({"network": np.frombuffer(content, np.uint8), "digest": np.arange(32)})
    expected = np.maximum(kaldi_banks(AUDIO) @ weights.T, 0).mean(axis=0)
    assert plugin.embed(AUDIO) == pytest.approx(expected, abs=1e-3)


def single(body, given="float[B, T, 80] x", gives="float[B, T, 80] y"):
    return f"{HEADER} g ({given}) => ({gives}) {{{{ {body} }}}}"


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"frames": "200"}, "any number of frames"),
        ({"framework": "speechbrain"}, "framework as 'speechbrain'"),
        ({"framework": "3d-speaker", "feature_normalize_type": "cmvn"}, "only if that is global"),
        ({"framework": "3d-speaker", "sample_rate": "fast"}, "sample_rate as 'fast'"),
        (NEMO, "and its length"),
        (NEMO | {"text": NEMO_NETWORK, "feat_dim": 64}, "feat_dim as '64'"),
        (NEMO | {"text": NEMO_NETWORK, "window_type": ""}, "has no window_type"),
        ({"text": single("y = Abs(x)", "float[B, T] x", "float[B, T] y")}, "filter banks shaped"),
        ({"text": single("y = Abs(x)")}, "not one vector"),
    ],
)
def test_a_network_that_cannot_be_fed_is_refused(write_network, trained, network, message):
    with pytest.raises(SpkverError, match=message):
        trained(Onnx(model=write_network(**network)))


def test_wrong_options_are_named(write_network, trained, tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    cases = {
        "no file": {"model": str(tmp_path / "absent.onnx")},
        "not an ONNX network": {"model": str(tmp_path / "text.onnx")},
        "neither a file": {"model": "network.pt"},
        "no 'Abacus'": {"model": write_network(), "provider": "Abacus"},
        "says nemo": {"model": write_network("b.onnx", **NEMO), "toolkit": "wespeaker"},
    }
    for message, options in cases.items():
        with pytest.raises(SpkverError, match=message):
            trained(Onnx(**options))


@pytest.mark.parametrize(("pads", "counts"), [("0, 0", 0), ("1, 1", 1)])
def test_pooling_is_changed_only_where_that_means_the_same(pads, counts):
    body = f"y = AveragePool<count_include_pad = 1, kernel_shape = [3], pads = [{pads}]>(x)"
    model = onnx.parser.parse_model(single(body).format())
    graph.mend_pooling(model)
    assert model.graph.node[0].attribute[0].i == counts


def test_a_final_relu_can_be_left_out(write_network, trained):
    body = "m = ReduceMin<axes = [1], keepdims = 0>(x) y = Relu(m)"
    file = write_network(text=single(body, gives="float[B, 80] y"))
    plugin = trained(Onnx(model=file, before_relu=True, **QUICK))
    assert plugin.embed(AUDIO) == pytest.approx(kaldi_banks(AUDIO).min(axis=0), abs=5e-3)


def test_a_quantised_network_gives_nearly_the_same_vector(write_network, trained):
    exact, rough = (trained(Onnx(model=write_network(), quantise=q, **QUICK)) for q in (0, 1))
    assert unit(exact.embed(AUDIO)) @ unit(rough.embed(AUDIO)) > 0.999
    assert b"QLinearConv" in rough.state["network"].tobytes()


@pytest.mark.parametrize("scoring", ["cosine", "plda"])
def test_it_passes_the_conformance_suite(write_network, scoring):
    plugin = Onnx(model=write_network(), scoring=scoring, piece_seconds=3, **QUICK)
    assert "EER" in "".join(check() for check in checks(plugin) if check.name != "speed")


def test_campp_gives_the_peers_vector(shared, tmp_path):
    soundfile.write(tmp_path / "a.wav", AUDIO, 16000, "FLOAT")
    expected = runpy.run_path(shared / "tools/peer_campp.py")["embed"](tmp_path / "a.wav")
    model = graph.read(shared / "networks/campp.onnx")
    graph.mend_pooling(model)
    network = Network(model.SerializeToString(), graph.metadata(model))
    assert unit(network(AUDIO)) == pytest.approx(expected, abs=1e-3)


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
