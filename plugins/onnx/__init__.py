"""The `onnx` subsystem: a pretrained speaker network in WeSpeaker's export convention."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, field_validator

from spkver import Subsystem, hookimpl
from spkver.cepstral.levels import loud_frames
from spkver.parts.embedding import Embedding

from . import fbank, network

if TYPE_CHECKING:
    from spkver import TrainingSet

FEWEST_SPEECH_FRAMES = 25


class Onnx(Embedding):
    """A neural speaker embedding: 80 Kaldi filter banks in, a vector out."""

    name = "onnx"
    rate = fbank.RATE

    class Options(Embedding.Options):
        model: str = Field(
            "Wespeaker/wespeaker-voxceleb-resnet34-LM",
            description="A .onnx file, or a Hugging Face name with an optional @revision.",
        )

        @field_validator("model")
        @classmethod
        def _from_any_folder(cls, model: str) -> str:
            return str(Path(model).expanduser().absolute()) if model.endswith(".onnx") else model

    def files(self) -> list[Path]:
        return [Path(self.options.model)] if self.options.model.endswith(".onnx") else []

    def train(self, data: TrainingSet) -> None:
        # With the network in the state, workers and exported systems need no file or download.
        content = network.locate(self.options.model).read_bytes()
        self.state["network"] = np.frombuffer(content, np.uint8)
        self.state["digest"] = np.frombuffer(hashlib.sha256(content).digest(), np.uint8)
        super().train(data)

    def embed(self, audio: np.ndarray) -> np.ndarray | None:
        if len(audio) < fbank.LENGTH:
            return None
        features = fbank.log_filter_banks(audio)
        if loud_frames(np.exp(features) / fbank.FULL_SCALE**2, 0.2).sum() < FEWEST_SPEECH_FRAMES:
            return None
        return network.embed(network.session(self.state["network"], self.state["digest"]), features)


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Onnx]
