"""The hooks. They only register: each returns plugin classes."""

from collections.abc import Iterable

import pluggy

from spkver.plugin import PitchModel, Subsystem, Tracker

hookspec = pluggy.HookspecMarker("spkver")
hookimpl = pluggy.HookimplMarker("spkver")


@hookspec
def spkver_trackers() -> Iterable[type[Tracker]]:
    """The pitch trackers that this module offers."""
    return ()


@hookspec
def spkver_pitch_models() -> Iterable[type[PitchModel]]:
    """The pitch models that this module offers."""
    return ()


@hookspec
def spkver_subsystems() -> Iterable[type[Subsystem]]:
    """The subsystems that this module offers."""
    return ()
