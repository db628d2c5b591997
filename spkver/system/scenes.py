"""Calibration trials: a labelled list's speakers again, at other lengths and in other places.

A scene has a few speakers who meet in the list, each with some models and tests. All its
recordings share one place, or each has its own, or they are only cut to new lengths.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from spkver.channels.mixing import add_stretch, at_peak, log_uniform, take_turns
from spkver.channels.places import Place
from spkver.data.datadir import Utterance
from spkver.pitch.frames import RATE
from spkver.system.cuts import Cut
from spkver.system.hearing import WIDE_RATE

SPEAKERS, MODELS_EACH, TESTS_EACH = 3, 2, 2
MODEL_SECONDS, TEST_SECONDS = (3, 60), (1.5, 45)
SHORTEST_LISTED_TEST = 10
"""A list's own test may hold a second talker, so a short cut of it might lack the speaker."""
MOST_REUSE = 2
"""The scenes hold at most this many times the audio of the list itself."""

Sharing = Literal["shared", "apart", "none"]
SHARING: tuple[Sharing, ...] = ("shared", "apart", "shared", "none", "shared", "apart")
TELEPHONE_SHARES = {"shared": (0, 0, 0, 0, 1), "apart": (0, 0.5, 1, 1), "none": (0,)}
"""A scene draws one of these as the chance that each of its recordings is a telephone call."""


class Listed(NamedTuple):
    """A trial of the labelled list, with a number for each side's speaker."""

    model: str
    test: str
    target: bool
    model_speaker: int
    test_speaker: int


class Take(NamedTuple):
    """One recording of a scene. Its name starts with its speaker's number and a hyphen."""

    name: str
    speaker: int
    is_model: bool
    cut: Cut


@dataclass(frozen=True)
class Scene:
    seed: tuple[int, int]
    sharing: Sharing
    takes: list[Take]
    stranger: Cut | None
    """Someone who speaks in some of the tests too."""

    def trials(self) -> Iterator[tuple[str, str, bool]]:
        for model in (take for take in self.takes if take.is_model):
            for test in (take for take in self.takes if not take.is_model):
                yield model.name, test.name, model.speaker == test.speaker


def speaker_of(name: str) -> int:
    return int(name.partition("-")[0])


def plan_scenes(
    enroll: Iterable[Utterance],
    test: Iterable[Utterance],
    trials: Iterable[Listed],
    seconds: float,
    seed: int,
) -> list[Scene]:
    """Scenes with about `seconds` of audio in all. There are none if the list has no targets."""
    cast = _Cast(enroll, test, trials)
    rng, scenes = np.random.default_rng(seed), list[Scene]()
    seconds = min(seconds, MOST_REUSE * cast.seconds) if cast.rivals else 0
    while seconds > 0:
        number = len(scenes)
        speakers = cast.draw_speakers(rng)
        takes = [take for speaker in speakers for take in cast.draw_takes(speaker, number, rng)]
        stranger = cast.draw_stranger(speakers, rng) if rng.random() < 0.4 else None
        scenes.append(Scene((seed, number), SHARING[number % len(SHARING)], takes, stranger))
        seconds -= sum(take.cut.seconds for take in takes)
    return scenes


def render_scene(scene: Scene) -> Iterator[tuple[Take, np.ndarray, int]]:
    """Each take with its samples and their rate."""
    rng = np.random.default_rng(scene.seed)
    recordings = [take.cut.raw() for take in scene.takes]
    wide = all((recording.own_rate or RATE) > RATE for recording in recordings)
    telephone_share = rng.choice(TELEPHONE_SHARES[scene.sharing])
    place = None
    for take, recording in zip(scene.takes, recordings, strict=True):
        telephone = rng.random() < telephone_share
        rate = WIDE_RATE if wide and not telephone else RATE
        audio = recording.audio(rate)
        if scene.stranger and not take.is_model and rng.random() < 0.5:
            other = scene.stranger.raw().audio(rate)
            if rng.random() < 0.7:
                audio = add_stretch(audio, other, rng.uniform(0, 10), rng)
            else:
                audio = take_turns(audio, other, rate, rng)
        if scene.sharing == "apart" or (scene.sharing == "shared" and place is None):
            place = Place.draw(rate, rng, telephone)
        yield take, at_peak(place(audio, rng) if place else audio), rate


class _Cast:
    """Who meets whom in the list, and which recordings make a fair target trial."""

    def __init__(
        self, enroll: Iterable[Utterance], test: Iterable[Utterance], trials: Iterable[Listed]
    ) -> None:
        longest_last = sorted(enroll, key=lambda utterance: utterance.seconds)
        self.models = {utterance.speaker: utterance for utterance in longest_last}
        self.tests = {utterance.id: utterance for utterance in test}
        self.seconds = sum(u.seconds for u in [*self.models.values(), *self.tests.values()])
        self.targets: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        """For each speaker, the tests of each of their models."""
        met = set()
        for trial in trials:
            if trial.target:
                self.targets[trial.model_speaker][trial.model].append(trial.test)
            elif trial.model_speaker != trial.test_speaker:
                met |= {trial[3:], trial[3:][::-1]}
        self.rivals: Mapping[int, list[int]] = defaultdict(list)
        for speaker, rival in sorted(met):
            if speaker in self.targets and rival in self.targets:
                self.rivals[speaker].append(rival)

    def draw_speakers(self, rng: np.random.Generator) -> list[int]:
        """One speaker, and others who are known to differ from that one and from each other."""
        speakers = [int(rng.choice(list(self.rivals)))]
        for rival in rng.permutation(self.rivals[speakers[0]]).tolist():
            if len(speakers) < SPEAKERS and set(speakers) <= set(self.rivals[rival]):
                speakers.append(rival)
        return speakers

    def draw_stranger(self, speakers: list[int], rng: np.random.Generator) -> Cut | None:
        others = set.intersection(*(set(self.rivals[speaker]) for speaker in speakers))
        if not others:
            return None
        model = next(iter(self.targets[int(rng.choice(sorted(others)))]))
        return _excerpt(self.models[model], TEST_SECONDS[1], rng)

    def draw_takes(self, speaker: int, scene: int, rng: np.random.Generator) -> Iterator[Take]:
        """Models from one enrolment. Tests from its listed tests, or from other enrolments."""
        own = self.targets[speaker]
        model = str(rng.choice(list(own)))
        enrolment = self.models[model]
        others = [
            self.models[m] for m in own if self.models[m].source.path != enrolment.source.path
        ]
        listed = [self.tests[name] for name in own[model]]
        # With no second enrolment, only an exchange of roles gives tests of other lengths.
        exchanged = not others and rng.random() < 0.3
        for number in range(MODELS_EACH + TESTS_EACH):
            is_model = number < MODELS_EACH
            seconds = log_uniform(rng, *(MODEL_SECONDS if is_model else TEST_SECONDS))
            if is_model != exchanged:
                utterance = enrolment
            elif others and rng.random() < 0.6:
                utterance = others[rng.integers(len(others))]
            else:
                utterance = listed[rng.integers(len(listed))]
                seconds = max(seconds, SHORTEST_LISTED_TEST)
            cut = _excerpt(utterance, seconds, rng)
            yield Take(f"{speaker}-scene{scene}-take{number}", speaker, is_model, cut)


def _excerpt(utterance: Utterance, seconds: float, rng: np.random.Generator) -> Cut:
    if utterance.seconds <= seconds:
        return Cut(utterance)
    start = rng.uniform(0, utterance.seconds - seconds)
    return Cut(utterance, excerpt=(round(start, 2), round(start + seconds, 2)))
