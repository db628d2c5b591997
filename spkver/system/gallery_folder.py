"""Who is in a gallery's folder."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spkver.errors import SpkverError
from spkver.system.files import is_voiceprint_file


@dataclass(frozen=True)
class GalleryFolder:
    """The files under a folder. Two are equal while no file has been added, removed or changed."""

    root: Path
    audio: list[Path]
    other_files: list[Path]
    stamps: list[tuple[int, int, int]]

    @classmethod
    def scan(cls, root: Path) -> Self:
        from spkver.data.folders import scan

        tree = scan(root)
        states = map(Path.stat, filter(Path.exists, tree.audio + tree.other_files))
        stamps = [(state.st_ino, state.st_size, state.st_mtime_ns) for state in states]
        return cls(root, tree.audio, tree.other_files, stamps)

    def speakers(self) -> tuple[dict[str, Path], dict[str, list[Path]]]:
        """The voiceprints' files, and the recordings of the speakers who have none, by name.

        A recording belongs to the subfolder that it is in or, outside any, to its own name.
        """
        voiceprints: dict[str, Path] = {}
        for file in filter(is_voiceprint_file, self.other_files):
            name = file.relative_to(self.root).as_posix().removesuffix(file.suffix)
            if name in voiceprints:  # as with `j.smith` and `j.jones`
                name += file.suffix
            voiceprints[name] = file
        recordings = defaultdict(list)
        for file in self.audio:
            first, *rest = file.relative_to(self.root).parts
            if (name := first if rest else file.stem) not in voiceprints:
                recordings[name].append(file)
        if not voiceprints and not recordings:
            raise SpkverError(
                f"{self.root} holds no voiceprint and no recording. Put voiceprints from `spkver "
                "enroll` in it, or a subfolder of recordings for each speaker."
            )
        return voiceprints, dict(recordings)
