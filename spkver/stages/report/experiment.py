"""An experiment's report: all that the report asks of an experiment is here."""

import json
from pathlib import Path

from spkver.evaluation.costs import Cost
from spkver.evaluation.measure import Results
from spkver.stages.experiment import Experiment
from spkver.stages.report.build import Facts, Mapper, build_report
from spkver.stages.report.folders import write_files
from spkver.stages.report.pitch_fits import pitch_fits
from spkver.stages.report.splits import SEXES, Systems, load_split, read_leaks
from spkver.stages.scores import read_abstentions

BASELINES = {"fused": "cepstral", "network+pitch": "network", "network+cepstra": "network"}
MOST_TRIALS_SENT = 500_000
"""More are measured in this process, as sending them to workers takes several copies of them."""


def write_report(exp: Experiment, cost: Cost, folder: Path) -> str:
    """Fill `folder`, and return the table of results."""
    fusions = fusion_names(exp)
    baselines = {k: base for k, base in BASELINES.items() if k in fusions and base in fusions}
    names = [*fusions, *exp.system.subsystems]
    tables = {split: load_split(exp.path, split, names) for split in exp.splits()}
    systems = Systems("fused", fusions, baselines)
    few = sum(table.height for table in tables.values()) <= MOST_TRIALS_SENT
    run: Mapper = exp.executor.map if few else map
    files = build_report(tables, systems, cost, _facts(exp, cost), run)
    write_files(folder, files)
    return files["results.txt"].decode()


def fusion_names(exp: Experiment) -> list[str]:
    """The names of the experiment's calibrated scores, with `fused` last."""
    return sorted(exp.system.fusions, key=lambda name: name == "fused")


def _facts(exp: Experiment, cost: Cost) -> Facts:
    summaries = {name: exp.path / "fusion" / f"{name}.json" for name in fusion_names(exp)}
    pooled = "Trials are pooled. For NIST's equalised costs, run `spkver eval`."
    return Facts(
        name=exp.path.name,
        recipe=exp.recipe.name,
        description=" ".join(exp.recipe.description.split()),
        notes=[pooled] if cost.partitions else [],
        training=_training_size(exp),
        fusion={k: json.loads(file.read_bytes()) for k, file in summaries.items() if file.exists()},
        abstentions={
            split: {k: read_abstentions(exp.path, k, split) for k in exp.system.subsystems}
            for split in exp.splits()
        },
        leaks={split: read_leaks(exp.path, split) for split in exp.splits()},
        pitch_fits=pitch_fits(exp),
        seconds={stage: seconds for stage, seconds in exp.stage_seconds().items() if seconds},
        config=exp.config_text(),
    )


def _training_size(exp: Experiment) -> Results:
    utterances = exp.utterances("train")
    sexes = list({utterance.speaker: utterance.sex for utterance in utterances}.values())
    return {
        "speakers": len(sexes),
        "sexes": {sex: sexes.count(sex) for sex in SEXES},
        "recordings": len(utterances),
        "seconds": sum(utterance.seconds for utterance in utterances),
    }
