import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer

import numpy as np
import onnx
import pytest

from spkver.testing.bench import training_set

NETWORK = """
<ir_version: 8, opset_import: ["": 14]>
speaker (float[B, {frames}, 80] feats) => (float[B, 24] embs) {{
    bands = Transpose<perm = [0, 2, 1]>(feats)
    projected = Conv(bands, weights)
    rectified = Relu(projected)
    embs = ReduceMean<axes = [2], keepdims = 0>(rectified)
}}
"""


@pytest.fixture(scope="session")
def weights():
    """Of the small network: (24, 80)."""
    return np.random.default_rng(0).normal(0, 0.1, (24, 80)).astype(np.float32)


@pytest.fixture
def write_network(tmp_path, weights):
    """Write a small network, with any metadata, and return its path."""

    def write(name="a.onnx", text=NETWORK, frames="T", **metadata):
        model = onnx.parser.parse_model(text.format(frames=frames))
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights[..., None], "weights"))
        onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, tmp_path / name)
        return str(tmp_path / name)

    return write


@pytest.fixture(scope="session")
def trained():
    """Train a plugin on synthetic speakers, and return it."""
    with training_set(None) as data:

        def train(plugin):
            plugin.train(data)
            return plugin

        yield train


@pytest.fixture
def serve(monkeypatch):
    """Start a server on loopback with this handler, and return its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def start(handler):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start
