"""Finding the lists and the audio in a release of a NIST evaluation."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spkver import SpkverError
from spkver.data.checking import Entry
from spkver.data.decoding import probe
from spkver.data.folders import as_id, scan
from spkver.data.problems import Place, Problems
from spkver.data.source import Source, locate, side_channel
from spkver.data.tables import FORMS, read_entries

NAMES = {
    "enroll": r".*enrol+(ment)?\.tsv|.*\.trn",
    "trials": r".*trials\.tsv|.*\.ndx",
    "key": r"(?!.*(segment|model)_key)(.*key\.(tsv|csv|txt)|.*\.key)",
}
SEGMENT = re.compile(r"(.*?)(?:\.(?:sph|flac|wav))?(?::([ab]))?", re.IGNORECASE)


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
        if not any(evaluation) or set(dev[0]) & set(evaluation[0]):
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
            folders = [f for f in self.tree.folders if f.name in ("unlabeled", "unlabelled")]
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
        return _unlabelled(files, problems)

    def _lists(self, kind: str, prefix: str, patterns: list[str]) -> list[Path]:
        if patterns:
            return [file for pattern in patterns for file in self._expand(pattern)]
        found = [
            file
            for file in self.tree.other_files
            if re.fullmatch(NAMES[kind], file.name.lower())
            and bool(prefix) == ("dev" in re.split(r"[\W_]", str(file.relative_to(self.root))))
        ]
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


def _unlabelled(files: list[Path], problems: Problems) -> list[Entry]:
    """Each channel of each file, as a speaker of its own."""
    entries = []
    for number, file in enumerate(files):
        with problems.at(Place(file)):
            for channel in range(1, probe(Source(file)).channels + 1):
                name = f"{as_id(file.stem)}-{number}-{channel}"
                entries.append(Entry(name, name, Source(file, channel), Place(file)))
    return entries
