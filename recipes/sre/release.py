"""Finding the lists and the audio in a release of a NIST evaluation."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spkver import SpkverError
from spkver.data.folders import scan, unlabelled_entries
from spkver.data.marks import find_marks
from spkver.data.problems import Place, Problems
from spkver.data.source import Source, locate, side_channel
from spkver.data.tables import FORMS, read_entries
from spkver.data.utterance import Entry

NAMES = {
    "enroll": r".*enrol+(ment)?(_.*model_key)?\.tsv|.*\.trn",
    "trials": r".*trials\.tsv|.*\.ndx",
    "key": r"(?!.*(segment|model)_key)(.*key\.(tsv|csv|txt)|.*\.key)",
}
# Since 2019 a release has lists for the visual and audio-visual tracks too.
OTHER_TRACK = re.compile(r"visual", re.IGNORECASE)
UNLABELLED = {"unlabeled", "unlabelled"}
SEGMENT = re.compile(r"(.*?)(?:\.(?:sph|flac|wav|mp4))?(?::([ab]))?", re.IGNORECASE)


class Release:
    def __init__(self, root: Path) -> None:
        self.root, self.tree = root, scan(root)
        self.watched = list(self.tree.folders)
        self.audio = defaultdict(list)
        for file in self.tree.audio:
            self.audio[file.stem].append(file)

    def find_lists(self, options: Mapping[str, Any]) -> dict[str, tuple[list[Path], ...]]:
        """The enrolment lists, trial lists and keys of eval and, if there is one, of dev."""
        dev, evaluation = (
            tuple(self._lists(kind, prefix, options[prefix + kind]) for kind in NAMES)
            for prefix in ("dev_", "")
        )
        # A development set that is alone, or that was named as eval, is the one to evaluate.
        only_named = all(
            options[kind] or not own for kind, own in zip(NAMES, evaluation, strict=True)
        )
        both_whole = all(enroll and (trials or key) for enroll, trials, key in (dev, evaluation))
        if (only_named and not both_whole) or set(dev[0]) & set(evaluation[0]):
            chosen = zip(evaluation, dev, NAMES, strict=True)
            dev, evaluation = (), tuple(own if options[k] else other for own, other, k in chosen)
        splits = ({"dev": dev} if any(dev) else {}) | {"eval": evaluation}
        for split, (enroll, trials, key) in splits.items():
            for kind, found in (("enroll", enroll), ("trials", trials or key)):
                if not found:
                    option = f"sre.{'dev_' * (split == 'dev')}{kind}"
                    raise SpkverError(
                        f"{self.root}: found no {kind} list for {split}. "
                        f"Name it with --set {option}=FILE."
                    )
            self.watched += enroll + trials + key
        return splits

    def source(self, segment: str) -> Source:
        """The audio of `abc`, `abc.sph:A` or `folder/abc.sph:b`."""
        match = SEGMENT.fullmatch(segment)
        assert match
        name, side = match.groups()
        files = self.audio.get(name.rpartition("/")[2], [])
        files = [f for f in files if f.with_suffix("").as_posix().endswith(f"/{name}")] or files
        # A video may have its sound beside it, in a file of the same name.
        spelled = [file for file in files if segment.lower().endswith(file.name.lower())]
        files = spelled or [file for file in files if file.suffix != ".mp4"] or files
        if not files:
            raise SpkverError(f"there is no audio for '{segment}' under {self.root}. Add it.")
        for other in files[1:]:
            if not filecmp.cmp(files[0], other, shallow=False):
                raise SpkverError(f"'{segment}' could be {files[0]} or {other}. Move one away.")
        return Source(files[0], side_channel(side) if side else None)

    def training_entries(
        self, given: Path | None, problems: Problems, allow_commands: bool
    ) -> list[Entry]:
        """Never the evaluation's other audio, which has the same speakers as its trials."""
        if given:
            folders = [locate(str(given), [self.root, Path.cwd()])]
        elif (self.root / "train" / "wav.scp").exists():
            folders = [self.root / "train"]
        else:
            folders = [folder for folder in self.tree.folders if folder.name.lower() in UNLABELLED]
        self.watched += [folder / table for folder in folders for table in FORMS]
        if folders and (folders[0] / "wav.scp").exists():
            return read_entries(folders[0], problems, allow_commands)
        trees = [scan(folder) for folder in folders]
        self.watched += [folder for tree in trees for folder in tree.folders]
        if not (files := [file for tree in trees for file in tree.audio]):
            problems.add(
                Place(self.root),
                "found nothing to train on. Give other speakers' audio, as a Kaldi data directory "
                "or a plain folder, with --set sre.train=DIR.",
            )
        return unlabelled_entries(files, problems)

    def unlabelled_entries(self, problems: Problems) -> list[Entry]:
        """The audio that NIST gives for adaptation, such as SRE16's `major` and `minor`."""
        folders = {folder for folder in self.tree.folders if folder.name.lower() in UNLABELLED}
        files = [file for file in self.tree.audio if not folders.isdisjoint(file.parents)]
        return unlabelled_entries(files, problems)

    def marks(self, enrolment_lists: list[Path]) -> list[Path]:
        """The diarisation marks that lie beside a split's enrolment lists."""
        beside = {path.parent for path in enrolment_lists}
        found = [file for folder in sorted(beside) for file in find_marks(folder)]
        # Where dev and eval share a folder, their names tell them apart.
        is_dev = "dev" in _words(enrolment_lists[0].name)
        not_ours = {"test", "eval" if is_dev else "dev"}
        marks = [file for file in found if not not_ours & _words(file.name)]
        self.watched += marks
        return marks

    def _lists(self, kind: str, prefix: str, patterns: list[str]) -> list[Path]:
        if patterns:
            return [file for pattern in patterns for file in self._expand(pattern)]
        found = [
            file
            for file in self.tree.other_files
            if re.fullmatch(NAMES[kind], file.name.lower())
            and bool(prefix) == ("dev" in _words(str(file.relative_to(self.root))))
        ]
        found = [file for file in found if not OTHER_TRACK.search(file.name)] or found
        # Lists of one name, in male/ and female/, are halves of one test.
        if len({file.name for file in found}) > 1:
            names = ", ".join(str(file.relative_to(self.root)) for file in found)
            raise SpkverError(
                f"{self.root} has several {kind} lists: {names}. "
                f"Choose with --set sre.{prefix}{kind}=FILE."
            )
        return found

    def _expand(self, pattern: str) -> list[Path]:
        if (file := locate(pattern, [self.root, Path.cwd()])).is_file():
            return [file]
        if not (
            files := [file for file in self.tree.other_files if pattern and file.match(pattern)]
        ):
            raise SpkverError(f"No file under {self.root} matches '{pattern}'. Check the name.")
        return files


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]", name))
