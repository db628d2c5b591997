"""From audio to F0: one pass of the network, and more where it was misled."""

from functools import cache
from pathlib import Path

import numpy as np

from spkver.pitch.frames import RATE
from spkver.speech.hum import find_hum, remove_hum
from spkver.storage import load_arrays

from .buzz import Buzz, buzz_in_pauses, faint_buzz
from .columns import assign_columns
from .listening import Heard, listen
from .network import Network
from .slowing import follow_high_voices

SLACK = 0.01
"""The share by which the estimate of a pitch at the floor or the ceiling may miss it."""
REMAINDER = 0.1
"""A frame was nothing but buzz if less than this share of its power is left without it."""


@cache
def load_network(talkers: int) -> Network:
    return Network(load_arrays(Path(__file__).with_name(f"talkers{talkers}.safetensors")))


def estimate_f0(audio: np.ndarray, talkers: int, floor: float, ceiling: float) -> np.ndarray:
    """(frames, talkers) Hz, from samples at 8 kHz. A pitch out of range is unvoiced."""
    network = load_network(talkers)
    heard = hear(network, audio)
    if buzz := buzz_in_pauses(heard.f0, heard.power):
        heard = hear_without(buzz, network, audio, heard)
    if buzz := faint_buzz(heard.f0, heard.power):
        heard.f0[buzz.alone(heard.f0, heard.power)] = 0
    f0 = heard.f0 if talkers == 1 else assign_columns(heard.f0, heard.timbre, heard.power)
    in_range = (f0 > (1 - SLACK) * floor) & (f0 < (1 + SLACK) * ceiling)
    return f0.clip(floor, ceiling) * in_range


def hear(network: Network, audio: np.ndarray) -> Heard:
    heard = listen(network, audio)
    follow_high_voices(network, audio, heard)
    return heard


def hear_without(buzz: Buzz, network: Network, audio: np.ndarray, heard: Heard) -> Heard:
    """Hear the audio again without its steady lines. With none, only the mains count as buzz."""
    power, lines = heard.power, find_hum(audio)
    if len(lines):
        heard = hear(network, remove_hum(audio, RATE, lines))
        heard.f0[heard.power < REMAINDER * power] = 0
    if buzz.is_mains or (len(lines) and buzz.fills_pauses):
        heard.f0[buzz.alone(heard.f0, power)] = 0
    return heard
