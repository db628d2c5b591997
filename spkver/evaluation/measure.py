"""Several systems on one table of trials: metrics, intervals and paired tests, as plain data."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from spkver.evaluation.bootstrap import SpeakerBootstrap, intervals, paired_test
from spkver.evaluation.costs import Cost
from spkver.evaluation.metrics import equalising_weights, evaluate

Results = dict[str, Any]


def with_speakers(trials: pl.DataFrame) -> pl.DataFrame:
    """Add `model_speaker` and `test_speaker`, numbered whatever the order of the lines."""
    from spkver.scoring.speakers import trial_speakers

    model, test = (
        ids.cast(pl.Enum(ids.unique().sort())).to_physical().to_numpy().astype(int)
        for ids in trials.select(pl.col("model", "test").cast(pl.String))
    )
    model, test = trial_speakers(model, test, trials["target"].to_numpy())
    return trials.with_columns(model_speaker=model, test_speaker=test)


def measure(
    trials: pl.DataFrame,
    scores: Mapping[str, np.ndarray],
    cost: Cost,
    baselines: Mapping[str, str] | None = None,
    partitions: np.ndarray | None = None,
) -> Results:
    """Each system's metrics, with `intervals` if the trials went through `with_speakers`.

    A system that `baselines` maps to another gets `paired`: its differences from that one.
    """
    labels = trials["target"].to_numpy()
    metrics = {name: evaluate(values, labels, cost, partitions) for name, values in scores.items()}
    results = {name: asdict(values) for name, values in metrics.items()}
    if "model_speaker" not in trials.columns:
        return results
    bootstrap = SpeakerBootstrap(
        labels,
        trials["model_speaker"].to_numpy(),
        trials["test_speaker"].to_numpy(),
        None if partitions is None else equalising_weights(partitions, labels),
    )
    drawn = {k: (metrics[k], bootstrap.replicates(scores[k], metrics[k], cost)) for k in scores}
    for name in scores:
        results[name] |= {"speakers": bootstrap.speakers, "intervals": intervals(drawn[name][1])}
    for name, baseline in (baselines or {}).items():
        tests = paired_test(drawn[name], drawn[baseline])
        results[name] |= {"baseline": baseline, "paired": {k: asdict(tests[k]) for k in tests}}
    return results


def to_json(results: Any) -> str:
    """Strict JSON, which has no infinity: an infinite Cllr becomes null."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(inner) for key, inner in value.items()}
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(results), indent=2)
