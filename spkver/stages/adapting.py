"""Making a new system from a trained one and some audio from where it will be used."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from spkver.errors import SpkverError
from spkver.runner.filling import Filler
from spkver.stages.adaptation_data import Item, Plan, plan_adaptation
from spkver.stages.workspace import (
    SHARD_SECONDS,
    as_record,
    as_voiceprint,
    cut_key,
    method_of,
    workspace,
)
from spkver.storage import Arrays, nest, unnest
from spkver.system.adapting import Adaptation, adapt_system
from spkver.system.files import check_vacant, is_stored_file
from spkver.system.sample import Sample
from spkver.system.sides import describe_side
from spkver.system.trained import Described, TrainedSystem

log = logging.getLogger(__name__)


def adapt(
    data: str | Path,
    exp: str | Path,
    out: str | Path,
    *,
    unlabelled: bool = False,
    channel: int | None = None,
    jobs: int | None = None,
    cluster: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    allow_commands: bool = False,
    force: bool = False,
) -> Adaptation:
    """Adapt a system to a split, a data directory or a folder of audio, and write it to `out`.

    With speakers or labelled trials it is also recalibrated, unless `unlabelled` is set. Its
    voiceprints stay valid. Without `force`, `out` may replace nothing but the same system.
    """
    exp, out = Path(exp), Path(out).absolute()
    if not is_stored_file(out):  # A stored file is compared once the new system is known.
        check_vacant(out, force)
    system = TrainedSystem.load(exp, plugins)
    system.fusion  # noqa: B018 (refuses a system that is not calibrated, before any work)
    plan = plan_adaptation(Path(data), unlabelled, allow_commands, channel)
    method = method_of(system, exp, __file__)
    log.info("Listening to %d recordings.", len(plan.items))
    with workspace(out, system, jobs, cluster) as (work, executor):
        stored = Filler(executor, work / "unfinished", SHARD_SECONDS).fill_one(
            work / "sample",
            partial(describe_item, system),
            {str(place): item for place, item in enumerate(plan.items)},
            sizes=[sum(cut.seconds for cut in item.cuts) for item in plan.items],
            key=lambda item: (method, item.enrolled, [*map(cut_key, item.cuts)]),
            label="Listening",
        )
        records = [stored[str(place)].load() or {} for place in range(len(plan.items))]
    try:
        adapted, adaptation = adapt_system(system, sample_of(system, plan, records))
    except SpkverError as error:
        raise SpkverError(f"{data}: {error}") from None
    adapted.save(out, force)
    adaptation.notes[:0] = plan.notes
    return adaptation


def describe_item(system: TrainedSystem, item: Item) -> Arrays:
    heard = [system.listen(cut.raw()) for cut in item.cuts]
    record = as_record(system.enrol(heard)) if item.enrolled else {}
    for name, test in system.represent(heard[0]).items():
        record |= nest(f"tests/{name}", test or {})
    return record | {"test_side": describe_side(heard[:1])}


def sample_of(system: TrainedSystem, plan: Plan, records: Sequence[Arrays]) -> Sample:
    """`records` holds what `describe_item` gave for each of the plan's items."""
    tests, voiceprints = [], {}
    for place, (item, record) in enumerate(zip(plan.items, records, strict=True)):
        own = {name: unnest(f"tests/{name}", record) or None for name in system.subsystems}
        tests.append(Described(item.cuts[0].name, own, record["test_side"]))
        if item.enrolled:
            voiceprints[place] = as_voiceprint(system, record)
    return Sample(tests, voiceprints, plan.pairs, plan.speakers, plan.target)
