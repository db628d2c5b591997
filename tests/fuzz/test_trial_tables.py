"""Damaged keys and score files give a result or a clear refusal, and nothing else.

For a long run: python tests/fuzz/test_trial_tables.py SECONDS [FIRST_SEED]
"""

import itertools
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from spkver import SpkverError, evaluate_files
from spkver.data.trials import read_trials
from spkver.evaluation.costs import PRESETS

# A header, a line of the key, a header, and a line of the scores.
FORMS = [
    ("", "{m} {t} {word}", "", "{m} {t} {score}"),
    ("", "{bit} {m}.wav {t}.wav", "", "{m} {t} {bit} {score}"),
    ("", "{m} {t}_A {word} Y N", "", "{m} {t}_A {score} {word} 19.1 0.2"),
    ("", "{m} {t} bonafide {word}", "", "{m} {t} bonafide {word} {score}"),
    ("", "{m},{t},a,{word},Y,N", "", "core core m {m} {t} a f {score}"),
    ("sep=;\n", "{m};{t};{bit}.0;", '"","V1","V2","V3"\n', '"{n}","{m}","{t}",{score}'),
    ('"model" "test" "label"\n', '"{n}" "{m}" "{t}" {bit}', ",0,1,2\n", "{n},{m},{t},{score}"),
    (
        "modelid\tsegmentid\tside\ttargettype\tphone_num_match\tgender\n",
        "{m}\t{t}.sph\ta\t{word}\tN\tmale",
        "modelid\tsegmentid\tside\tLLR\n",
        "{m}\t{t}.sph\ta\t{score}",
    ),
]
SPLINTERS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;#*^$\\.-10\x0b\x1c\x85\xff"),
    *(text.encode() for text in ["\ufeff", "\u00a0", "\u2028", "\u0663", "\u00b2", "\u0130"]),
    *b"nan inf 1e999 spoof target model test score label line side partition ^.*$ sep=".split(),
    b"," * 300,
    b"9" * 5000,
]


def damaged(data, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        start = rng.choice([0, rng.randint(0, 60), rng.randint(0, len(data))])
        end = start + rng.choice([0, 1, 3, 20])
        splinter = rng.choice(SPLINTERS)
        data = rng.choice(
            [
                data[:start] + splinter + data[end:],
                data[:start] + data[end:],
                data[:start] + data[start:end] * 50 + data[end:],
                data.replace(data[start : start + 1] or b" ", splinter[:9]),
                data.replace(rng.choice([b"gender", b"side", b"V1", b"target"]), splinter[:9]),
                data[:end],
            ]
        )
    return data


def try_one(seed, folder):
    """Whether the pair of files gave a result."""
    rng = random.Random(seed)
    key_header, key_line, score_header, score_line = rng.choice(FORMS)
    trials = [
        {"n": n, "m": f"m{n % 3}", "t": f"t{n}", "score": round(rng.gauss(n % 2, 1), 3)}
        | {"bit": n % 2, "word": ["nontarget", "target"][n % 2]}
        for n in range(1, rng.choice([2, 3, 12, 120]))
    ]
    for name, header, line in [("key", key_header, key_line), ("scores", score_header, score_line)]:
        text = header + "".join(line.format(**trial) + "\n" for trial in trials)
        (folder / name).write_bytes(damaged(text.encode(), rng))
    try:
        cost = PRESETS[rng.choice(["sre18", "voxsrc"])]
        result = evaluate_files(folder / "scores", folder / "key", cost, allow_extra=seed % 2 == 0)
    except SpkverError as error:
        message = str(error)
    else:
        assert result["targets"] + result["nontargets"] > 0
        assert read_trials(folder / "key", spoofs=True)["line"].is_sorted()
        return True
    assert str(folder) in message
    return False


def test_damaged_tables_give_a_result_or_a_refusal_that_names_the_file(tmp_path):
    outcomes = {try_one(seed, tmp_path) for seed in range(150)}
    assert outcomes == {True, False}


if __name__ == "__main__":
    seconds, first = float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    deadline, slowest, faults = time.monotonic() + seconds, 0.0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in itertools.takewhile(
            lambda _: time.monotonic() < deadline, itertools.count(first)
        ):
            started = time.process_time()
            try:
                try_one(seed, Path(scratch))
            except KeyboardInterrupt:
                raise
            except BaseException as fault:  # A panic in polars is not an Exception.
                faults += 1
                print(f"seed {seed}: {fault!r:.200}", flush=True)
            slowest = max(slowest, time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{seed + 1 - first} cases, {faults} faults, slowest {slowest:.2f} s, peak {peak:.0f} MB")
    sys.exit(faults > 0)
