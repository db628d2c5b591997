"""The conditions of SRE16's trials, which its release spreads over several tables."""

from pathlib import Path

import polars as pl

from spkver.data.trial_ids import nist_test_id
from spkver.data.trials import read_trials
from spkver.errors import SpkverError

CONDITIONS = ("num_enroll_segs", "phone_num_match", "gender", "language")


def is_in_release(key: Path) -> bool:
    """Whether the key lies in a release's `docs/`, with the tables that describe its calls."""
    return bool(_beside(key, "segment_key.tsv")) and _metadata(key, "call_sides").is_file()


def with_conditions(trials: pl.DataFrame, key: Path) -> pl.DataFrame:
    """The key's trials, with those of `CONDITIONS` that it lacks."""
    lists = _beside(key, "enrollment.tsv")
    if not lists:
        raise SpkverError(f"{key.parent}: the enrolment list is missing. Restore it.")
    enrolments = _with_calls(read_trials(lists[0]), key, lists[0])
    models = enrolments.group_by("model").agg(num_enroll_segs=pl.len(), phones="phone_id")
    found = _with_calls(trials, key, key).join(models, "model", "left", maintain_order="left")
    if (unknown := found.filter(pl.col("phones").is_null())).height:
        raise SpkverError(f"{lists[0]} lacks the model '{unknown['model'][0]}'. Restore the list.")
    same_phone = pl.col("phones").list.contains(pl.col("phone_id"))
    sex = pl.col("sex").str.to_lowercase()
    conditions = found.select(
        pl.col("num_enroll_segs").cast(pl.String),
        phone_num_match=pl.when(same_phone).then(pl.lit("Y")).otherwise(pl.lit("N")),
        gender=sex.replace({"f": "female", "m": "male"}),
        language="language_id",
    )
    return trials.with_columns(conditions.drop(trials.columns, strict=False))


def _with_calls(trials: pl.DataFrame, key: Path, source: Path) -> pl.DataFrame:
    """Each line's model, and the phone, language and sex of its segment."""
    test = pl.col("test").cast(pl.String)
    lines = trials.select(
        "line",
        pl.col("model").cast(pl.String),
        segment=test.str.replace(":[ab]$", ""),
        side=test.str.extract(":([ab])$").fill_null("a"),
    )
    segments = pl.concat(
        _read(path, "segment", "call_id") for path in _beside(key, "segment_key.tsv")
    ).with_columns(nist_test_id(pl.col("segment")))
    sides = _read(_metadata(key, "call_sides"), "call_id", "side", "subject_id", "phone_id")
    sides = sides.with_columns(pl.col("side").str.to_lowercase())
    # A segment has one channel, so its side matters only if both sides of a call are listed.
    side_key = ["call_id"] if sides["call_id"].is_unique().all() else ["call_id", "side"]
    for table, on in (
        (segments, ["segment"]),
        (sides, side_key),
        (_read(_metadata(key, "calls"), "call_id", "language_id"), ["call_id"]),
        (_read(_metadata(key, "subjects"), "subject_id", "sex"), ["subject_id"]),
    ):
        lines = lines.join(table.unique(on, keep="first"), on, "left", maintain_order="left")
    described = pl.all_horizontal(pl.col("phone_id", "language_id", "sex").is_not_null())
    if (unknown := lines.filter(~described)).height:
        raise SpkverError(
            f"{source}:{unknown['line'][0]}: the segment keys and metadata/ do not give the phone, "
            f"language and sex of '{unknown['segment'][0]}'. Restore the release's tables."
        )
    return lines


def _beside(key: Path, ending: str) -> list[Path]:
    """The tables of the key's own part, such as `sre16_eval_`, that end like this."""
    part, found, _ = key.name.rpartition("trial_key")
    tables = sorted(key.parent.glob(f"*{ending}"))
    return [path for path in tables if not found or path.name.startswith(part)]


def _metadata(key: Path, name: str) -> Path:
    return key.parent.resolve().parent / "metadata" / f"{name}.tsv"


def _read(path: Path, *columns: str) -> pl.DataFrame:
    try:
        table = pl.read_csv(path.read_bytes(), separator="\t", infer_schema=False, quote_char=None)
        table = table.rename(str.lower).rename({"segmentid": "segment"}, strict=False)
        return table.select(pl.col(columns).str.strip_chars())
    except (OSError, pl.exceptions.PolarsError):
        raise SpkverError(
            f"{path}: expected a tab-separated table with the columns {', '.join(columns)}. "
            "Restore it from the release."
        ) from None
