"""Leaks, which make results look better than they are: audio or speakers in two places at once."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from spkver.data.audio_names import format_audio_name
from spkver.data.duplicates import Fingerprints, Pair, find_duplicates
from spkver.data.splits import Split
from spkver.data.utterance import Utterance

log = logging.getLogger("spkver.data")

LEAKS_FILE, FILES_NAMED = "leaks.json", 5
TRAINING_PARTS = ("train", "unlabelled")
# The column of the trials that names each part of a split.
COLUMNS = {"enroll": "model", "test": "test"}


@dataclass(frozen=True)
class Leak:
    """`kind` is "audio-in-training", "audio-on-both-sides" or "speakers-in-training"."""

    kind: str
    splits: list[str]
    message: str
    count: int


def find_leaks(
    parts: Mapping[str, list[Utterance]], splits: Mapping[str, Split], fingerprints: Fingerprints
) -> list[Leak]:
    """The leaks in a checked corpus, whose parts are named train, dev/enroll and so on."""
    trials = {name: split.all_trials() for name, split in splits.items()}
    used = _in_trials(parts, trials)
    audio = _Audio(parts, used, trials, fingerprints)
    leaks = []
    for name, split in splits.items():
        leaks += [audio.in_training(name), audio.on_both_sides(name)]
        leaks.append(_speakers_in_training(name, parts["train"], used, split))
    return [leak for leak in leaks if leak]


def record_leaks(folder: Path, leaks: list[Leak]) -> None:
    """Warn of each leak, and write them all for the report."""
    for leak in leaks:
        log.warning("%s", leak.message)
    rows = [asdict(leak) for leak in leaks]
    (folder / LEAKS_FILE).write_text(json.dumps(rows, indent=2) + "\n")


def _in_trials(
    parts: Mapping[str, list[Utterance]], trials: Mapping[str, pl.DataFrame]
) -> dict[str, list[Utterance]]:
    """The enrolments and the tests that some trial uses."""
    used = {}
    for side, column in COLUMNS.items():
        for split, frame in trials.items():
            names = set(frame[column].unique())
            used[f"{split}/{side}"] = [
                u for u in parts[f"{split}/{side}"] if _trial_name(u, side) in names
            ]
    return used


def _trial_name(utterance: Utterance, side: str) -> str:
    return utterance.speaker if side == "enroll" else utterance.id


class _Audio:
    """Each distinct source gets a number, and duplicates are looked for among those."""

    def __init__(
        self,
        parts: Mapping[str, list[Utterance]],
        used: Mapping[str, list[Utterance]],
        trials: Mapping[str, pl.DataFrame],
        fingerprints: Fingerprints,
    ) -> None:
        self.used, self.trials = used, trials
        training = [u for name in TRAINING_PARTS for u in parts.get(name, [])]
        distinct = {u.source: u for u in chain(training, *used.values())}
        self.sources = list(distinct)
        self.numbers = {source: number for number, source in enumerate(distinct)}
        self.training = sorted({self.numbers[u.source] for u in training})
        pairs = find_duplicates(list(distinct.values()), fingerprints, self._that_matter)
        schema = {"first": pl.UInt32, "second": pl.UInt32}
        self.pairs = pl.DataFrame(sorted(pairs), schema, orient="row")

    def in_training(self, split: str) -> Leak | None:
        pairs = self._from_training(self.pairs, split).unique("second", keep="first")
        if pairs.is_empty():
            return None
        message = (
            f"The results on {split} are tainted: the training data holds the audio of "
            f"{pairs.height:,} of its recordings ({self._examples(pairs)})."
        )
        return Leak("audio-in-training", [split], message, pairs.height)

    def on_both_sides(self, split: str) -> Leak | None:
        pairs = self._within_trials(self.pairs, split)
        if pairs.is_empty():
            return None
        count = pairs.n_unique(["model", "test"])
        message = (
            f"The results on {split} are tainted: in {count:,} of its trials, the enrolment and "
            f"the test hold the same audio ({self._examples(pairs)})."
        )
        return Leak("audio-on-both-sides", [split], message, count)

    def _that_matter(self, pairs: pl.DataFrame) -> pl.DataFrame:
        kept = [pairs.clear()]
        for split in self.trials:
            kept.append(self._from_training(pairs, split))
            kept.append(self._within_trials(pairs, split).select(pairs.columns))
        return pl.concat(kept).unique()

    def _from_training(self, pairs: pl.DataFrame, split: str) -> pl.DataFrame:
        held_out = [
            self.numbers[u.source] for side in COLUMNS for u in self.used[f"{split}/{side}"]
        ]
        return pairs.filter(pl.col("first").is_in(self.training), pl.col("second").is_in(held_out))

    def _within_trials(self, pairs: pl.DataFrame, split: str) -> pl.DataFrame:
        for (side, column), number in zip(COLUMNS.items(), ("first", "second"), strict=True):
            used = self.used[f"{split}/{side}"]
            rows = [(self.numbers[u.source], _trial_name(u, side)) for u in used]
            names = pl.DataFrame(rows, {number: pl.UInt32, column: pl.String}, orient="row")
            pairs = pairs.join(names, on=number)
        return pairs.join(self.trials[split], on=["model", "test"], how="semi")

    def _examples(self, pairs: pl.DataFrame) -> str:
        rows = sorted(set(pairs.select("first", "second").rows()))
        examples, files = [], 0
        for pair in rows:
            if (files := files + len(set(pair))) > FILES_NAMED:
                break
            examples.append(self._example(pair))
        return _listed(examples, len(rows))

    def _example(self, pair: Pair) -> str:
        first, second = (format_audio_name(self.sources[number]) for number in pair)
        return f"{first} is in both" if first == second else f"{second} matches {first}"


def _speakers_in_training(
    name: str, train: list[Utterance], used: Mapping[str, list[Utterance]], split: Split
) -> Leak | None:
    """An utterance that is its own speaker, as Kaldi writes an unknown one, names nobody."""
    trained = {u.speaker: u for u in reversed(train) if u.speaker != u.id}
    enrolled = {u.id for u in used[f"{name}/enroll"]}
    speakers = {entry.person or entry.speaker for entry in split.enroll if entry.id in enrolled}
    tested = {u.id: u.speaker for u in used[f"{name}/test"] if u.speaker != u.id}
    shared = sorted(trained.keys() & (speakers | set(tested.values())))
    if not shared:
        return None
    # A model's id may hide its speaker, but its target trials give them away.
    targets = split.all_trials().filter("target").select("model", "test")
    model_of = {tested.get(test): model for model, test in targets.rows()}
    examples = []
    for speaker in shared[:FILES_NAMED]:
        model = model_of.get(speaker, speaker)
        alias = f", enrolled as '{model}'," if model != speaker else ""
        examples.append(f"'{speaker}'{alias} trains with {trained[speaker].source}")
    message = (
        f"The results on {name} are tainted: the training data has {len(shared):,} of its "
        f"speakers ({_listed(examples, len(shared))})."
    )
    return Leak("speakers-in-training", [name], message, len(shared))


def _listed(examples: Iterable[str], total: int) -> str:
    shown = list(examples)
    more = [f"and {total - len(shown):,} more"] if total > len(shown) else []
    return "; ".join(shown + more)
