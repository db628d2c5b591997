"""Running an ONNX speaker network."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from spkver import SpkverError, suggest

from .conventions import REMEDY, choose_front_end
from .filter_banks import NemoBanks

log = logging.getLogger("spkver.onnx")

CPU = "CPUExecutionProvider"
PROBE_SECONDS = (0.7, 1.1)


class Network:
    """A loaded network, with the front end that its metadata asks for."""

    def __init__(self, content: bytes, metadata: Mapping[str, str], provider: str = CPU) -> None:
        self._session = _open(content, provider)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self.front_end = choose_front_end(metadata, inputs)
        self._inputs = [given.name for given in inputs]
        self._output = outputs[-1].name  # NeMo's first output is its training speakers' logits.

    def feed(self, audio: np.ndarray) -> dict[str, np.ndarray]:
        """The network's inputs, by name, for audio at the front end's rate."""
        features = self.front_end(audio).astype(np.float32, copy=False)
        if isinstance(self.front_end, NemoBanks):
            bands, length = self._inputs
            return {bands: features.T[None], length: np.array([len(features)], np.int64)}
        return {self._inputs[0]: features[None]}

    def __call__(self, audio: np.ndarray) -> np.ndarray:
        return self._session.run([self._output], self.feed(audio))[0].ravel()

    def check(self) -> None:
        """Refuse a network that does not turn audio of any length into one vector."""
        rng, rate = np.random.default_rng(0), self.front_end.rate
        noises = [rng.standard_normal(int(s * rate), np.float32) / 10 for s in PROBE_SECONDS]
        try:
            short, long = map(self, noises)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise SpkverError(
                f"onnx.model fails on a short recording: {error}\n{REMEDY}"
            ) from error
        if len(short) != len(long) or len(short) < 2 or not np.isfinite([short, long]).all():
            raise SpkverError(
                "onnx.model's last output is not one vector of finite numbers, of the same size "
                f"for any recording. {REMEDY}"
            )


def check_provider(provider: str) -> None:
    if provider not in (available := runtime().get_available_providers()):
        raise SpkverError(
            f"onnx.provider: this onnxruntime has no '{provider}'. {suggest(provider, available)} "
            "Others come with other builds, such as the package onnxruntime-gpu."
        )


def runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def _open(content: bytes, provider: str) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # spkver runs a process for each core.
    options.log_severity_level = 4  # Errors are raised, so they need not be printed as well.
    usable = [provider] if provider in onnxruntime.get_available_providers() else [CPU]
    try:
        session = onnxruntime.InferenceSession(content, options, usable)
    except Exception as error:
        raise SpkverError(f"onnxruntime cannot load onnx.model: {error}\n{REMEDY}") from error
    if provider not in session.get_providers():
        log.warning("%s is not available here, so the network runs on the processor.", provider)
    return session
