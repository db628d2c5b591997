"""Enrolling and verifying with a trained system."""

from collections.abc import Sequence
from math import log
from os import PathLike
from pathlib import Path

from spkver.data.audio import Audio, Source, parse_audio_name
from spkver.errors import SpkverError
from spkver.evaluation.costs import Cost
from spkver.system.audio import open_recording
from spkver.system.exported import FILE_NAME, ExportedSystem
from spkver.system.files import is_stored_file
from spkver.system.trained import TrainedSystem
from spkver.system.verdict import MIN_SPEECH, Verdict, judge
from spkver.system.voiceprint import Voiceprint


class Verifier:
    """Loads a finished experiment, or its exported file, once for any number of recordings.

    Audio is a path, or an array with its `rate`. `channel` counts from 1, and `start` and `end`
    are seconds. It does not detect replayed or synthetic speech.
    """

    def __init__(
        self, exp: str | PathLike[str], plugins: Sequence[str | PathLike[str]] = ()
    ) -> None:
        """`plugins` are the files that the run was given with `--plugin`."""
        self._path, self._plugins = Path(exp), plugins
        self.system = TrainedSystem.load(exp, plugins)
        if self.system.exported.fusion is None:
            raise SpkverError(f"{exp} is not calibrated. Run it with a labelled dev list.")
        self._systems = {self.system.identity: self.system}

    def enroll(
        self,
        *audio: Audio,
        rate: int | None = None,
        channel: int | None = None,
        start: float = 0.0,
        end: float | None = None,
    ) -> Voiceprint:
        """A voiceprint from one or more recordings of a speaker."""
        recordings = [open_recording(one, rate, channel, start, end) for one in audio]
        heard = [self.system.listen(recording) for recording in recordings]
        seconds = sum(one.speech_seconds for one in heard)
        if seconds < MIN_SPEECH or not (voiceprint := self.system.enrol(heard)).models:
            names = ", ".join(recording.name for recording in recordings[:3])
            raise SpkverError(
                f"Too little speech to enrol ({names}): {seconds:.1f} s, and at least "
                f"{MIN_SPEECH:g} s is needed. Half a minute or more is best."
            )
        return voiceprint

    def verify(
        self,
        voiceprint: Voiceprint | Audio,
        audio: Audio,
        *,
        rate: int | None = None,
        channel: int | None = None,
        start: float = 0.0,
        end: float | None = None,
        p_target: float = 0.01,
        c_miss: float = 1,
        c_fa: float = 1,
    ) -> Verdict:
        """Accept if that has the lower expected cost, at this prior and these costs.

        The claimed speaker is a voiceprint, its file, or a recording's file. The other arguments
        describe `audio`.
        """
        (beta,) = Cost((p_target,), c_miss, c_fa).betas
        voiceprint = self.voiceprint(voiceprint, rate)
        system = self.system_of(voiceprint)
        heard = system.listen(open_recording(audio, rate, channel, start, end))
        evidence = system.evidence(system.gallery([voiceprint]), heard)
        ratios = system.fusion.ratios(evidence)
        return judge(evidence, ratios, 0, heard, log(beta), start_in_file(audio, start))

    def voiceprint(self, speaker: Voiceprint | Audio, rate: int | None = None) -> Voiceprint:
        """A voiceprint as it is, from its file, or made from a recording."""
        if isinstance(speaker, Voiceprint):
            return speaker
        if isinstance(speaker, str | PathLike):
            file = Path(speaker)
            if file.suffix == ".voice" or is_stored_file(file):
                return Voiceprint.load(file)
        return self.enroll(speaker, rate=None if isinstance(speaker, str | PathLike) else rate)

    def system_of(self, voiceprint: Voiceprint) -> TrainedSystem:
        """The system that made a voiceprint: this one, or one that its experiment had before."""
        if voiceprint.system not in self._systems:
            earlier = self._path.glob(f"history/*/{FILE_NAME}")
            for file in sorted(earlier, key=lambda f: f.parent.name.zfill(20), reverse=True):
                exported = ExportedSystem.load(file)
                if exported.identity == voiceprint.system and exported.fusion:
                    self._systems[voiceprint.system] = TrainedSystem(exported, self._plugins)
                    break
            else:
                raise SpkverError(
                    f"This voiceprint was made with another system than any in {self._path}. "
                    "Give --exp that system, or enrol again."
                )
        return self._systems[voiceprint.system]

    def export(self, file: str | PathLike[str], force: bool = False) -> None:
        """Write the system as one file, which needs neither the corpus nor the experiment."""
        self.system.exported.save(file, force)


def start_in_file(audio: Audio, start: float) -> float:
    """Where the audio that is read begins: a name's own time range goes before `start`."""
    source = parse_audio_name(audio) if isinstance(audio, str | PathLike) else audio
    own_range = isinstance(source, Source) and (source.start or source.end is not None)
    return source.start if isinstance(source, Source) and own_range else start
