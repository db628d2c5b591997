"""Enrolling and verifying with a trained system."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import log
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from spkver import system
from spkver.parts.frontend import FrontEnd
from spkver.data.audio import as_audio, load_audio
from spkver.errors import SpkverError
from spkver.evaluation.costs import Cost
from spkver.system.exported import ExportedSystem, outside_sources
from spkver.plugin import Arrays
from spkver.plugin.recording import Recording
from spkver.plugin.registry import Registry
from spkver.storage import as_array, as_value, load_arrays, nest, save_arrays, unnest

Audio = str | PathLike[str] | np.ndarray
MIN_SPEECH = 1.5
"""Seconds. With less, nobody is enrolled or accepted."""
_SPEECH_METER = FrontEnd(low=200, high=3400, bands=8, root=0, cepstra=1, deltas=0, vad=0.25)


@dataclass(frozen=True)
class Voiceprint:
    """A speaker's models, for the one system that made them."""

    system: str
    models: dict[str, Arrays]

    def save(self, file: str | PathLike[str]) -> None:
        arrays = {"voiceprint": as_array({"system": self.system, "models": list(self.models)})}
        for name, model in self.models.items():
            arrays |= nest(f"models/{name}", model)
        save_arrays(Path(file), arrays, private=True)

    @classmethod
    def load(cls, file: str | PathLike[str]) -> Self:
        arrays = load_arrays(Path(file))
        if "voiceprint" not in arrays:
            raise SpkverError(f"{file} is not a voiceprint. Make one with `spkver enroll`.")
        header = as_value(arrays["voiceprint"])
        return cls(header["system"], {k: unnest(f"models/{k}", arrays) for k in header["models"]})


@dataclass(frozen=True)
class Verdict:
    llr: float
    """The natural log of how much likelier the recording is from this speaker than another."""
    accept: bool
    reason: str
    threshold: float
    parts: dict[str, float]
    """The `offset` and each subsystem's share, which add up to `llr`."""
    scores: dict[str, float | None]
    """Each subsystem's own score, or None if it abstained."""
    speech_seconds: float


class Verifier:
    """Loads a finished experiment, or its exported file, once for any number of recordings.

    Audio is a path, or an array with its `rate`. It does not detect replayed or synthetic speech.
    """

    def __init__(self, exp: str | PathLike[str], plugins: Sequence[str | Path] = ()) -> None:
        """`plugins` are the files that the run was given with `--plugin`."""
        self._exported = ExportedSystem.load(Path(exp))
        if self._exported.fusion is None:
            raise SpkverError(f"{exp} is not calibrated. Run it with a labelled dev list.")
        self._fusion = self._exported.fusion
        registry = Registry(plugins)
        if absent := sorted(self._exported.sources.keys() - registry.entries.keys()):
            raise SpkverError(
                f"{exp} needs the plugin '{absent[0]}'. Install it, or give its file with --plugin."
            )
        self._system = system.System(self._exported.config, registry)
        for name, source in outside_sources(self._system, registry).items():
            if source != self._exported.sources.get(name):
                warnings.warn(f"The plugin '{name}' has changed since training.", stacklevel=2)
        for name, subsystem in self._system.subsystems.items():
            subsystem.load(self._exported.states[name])

    def enroll(
        self, *audio: Audio, rate: int | None = None, channel: int | None = None
    ) -> Voiceprint:
        """A voiceprint from one or more recordings of a speaker."""
        recordings = [self._recording(one, rate, channel) for one in audio]
        if (seconds := sum(map(_speech_seconds, recordings))) < MIN_SPEECH:
            raise SpkverError(
                f"Too little speech to enrol: {seconds:.1f} s, and at least {MIN_SPEECH} s is "
                "needed. A minute or more is best."
            )
        models = {k: system.enrol(s, recordings) for k, s in self._system.subsystems.items()}
        return Voiceprint(
            self._exported.identity, {k: m for k, m in models.items() if m is not None}
        )

    def verify(
        self,
        voiceprint: Voiceprint,
        audio: Audio,
        *,
        rate: int | None = None,
        channel: int | None = None,
        p_target: float = 0.01,
        c_miss: float = 1,
        c_fa: float = 1,
    ) -> Verdict:
        """Accept if that has the lower expected cost, at this prior and these costs."""
        (beta,) = Cost((p_target,), c_miss, c_fa).betas
        if voiceprint.system != self._exported.identity:
            raise SpkverError("This voiceprint was made with another system. Enrol again.")
        recording = self._recording(audio, rate, channel)
        scores: dict[str, float] = {}
        quality: dict[str, float] = {}
        for name, subsystem in self._system.subsystems.items():
            test, model = system.represent(subsystem, recording), voiceprint.models.get(name)
            (scores[name],), measures = system.score(subsystem, [model], test, recording.name)
            quality |= {f"{name}/{key}": value for key, value in measures.items()}
        row = [quality.get(key, np.nan) for key in self._exported.measures]
        (parts,) = self._fusion.parts(np.array([[*scores.values()]]), np.array([row]))
        llr, threshold = float(parts.sum()), log(beta)
        seconds = _speech_seconds(recording)
        enough = seconds >= MIN_SPEECH and not np.isnan([*scores.values()]).all()
        side = "above" if llr > threshold else "not above"
        return Verdict(
            llr=llr,
            accept=enough and llr > threshold,
            reason=f"{side} the threshold" if enough else "too little speech",
            threshold=threshold,
            parts=dict(zip(["offset", *scores], parts.tolist(), strict=True)),
            scores={k: None if np.isnan(score) else float(score) for k, score in scores.items()},
            speech_seconds=seconds,
        )

    def export(self, file: str | PathLike[str]) -> None:
        """Write the system as one file, which needs neither the corpus nor the experiment."""
        self._exported.save(Path(file))

    def _recording(self, audio: Audio, rate: int | None, channel: int | None) -> Recording:
        if isinstance(audio, str | PathLike):
            name, load = str(audio), partial(load_audio, Path(audio), channel=channel)
        elif rate is None:
            raise SpkverError("An array of samples needs its sample rate: pass rate=...")
        else:
            name, load = "array", partial(as_audio, audio, rate)
        return Recording(name, load, self._system.tracker)


def _speech_seconds(recording: Recording) -> float:
    return len(_SPEECH_METER.features(recording)) / 100
