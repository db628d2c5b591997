"""Test ids of NIST segments, and the ways in which toolkits spell one id differently."""

from collections.abc import Callable

import polars as pl

AUDIO_ENDING = r"(?i)\.(sph|flac|wav|m4a|mp3|mp4|ogg|opus|jpg)$"
Rule = Callable[[pl.Expr], pl.Expr]


def nist_test_id(segment: pl.Expr, side: pl.Expr | None = None) -> pl.Expr:
    """The test id of a NIST segment. The side may also end the segment, as `:A`."""
    name = segment.str.replace(r"^.*/", "").str.replace(r"(?i)\.(sph|flac|wav)(:[ab])?$", "$2")
    if side is not None:
        name = name + ":" + side
    return name.str.replace(":A$", ":a").str.replace(":B$", ":b")


def spelt_as(scores: pl.DataFrame, key: pl.DataFrame) -> pl.DataFrame:
    """The scores with their ids as the key spells them, where only the spelling differs."""
    for column in ("model", "test"):
        if scores.height and not (key[column] == scores[column][0]).any():
            given, wanted = (frame[column].unique().cast(pl.String) for frame in (scores, key))
            # An id that both files have needs no other spelling.
            common = given.filter(given.is_in(wanted.implode())).implode()
            given, wanted = (ids.filter(~ids.is_in(common)) for ids in (given, wanted))
            # The rules for NIST's segments drop folders, which in a key are part of the id.
            spellings = [PATHS] if wanted.str.contains("/").any() else [PATHS, *SEGMENTS]
            pairs = max((_pairs(given, wanted, *rules) for rules in spellings), key=len)
            ids = pl.col(column).cast(pl.String).replace(pairs["given"], pairs["wanted"])
            scores = scores.with_columns(ids.cast(scores[column].dtype))
    return scores


def _pairs(given: pl.Series, wanted: pl.Series, ours: Rule, theirs: Rule) -> pl.DataFrame:
    """The ids that become the same under the two rules, and the same as no other id."""

    def forms(ids: pl.Series, name: str, rule: Rule) -> pl.DataFrame:
        frame = ids.to_frame(name).with_columns(form=rule(pl.col(name)))
        return frame.filter(pl.col("form").is_unique())

    return forms(given, "given", ours).join(forms(wanted, "wanted", theirs), "form")


def _flat_path(ids: pl.Expr) -> pl.Expr:
    """SpeechBrain drops a file's extension, and Kaldi also joins its folders with hyphens."""
    return ids.str.replace(AUDIO_ENDING, "").str.replace_all(r"[/\\]", "-")


def _with_side(ids: pl.Expr) -> pl.Expr:
    """Kaldi's recipes write a segment's side as `_A` or `-A`."""
    return nist_test_id(ids.str.replace(r"(?i)[-_]([ab])$", ":$1"))


def _without_side(ids: pl.Expr) -> pl.Expr:
    return nist_test_id(ids).str.replace(":[ab]$", "")


PATHS: tuple[Rule, Rule] = (_flat_path, _flat_path)
"""A rule for the ids of the scores, and one for those of the key."""
SEGMENTS: list[tuple[Rule, Rule]] = [
    (_with_side, _with_side),
    # Only one file may lack the side, so that side A is never taken for side B.
    (nist_test_id, _without_side),
    (_without_side, nist_test_id),
]
