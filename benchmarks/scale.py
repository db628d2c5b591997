"""Time and peak memory, over all processes, on a large corpus and on a long recording.

python benchmarks/scale.py WORK [STEP]... [--network FILE] [--only SYSTEM]
"""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import soundfile
from bench import Bench, run_steps
from measuring import SPKVER, corpora, measure, print_table, read_rows, write_rows
from settings import RATE

from spkver import Experiment

COPIES = 10
MINUTES = (18, 180)
ID_COLUMNS = {"wav.scp": 1, "utt2spk": 2, "spk2gender": 1, "utt2cond": 1, "trials": 2}
"""How many of each table's first columns hold ids."""


def repeat(corpus: Path, out: Path) -> None:
    """Write tables that list every utterance, speaker and trial COPIES times, under new ids."""
    for name, ids in ID_COLUMNS.items():
        for table in corpus.rglob(name):
            rows = read_rows(table)
            renamed = (
                [*(f"c{copy}-{key}" for key in row[:ids]), *row[ids:]]
                for copy in range(COPIES)
                for row in rows
            )
            write_rows(out / table.relative_to(corpus), renamed)


def write_long_recording(file: Path, minutes: float) -> None:
    """One training speaker of `field`, over and over, as wideband FLAC."""
    train = corpora() / "field/train"
    speakers, files = dict(read_rows(train / "utt2spk")), read_rows(train / "wav.scp", fields=2)
    speaker = min(speakers.values())
    own = [soundfile.read(path, dtype="int16")[0] for k, path in files if speakers[k] == speaker]
    with soundfile.SoundFile(file, "w", RATE, 1, compression_level=0) as out:
        for audio in cycle(own):
            if out.frames >= 60 * minutes * RATE:
                break
            out.write(audio)


def corpus(bench: Bench) -> None:
    """The default system on `field`, and on the same audio listed ten times under new ids."""
    tables = bench.work / "field-repeated"
    repeat(corpora() / "field", tables)

    def row(name: str, exp: Path, seconds: float, gigabytes: float) -> list[object]:
        sets = "train", "dev/enroll", "dev/test", "eval/enroll", "eval/test"
        experiment = Experiment.open(exp)
        hours = sum(u.seconds for part in sets for u in experiment.utterances(part)) / 3600
        trials = sum(len(read_rows(exp / "data" / split / "trials")) for split in ("dev", "eval"))
        return [name, hours, f"{trials:,}", seconds, gigabytes]

    def rows() -> Iterator[list[object]]:
        exp, run = bench.experiment("field", "default")
        yield row("`field`", exp, run.seconds, run.gigabytes)
        exp, run = bench.with_empty_store("repeated-default", "run", "kaldi", "--corpus", tables)
        yield row(f"`field`, {COPIES} times", exp, run.seconds, run.gigabytes)

    print_table(["corpus", "hours", "trials", "seconds", "peak GB"], rows())


def recording(bench: Bench) -> None:
    """`enroll` and `verify` on a wideband recording of 18 minutes, and on one of three hours."""
    experiments = {system: bench.experiment("field", system).path for system in bench.systems}
    audio, voice = bench.work / "long.flac", bench.work / "long.voice"

    def rows() -> Iterator[list[object]]:
        for minutes in MINUTES:
            write_long_recording(audio, minutes)
            for system, exp in experiments.items():
                enroll = measure(*SPKVER, "enroll", audio, "--exp", exp, "--out", voice, "--force")
                verify = measure(*SPKVER, "verify", voice, audio, "--exp", exp)
                costs = enroll.seconds, enroll.gigabytes, verify.seconds, verify.gigabytes
                yield [f"`{system}`", minutes, *costs]

    headings = ["`enroll`, seconds", "peak GB", "`verify`, seconds", "peak GB"]
    print_table(["system", "minutes", *headings], rows())


if __name__ == "__main__":
    run_steps(__doc__, [corpus, recording])
