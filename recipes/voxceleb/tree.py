"""VoxCeleb's audio at any depth under a folder, with its lists and meta files.

Today's tree is `id10001/<video>/00001.wav`. The first release had `Name/<video>_0000001.wav`, and
`vox1_meta.csv` says which name has which id, so a list of either kind works with either tree.
"""

import logging
import re
from collections import defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from spkver import SpkverError
from spkver.data.folders import as_id, scan
from spkver.data.problems import Place, Problems
from spkver.data.protocol import Side, make_trials
from spkver.data.source import Source, locate
from spkver.data.splits import Split
from spkver.data.tables import SEXES, read_lines
from spkver.data.trials import read_trials
from spkver.data.utterance import Entry

# VoxCeleb1-O under the names that it has had, the cleaned versions first.
DEFAULT_LISTS = ("veri_test2.txt", "voxceleb1_test_v2.txt", "veri_test.txt", "voxceleb1_test.txt")
FEWEST_DEV_SPEAKERS, DEV_IMPOSTORS = 4, 20
SPEAKER_ID = re.compile(r"id\d+")
# A video's id has 11 characters, which may include _ and -.
FIRST_RELEASE = re.compile(r"(?:.*/)?([^/]+)/([^/]{11})_(\d{7})")
KALDI_ID = re.compile(r"(id\d+)-(.{11})-(\d+)")
TODAY = re.compile(r"(?:.*/)?([^/]+)/([^/]+)/([^/]+)")
# The folders of the sounds that are commonly kept beside VoxCeleb, for augmentation.
NOT_SPEECH = re.compile(r"musan.*|(.*_)?rirs?(_.*)?|(.*_)?noises?|music", re.IGNORECASE)

log = logging.getLogger("spkver.recipe")


class Clip(NamedTuple):
    """What identifies an utterance, however a tree or a list spells it."""

    speaker: str
    video: str
    number: str


class VoxCelebTree:
    def __init__(self, root: Path, problems: Problems) -> None:
        self.root, self.problems = root, problems
        tree = scan(root)
        self.texts = [file for file in tree.other_files if file.suffix == ".txt"]
        metas = [file for file in tree.other_files if re.fullmatch(r"vox\d_meta.csv", file.name)]
        self.watched = [*tree.folders, *metas]
        self.ids: dict[str, str] = {}
        self.sexes: dict[str, str] = {}
        for meta in metas:
            self._read_meta(meta)
        self.files: dict[Clip, Path] = {}
        # A converted copy is taken before the .m4a beside it, and that before a video.
        for file in sorted(
            tree.audio, key=lambda file: (file.suffix == ".mp4", file.suffix == ".m4a")
        ):
            if clip := self._clip(as_id(file.relative_to(root).as_posix())):
                self.files.setdefault(clip, file)
        if not self.files:
            raise SpkverError(f"{root}: no <speaker>/<video>/<utterance>.wav under it. Check it.")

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
            sides.append([self._listed_entry(name, Place(path, n)) for name, n in first_lines])
        return Split(sides[0], sides[1], {path: trials})

    def other_speakers(self, evaluation: Split, utterances: int) -> dict[str, list[Entry]]:
        """Some utterances, from as many videos as possible, of each speaker who is not tested."""
        clips = [self._clip(entry.id) for entry in evaluation.enroll + evaluation.test]
        tested = {clip.speaker for clip in clips if clip}
        official = all(self._has_official_name(clip) for clip in clips if clip)
        videos: dict[str, dict[str, list[Clip]]] = defaultdict(lambda: defaultdict(list))
        foreign = []
        for clip, file in sorted(self.files.items()):
            if clip.speaker in tested:
                continue
            if self._is_speech(clip, official):
                videos[clip.speaker][clip.video].append(clip)
            else:
                foreign.append(file)
        if foreign:
            log.info(
                "Left out %d files that are not VoxCeleb's, such as %s.", len(foreign), foreign[0]
            )
        if not videos:
            self.problems.add(
                Place(self.root),
                "every speaker is in the trial list, so none is left to train on. Add VoxCeleb1's "
                "dev part under this folder or, for the lists E and H, VoxCeleb2's.",
            )
        others = {}
        for speaker, own in videos.items():
            in_turn = islice(filter(None, chain(*zip_longest(*own.values()))), utterances)
            others[speaker] = [self._training_entry(clip) for clip in in_turn]
        return others

    def _read_meta(self, path: Path) -> None:
        for _, line in read_lines(path):
            fields = [field.strip('" ') for field in re.split(r"[\t,;]", line)]
            if len(fields) > 2:
                speaker, name, sex = fields[:3]
                self.ids[as_id(name)] = speaker
                self.sexes[speaker] = SEXES.get(sex.lower(), "")

    def _clip(self, name: str) -> Clip | None:
        stem = re.sub(r"\.\w+$", "", name)
        for form in (FIRST_RELEASE, KALDI_ID, TODAY):
            if match := form.fullmatch(stem):
                speaker, video, number = match.groups()
                if form is FIRST_RELEASE or (form is KALDI_ID and len(number) > 5):
                    speaker, number = self.ids.get(speaker, speaker), f"{int(number):05}"
                return Clip(speaker, video, number)
        return None

    def _has_official_name(self, clip: Clip) -> bool:
        stem = self.files[clip].stem if clip in self.files else ""
        in_first_release = FIRST_RELEASE.fullmatch(f"{clip.speaker}/{stem}")
        return bool(SPEAKER_ID.fullmatch(clip.speaker) or in_first_release)

    def _is_speech(self, clip: Clip, names_are_official: bool) -> bool:
        """Another corpus in this layout has its own names: then only known noise is left out."""
        if SPEAKER_ID.fullmatch(clip.speaker):
            return True
        folders = self.files[clip].relative_to(self.root).parts[:-1]
        if any(map(NOT_SPEECH.fullmatch, folders)):
            return False
        return not names_are_official or self._has_official_name(clip)

    def _training_entry(self, clip: Clip) -> Entry:
        file = self.files[clip]
        name, sex = "/".join(clip) + file.suffix, self.sexes.get(clip.speaker, "")
        return Entry(name, clip.speaker, Source(file), Place(file), sex)

    def _listed_entry(self, name: str, place: Place) -> Entry:
        clip = self._clip(name)
        if clip and clip in self.files:
            return Entry(
                name, name, Source(self.files[clip]), place, self.sexes.get(clip.speaker, "")
            )
        remedy = "Add it, or drop its trials."
        if not self.ids:
            remedy += " If the list has names and the tree ids, or the reverse, add vox1_meta.csv."
        self.problems.add(place, f"there is no {name} under {self.root}. {remedy}")
        return Entry(name, name, None, place)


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


def _video(entry: Entry) -> str:
    return entry.id.split("/")[1]
