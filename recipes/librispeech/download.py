"""Fetching LibriSpeech's subsets from OpenSLR into a cache."""

import logging
import re
import shutil
import tarfile
from pathlib import Path

import pooch
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from spkver import SpkverError, suggest

log = logging.getLogger("spkver.recipe")
# Each subset's resource number at OpenSLR, and its archive's checksum.
ARCHIVES = {
    "dev-clean": (12, "sha256:76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3"),
    "dev-other": (12, "sha256:12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365"),
    "test-clean": (12, "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23"),
    "test-other": (12, "sha256:d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29"),
    "train-clean-5": (31, "md5:5df7d4e78065366204ca6845bb08f490"),
    "train-clean-100": (12, "md5:2a93770f6d5c6c964bc36631d331a522"),
}
SMALL_SUBSETS = ["dev-clean", "dev-other", "test-clean", "train-clean-5"]
WANTED = re.compile(r"LibriSpeech/([A-Z]+\.TXT|[\w-]+/\d+/\d+/[\d-]+\.flac)")


def fetch(subsets: list[str], mirror: str, cache: Path | None) -> list[Path]:
    """Each subset's folder, with SPEAKERS.TXT beside it. What is in the cache is not fetched."""
    for subset in subsets:
        if subset not in ARCHIVES:
            raise SpkverError(f"Cannot download a subset '{subset}'. {suggest(subset, ARCHIVES)}")
    cache = (cache or pooch.os_cache("spkver") / "librispeech").expanduser().resolve()
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        for subset in subsets:
            if not (cache / subset).is_dir():
                _unpack(_download(subset, mirror, cache), cache / subset)
    return [cache / subset / subset for subset in subsets]


class _Bar:
    """A rich progress bar behind the methods of tqdm's that pooch calls."""

    total = 0

    def __init__(self, progress: Progress, name: str) -> None:
        self.progress, self.task = progress, progress.add_task(name)

    def update(self, size: int) -> None:
        self.progress.update(self.task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.stop_task(self.task)


def _download(subset: str, mirror: str, cache: Path) -> Path:
    resource, checksum = ARCHIVES[subset]
    name = f"{subset}.tar.gz"
    url = f"{mirror.rstrip('/')}/{resource}/{name}"
    log.info("Downloading %s to %s", url, cache)
    pooch.get_logger().setLevel(logging.WARNING)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    try:
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            downloader = pooch.HTTPDownloader(_Bar(progress, subset), chunk_size=1 << 18)
            return Path(pooch.retrieve(url, checksum, name, cache, downloader=downloader))
    except (OSError, ValueError) as error:
        raise SpkverError(
            f"Could not download {url}: {error}\nRun again, choose another server with "
            "--set librispeech.mirror=URL, or give a copy of LibriSpeech with --corpus DIR."
        ) from None


def _unpack(archive: Path, folder: Path) -> None:
    """Extract the audio and the tables. The folder appears only when it is whole."""
    partial = folder.with_name(f".partial-{folder.name}")
    with tarfile.open(archive, "r|gz") as tar:
        for member in tar:
            wanted = WANTED.fullmatch(member.name)
            if wanted and member.isfile() and (content := tar.extractfile(member)):
                (partial / wanted[1]).parent.mkdir(parents=True, exist_ok=True)
                with (partial / wanted[1]).open("wb") as file:
                    shutil.copyfileobj(content, file)
    partial.rename(folder)
    archive.unlink()
