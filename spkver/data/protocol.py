"""Dividing speakers among train, dev and eval, and pairing models with tests."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
import polars as pl

from spkver.errors import SpkverError

FEWEST_FOR_DEV = 12


class Side(NamedTuple):
    """A model or a test, with the truth about it."""

    id: str
    speaker: str
    session: str
    sex: str = ""


class Rotation(NamedTuple):
    """Which of `total` groups of speakers is tested, counted from 1."""

    number: int
    total: int


def split_speakers(
    sexes: Mapping[str, str],
    testable: Collection[str],
    rng: np.random.Generator,
    rotation: Rotation | None = None,
) -> dict[str, str]:
    """Each speaker's split. Those with several sessions are `testable`; the others train.

    Testable speakers are dealt out evenly, sex by sex. If they are few, there is no dev. Over all
    the rotations, each testable speaker is in eval exactly once.
    """
    if len(testable) < 2 or len(sexes) < 3:
        raise SpkverError(
            f"Found {len(sexes)} speakers, {len(testable)} of them with several recordings. "
            "An experiment needs at least two such speakers to test, and another to train on."
        )
    shuffled = sorted(rng.permutation(sorted(testable)).tolist(), key=sexes.__getitem__)
    if rotation:
        return dict.fromkeys(sexes, "train") | _rotated(shuffled, rotation)
    order = ["eval", "train", "dev"] if len(shuffled) >= FEWEST_FOR_DEV else ["eval", "train"]
    dealt = dict(zip(shuffled, cycle(order), strict=False)) | dict.fromkeys(shuffled[:2], "eval")
    if len(shuffled) == len(sexes) and "train" not in dealt.values():
        dealt[shuffled[-1]] = "train"
    return dict.fromkeys(sexes, "train") | dealt


def _rotated(speakers: list[str], rotation: Rotation) -> dict[str, str]:
    """The speakers of eval, and if there are enough, half of the others for dev."""
    if len(speakers) < 2 * rotation.total:
        raise SpkverError(
            f"Found {len(speakers)} speakers with several recordings, and {rotation.total} "
            f"rotations need {2 * rotation.total}, to test two in each. Use fewer rotations."
        )
    tested = speakers[rotation.number - 1 :: rotation.total]
    split_of = dict.fromkeys(tested, "eval")
    others = [speaker for speaker in speakers if speaker not in split_of]
    if len(speakers) >= FEWEST_FOR_DEV:
        split_of |= dict.fromkeys(others[rotation.number % 2 :: 2], "dev")
    return split_of


def make_trials(
    models: Sequence[Side],
    tests: Sequence[Side],
    rng: np.random.Generator,
    impostors: int | None = None,
) -> pl.DataFrame:
    """Each test against its speaker's models from other sessions, and others of the same sex.

    `impostors` limits the nontarget models for one test to a random sample.
    """
    own, same_sex = defaultdict(list), defaultdict(list)
    for model in models:
        own[model.speaker].append(model)
        same_sex[model.sex].append(model)
    rows = []
    for test in tests:
        pool = same_sex[test.sex]
        if impostors and len(pool) > (enough := impostors + len(own[test.speaker])):
            pool = [pool[i] for i in rng.choice(len(pool), enough, replace=False)]
        others = [model for model in pool if model.speaker != test.speaker][:impostors]
        rows += [(m.id, test.id, True) for m in own[test.speaker] if m.session != test.session]
        rows += [(model.id, test.id, False) for model in others]
    schema = pl.Schema({"model": pl.String(), "test": pl.String(), "target": pl.Boolean()})
    trials = pl.DataFrame(rows, schema, orient="row").sort("model", "test")
    return trials.with_columns(line=pl.lit(0, pl.UInt32))
