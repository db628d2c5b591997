"""The stretches that verdicts were based on, in NIST's RTTM format."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from spkver.data.audio import parse_audio_name
from spkver.storage import atomic
from spkver.system.files import check_vacant
from spkver.system.verdict import Verdict

REJECTED = "unknown"
"""The speaker of the stretches of a test that was rejected."""


def write_rttm(
    file: str | PathLike[str],
    verdicts: Iterable[tuple[str | PathLike[str], Verdict]],
    speaker: str,
    channel: int | None = None,
    force: bool = False,
) -> None:
    """A line for each stretch of each (recording, verdict). `speaker` names who was claimed.

    `channel` is for the recordings that name none. Without `force`, no other content is replaced.
    """
    from spkver.data.folders import as_id

    lines = []
    for audio, verdict in verdicts:
        source = parse_audio_name(audio)
        place = f"{as_id(source.path.stem)} {source.channel or channel or 1}"
        name = as_id(speaker) if verdict.accept else REJECTED
        for start, end in verdict.stretches:
            times = f"{start:.3f} {end - start:.3f}"
            lines.append(f"SPEAKER {place} {times} <NA> <NA> {name} <NA> <NA>\n")
    file, content = Path(file), "".join(lines).encode()
    if not (file.is_file() and file.read_bytes() == content):
        check_vacant(file, force, "--rttm")
    with atomic(file) as temporary:
        temporary.write_bytes(content)
