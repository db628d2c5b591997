"""What all the recordings in a condition of `field` share: one room, one codec, one ring tone.

These differ on purpose from the rooms, codecs, prompts, buzzes and turns in `spkver.channels`,
on which systems are trained and calibrated.
"""

from collections.abc import Callable
from io import BytesIO

import numpy as np
import soundfile
from scipy import signal

from spkver.channels import sounds
from spkver.channels.mixing import add_stretch, rms

RATE = 16000
Setting = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def clean(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return audio


def room(rng: np.random.Generator) -> Setting:
    """Twelve early reflections, and a tail that dies away in 0.4 s."""
    seconds = np.arange(RATE // 2) / RATE
    noise = signal.lfilter([1], [1, -0.6], rng.standard_normal(len(seconds)))
    tail = noise * np.exp(-17 * seconds)
    response = 0.6 * tail / np.linalg.norm(tail)
    response[rng.integers(30, 500, 12)] += rng.uniform(-0.4, 0.4, 12)
    response[0] = 1
    return lambda audio, rng: signal.oaconvolve(audio, response)[: len(audio)]


def mp3(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A round trip through MP3 at nearly its lowest bit rate."""
    file = BytesIO()
    soundfile.write(
        file, audio, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.95
    )
    return soundfile.read(BytesIO(file.getvalue()))[0]


def background(sound: np.ndarray, low_db: float, high_db: float) -> Setting:
    """A random stretch of one sound, so many decibels below the speech."""
    return lambda audio, rng: add_stretch(audio, sound, rng.uniform(low_db, high_db), rng)


def tones(seconds: float, *hertz: float) -> np.ndarray:
    return sounds.tones(int(seconds * RATE), RATE, np.array(hertz), np.ones(len(hertz)))


def ring_and_beep(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A ring tone, a pause and a beep before the speech, as loud as it is."""
    prompt = np.r_[tones(2, 440, 480), tones(1), tones(0.5, 1000), tones(0.2)]
    return np.r_[prompt * rms(audio) / rms(prompt), audio]


def buzz(hertz: float) -> np.ndarray:
    """One second of mains buzz with 30 harmonics and a DC offset."""
    harmonics = np.arange(1, 31)
    return 1 + sounds.tones(RATE, RATE, hertz * harmonics, harmonics**-0.7)


def take_turns(audio: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All of `audio` in turns of 2 to 8 s, with as much of `other` between. Either may start."""
    stretch = np.resize(np.roll(other, rng.integers(len(other))), len(audio))
    stretch *= rms(audio) / rms(other)
    edges = np.cumsum(rng.integers(2 * RATE, 8 * RATE, 1 + len(audio) // (2 * RATE)))
    talkers = [np.split(talker, edges[edges < len(audio)]) for talker in (audio, stretch)]
    if rng.random() < 0.5:
        talkers.reverse()
    return np.concatenate([turn for pair in zip(*talkers, strict=True) for turn in pair])
