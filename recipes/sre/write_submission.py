"""Write the fused scores as NIST wants them submitted, whether or not there is a key.

Reads `nist/` and `scores/`; writes `submission/`.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spkver import Experiment, Task
from spkver.evaluation.costs import PRESETS


def plan(exp: Experiment) -> Iterator[Task]:
    reads = ["nist", *(f"scores/{split}/fused.txt" for split in exp.splits())]
    yield Task("submit", partial(submit, exp), reads=reads, writes=["submission"])


def submit(exp: Experiment, out: Path) -> None:
    import polars as pl

    from spkver.data.trials import read_scores

    (out / "submission").mkdir(exist_ok=True)
    for split in exp.splits():
        fields = pl.read_parquet(exp.path / "nist" / f"{split}.parquet")
        scores = read_scores(exp.path / "scores" / split / "fused.txt")["score"]
        if "modelid" in fields.columns:
            name = f"submission/{split}.tsv"
            heading = "llr" if "segment" in fields.columns else "LLR"
            fields.with_columns(scores.alias(heading)).write_csv(out / name, separator="\t")
        else:
            name = f"submission/{split}.txt"
            (beta,) = PRESETS["sre08" if "adaptation" in fields.columns else "sre10"].betas
            decision = pl.when(scores >= math.log(beta)).then(pl.lit("t")).otherwise(pl.lit("f"))
            fields = fields.with_columns(decision=decision, score=scores)
            fields.write_csv(out / name, separator=" ", include_header=False)
        print(f"The submission for {split} is {exp.path / name}.")
