"""The pitch sets, for make_corpora.py: clips with their true F0, alone and in mixtures.

Neither published set can be rebuilt exactly.

- `librispeech` has the published speakers, with two clips of 3 s each, and references made in the
  same way: Praat's F0 where RAPT or SWIPE agrees with it. The positions of the published clips and
  the tolerance of that agreement are not known, so both are chosen anew here.
- `arctic` had 132 utterances of CMU ARCTIC's bdl, jmk, ksp and slt, with references from the
  glottal-closure marks of the ARTIC-TTS-experiments repositories (those of bdl moved by 150 ms to
  fit the audio). Converting those marks is not done here. `--arctic` takes a folder of pairs
  `<sex>_<speaker>_<clip>.flac` and `.f0`, with a line of seconds and Hz for every 10 ms.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import parselmouth
import pysptk
import soundfile
from settings import RATE

from spkver.channels.handset import PHONE_RATE, Handset
from spkver.channels.mixing import add_at, at_peak
from spkver.channels.sounds import pink_noise
from spkver.data.audio import load_audio

CLIP_SECONDS, CLIP_STARTS = 3, (1, 6)
HOP = RATE // 100
FLOOR, CEILING = 60, 500
AGREEMENT = 0.05
"""Another tracker agrees with Praat within this share of Praat's F0."""


class Clip(NamedTuple):
    name: str
    """`<sex>_<speaker>_<clip>`."""
    audio: np.ndarray
    reference: np.ndarray
    """(frames, 2): seconds, and Hz with 0 for unvoiced and NaN for not scored."""


def cut(speaker: str, audio: np.ndarray) -> Iterator[Clip]:
    for number, start in enumerate(CLIP_STARTS):
        clip = at_peak(audio[start * RATE : (start + CLIP_SECONDS) * RATE])
        yield Clip(f"{speaker}_{number}", clip, _reference(clip))


def read(folder: Path) -> list[Clip]:
    files = sorted(folder.glob("*_*_*.flac"))
    return [Clip(f.stem, load_audio(f, RATE), np.loadtxt(f.with_suffix(".f0"))) for f in files]


def write(out: Path, clips: list[Clip], mixtures: int) -> None:
    """The clips in three conditions, and so many mixtures of two speakers at 0 dB."""
    if len({_speaker(clip) for clip in clips}) < 2:
        sys.exit(f"{out.name} needs clips of two speakers, named <sex>_<speaker>_<clip>.flac.")
    rng = np.random.default_rng(2014)
    for name, audio, reference in clips:
        noisy = add_at(audio, pink_noise(len(audio), rng), 0)
        _save(out / "clean" / name, audio, RATE, reference)
        _save(out / "phone" / name, Handset.draw(rng)(audio, RATE, rng), PHONE_RATE, reference)
        _save(out / "noisy" / name, noisy, RATE, reference)
    for number in range(mixtures):
        first = clips[rng.integers(len(clips))]
        others = [clip for clip in clips if _speaker(clip) != _speaker(first)]
        second = others[rng.integers(len(others))]
        samples = min(len(first.audio), len(second.audio))
        frames = min(len(first.reference), len(second.reference))
        mixture = add_at(first.audio[:samples], second.audio[:samples], 0)
        reference = np.c_[first.reference[:frames], second.reference[:frames, 1]]
        kind = "mixed-close" if first.name[0] == second.name[0] else "mixed-separated"
        _save(out / kind / f"{number:03}", mixture, RATE, reference)


def _speaker(clip: Clip) -> str:
    return clip.name.split("_")[1]


def _reference(audio: np.ndarray) -> np.ndarray:
    times = np.arange(len(audio) // HOP) * HOP / RATE
    pitch = parselmouth.Sound(audio, RATE).to_pitch_ac(HOP / RATE, FLOOR, pitch_ceiling=CEILING)
    praat = np.nan_to_num([pitch.get_value_at_time(time) for time in times])
    rapt = pysptk.rapt(audio * 32767, RATE, HOP, FLOOR, CEILING)
    rapt = np.r_[0, rapt]  # Its frames are centred about one hop late.
    swipe = pysptk.swipe(audio.astype(np.float64) * 32767, RATE, HOP, FLOOR, CEILING)
    others = np.stack([rapt[: len(times)], swipe[: len(times)]])
    agreed = (np.abs(others - praat) <= AGREEMENT * praat).any(axis=0)
    return np.c_[times, np.where(agreed, praat, np.nan)]


def _save(stem: Path, audio: np.ndarray, rate: int, reference: np.ndarray) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(f"{stem}.wav", at_peak(audio), rate)
    np.savetxt(f"{stem}.f0", reference, fmt="%.3f", delimiter="\t")
