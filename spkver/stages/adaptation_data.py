"""Which of the user's recordings an adaptation listens to, and which it compares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from spkver.data.recordings import read_recordings, read_split
from spkver.data.utterance import Utterance
from spkver.evaluation.measure import with_speakers
from spkver.stages.batches import numbered
from spkver.stages.models import by_model
from spkver.system.cuts import Cut
from spkver.system.sample import MOST_RECORDINGS

MOST_MODELS = 300
PROBES = 40
"""The unlabelled recordings that are enrolled, to see how the others score against them."""
MODELS_OF_A_SPEAKER = 3
Thing = TypeVar("Thing")


class Item(NamedTuple):
    """Its first cut is described as a test. If `enrolled`, all its cuts also make a model."""

    cuts: list[Cut]
    enrolled: bool


@dataclass(frozen=True)
class Plan:
    """`pairs`, `speakers` and `target` are as in a `Sample`."""

    items: list[Item]
    pairs: np.ndarray
    speakers: np.ndarray | None = None
    target: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


def plan_adaptation(
    data: Path, unlabelled: bool, allow_commands: bool = False, channel: int | None = None
) -> Plan:
    """For a split, a data directory or a folder of recordings. Labels are used if it has them."""
    if (data / "enroll").is_dir() and (data / "test").is_dir():
        enrolments, tests, trials = read_split(data, allow_commands)
        if not unlabelled and trials["target"].drop_nulls().n_unique() == 2:
            return _plan_trials(enrolments, tests, trials.drop_nulls("target"))
        utterances = enrolments + tests
    else:
        utterances = read_recordings(data, allow_commands, channel)
        known = [utterance for utterance in utterances if utterance.speaker]
        if not unlabelled and len({utterance.speaker for utterance in known}) < len(known):
            plan = _plan_speakers(known)
            if nameless := len(utterances) - len(known):
                plan.notes.append(f"{nameless} recordings belong to no speaker, and were left out.")
            return plan
    plan = plan_unlabelled(utterances)
    if unlabelled:
        return plan
    note = "No labels say that two recordings are of one speaker, so they count as unlabelled."
    return replace(plan, notes=[note, *plan.notes])


def plan_unlabelled(utterances: Sequence[Utterance]) -> Plan:
    chosen = _some(utterances, MOST_RECORDINGS)
    models = _some(range(len(chosen)), PROBES)
    items = [Item([Cut(each)], number in models) for number, each in enumerate(chosen)]
    return Plan(items, _all_pairs(models, len(chosen)), notes=_thinned(chosen, utterances))


def _plan_speakers(utterances: Sequence[Utterance]) -> Plan:
    """Some recordings of each speaker meet those of the same sex, where that is known."""
    chosen = _some(utterances, MOST_RECORDINGS)
    seen, candidates = Counter[str](), []
    for number in _shuffled(len(chosen)):
        seen[chosen[number].speaker] += 1
        if seen[chosen[number].speaker] <= MODELS_OF_A_SPEAKER:
            candidates.append(number)
    models = sorted(candidates[:MOST_MODELS])
    speakers = _numbers([each.speaker for each in chosen])
    sexes = _numbers([each.sex for each in chosen])
    sessions = _numbers([f"{each.source}:{each.source.channel}" for each in chosen])
    model, test = _all_pairs(models, len(chosen)).T
    # Two segments of one recording are too alike to teach what a target trial looks like.
    fair = (sexes[model] == sexes[test]) & (sessions[model] != sessions[test])
    model, test = model[fair], test[fair]
    items = [Item([Cut(each)], number in models) for number, each in enumerate(chosen)]
    target = speakers[model] == speakers[test]
    return Plan(items, np.c_[model, test], speakers, target, _thinned(chosen, utterances))


def _plan_trials(
    enrolments: Sequence[Utterance], utterances: Sequence[Utterance], trials: pl.DataFrame
) -> Plan:
    """The list's own trials. A long list is thinned, and the tests with targets go last."""
    listed = len(trials)
    trials = with_speakers(trials).cast({"model": pl.String, "test": pl.String})
    models = _some(trials["model"].unique().sort().to_list(), MOST_MODELS)
    trials = trials.filter(pl.col("model").is_in(models))
    by_test = trials.group_by("test").agg(pl.col("target").any()).sort("test")
    by_test = by_test[_shuffled(len(by_test))].sort("target", descending=True, maintain_order=True)
    tests = sorted(by_test["test"].head(MOST_RECORDINGS))
    trials = trials.filter(pl.col("test").is_in(tests))
    models = trials["model"].unique().sort().to_list()

    enrolled, tested = by_model(map(Cut, enrolments)), {each.id: Cut(each) for each in utterances}
    items = [Item(enrolled[name], True) for name in models]
    items += [Item([tested[name]], False) for name in tests]
    model = numbered(trials["model"], models).astype(int)
    test = numbered(trials["test"], tests).astype(int) + len(models)
    speakers = np.zeros(len(items), int)
    speakers[model], speakers[test] = trials["model_speaker"], trials["test_speaker"]
    notes = [f"{len(trials):,} of the {listed:,} trials were used."] if len(trials) < listed else []
    return Plan(items, np.c_[model, test], speakers, trials["target"].to_numpy(), notes)


def _all_pairs(models: Sequence[int], count: int) -> np.ndarray:
    pairs = np.c_[np.repeat(models, count), np.tile(np.arange(count), len(models))].astype(int)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _numbers(names: list[str]) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def _shuffled(count: int) -> list[int]:
    return np.random.default_rng(0).permutation(count).tolist()


def _some(things: Sequence[Thing], most: int) -> list[Thing]:
    """At most so many, chosen at random but always the same, in their order."""
    return [things[place] for place in sorted(_shuffled(len(things))[:most])]


def _thinned(chosen: Sequence[Utterance], given: Sequence[Utterance]) -> list[str]:
    if len(chosen) == len(given):
        return []
    return [f"{len(chosen):,} of the {len(given):,} recordings were used, which is enough."]
