"""NIST's lists: `.trn`, `.ndx` and their keys (2005 to 2010), and `.tsv` (since 2016)."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from spkver.data.marks import apply_marks
from spkver.data.problems import Place, Problems
from spkver.data.splits import Split, read_lists
from spkver.data.tables import SEXES, read_lines
from spkver.data.trials import read_trials, repeated_trials
from spkver.data.utterance import Entry

from .release import Release

log = logging.getLogger("spkver.recipe")

IMAGES = (".jpg", ".jpeg", ".png")  # enrolments for the visual track


def read_split(release: Release, files: tuple[list[Path], ...], problems: Problems) -> Split:
    """The trial lists in their own order, labelled from the keys. A key can also be the list."""
    enroll, trials, keys = files
    lists = read_lists(trials or keys, problems)
    if trials and (labels := read_lists(keys, problems)):
        lists = _label(lists, labels, problems)
    sexes: dict[str, str] = {}
    test = {}
    for path, frame in lists.items():
        for column in sorted({"sex", "gender"} & set(frame.columns)):
            pairs = frame.select("model", column).drop_nulls().unique(maintain_order=True).rows()
            sexes |= {model: SEXES.get(sex.lower(), "") for model, sex in pairs}
        firsts = frame.unique("test", keep="first", maintain_order=True)
        for name, segment, line in firsts.select("test", _segment(frame), "line").rows():
            test[name] = _entry(release, name, name, segment, Place(path, line), problems)
    models: dict[str, Entry] = {}
    for path in enroll:
        with problems.at(Place(path)):
            for model, sex, segment, place in _enrolments(path, problems):
                entry = _entry(release, f"{model}-{segment}", model, segment, place, problems)
                if entry.id in models:
                    problems.add(place, f"'{model}' already has '{segment}'. Keep one.")
                models[entry.id] = entry._replace(sex=sex or sexes.get(model, ""))
    marked = apply_marks(list(models.values()), release.marks(enroll), problems)
    return Split(marked, list(test.values()), lists)


def submission_columns(split: Split) -> pl.DataFrame:
    """The fields that come before the decision or score, under the list's own headings."""
    return pl.concat(
        frame.select((_ndx_columns if "sex" in frame.columns else _tsv_columns)(path, frame))
        for path, frame in split.trials.items()
    )


def _tsv_columns(path: Path, frame: pl.DataFrame) -> list[pl.Expr]:
    """SRE16 has the heading `segment`, and later years `segmentid`."""
    _, header = next(read_lines(path))
    heading = "segment" if "segment" in header.split() else "segmentid"
    return [
        pl.col("model").alias("modelid"),
        pl.col("segment" if "segment" in frame.columns else "test").alias(heading),
        *([pl.col("side")] if "side" in frame.columns else []),
    ]


def _ndx_columns(path: Path, frame: pl.DataFrame) -> list[pl.Expr]:
    """A list's name gives the conditions, as in `short2-short3.ndx`.

    SRE10, whose segments have folders, dropped the field for the adaptation mode.
    """
    training, _, testing = re.sub(r"\s", "", path.stem).partition("-")
    adaptation = [] if "/" in frame["segment"][0] else [pl.lit("n").alias("adaptation")]
    return [
        pl.lit(training).alias("training"),
        *adaptation,
        pl.lit(testing or training).alias("testing"),
        pl.col("sex").str.to_lowercase(),
        pl.col("model"),
        pl.col("test").str.replace(":[ab]$", "").alias("segment"),
        pl.col("test").str.extract(":([ab])$").fill_null("a").alias("side"),
    ]


def _segment(frame: pl.DataFrame) -> pl.Expr:
    """A trial's segment as the list spells it, with any side after a colon."""
    if "segment" not in frame.columns:
        return pl.col("test").alias("segment")
    return pl.concat_str([c for c in ("segment", "side") if c in frame.columns], separator=":")


def _entry(
    release: Release, name: str, speaker: str, segment: str, place: Place, problems: Problems
) -> Entry:
    with problems.at(place):
        return Entry(name, speaker, release.source(segment), place)
    return Entry(name, speaker, None, place)


def _enrolments(path: Path, problems: Problems) -> Iterator[tuple[str, str, str, Place]]:
    """Each enrolment segment's model, sex, segment and place."""
    if path.suffix.lower() != ".trn":
        frame = read_trials(path)
        for model, segments, line in frame.select("model", _segment(frame), "line").rows():
            for segment in segments.split(","):
                if not segment.lower().endswith(IMAGES):
                    yield model, "", segment, Place(path, line)
        return
    for place, line in read_lines(path):
        model, *segments = re.split(r"[\s,]+", line.strip(","))
        sex = SEXES.get(path.parent.name.lower(), "")
        if segments and segments[0].lower() in SEXES:
            sex = SEXES[segments.pop(0).lower()]
        if not segments:
            problems.add(place, "expected `<model> [m|f] <segment>.sph:<side>,...`. Correct it.")
        for segment in segments:
            yield model, sex, segment, place


def _label(
    lists: dict[Path, pl.DataFrame], keys: dict[Path, pl.DataFrame], problems: Problems
) -> dict[Path, pl.DataFrame]:
    names = " or ".join(map(str, keys))
    key = pl.concat(keys.values(), how="diagonal")
    for message in repeated_trials(key, names):
        problems.add(Place(next(iter(keys))), message)
    labels = [column for column in ("target", "gender") if column in key.columns]
    key = key.select("model", "test", *labels).unique(["model", "test"])
    labelled = {}
    for path, frame in lists.items():
        joined = frame.drop(labels, strict=False).join(
            key, ["model", "test"], "left", maintain_order="left"
        )
        missing = joined.filter(pl.col("target").is_null())
        for model, test, line in missing.select("model", "test", "line").rows():
            problems.add(
                Place(path, line),
                f"{names} has no label for '{model} {test}'. Give this list's own key.",
            )
        labelled[path] = joined
    if (extra := key.height - sum(frame.height for frame in lists.values())) > 0:
        log.warning("%s: %d of its trials are in no trial list, and are not scored.", names, extra)
    return labelled
