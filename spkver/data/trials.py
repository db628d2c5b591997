"""Trial lists, keys and score files in the Kaldi, VoxCeleb and NIST forms.

A NIST segment becomes a test id through `nist_test_id`: no folder, no audio extension, and the
side in lower case after a colon. So `data/abc.sph:A` and the fields `abc`, `a` both give `abc:a`,
and `abc.flac` with no side gives `abc`. The columns `segment` and `side` keep the file's spelling.
"""

from pathlib import Path

import numpy as np
import polars as pl

from spkver.data.trial_fields import read_fields
from spkver.data.trial_forms import LABEL, NONTARGET, SPOOF, TARGET
from spkver.data.trial_ids import nist_test_id, spelt_as
from spkver.data.trial_layouts import ROW_NAME
from spkver.errors import SpkverError
from spkver.storage import atomic

EXAMPLES = 5


def read_trials(path: Path | str, *, compact: bool = False, spoofs: bool = False) -> pl.DataFrame:
    """Columns model, test, target (null if unlabelled), line, and a key's other columns.

    With `compact`, text columns are categorical, which takes a quarter of the memory. With
    `spoofs`, a trial may be labelled `spoof`, as in SASV; its target is then null.
    """
    return _read(Path(path), "target", compact, spoofs)


def read_scores(path: Path | str, *, compact: bool = False) -> pl.DataFrame:
    """Columns model, test, score and line."""
    return _read(Path(path), "score", compact)


def looks_like_scores(path: Path) -> bool:
    """Whether a file starts as a score file does. A key with labels of 0 and 1 does not."""
    try:
        block = next(read_fields(path, scores=True))
        return not _typed_scores(path, _with_test_ids(block))["score"].is_in([0.0, 1.0]).all()
    except SpkverError:
        return False


def write_trials(path: Path | str, frame: pl.DataFrame) -> None:
    """Write `model test target|nontarget`, or `model test` if there are no labels."""
    columns = [pl.col("model"), pl.col("test")]
    if "target" in frame.columns and frame["target"].null_count() < frame.height:
        words = {True: "target", False: "nontarget"}
        columns.append(pl.col("target").replace_strict(words, return_dtype=pl.String))
    _write(Path(path), frame.select(columns))


def write_scores(path: Path | str, frame: pl.DataFrame) -> None:
    """Write `model test score`, with as many digits as it takes to read the same number back."""
    _write(Path(path), frame.select("model", "test", "score"))


def repeated_trials(frame: pl.DataFrame, name: Path | str) -> list[str]:
    """A message for the trials that are listed twice, and one for those that contradict."""
    ids = frame.select(_ids())
    codes = _codes(ids, _code_limit(ids))
    ordered = np.sort(codes)
    if not (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        return []
    value = pl.col("score" if "score" in frame.columns else "target")
    rows = frame.filter(np.isin(codes, repeated)).with_columns(
        first=pl.col("line").first().over("model", "test"),
        differs=value.ne_missing(value.first().over("model", "test")),
    )
    rows = rows.filter(pl.col("line") != pl.col("first"))
    return [
        *_name(rows.filter("differs"), name, "contradictory", "Keep the right line of each."),
        *_name(rows.filter(~pl.col("differs")), name, "duplicate", "Remove the repeats."),
    ]


def join_scores(
    scores: pl.DataFrame,
    key: pl.DataFrame,
    scores_name: Path | str = "scores",
    key_name: Path | str = "key",
    *,
    allow_extra: bool = False,
) -> pl.DataFrame:
    """The key's rows, in order, with a `score` column. One error names all that does not match."""
    values = Joiner(key, key_name).scores_of(scores, scores_name, allow_extra=allow_extra)
    return key.with_columns(score=values)


class Joiner:
    """Finds the scores of one key's trials in any number of files, and sorts the key only once."""

    def __init__(self, key: pl.DataFrame, name: Path | str = "key") -> None:
        self.key, self.name = key.with_columns(_ids()), name
        self.limit = _code_limit(self.key)
        self.codes, self.rows = _sort(_codes(self.key, self.limit))
        self.has_repeats = bool((self.codes[1:] == self.codes[:-1]).any())

    def scores_of(
        self, scores: pl.DataFrame, name: Path | str = "scores", *, allow_extra: bool = False
    ) -> np.ndarray:
        """The scores in the key's order. One error names all that does not match."""
        scores = spelt_as(scores.with_columns(_ids()), self.key)
        nan = scores.filter(pl.col("score").is_nan())
        problems = _name(nan, name, "NaN-scored", "Give each a number.")
        in_order = all(scores[column].equals(self.key[column]) for column in ("model", "test"))
        if in_order and not (problems or self.has_repeats):
            return scores["score"].to_numpy()
        wanted, (given, rows) = self.codes, _sort(_codes(scores, self.limit))
        if self.has_repeats or not np.array_equal(wanted, given):
            problems += repeated_trials(self.key, self.name) + repeated_trials(scores, name)
            found = np.searchsorted(given, wanted)
            missing = self.key[np.sort(self.rows[np.append(given, -1)[found] != wanted])]
            problems += _name(missing, self.name, "missing", f"Add their scores to {name}.")
            if not allow_extra:
                extra = wanted.take(np.searchsorted(wanted, given), mode="clip") != given
                remedy = f"They are not in {self.name}. Remove them, or pass --allow-extra."
                problems += _name(scores[np.sort(rows[extra])], name, "extra", remedy)
            rows = rows if problems else rows[found]
        if problems:
            raise SpkverError("\n".join(problems))
        values = np.empty(self.key.height)
        values[self.rows] = scores["score"].to_numpy()[rows]
        return values


def _ids() -> pl.Expr:
    """As categories, which polars numbers alike in all tables that are alive together."""
    return pl.col("model", "test").cast(pl.Categorical)


def _code_limit(frame: pl.DataFrame) -> int:
    """One more than the highest number of a test. The frame's ids must be `_ids()`."""
    return int(frame["test"].to_physical().to_numpy().max(initial=0)) + 1


def _codes(frame: pl.DataFrame, limit: int) -> np.ndarray:
    """An integer for each (model, test). Tests from `limit` on, which the key lacks, share one."""
    codes = frame["model"].to_physical().to_numpy() * np.int64(limit + 1)
    return np.add(codes, np.minimum(frame["test"].to_physical().to_numpy(), limit), out=codes)


def _sort(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes in order, and their rows. The argument is overwritten."""
    bits = len(codes).bit_length()
    if int(codes.max(initial=0)).bit_length() + bits > 63:
        rows = np.argsort(codes)
        return codes[rows], rows
    # Carrying the row in the low bits is several times faster than an argsort.
    codes <<= bits
    rows = np.arange(len(codes))
    codes |= rows
    codes.sort()
    np.bitwise_and(codes, (1 << bits) - 1, out=rows)
    codes >>= bits
    return codes, rows


def _name(rows: pl.DataFrame, file: Path | str, kind: str, remedy: str) -> list[str]:
    if rows.is_empty():
        return []
    lines = [f"{rows.height:,} {kind} trial{'s' * (rows.height > 1)}. {remedy}"]
    for row in rows.head(EXAMPLES).iter_rows(named=True):
        earlier = f" (also on line {row['first']})" if "first" in row else ""
        lines.append(f"  {file}:{row['line']}: {row['model']} {row['test']}{earlier}")
    if rows.height > EXAMPLES:
        lines.append(f"  and {rows.height - EXAMPLES:,} more")
    return ["\n".join(lines)]


def _write(path: Path, frame: pl.DataFrame) -> None:
    """Ids are written bare, unless one of them holds a space."""
    ids = (frame[column].unique().cast(pl.String) for column in ("model", "test"))
    spaced = any(names.str.contains(r"\s").any() for names in ids)
    with atomic(path) as temporary:
        frame.write_csv(
            temporary,
            separator=" ",
            include_header=False,
            quote_style="non_numeric" if spaced else "never",
        )


def _read(path: Path, value: str, compact: bool, spoofs: bool = False) -> pl.DataFrame:
    blocks = []
    for fields in read_fields(path, value == "score"):
        block = _with_test_ids(fields)
        block = _typed_scores(path, block) if value == "score" else _typed_key(path, block, spoofs)
        blocks.append(block.cast({pl.String: pl.Categorical}) if compact else block)
    if not sum(block.height for block in blocks):
        raise SpkverError(f"{path}: there are no trials below the header.")
    return pl.concat(blocks, rechunk=True)


def _with_test_ids(block: pl.DataFrame) -> pl.DataFrame:
    if "test" in block.columns:
        return block
    side = pl.col("side") if "side" in block.columns else None
    return block.with_columns(test=nist_test_id(pl.col("segment"), side))


def _typed_scores(path: Path, block: pl.DataFrame) -> pl.DataFrame:
    numbers = block["score"].cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        texts = block["score"].str.replace("\u2212", "-", literal=True)
        # Beside numbers with a decimal point, a comma could mark thousands.
        if not texts.str.contains(".", literal=True).any():
            texts = texts.str.replace(",", ".", literal=True)
        numbers = texts.cast(pl.Float64, strict=False)
        right = "a number, with the same decimal mark as the others"
        _refuse(path, block, "score", numbers.is_null(), right)
    if "label" in block.columns:  # If these are not all labels, the columns were told wrongly.
        right = "a label. Add a header line that names the columns"
        _refuse(path, block, "label", ~_spelt(block["label"], LABEL), right)
    return block.select("model", "test", numbers, "line")


def _typed_key(path: Path, block: pl.DataFrame, spoofs: bool) -> pl.DataFrame:
    if "target" not in block.columns:
        block = block.with_columns(target=pl.lit(None, pl.Boolean))
    else:
        texts = block["target"]
        targets = texts == "target"
        if not (targets | (texts == "nontarget")).all():
            targets = _spelt(texts, TARGET)
            labelled = targets | _spelt(texts, NONTARGET)
            allowed = labelled | _spelt(texts, SPOOF) if spoofs else labelled
            _refuse(path, block, "target", ~allowed, "target or nontarget (or 1 or 0)")
            targets = pl.select(target=pl.when(labelled).then(targets)).to_series()
        block = block.with_columns(targets)
    columns = ["model", "test", "target", "line"]
    return block.select(*columns, pl.exclude(*columns, ROW_NAME))


def _spelt(texts: pl.Series, pattern: str) -> pl.Series:
    words = texts.unique()
    return texts.is_in(words.filter(words.str.contains(f"(?i)^({pattern})$")).implode())


def _refuse(path: Path, block: pl.DataFrame, column: str, wrong: pl.Series, right: str) -> None:
    if wrong.any():
        line, text = block.filter(wrong).select("line", column).row(0)
        raise SpkverError(f"{path}:{line}: {text[:40]!r} should be {right}.")
