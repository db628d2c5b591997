"""Finding and running an ONNX speaker network."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from spkver import SpkverError

from .fbank import BANDS

INSTALL = "Install spkver's `onnx` extra, or run: pip install onnxruntime huggingface-hub"
_sessions: dict[bytes, Any] = {}


def locate(model: str) -> Path:
    """A `.onnx` file, or the only one in a Hugging Face repository `owner/name[@revision]`."""
    if model.endswith(".onnx"):
        if not Path(model).is_file():
            raise SpkverError(f"onnx.model: there is no file {model}.")
        return Path(model)
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise SpkverError(f"Downloading {model} needs huggingface-hub. {INSTALL}") from None
    name, _, revision = model.partition("@")
    remedy = "Download the network yourself, and set onnx.model to its .onnx file."
    try:
        folder = snapshot_download(name, revision=revision or None, allow_patterns="*.onnx")
    except Exception as error:
        raise SpkverError(f"onnx.model: cannot download '{model}': {error}\n{remedy}") from error
    if len(files := list(Path(folder).rglob("*.onnx"))) != 1:
        raise SpkverError(f"onnx.model: '{model}' has {len(files)} .onnx files, not one. {remedy}")
    return files[0]


def session(network: np.ndarray, digest: np.ndarray) -> Any:
    """The network, given as its file's bytes, loaded once in each process."""
    if (key := digest.tobytes()) not in _sessions:
        _sessions[key] = _load(network.tobytes())
    return _sessions[key]


def embed(loaded: Any, features: np.ndarray) -> np.ndarray:
    """The vector of (frames, 80) log filter banks, whose mean is removed here."""
    batch = (features - features.mean(axis=0))[None].astype(np.float32)
    return loaded.run(None, {loaded.get_inputs()[0].name: batch})[-1].ravel()


def _load(content: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise SpkverError(f"The onnx subsystem needs onnxruntime. {INSTALL}") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # spkver runs a process for each core.
    try:
        loaded = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise SpkverError(f"onnx.model is not an ONNX network in one file: {error}") from error
    shapes = [given.shape for given in loaded.get_inputs()]
    if len(shapes) != 1 or shapes[0][2:] != [BANDS] or isinstance(shapes[0][1], int):
        raise SpkverError(
            f"onnx.model takes inputs shaped {shapes}. It must take one, shaped (batch, any number "
            f"of frames, {BANDS}), as WeSpeaker's export_onnx.py writes by default."
        )
    return loaded
