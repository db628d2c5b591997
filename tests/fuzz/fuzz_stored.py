"""Fuzz the readers of systems and voiceprints: each file gets a verdict or a clear refusal.

    python tests/fuzz/fuzz_stored.py SECONDS [SEED]

Both formats are damaged at random. Format 2 has a checksum, so its verdict must not change.
"""

import math
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np

from spkver import SpkverError, Verifier, Voiceprint

STORED = Path(__file__).parents[1] / "format1"
SPEECH = STORED / "speech.flac"
WORDS = [b"0", b"9", b"-", b"[", b'"', b"null", b"F32", b"I64", b"U8", b"\xff\xff\xff\x7f", b"\0\0"]


def mutate(seed, rng):
    """Damage the table of contents, the options at the end, or the numbers between."""
    data, header = bytearray(seed), 8 + int.from_bytes(seed[:8], "little")
    regions = [(0, header), (header, len(seed)), (len(seed) - len(seed) // 15, len(seed))]
    place = rng.integers(*regions[rng.integers(3)])
    kind = rng.choice(["flip", "word", "blank", "cut"], p=[0.55, 0.3, 0.1, 0.05])
    if kind == "flip":
        data[place] ^= 1 << rng.integers(8)
    elif kind == "cut":
        del data[place : place + rng.integers(1, len(seed))]
    else:
        word = WORDS[rng.integers(len(WORDS))] if kind == "word" else bytes(rng.integers(1, 512))
        data[place : place + len(word)] = word[: len(seed) - place]
    return bytes(data)


def outcomes(folder, seed=0):
    """Without end: the kind of file, its format, and whether a damaged copy got a verdict."""
    rng, verifier = np.random.default_rng(seed), Verifier(STORED / "system.spkver")
    voiceprint = Voiceprint.load(STORED / "speech.voice")
    verifier.export(folder / "new.spkver")
    voiceprint.save(folder / "new.voice")
    readers = {
        "system": lambda file: Verifier(file).verify(SPEECH, SPEECH),
        "voiceprint": lambda file: verifier.verify(Voiceprint.load(file), SPEECH),
    }
    seeds = {
        ("system", 1): STORED / "system.spkver",
        ("system", 2): folder / "new.spkver",
        ("voiceprint", 1): STORED / "speech.voice",
        ("voiceprint", 2): folder / "new.voice",
    }
    right = {kind: read(seeds[kind, 2]).llr for kind, read in readers.items()}
    for (kind, version), file in cycle(seeds.items()):
        (folder / "damaged").write_bytes(mutate(file.read_bytes(), rng))
        try:
            llr = readers[kind](folder / "damaged").llr
        except SpkverError:
            yield kind, version, False
            continue
        assert abs(llr) <= 12 if version == 1 else math.isclose(llr, right[kind]), (
            kind,
            version,
            llr,
        )
        yield kind, version, True


def main(seconds, seed=0):
    folder, counts = Path(tempfile.mkdtemp(prefix="spkver-fuzz-")), Counter()
    print(f"If this fails, the input is {folder / 'damaged'}.", flush=True)
    end = time.monotonic() + seconds
    for outcome in outcomes(folder, seed):
        counts[outcome] += 1
        if time.monotonic() > end:
            break
    for (kind, version, opened), count in sorted(counts.items()):
        print(f"{kind}, format {version}: {count} {'gave a verdict' if opened else 'were refused'}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
