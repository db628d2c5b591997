"""The `onnx` subsystem: a pretrained speaker network from 3D-Speaker, WeSpeaker or NeMo."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from spkver import Arrays, Recording, SpkverError, Subsystem, Tracker, TrainingSet, hookimpl
from spkver.parts.embedding import TRAINING_SECONDS, Embedding
from spkver.plugin.options import AfterTraining, OnlyScoring
from spkver.storage import as_array, as_value, nest, unnest

from . import hub
from .network import CPU, Network, check_provider

log = logging.getLogger("spkver.onnx")

SHORTEST_SECONDS = 0.25
RANGE_SECONDS = 400
"""Of training copies, on which quantisation measures the ranges of the network's values."""
APART = ("apart 1", "apart 2")
"""Where two talkers overlap, a test holds each one's vector under these prefixes."""
FORMAT1_METADATA = {"framework": "wespeaker"}
"""Format 1 stored none, and gave every network WeSpeaker's front end."""
_loaded: dict[tuple[bytes, str], Network] = {}


class Onnx(Embedding):
    """A pretrained speaker network: log mel filter banks in, a vector out."""

    name = "onnx"
    weight = 30.0
    tracker: Tracker | None = None

    class Options(Embedding.Options):
        model: str = Field(
            hub.DEFAULT_MODEL,
            description="A .onnx file, or a Hugging Face repository with an optional @revision.",
        )
        file: str | None = Field(None, description="Which of the repository's .onnx files.")
        toolkit: Literal["wespeaker", "3d-speaker"] | None = Field(
            None, description="What trained a network whose metadata does not say."
        )
        # Not a step of scoring, but a change in it need not redo any work.
        provider: OnlyScoring[str] = Field(CPU, description="onnxruntime's execution provider.")
        quantise: bool = Field(False, description="8-bit convolutions: faster, and less exact.")
        before_relu: bool = Field(False, description="Read the vector before a final ReLU.")
        separate: AfterTraining[bool] = Field(
            True, description="Where two talkers speak at once, hear each with the other weakened."
        )
        most_seconds: AfterTraining[float | None] = Field(
            20, ge=2, description="The most speech that is heard of one recording."
        )
        hiss_db: float | None = Field(
            35, ge=10, description="Fill the gaps in narrow speech with hiss this far below it."
        )
        centre: OnlyScoring[bool] = Field(False, description="Remove the mean before the cosine.")
        cohort: OnlyScoring[int] = Field(
            0, ge=0, description="The nearest speakers in s-norm; 0 turns it off."
        )

        @field_validator("model")
        @classmethod
        def _from_any_folder(cls, model: str) -> str:
            return str(Path(model).expanduser().absolute()) if hub.is_local(model) else model

    @property
    def rate(self) -> int:  # type: ignore[override]
        return self._network().front_end.rate

    def connect(self, name: str, make: Callable[..., Any]) -> dict[str, Subsystem]:
        if self.options.separate:
            self.tracker = make("pitchnet", Tracker, talkers=2)
        return {name: self}

    def helpers(self) -> list[Any]:
        return [self.tracker] if self.tracker else []

    def files(self) -> list[Path]:
        return [Path(self.options.model)] if hub.is_local(self.options.model) else []

    def train(self, data: TrainingSet) -> None:
        from . import graph

        options = self.options
        check_provider(options.provider)
        model = graph.read(hub.locate(options.model, options.file))
        metadata = self._with_toolkit(graph.metadata(model))
        graph.mend_pooling(model)
        if options.before_relu:
            graph.drop_final_relu(model)
        self._keep(model.SerializeToString(), metadata)
        if options.quantise:
            few = self.training_copies(data).sample(RANGE_SECONDS).compute(self._feed)
            feeds = filter(None, (stored.load() for stored in few))
            self._keep(graph.quantised(model, feeds).SerializeToString(), metadata)
        super().train(data)

    def embed(self, audio: np.ndarray) -> np.ndarray | None:
        if len(audio) < SHORTEST_SECONDS * self.rate or not audio.any():
            return None
        return self._network()(audio)

    def represent(self, recording: Recording) -> Arrays | None:
        """Overlapping talkers are heard apart, and their mean stands for the whole recording."""
        if not (talkers := self._hear_apart(recording)):
            return super().represent(recording)
        test = self.summarise(np.vstack(talkers), recording.bandwidth)
        for prefix, pieces in zip(APART, talkers, strict=False):
            test |= nest(prefix, self.summarise(pieces, recording.bandwidth))
        return test

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        """Of overlapping talkers, the one who matches a model better is scored."""
        score_voice = super().score
        return np.max([score_voice(models, voice) for voice in _apart(test) or [test]], axis=0)

    def quality(self, test: Arrays) -> dict[str, float]:
        return {"separated": float(bool(_apart(test)))}

    def _hear_apart(self, recording: Recording) -> list[np.ndarray]:
        from .separation import voices_apart

        if self.tracker is None or self.is_format1:
            return []
        voices = voices_apart(self.shortened(recording.audio(self.rate)), self.rate, self.tracker)
        heard = (self.hear(voice, recording.bandwidth) for voice in voices)
        return [pieces for pieces in heard if pieces is not None]

    def _with_toolkit(self, metadata: dict[str, str]) -> dict[str, str]:
        named, chosen = metadata.get("framework"), self.options.toolkit
        if named and chosen and named.lower() != chosen:
            raise SpkverError(
                f"onnx.toolkit is {chosen}, but the network's metadata says {named}. "
                "Leave the option out."
            )
        if not named and not chosen:
            log.warning(
                "The network does not say which toolkit trained it, so it gets WeSpeaker's front "
                "end. Confirm that, or choose another, with --set onnx.toolkit=NAME."
            )
        return metadata | {"framework": named or chosen or "wespeaker"}

    def _keep(self, content: bytes, metadata: dict[str, str]) -> None:
        """With the network in the state, workers and exported systems need no file or download."""
        described = as_array(dict(sorted(metadata.items())))
        digest = hashlib.sha256(content + described.tobytes()).digest()
        self.state = {
            "network": np.frombuffer(content, np.uint8),
            "metadata": described,
            "digest": np.frombuffer(digest, np.uint8),
        }
        self._network().check()

    def _network(self) -> Network:
        """Loaded once in each process."""
        state, provider = self.state, self.options.provider
        if (key := (state["digest"].tobytes(), provider)) not in _loaded:
            metadata = as_value(state["metadata"]) if "metadata" in state else FORMAT1_METADATA
            _loaded[key] = Network(state["network"].tobytes(), metadata, provider)
        return _loaded[key]

    def _feed(self, copy: Recording) -> Arrays:
        return self._network().feed(copy.audio(self.rate)[: TRAINING_SECONDS * self.rate])


def _apart(test: Arrays) -> list[Arrays]:
    return [voice for prefix in APART if (voice := unnest(prefix, test))]


@hookimpl
def spkver_subsystems() -> list[type[Subsystem]]:
    return [Onnx]
