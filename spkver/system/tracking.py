"""Tracking the pitch of a file or an array, with any tracker."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from spkver.data.audio import Audio
from spkver.errors import SpkverError
from spkver.pitch.track import PitchTrack
from spkver.plugin import Tracker
from spkver.plugin.registry import Registry
from spkver.system.audio import open_recording


def track_pitch(
    audio: Audio,
    rate: int | None = None,
    tracker: str | Tracker = "pitchnet",
    *,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    **options: Any,
) -> PitchTrack:
    """Track an audio file, or mono samples at `rate` Hz.

    `tracker` is a plugin's name, and `options` are its own, such as `talkers=2`; or it is a tracker
    that is already made. `channel` picks one of the channels, counting from 1. With `start` and
    `end`, in seconds, the track's times count from `start`.
    """
    if isinstance(tracker, str):
        tracker = make_tracker(tracker, options)
    elif options:
        raise SpkverError(f"Give {', '.join(options)} when you make the tracker, or pass its name.")
    return open_recording(audio, rate, channel, start, end).tracked_by(tracker)


def make_tracker(name: str, options: Mapping[str, Any], files: Iterable[Path] = ()) -> Tracker:
    """Build an installed tracker, or one from the plugin `files`, with its options checked."""
    registry = Registry(files) if files else _installed()
    if "talkers" in options and not _has_talkers(registry.find(name, Tracker).plugin):
        if options["talkers"] != 1:
            able = sorted(k for k, entry in registry.entries.items() if _has_talkers(entry.plugin))
            raise SpkverError(
                f"The tracker '{name}' follows one talker only: it has no option 'talkers'. "
                f"These follow more: {', '.join(able)}."
            )
        options = {key: value for key, value in options.items() if key != "talkers"}
    return registry.make(name, Tracker, options)


@cache
def _installed() -> Registry:
    return Registry()


def _has_talkers(plugin: Any) -> bool:
    return issubclass(plugin, Tracker) and "talkers" in plugin.Options.model_fields
