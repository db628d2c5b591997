"""From whatever a user calls a recording to a `Recording`."""

from functools import partial
from os import PathLike

from spkver.data.audio import Audio, Source, read_audio
from spkver.plugin.recording import Recording


def open_recording(
    audio: Audio,
    rate: int | None = None,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> Recording:
    """A file, a name such as `call.wav:B@10-40`, or samples at `rate`. It is read on first use."""
    name = str(audio) if isinstance(audio, str | PathLike | Source) else "in memory"
    read = partial(read_audio, audio, rate=rate, channel=channel, start=start, end=end)
    return Recording.of(name, read)
