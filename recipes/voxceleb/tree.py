"""VoxCeleb's tree: `<speaker>/<video>/<utterance>.wav` at any depth, with lists and meta files."""

import re
import shlex
from collections import defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from spkver import SpkverError
from spkver.data.checking import Entry
from spkver.data.corpus import Split
from spkver.data.folders import as_id, scan
from spkver.data.problems import Place, Problems
from spkver.data.protocol import Side, make_trials
from spkver.data.source import Source, locate
from spkver.data.tables import SEXES, read_lines
from spkver.data.trials import read_trials

# VoxCeleb1-O under the names that it has had, the cleaned versions first.
DEFAULT_LISTS = ("veri_test2.txt", "voxceleb1_test_v2.txt", "veri_test.txt", "voxceleb1_test.txt")
FEWEST_DEV_SPEAKERS, DEV_IMPOSTORS = 4, 20


class VoxCelebTree:
    def __init__(self, root: Path, allow_commands: bool, problems: Problems) -> None:
        self.root, self.allow_commands, self.problems = root, allow_commands, problems
        tree = scan(root)
        self.texts = [file for file in tree.other_files if file.suffix == ".txt"]
        # A converted copy is taken before the .m4a beside it.
        self.files: dict[str, Path] = {}
        for file in sorted(tree.audio, key=lambda file: file.suffix == ".m4a"):
            if len(file.parts) - len(root.parts) >= 3:
                self.files.setdefault(_key(_name(file)), file)
        if not self.files:
            raise SpkverError(f"{root}: no <speaker>/<video>/<utterance>.wav under it. Check it.")
        metas = [file for file in tree.other_files if re.fullmatch(r"vox\d_meta.csv", file.name)]
        rows = (re.split(r"\s*[\t,;]\s*", line) for meta in metas for _, line in read_lines(meta))
        self.sexes = {row[0]: SEXES.get(row[2].lower(), "") for row in rows if len(row) > 2}
        self.watched = [*tree.folders, *metas]

    def find_list(self, given: Path | None) -> Path:
        if given:
            return locate(str(given), [self.root, Path.cwd()])
        named = [file for name in DEFAULT_LISTS for file in self.texts if file.name == name]
        if not named:
            raise SpkverError(
                f"{self.root}: no trial list, such as {DEFAULT_LISTS[0]}. "
                "Put one there, or name one with --set voxceleb.trials=FILE."
            )
        return named[0]

    def read_split(self, path: Path) -> Split:
        """The list's utterances, under the ids that it gives them."""
        trials, sides = read_trials(path), []
        for column in ("model", "test"):
            first_lines = trials.group_by(column).agg(pl.min("line")).sort(column).rows()
            sides.append([self._entry(name, name, Place(path, n)) for name, n in first_lines])
        return Split(sides[0], sides[1], {path: trials})

    def other_speakers(self, evaluation: Split, utterances: int) -> dict[str, list[Entry]]:
        """Some utterances, from as many videos as possible, of each speaker who is not tested."""
        tested = {entry.id.split("/")[0] for entry in evaluation.enroll + evaluation.test}
        videos: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for key, file in sorted(self.files.items()):
            speaker, video, _ = key.split("/")
            if speaker not in tested:
                videos[speaker][video].append(file)
        if not videos:
            self.problems.add(
                Place(self.root),
                "every speaker is in the trial list, so none is left to train on. Add VoxCeleb1's "
                "dev part under this folder or, for the lists E and H, VoxCeleb2's.",
            )
        others = {}
        for speaker, own in videos.items():
            in_turn = islice(filter(None, chain(*zip_longest(*own.values()))), utterances)
            names = {_name(file): file for file in in_turn}
            others[speaker] = [self._entry(k, speaker, Place(file)) for k, file in names.items()]
        return others

    def _entry(self, name: str, speaker: str, place: Place) -> Entry:
        source = None
        with self.problems.at(place):
            source = self._source(name)
        return Entry(name, speaker, source, place, self.sexes.get(name.split("/")[0], ""))

    def _source(self, name: str) -> Source:
        if not (file := self.files.get(_key(name))):
            raise SpkverError(f"there is no {name} under {self.root}. Add it, or drop its trials.")
        if file.suffix != ".m4a":
            return Source(file)
        if not self.allow_commands:
            raise SpkverError(
                f"{file}: AAC needs ffmpeg. Pass --allow-commands, or convert the files to WAV."
            )
        return Source(self.root, command=f"ffmpeg -v error -i {shlex.quote(str(file))} -f wav -")


def hold_out(
    speakers: dict[str, list[Entry]], count: int, rng: np.random.Generator
) -> tuple[list[Entry], Split | None]:
    """Training entries, and dev trials like VoxCeleb's own between held-out speakers' videos."""
    testable = [name for name, own in speakers.items() if len({_video(e) for e in own}) > 1]
    held = set(rng.permutation(testable)[: min(count, len(speakers) // 3)].tolist())
    if len(held) < FEWEST_DEV_SPEAKERS:
        return list(chain(*speakers.values())), None
    train = [entry for name, own in speakers.items() if name not in held for entry in own]
    dev = [entry for name in sorted(held) for entry in speakers[name]]
    sides = [Side(entry.id, entry.speaker, _video(entry)) for entry in dev]
    trials = make_trials(sides, sides, rng, DEV_IMPOSTORS)
    models = [entry._replace(speaker=entry.id) for entry in dev]
    return train, Split(models, models, {dev[0].place.path: trials})


def _name(file: Path) -> str:
    return as_id("/".join(file.parts[-3:]))


def _key(name: str) -> str:
    """`id10270/x6uYqmx31kE/00001`, whatever the extension."""
    return re.sub(r"\.\w+$", "", name)


def _video(entry: Entry) -> str:
    return entry.id.split("/")[1]
