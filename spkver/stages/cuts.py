"""Utterances with their pitch tracks, on their way to a worker."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spkver.pitch.track import PitchTrack
from spkver.plugin import Arrays, Tracker
from spkver.plugin.recording import Recording
from spkver.runner.experiment import Experiment
from spkver.runner.shards import Stored, open_store

if TYPE_CHECKING:
    from spkver.data.datadir import Utterance


@dataclass(frozen=True)
class Cut:
    utterance: Utterance
    track: Stored | None = None
    excerpt: tuple[float, float] | None = None
    """The stretch of the stored track that goes with a cropped utterance."""

    def cropped(self, seconds: float) -> Cut:
        """The middle `seconds`, if it is longer."""
        whole = self.utterance
        if (margin := (whole.seconds - seconds) / 2) <= 0:
            return self
        start, offset = whole.source.start + margin, margin + (self.excerpt or (0, 0))[0]
        source = replace(whole.source, start=start, end=start + seconds)
        utterance = replace(whole, source=source, seconds=seconds)
        return Cut(utterance, self.track, (offset, offset + seconds))

    def key(self) -> Any:
        """What a result for this cut depends on. Labels are not part of it."""
        return self.utterance.source, self.utterance.stamp, self.track and self.track.shard.name

    def recording(self) -> Recording:
        from spkver.data.audio import load_audio

        track = partial(load_track, self.track, self.excerpt) if self.track else None
        return Recording(self.utterance.id, partial(load_audio, self.utterance.source), track)


def load_track(stored: Stored, excerpt: tuple[float, float] | None = None) -> PitchTrack:
    track = PitchTrack(**(stored.load() or {}))
    return track.excerpt(*excerpt) if excerpt else track


def read_cuts(exp: Experiment, name: str, tracks: bool) -> dict[str, Cut]:
    """The cuts of the data directory `name`, such as `eval/test`, by id."""
    stored = open_store(exp.path / "tracks" / name) if tracks else {}
    return {u.id: Cut(u, stored.get(u.id)) for u in exp.utterances(name)}


def write_tracks(exp: Experiment, tracker: Tracker, name: str, out: Path) -> None:
    cuts = read_cuts(exp, name, tracks=False)
    seconds = [cut.utterance.seconds for cut in cuts.values()]
    exp.fill(out / "tracks" / name, partial(_track, tracker), cuts, seconds, Cut.key)


def _track(tracker: Tracker, cut: Cut) -> Arrays:
    track = cut.recording().tracked_by(tracker)
    return {"times": track.times, "f0": track.f0}
