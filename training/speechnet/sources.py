"""The recordings that training starts from, as float32 at 8 kHz."""

from pathlib import Path

import numpy as np
import soundfile
import typer

from spkver.data.audio import resample
from spkver.speech.spectra import RATE

READERS = Path(__file__).parents[1] / "pitchnet" / "speakers.txt"


def read(path: Path, seconds: int = 600) -> np.ndarray:
    """The first channel, for at most so many seconds."""
    with soundfile.SoundFile(path) as file:
        audio = file.read(seconds * file.samplerate, "float32", always_2d=True)
        return resample(audio[:, 0].copy(), file.samplerate, RATE)


def read_all(folder: Path, pattern: str, seconds: int = 600) -> list[np.ndarray]:
    if not (files := sorted(folder.glob(pattern))):
        raise typer.BadParameter(f"{folder} has no {pattern}.")
    return [read(file, seconds) for file in files]


def read_readers(librispeech: Path) -> list[np.ndarray]:
    """All the speech of each training reader."""
    names = READERS.read_text().split()
    return [np.concatenate(read_all(librispeech, f"*/{name}/*/*.flac")) for name in names]
