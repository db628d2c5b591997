"""Synthetic music: random scores, played on the sampled instruments of a General MIDI SoundFont."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tinysoundfont

from spkver.channels.mixing import log_uniform
from spkver.data.audio import resample
from spkver.speech.spectra import RATE

SYNTH_RATE = 16000
DRUMS, NO_BEND = 9, 8192
INSTRUMENTS = 120
"""The programs after these are sound effects. They include a helicopter, which tests use."""
SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10], list(range(12)))
Event = tuple[float, Callable[[], object]]
"""A time in seconds, and what to do then."""


class Band:
    def __init__(self, soundfont: Path, rng: np.random.Generator) -> None:
        self.rng = rng
        self.synth = tinysoundfont.Synth(samplerate=SYNTH_RATE)
        self.font = self.synth.sfload(str(soundfont), max_voices=48)

    def play(self, seconds: float) -> np.ndarray:
        """A new piece for up to four instruments, often with drums, at 8 kHz."""
        rng = self.rng
        beat = log_uniform(rng, 0.09, 0.3)
        scale = np.array(SCALES[rng.integers(len(SCALES))]) + rng.integers(12)
        keys = (scale + 12 * np.arange(2, 8)[:, None]).ravel()
        events: list[Event] = []
        for channel in range(rng.choice([1, 1, 2, 3, 4])):
            events += self._part(channel, keys, beat, seconds)
        if rng.random() < 0.45:
            events += self._drums(beat, seconds)

        pieces, done = [], 0
        for time, action in sorted(events, key=lambda event: event[0]):
            if (due := int(min(time, seconds) * SYNTH_RATE)) > done:
                pieces.append(np.frombuffer(self.synth.generate_simple(due - done), np.float32))
                done = due
            action()
        self.synth.sounds_off()
        return resample(np.concatenate(pieces)[::2].copy(), SYNTH_RATE, RATE)

    def _part(self, channel: int, keys: np.ndarray, beat: float, seconds: float) -> Iterator[Event]:
        """A melody that walks along `keys`, with rests, and perhaps chords, slides or vibrato."""
        rng, synth = self.rng, self.synth
        synth.program_select(channel, self.font, 0, int(rng.integers(INSTRUMENTS)))
        synth.set_tuning(channel, rng.uniform(-0.5, 0.5))
        synth.pitchbend(channel, NO_BEND)
        place, time = int(rng.uniform(0.15, 0.75) * len(keys)), 0.0
        chord = rng.choice([1, 1, 1, 2, 3])
        pace, legato = beat * rng.choice([1, 1, 1, 2, 4]), rng.uniform(0.4, 1)
        loudness, rests = rng.uniform(60, 110), rng.uniform(0, 0.3)
        slide, vibrato = rng.choice([0, 0, 0, 5000]), rng.choice([0, 0, 700, 2000])
        while time < seconds:
            length = pace * rng.choice([1, 1, 1, 2, 2, 3, 4])
            place = int(np.clip(place + rng.integers(-3, 4), 2, len(keys) - 6))
            if rng.random() > rests:
                for key in keys[place : place + 2 * chord : 2].tolist():
                    velocity = int(loudness + rng.uniform(-17, 17))
                    yield time, partial(synth.noteon, channel, key, velocity)
                    yield time + legato * length, partial(synth.noteoff, channel, key)
            if slide or vibrato:
                ages = np.arange(0, length, 0.02)
                bends = slide * rng.uniform(-1, 0.3) * np.exp(-ages / 0.06)
                bends += NO_BEND + vibrato * np.sin(2 * np.pi * rng.uniform(4, 7) * ages)
                for age, bend in zip(ages, bends, strict=True):
                    yield time + age, partial(synth.pitchbend, channel, int(bend))
            time += length
        yield seconds, partial(synth.notes_off, channel)

    def _drums(self, beat: float, seconds: float) -> Iterator[Event]:
        rng, synth = self.rng, self.synth
        synth.program_select(DRUMS, self.font, 0, int(rng.choice([0, 8, 16, 24, 25, 32, 40])), True)
        for key in [36, 38, 42, *rng.integers(35, 82, rng.integers(4)).tolist()]:
            bar = rng.integers(50, 127, 8) * (rng.random(8) < rng.uniform(0, 0.7))
            for count, velocity in enumerate(np.resize(bar, int(seconds / beat)).tolist()):
                if velocity:
                    yield count * beat, partial(synth.noteon, DRUMS, key, velocity)
