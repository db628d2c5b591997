"""Several systems on one table of trials: metrics, intervals and paired tests, as plain data."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from spkver.evaluation.bootstrap import SpeakerBootstrap, intervals, paired_test
from spkver.evaluation.costs import Cost
from spkver.evaluation.metrics import equalising_weights, evaluate

Results = dict[str, Any]
RATIO_METRICS = ("act_dcf", "cllr", "accepted", "missed")


def with_speakers(trials: pl.DataFrame) -> pl.DataFrame:
    """Add `model_speaker` and `test_speaker`, numbered whatever the order of the lines."""
    from spkver.scoring.speakers import trial_speakers

    model, test = (ranks(trials[column]) for column in ("model", "test"))
    model, test = trial_speakers(model, test, trials["target"].to_numpy())
    return trials.with_columns(model_speaker=model, test_speaker=test)


def ranks(ids: pl.Series) -> np.ndarray:
    """Each id's place among the distinct ids in alphabetical order."""
    ids = ids.cast(pl.Categorical)
    distinct = ids.unique()
    codes = distinct.gather(distinct.cast(pl.String).arg_sort()).to_physical().to_numpy()
    rank_of_code = np.zeros(int(codes.max()) + 1, np.int32)
    rank_of_code[codes] = np.arange(len(codes))
    return rank_of_code[ids.to_physical().to_numpy()]


def measure(
    trials: pl.DataFrame,
    scores: Mapping[str, np.ndarray],
    cost: Cost,
    baselines: Mapping[str, str] | None = None,
    raw: Collection[str] = (),
) -> Results:
    """Each system's metrics, with `intervals` if the trials went through `with_speakers`.

    A system that `baselines` maps to another gets `paired`: its differences from that one. The
    systems in `raw` give no likelihood ratios, so they get no metrics that need them. If the
    trials have a column `partition`, every partition weighs the same.
    """
    labels = trials["target"].to_numpy()
    partitions = trials["partition"].to_numpy() if "partition" in trials.columns else None
    metrics = {name: evaluate(values, labels, cost, partitions) for name, values in scores.items()}
    results = {name: asdict(values) for name, values in metrics.items()}
    for name, metric in product(results.keys() & raw, RATIO_METRICS):
        del results[name][metric]
    if "model_speaker" not in trials.columns:
        return results
    bootstrap = SpeakerBootstrap(
        labels,
        trials["model_speaker"].to_numpy(),
        trials["test_speaker"].to_numpy(),
        None if partitions is None else equalising_weights(partitions, labels),
    )
    drawn = {}
    for name, values in scores.items():
        replicates = bootstrap.replicates(values, metrics[name], cost, name in raw)
        results[name] |= {"speakers": bootstrap.speakers, "intervals": intervals(replicates)}
        drawn[name] = metrics[name], replicates
    for name, baseline in (baselines or {}).items():
        tests = paired_test(drawn[name], drawn[baseline])
        before, after = metrics[baseline].fa_at_10_miss, metrics[name].fa_at_10_miss or 0
        results[name] |= {
            "baseline": baseline,
            "paired": {metric: asdict(test) for metric, test in tests.items()},
            "fa_cut_at_10_miss": 1 - after / before if before else None,
        }
    return results


def to_json(results: Any) -> str:
    """Strict JSON, which has no infinity: an infinite Cllr becomes null."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(inner) for key, inner in value.items()}
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(results), indent=2)
