"""Telling a file that was cut short from one that was written to a pipe.

libsndfile reads both as if they were whole, but its log says which sizes in the header are wrong.
A program that writes to a pipe cannot know the size, and declares about 2 or 4 GiB instead.
"""

import re
from itertools import product

import soundfile

from spkver.data.content import Content, sphere_length

# The chunk of samples in WAV, AIFF, AU and CAF.
WRONG_DATA_SIZE = re.compile(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)")
# The whole file. It is all that the log has for RF64 and W64, or when long tags fill the log.
WRONG_FILE_SIZE = re.compile(r"(?:RIFF|Riff size|riff) : (\d+) \(should be (\d+)\)")
RIGHT_DATA_SIZE = re.compile(r"\ndata : \d+\n")
# A command may estimate the size, and a writer may count the header's own bytes.
SLACK_BYTES = 64

PLACEHOLDERS = (2**31, 2**32)
AIFF_PLACEHOLDER = 0x7F000000  # sox's, and the lowest in use
SMALLEST_SCALED_PLACEHOLDER = 2**24
USUAL_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000, 192000)
USUAL_FRAME_BYTES = (1, 2, 3, 4, 6, 8, 12)


def is_cut_short(file: soundfile.SoundFile, content: Content, from_command: bool) -> bool:
    if file.format == "NIST":
        declared = sphere_length(content.head)
        # Old Switchboard headers count the samples of both channels together.
        return file.frames < declared and file.frames * file.channels != declared
    log = file.extra_info
    if sizes := WRONG_DATA_SIZE.search(log):
        slack = SLACK_BYTES if from_command else 0
    elif file.format == "W64" or not RIGHT_DATA_SIZE.search(log):
        sizes, slack = WRONG_FILE_SIZE.search(log), SLACK_BYTES
    if not sizes:
        return False
    declared, present = map(int, sizes.groups())
    if declared <= present + slack:
        return False
    return not _is_placeholder(declared, present, file, from_command)


def is_unfinished_wav(content: Content) -> bool:
    """Whether a WAV header was written before its samples, and its sizes never filled in."""
    if content.head.startswith(b"RF64"):
        return not any(content.head[20:28])
    size = int.from_bytes(content.head[4:8], "little")
    unknown = size >= AIFF_PLACEHOLDER > content.size
    return content.head.startswith(b"RIFF") and (unknown or size + 8 < content.size)


def is_joined_wav(content: Content) -> bool:
    """Whether another WAV file starts where this one ends, as after `cat`."""
    end = int.from_bytes(content.head[4:8], "little") + 8
    if not content.head.startswith(b"RIFF") or end >= content.size:
        return False
    with content.open() as file:
        file.seek(end)
        return re.search(rb"RIFF....WAVE", file.read(256), re.DOTALL) is not None


def is_cut_wav(content: Content) -> bool:
    """The test for a WAV file in a codec that libsndfile does not open."""
    size = int.from_bytes(content.head[4:8], "little")
    return content.size + SLACK_BYTES < size < AIFF_PLACEHOLDER


def _is_placeholder(
    declared: int, present: int, file: soundfile.SoundFile, from_command: bool
) -> bool:
    """sox scales its input's placeholder by the change of rate, channels and sample size."""
    if declared < SMALLEST_SCALED_PLACEHOLDER:
        return False
    if from_command or (declared >= AIFF_PLACEHOLDER and declared > 100 * present):
        return True
    frame_bytes = present / max(file.frames, 1)
    if frame_bytes > 0.9:  # not a compressed format, so a whole number
        frame_bytes = round(frame_bytes)
    for size, rate, input_bytes in product(PLACEHOLDERS, USUAL_RATES, USUAL_FRAME_BYTES):
        scaled = size / (rate * input_bytes) * file.samplerate * frame_bytes
        # The header's field has 32 bits, so a larger size wraps around.
        if (scaled + SLACK_BYTES - declared) % 2**32 < 1e-5 * scaled:
            return True
    return False
