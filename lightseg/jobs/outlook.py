"""What a study says before it starts: how many runs it needs, what is missing, and roughly how long."""

from lightseg.jobs.plan import Plan
from lightseg.records.run import Training
from lightseg.study.base import digest
from lightseg.study.runs import Configuration


def outlook(plan: Plan) -> str:
    total, pending = len(plan.study.runs), len(plan.pending)
    lines = [f"Study {plan.study.name}: {total} runs. Reused {total - pending} records; {pending} to train."]
    lines += _estimate(plan)
    missing = dict.fromkeys(message for run in plan.pending for message in plan.missing_for(run.configuration))
    if missing:
        lines += [f"{pending - len(plan.trainable)} runs wait for data; --keep-going does all the others.", *missing]
    return "\n".join(lines)


def _estimate(plan: Plan) -> list[str]:
    """A timed step of the same network, times the steps that the same data and recipe took."""
    if not plan.trainable:
        return []
    timed: dict[str, Training] = {}
    devices = set()
    for cell in plan.study.cells:
        record = next(filter(None, map(plan.store.read, cell.runs)), None)
        if record and record.training:
            timed[_step_of(cell)] = timed[_length_of(cell)] = record.training
            devices.add(record.provenance.device)
    cells = [run.configuration for run in plan.trainable]
    known = [cell for cell in cells if _step_of(cell) in timed and _length_of(cell) in timed]
    if not known:
        return []
    seconds = sum(timed[_step_of(cell)].step_ms * timed[_length_of(cell)].steps for cell in known) / 1000
    span = f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{max(round(seconds / 60), 1)} min"
    return [f"{len(known)} of them have a timed step, and should take about {span} on {' or '.join(sorted(devices))}."]


def _step_of(cell: Configuration) -> str:
    return digest([cell.network.identity, cell.recipe.size, cell.recipe.batch])


def _length_of(cell: Configuration) -> str:
    return digest([cell.dataset.key, cell.recipe.epochs, cell.recipe.min_steps, cell.recipe.batch])
