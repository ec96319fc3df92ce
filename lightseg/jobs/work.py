"""What a job of each kind does. Each imports only what it needs, and may be repeated without harm."""

from collections.abc import Callable

from lightseg.errors import LightsegError
from lightseg.jobs.plan import Plan, cache_size, find_cell, find_cells, find_runs, needs_preflight, sites
from lightseg.jobs.slots import device_slot, threads
from lightseg.records.store import cost_key
from lightseg.study.runs import PREDICTIONS, Configuration, Run


def missing(plan: Plan, name: str) -> None:
    if messages := plan.missing_for(find_cell(plan.study, name)):
        raise LightsegError("\n".join([*messages, "Or add --keep-going, to finish everything else."]))


def download(plan: Plan, name: str) -> None:
    from lightseg.data.download import download

    for site in sites(find_cell(plan.study, name).dataset):
        if site.downloadable:
            download(site)


def prepare(plan: Plan, name: str) -> None:
    from lightseg.data.prepare import prepare

    cell = find_cell(plan.study, name)
    prepare(cell.dataset, cache_size(cell), plan.store.root, threads())


def preflight(plan: Plan, name: str) -> None:
    from lightseg.models.preflight import try_network

    first = find_cell(plan.study, name)
    cells = {run.configuration.key: run.configuration for run in plan.pending}.values()
    same_data = (
        cell for cell in cells if (cell.dataset.key, cache_size(cell)) == (first.dataset.key, cache_size(first))
    )
    tried = set()
    for cell in filter(needs_preflight, same_data):
        shape, classes = _input_of(cell, plan)
        if (key := cost_key(cell.network, shape, classes)) not in tried:
            tried.add(key)
            try_network(cell.model, cell.network, shape, classes)


def train(plan: Plan, name: str) -> None:
    runs = find_runs(plan.study, name)
    if runs[0].configuration.network.family == PREDICTIONS:
        _score_predictions(runs, plan)
        return
    with device_slot() as alone:
        from lightseg.jobs.train import train_runs

        train_runs(runs, plan.store, alone)


def cost(plan: Plan, name: str) -> None:
    with device_slot(alone=True):
        from lightseg.jobs.cost import record_cost

        for cell in find_cells(plan.study, name):
            record_cost(cell, *_input_of(cell, plan), plan.store)


def verify(plan: Plan, name: str) -> None:
    """Fail the study, after its report, if a run of the table `name`, or of `all`, failed."""
    cells = [cell for table in plan.study.tables if name in ("all", f"table_{table.name}") for cell in table.cells]
    notes = (plan.store.failure(run) for cell in cells for run in cell.runs if not plan.store.find(run))
    if failures := dict.fromkeys(note.read_text(encoding="utf-8") for note in notes if note.is_file()):
        raise LightsegError("\n".join([*failures, "The report shows the other runs."]))


WORK: dict[str, Callable[[Plan, str], None]] = {
    work.__name__: work for work in (missing, download, prepare, preflight, train, cost, verify)
}


def _input_of(cell: Configuration, plan: Plan) -> tuple[tuple[int, ...], int]:
    if known := plan.store.input_of(cell):
        return known
    from lightseg.data.prepare import open_prepared
    from lightseg.training.patch_size import input_size

    prepared = open_prepared(cell.dataset, cache_size(cell), plan.store.root)
    data = prepared.cache.preprocessing
    size = input_size(cell.recipe, prepared.cache, prepared.split(cell.folds[0]).train)
    return (data.channels, *size), len(data.classes)


def _score_predictions(runs: list[Run], plan: Plan) -> None:
    from lightseg.data.prepare import open_prepared
    from lightseg.evaluation.outside import score_predictions
    from lightseg.records.run import NO_DEVICE, Curves, Record
    from lightseg.records.stamp import stamp

    cell = runs[0].configuration
    assert cell.network.folder is not None
    prepared = open_prepared(cell.dataset, cache_size(cell), plan.store.root)
    shape, classes = _input_of(cell, plan)
    for run in runs:
        split = prepared.split(run.fold)
        parts = score_predictions(cell.network.folder, prepared, split, cell, threads())
        about = {"input_shape": shape, "classes": classes, "params": None, "training": None, "curves": Curves()}
        plan.store.write(run, Record(**stamp(run, split, NO_DEVICE), **about, parts=parts))
