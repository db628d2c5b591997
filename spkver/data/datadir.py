"""Kaldi data directories, and the manifest through which later stages read a checked one."""

import json
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from spkver.data.marks import write_rttm
from spkver.data.problems import Problems
from spkver.data.source import Source
from spkver.data.utterance import Utterance
from spkver.data.wav_scp import format_source
from spkver.errors import SpkverError

MANIFEST, MANIFEST_VERSION = "utterances.json", 2


def is_prepared_corpus(path: Path) -> bool:
    """Whether a folder is meant as train/, dev/ and eval/ rather than as one data directory."""
    return not (path / "wav.scp").exists() and any((path / n).is_dir() for n in ("train", "eval"))


def read_data_dir(path: Path | str, allow_commands: bool = False) -> list[Utterance]:
    """Check the tables and their audio, and raise one error that lists every problem."""
    from spkver.data.checking import check_audio
    from spkver.data.tables import read_entries

    problems = Problems()
    utterances = check_audio(read_entries(Path(path), problems, allow_commands), problems)
    problems.raise_any()
    return utterances


def write_data_dir(path: Path, utterances: Iterable[Utterance]) -> None:
    """Write Kaldi's tables and the manifest."""
    ordered = sorted(utterances, key=attrgetter("id"))
    write_tables(path, ordered)
    rows = [_to_row(utterance) for utterance in ordered]
    (path / MANIFEST).write_text(json.dumps({"format": MANIFEST_VERSION, "utterances": rows}))


def load_utterances(path: Path | str) -> list[Utterance]:
    """What `write_data_dir` wrote, sorted by id, with no look at the audio."""
    path = Path(path)
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        raise SpkverError(f"{path / MANIFEST}: missing or damaged. Run stage 0 again.") from None
    if manifest["format"] > MANIFEST_VERSION:
        raise SpkverError(f"{path / MANIFEST}: written by a newer spkver. Upgrade spkver.")
    return [
        Utterance(name, speaker, _to_source(*source), *rest)
        for name, speaker, source, *rest in manifest["utterances"]
    ]


def write_tables(path: Path, utterances: list[Utterance]) -> None:
    """Write Kaldi's tables alone, sorted as Kaldi wants them."""
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance.id)
    tables = _audio_tables(utterances) | {
        "utt2spk": {u.id: u.speaker for u in utterances},
        "spk2utt": {speaker: " ".join(sorted(ids)) for speaker, ids in by_speaker.items()},
        "utt2dur": {u.id: f"{u.seconds:.3f}" for u in utterances},
        "spk2gender": {u.speaker: u.sex for u in utterances},
        "utt2cond": {u.id: u.condition for u in utterances},
        "utt2length": {u.id: u.length for u in utterances},
    }
    path.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if table and all(table.values()):
            lines = (f"{key} {value}\n" for key, value in sorted(table.items()))
            (path / name).write_text("".join(lines), encoding="utf-8", errors="surrogateescape")
        else:
            (path / name).unlink(missing_ok=True)
    write_rttm(path / "rttm", utterances)


def _audio_tables(utterances: list[Utterance]) -> dict[str, dict[str, str]]:
    if all(u.source.start == 0 and u.source.end is None for u in utterances):
        return {"wav.scp": {u.id: format_source(u.source) for u in utterances}, "segments": {}}
    recordings: dict[str, str] = {}
    segments = {}
    for u in utterances:
        recording = recordings.setdefault(format_source(u.source), f"rec{len(recordings):06}")
        segments[u.id] = f"{recording} {u.source.start} {u.source.end or -1}"
    return {"wav.scp": {name: entry for entry, name in recordings.items()}, "segments": segments}


def _to_row(u: Utterance) -> list[object]:
    s = u.source
    source = [str(s.path), s.channel, s.command, s.start, s.end, s.offset, s.marks]
    return [u.id, u.speaker, source, u.seconds, u.sex, u.condition, u.stamp, u.length]


def _to_source(
    file: str,
    channel: int | None,
    command: str,
    start: float,
    end: float | None,
    offset: int = 0,
    marks: Iterable[list[float]] = (),
) -> Source:
    """Format 1 has no offset and no marks."""
    pairs = tuple((first, last) for first, last in marks)
    return Source(Path(file), channel, command, start, end, offset, pairs)
