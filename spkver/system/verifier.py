"""Enrolling and verifying with a trained system."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import log
from os import PathLike
from pathlib import Path

from spkver.data.audio import Audio, Source, parse_audio_name
from spkver.errors import SpkverError
from spkver.evaluation.costs import Cost
from spkver.system.audio import open_recording
from spkver.system.exported import FILE_NAME, ExportedSystem
from spkver.system.files import is_voiceprint_file
from spkver.system.gallery_folder import GalleryFolder
from spkver.system.searching import Ranking, Speakers
from spkver.system.trained import TrainedSystem
from spkver.system.verdict import MIN_SPEECH, Verdict, judge
from spkver.system.voiceprint import Voiceprint

logger = logging.getLogger(__name__)


class TooLittleSpeechError(SpkverError):
    """The recordings could be read, but nobody can be enrolled from them."""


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
        self._last_gallery: tuple[object, Speakers] | None = None

    def enroll(
        self,
        *audio: Audio,
        rate: int | None = None,
        channel: int | None = None,
        start: float = 0.0,
        end: float | None = None,
    ) -> Voiceprint:
        """A voiceprint from one or more recordings of a speaker."""
        if not audio:
            raise SpkverError("There is nothing to enrol. Give at least one recording.")
        recordings = [open_recording(one, rate, channel, start, end) for one in audio]
        heard = [self.system.listen(recording) for recording in recordings]
        seconds = sum(one.speech_seconds for one in heard)
        if seconds < MIN_SPEECH or not (voiceprint := self.system.enrol(heard)).models:
            names = ", ".join(recording.name for recording in recordings[:3])
            raise TooLittleSpeechError(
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
        describe `audio`; see `voiceprint` for those that a claimed recording also follows.
        """
        (beta,) = Cost((p_target,), c_miss, c_fa).betas
        voiceprint = self.voiceprint(voiceprint, rate, channel)
        system = self.system_of(voiceprint)
        heard = system.listen(open_recording(audio, rate, channel, start, end))
        evidence = system.evidence(system.gallery([voiceprint]), heard)
        ratios, start = system.fusion.ratios(evidence), start_in_file(audio, start)
        return judge(evidence, ratios, 0, heard, log(beta), start, system.origin)

    def search(
        self,
        audio: Audio,
        gallery: str | PathLike[str] | Mapping[str, Voiceprint],
        *,
        top: int = 5,
        rate: int | None = None,
        channel: int | None = None,
        start: float = 0.0,
        end: float | None = None,
        p_target: float = 0.01,
        c_miss: float = 1,
        c_fa: float = 1,
    ) -> Ranking:
        """The `top` speakers of a gallery, by their ratios for this recording.

        The gallery is a folder of voiceprints or of speakers' recordings, or voiceprints by name.
        It is prepared once, for as long as the same one is passed. `p_target` is the prior that
        the recording is of anyone in it.
        """
        (beta,) = Cost((p_target,), c_miss, c_fa).betas
        if top < 1:
            raise SpkverError(f"The number of matches to list must be 1 or more, not {top}.")
        test = open_recording(audio, rate, channel, start, end)
        speakers = self._speakers(gallery, channel)
        return speakers.rank(test, log(beta), top, start_in_file(audio, start))

    def voiceprint(
        self, speaker: Voiceprint | Audio, rate: int | None = None, channel: int | None = None
    ) -> Voiceprint:
        """A voiceprint as it is, from its file, or made from a recording.

        `rate` is for an array, and `channel` for a file that has several and names none.
        """
        if isinstance(speaker, Voiceprint):
            return speaker
        if isinstance(speaker, str | PathLike):
            if is_voiceprint_file(Path(speaker)):
                return Voiceprint.load(speaker)
            speaker = parse_audio_name(speaker)
        if isinstance(speaker, Source):
            return self.enroll(_with_channel_if_needed(speaker, channel))
        return self.enroll(speaker, rate=rate)

    def system_of(self, voiceprint: Voiceprint, name: str = "This voiceprint") -> TrainedSystem:
        """The system that made a voiceprint: this one, or one that its experiment had before."""
        if voiceprint.system not in self._systems:
            self._systems[voiceprint.system] = self._earlier_system(voiceprint.system, name)
        return self._systems[voiceprint.system]

    def _earlier_system(self, identity: str, name: str) -> TrainedSystem:
        earlier = self._path.glob(f"history/*/{FILE_NAME}")
        for file in sorted(earlier, key=lambda f: f.parent.name.zfill(20), reverse=True):
            try:
                exported = ExportedSystem.load(file)
            except SpkverError as error:  # One damaged system must not hide the others.
                logger.warning("%s", error)
                continue
            if exported.identity == identity and exported.fusion:
                note = (
                    f"The voiceprint was made with an earlier system of this experiment, {file}, "
                    "so that one was used. Enrol again to use the present one."
                )
                return TrainedSystem(exported, self._plugins, note)
        raise SpkverError(
            f"{name} was made with another system than any in {self._path}. "
            "Give --exp that system, or enrol again."
        )

    def _speakers(
        self, gallery: str | PathLike[str] | Mapping[str, Voiceprint], channel: int | None
    ) -> Speakers:
        """The gallery, ready for tests. The last one is kept while it stays the same."""
        found = dict(gallery) if isinstance(gallery, Mapping) else GalleryFolder.scan(Path(gallery))
        if not self._last_gallery or self._last_gallery[0] != (found, channel):
            voiceprints = found if isinstance(found, dict) else self._read_gallery(found, channel)
            if not voiceprints:
                raise SpkverError("Nobody in the gallery is enrolled. Add speakers to it.")
            speakers = Speakers(
                voiceprints, lambda name, each: self.system_of(each, f"The voiceprint '{name}'")
            )
            self._last_gallery = (found, channel), speakers
        return self._last_gallery[1]

    def _read_gallery(self, folder: GalleryFolder, channel: int | None) -> dict[str, Voiceprint]:
        files, recordings = folder.speakers()
        logger.info("Reading %d voiceprints.", len(files))
        voiceprints = {name: Voiceprint.load(file) for name, file in files.items()}
        for number, (name, audio) in enumerate(recordings.items(), 1):
            logger.info("Enrolling speaker %d of %d.", number, len(recordings))
            sources = [_with_channel_if_needed(Source(file), channel) for file in audio]
            try:
                voiceprints[name] = self.enroll(*sources)
            except TooLittleSpeechError as error:
                logger.warning("'%s' is left out of the gallery. %s", name, error)
        return voiceprints

    def export(self, file: str | PathLike[str], force: bool = False) -> None:
        """Write the system as one file, which needs neither the corpus nor the experiment."""
        self.system.exported.save(file, force)


def start_in_file(audio: Audio, start: float) -> float:
    """Where the audio that is read begins: a name's own time range goes before `start`."""
    source = parse_audio_name(audio) if isinstance(audio, str | PathLike) else audio
    own_range = isinstance(source, Source) and (source.start or source.end is not None)
    return source.start if isinstance(source, Source) and own_range else start


def _with_channel_if_needed(source: Source, channel: int | None) -> Source:
    """The channel that was given for the tests, unless this recording is mono or names its own."""
    from spkver.data.decoding import probe

    if channel is None or source.channel is not None or probe(source).channels == 1:
        return source
    return replace(source, channel=channel)
