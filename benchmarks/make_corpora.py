"""Render the benchmark corpora from public data, into the folder that SPKVER_CORPORA names.

    python benchmarks/make_corpora.py phone LIBRISPEECH
    python benchmarks/make_corpora.py field LIBRISPEECH --sounds ESC10
    python benchmarks/make_corpora.py pitch LIBRISPEECH [--arctic CLIPS]

LIBRISPEECH holds the subsets train-clean-5, dev-clean, dev-other and test-clean, of which
chapters.txt lists the 13.4 hours that are used. ESC10 holds clips of the ESC-10 classes rain and
helicopter, with the class in the name of each file or of its folder.

The speakers, the chapters and the protocol are those of the published figures, but the files are
not the same bit for bit, so expect figures within the published intervals:

- The published corpora were rendered from a copy of this speech that had been recoded as 22 kbit/s
  Opus, and with another random draw of the handsets, the stretches and the rooms.
- Their rain and helicopter were 15 s of ESC-10's CC0 clips. Here they are the first 15 s that are
  found, in the order of the files' names.
- pitch_sets.py says what differs in the pitch sets.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import settings
import soundfile
from measuring import corpora, read_rows, write_rows
from settings import RATE, Setting

from spkver.channels.handset import PHONE_RATE, Handset
from spkver.channels.mixing import add_at, at_peak
from spkver.data.audio import load_audio

TRAIN_SECONDS = 20
PHONE_ENROLL_SECONDS, PHONE_TEST_SECONDS = (60, 120), 10
PHONE_CONDITIONS = ("matched", "mismatched", "overlapped")
FIELD_ENROLL_SECONDS, FIELD_TEST_SECONDS = (5, 60), (2, 5, 15, 45)
SOUND_SECONDS = 15
OTHER_SPLIT = {"dev": "eval", "eval": "dev"}
"""Second talkers come from the other split, so that none of them is a model's speaker."""


@dataclass
class Session:
    """The start of one chapter."""

    speaker: str
    sex: str
    files: list[Path]

    @cached_property
    def audio(self) -> np.ndarray:
        return np.concatenate([load_audio(file, RATE) for file in self.files])

    def cuts(self, seconds: int) -> list[np.ndarray]:
        size = seconds * RATE
        return [self.audio[i : i + size] for i in range(0, len(self.audio) - size + 1, size)]

    def stretch(self, seconds: float, rng: np.random.Generator) -> np.ndarray:
        size = int(seconds * RATE)
        start = rng.integers(max(len(self.audio) - size, 1))
        return self.audio[start : start + size]


Splits = dict[str, list[Session]]
Sides = list[tuple[str, Session]]
"""Utterance ids, each with the session that it came from."""


class DataDir:
    """A Kaldi data directory whose ids reveal no labels: mu-law SPHERE at 8 kHz, or else FLAC."""

    def __init__(self, path: Path, rng: np.random.Generator) -> None:
        self.path, self.rng = path, rng
        self.tables: dict[str, dict[str, object]] = defaultdict(dict)
        (path / "audio").mkdir(parents=True)

    def add(self, audio: np.ndarray, rate: int, sex: str, speaker: str = "") -> str:
        utterance = f"{speaker}-{self.rng.bytes(5).hex()}".removeprefix("-")
        if rate == PHONE_RATE:
            file = self.path / "audio" / f"{utterance}.sph"
            soundfile.write(file, audio, rate, format="NIST", subtype="ULAW")
        else:
            file = self.path / "audio" / f"{utterance}.flac"
            soundfile.write(file, audio, rate, compression_level=0)
        self.tables["wav.scp"][utterance] = file
        self.tables["utt2spk"][utterance] = speaker or utterance
        self.tables["spk2gender"][speaker or utterance] = sex
        return utterance

    def save(self) -> None:
        for name, table in self.tables.items():
            write_rows(self.path / name, sorted(table.items()))


def read_sessions(librispeech: Path, chapters: Path) -> Splits:
    splits = defaultdict(list)
    for split, speaker, sex, chapter, count in read_rows(chapters):
        folders = sorted(librispeech.glob(f"*/{speaker}/{chapter}"))
        files = sorted(folders[0].glob("*.flac"))[: int(count)] if folders else []
        if len(files) < int(count):
            sys.exit(f"{librispeech} lacks {count} FLAC files in <subset>/{speaker}/{chapter}.")
        splits[split].append(Session(speaker, sex, files))
    return splits


def read_sound(folder: Path, name: str) -> np.ndarray:
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    clips = [file for file in files if name in str(file.relative_to(folder)).lower()]
    if not clips:
        sys.exit(f"{folder} has no file or folder with '{name}' in its name.")
    audio = np.concatenate([load_audio(clip, RATE, channel=1) for clip in clips])
    return audio[: SOUND_SECONDS * RATE]


def pair_up(models: Sides, tests: Sides) -> Iterator[tuple[str, str, str]]:
    """Each model against every test of the same sex from another session."""
    for model, enrolled in models:
        for test, tested in tests:
            if enrolled.sex == tested.sex and enrolled is not tested:
                yield model, test, "target" if enrolled.speaker == tested.speaker else "nontarget"


def make_phone(out: Path, splits: Splits) -> None:
    rng = np.random.default_rng(1996)
    train = DataDir(out / "train", rng)
    for session in splits["train"]:
        for cut in session.cuts(TRAIN_SECONDS):
            audio = Handset.draw(rng)(cut, RATE, rng)
            train.add(audio, PHONE_RATE, session.sex, f"s{session.speaker}")
    train.save()
    for split, other in OTHER_SPLIT.items():
        write_phone_trials(out / split, splits[split], splits[other], rng)


def write_phone_trials(
    out: Path, sessions: list[Session], bystanders: list[Session], rng: np.random.Generator
) -> None:
    enroll, test = DataDir(out / "enroll", rng), DataDir(out / "test", rng)
    own = {speaker: Handset.draw(rng) for speaker in sorted({s.speaker for s in sessions})}
    others = [cut for session in bystanders for cut in session.cuts(PHONE_TEST_SECONDS)]
    shortest, longest = (seconds * RATE for seconds in PHONE_ENROLL_SECONDS)
    models, tests = [], []
    for session in sessions:
        if len(session.audio) >= shortest:
            audio = own[session.speaker](session.audio[:longest], RATE, rng)
            models.append((enroll.add(audio, PHONE_RATE, session.sex), session))
        for cut in session.cuts(PHONE_TEST_SECONDS):
            condition = PHONE_CONDITIONS[len(tests) % len(PHONE_CONDITIONS)]
            handset = own[session.speaker] if condition == "matched" else Handset.draw(rng)
            audio = handset(cut, RATE, rng)
            if condition == "overlapped":
                other = Handset.draw(rng)(others[rng.integers(len(others))], RATE, rng)
                audio = at_peak(add_at(audio, other, rng.uniform(0, 6)))
            utterance = test.add(audio, PHONE_RATE, session.sex)
            test.tables["utt2cond"][utterance] = condition
            tests.append((utterance, session))
    enroll.save()
    test.save()
    write_rows(out / "trials", sorted(pair_up(models, tests)))


def make_field(out: Path, splits: Splits, sounds: Path) -> None:
    rng = np.random.default_rng(2016)
    noises = {"dev": read_sound(sounds, "rain"), "eval": read_sound(sounds, "helicopter")}
    mains_hertz = {"dev": 60, "eval": 50}
    train = DataDir(out / "train", rng)
    for session in splits["train"]:
        for cut in session.cuts(TRAIN_SECONDS):
            train.add(at_peak(cut), RATE, session.sex, f"s{session.speaker}")
    train.save()
    for split, other in OTHER_SPLIT.items():
        conditions = {
            "clean": settings.clean,
            "room": settings.room(rng),
            "codec": settings.mp3,
            "noise": settings.background(noises[split], 5, 15),
            "prompt": settings.ring_and_beep,
            "buzz": settings.background(settings.buzz(mains_hertz[split]), 10, 20),
            "cross": settings.clean,
            "call": settings.clean,
        }
        write_field_trials(out / split, splits[split], splits[other], conditions, rng)


def write_field_trials(
    out: Path,
    sessions: list[Session],
    bystanders: list[Session],
    conditions: dict[str, Setting],
    rng: np.random.Generator,
) -> None:
    """Both sides share a condition's setting. In `cross` and `call`, more is done to the tests."""
    enroll, test, trials = DataDir(out / "enroll", rng), DataDir(out / "test", rng), []
    for condition, setting in conditions.items():
        models, tests = [], []
        for session in sessions:
            enrolment = session.stretch(np.exp(rng.uniform(*np.log(FIELD_ENROLL_SECONDS))), rng)
            audio = at_peak(setting(enrolment, rng))
            models.append((enroll.add(audio, RATE, session.sex), session))
            for seconds in (s for s in FIELD_TEST_SECONDS if s * RATE <= len(session.audio)):
                audio, rate = at_peak(setting(session.stretch(seconds, rng), rng)), RATE
                if condition == "cross":
                    audio, rate = Handset.draw(rng)(audio, RATE, rng), PHONE_RATE
                if condition == "call":
                    stranger = bystanders[rng.integers(len(bystanders))]
                    audio = at_peak(settings.take_turns(audio, stranger.audio, rng))
                utterance = test.add(audio, rate, session.sex)
                test.tables["utt2cond"][utterance] = condition
                test.tables["utt2length"][utterance] = f"{seconds}s"
                tests.append((utterance, session))
        trials += pair_up(models, tests)
    enroll.save()
    test.save()
    write_rows(out / "trials", sorted(trials))


def make_pitch(out: Path, splits: Splits, arctic: Path | None) -> None:
    import pitch_sets

    firsts = {}
    for session in splits["dev"] + splits["eval"]:
        firsts.setdefault(f"{session.sex}_{session.speaker}", session)
    clips = [clip for name, first in firsts.items() for clip in pitch_sets.cut(name, first.audio)]
    if arctic:
        pitch_sets.write(out / "arctic", pitch_sets.read(arctic), mixtures=100)
    pitch_sets.write(out / "librispeech", clips, mixtures=300)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", choices=["phone", "field", "pitch"])
    parser.add_argument("librispeech", type=Path)
    parser.add_argument("--sounds", type=Path, help="for `field`: the clips of ESC-10")
    parser.add_argument("--arctic", type=Path, help="for `pitch`: see pitch_sets.py")
    parser.add_argument("--chapters", type=Path, default=Path(__file__).with_name("chapters.txt"))
    args = parser.parse_args()
    out = corpora() / args.corpus
    if out.exists():
        sys.exit(f"{out} exists. Delete it to render it again.")
    if args.corpus == "field" and not args.sounds:
        parser.error("`field` needs --sounds")
    splits = read_sessions(args.librispeech, args.chapters)
    if args.corpus == "phone":
        make_phone(out, splits)
    elif args.corpus == "field":
        make_field(out, splits, args.sounds)
    else:
        make_pitch(out, splits, args.arctic)
    print(f"Wrote {out}")


if __name__ == "__main__":
    main()
