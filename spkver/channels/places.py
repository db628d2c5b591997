"""Places that a system may be used in, including kinds that no training copy has been through."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spkver.channels import responses, sounds
from spkver.channels.channel import NOISE_SECONDS, Channel
from spkver.channels.mixing import at_peak, log_uniform, rms

Trait = Callable[[Channel, np.random.Generator], Channel]


def _room(channel: Channel, rng: np.random.Generator) -> Channel:
    return replace(channel, room=responses.room(channel.rate, rng))


def _echo(channel: Channel, rng: np.random.Generator) -> Channel:
    return replace(channel, room=responses.echo(channel.rate, rng))


def _noise(channel: Channel, rng: np.random.Generator) -> Channel:
    noise = sounds.random_noise(NOISE_SECONDS * channel.rate, channel.rate, rng)
    return channel.with_background(noise, rng.uniform(5, 25))


def _buzz(channel: Channel, rng: np.random.Generator) -> Channel:
    return channel.with_background(sounds.buzz(channel.rate, rng), rng.uniform(8, 25))


def _music(channel: Channel, rng: np.random.Generator) -> Channel:
    music = sounds.melody(NOISE_SECONDS, channel.rate, rng)
    return channel.with_background(music, rng.uniform(12, 30))


def _denoiser(channel: Channel, rng: np.random.Generator) -> Channel:
    """It also stands for audio that is cleaner than any that the system was trained on."""
    return replace(channel, suppression=log_uniform(rng, 2, 20))


def _codec(channel: Channel, rng: np.random.Generator) -> Channel:
    codecs = ["vorbis", "adpcm", "gsm"] if channel.rate == 8000 else ["vorbis", "adpcm"]
    return replace(channel, codec=str(rng.choice(codecs)))


def _coarse_codec(channel: Channel, rng: np.random.Generator) -> Channel:
    gains = responses.band_pass(channel.rate, 20, rng.uniform(0.55, 0.95) * channel.rate / 2)
    return replace(channel, coarseness=rng.uniform(1, 2.5), gains=gains)


TRAITS: tuple[Trait, ...] = (
    *(_room, _room, _echo, _noise, _buzz, _music),
    *(_denoiser, _denoiser, _codec, _coarse_codec),
)
CLEAR_LINES = 0.5
"""The share of telephone calls that have no fault but their narrow band and a faint hiss."""


@dataclass(frozen=True)
class Place:
    """A channel, and perhaps a sound that is played before the talker starts."""

    channel: Channel
    prompt: np.ndarray | None = None

    @classmethod
    def draw(cls, rate: int, rng: np.random.Generator, telephone: bool = False) -> Self:
        """A random channel, or a plain one with a marked trait. Some have a further trait."""
        if telephone and rng.random() < CLEAR_LINES:
            colour = responses.colouring(rate, rng.uniform(1, 4), rng)
            band = responses.telephone_band(rate, rng)
            return cls(Channel(rate, gains=colour * band, hiss_db=35))
        plain = not telephone and rng.random() < 0.7
        channel = Channel(rate) if plain else Channel.draw(rate, rng, telephone)
        for _ in range((rng.random() < 0.3) + plain):
            channel = TRAITS[rng.integers(len(TRAITS))](channel, rng)
        prompted = rng.random() < 0.1
        return cls(channel, sounds.melody(rng.uniform(0.5, 3), rate, rng) if prompted else None)

    def __call__(self, audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        audio = self.channel(audio, rng)
        if self.prompt is None:
            return audio
        return at_peak(np.r_[self.prompt * np.float32(rms(audio) / rms(self.prompt)), audio])
