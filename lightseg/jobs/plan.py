"""The jobs that a study still needs. A record is never a job's declared output, which Snakemake would delete."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from lightseg.errors import LightsegError
from lightseg.records.store import Store, cost_key
from lightseg.study.base import digest, slug
from lightseg.study.datasets import Dataset, is_prepared
from lightseg.study.networks import catalogue
from lightseg.study.runs import PREDICTIONS, Configuration, Run, Study

KINDS = ("missing", "download", "prepare", "preflight", "train", "cost")  # in an order that works
RUNS_PER_JOB = 5
COSTS_PER_JOB = 5  # their keys must fit in a file name
SHORT_3D_EPOCHS = 50

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """`name` is safe in a path and a shell, and is all that a node needs, with the study, to find its work."""

    kind: str
    name: str
    needs: tuple["Job", ...] = field(default=(), compare=False)


def cell_name(cell: Configuration) -> str:
    return f"{slug(cell.model)}_{slug(cell.dataset.name)}_{cell.key}"


def find_cell(study: Study, name: str) -> Configuration:
    key = name.partition(".")[0].rpartition("_")[2]
    for cell in study.cells:
        if cell.key == key:
            return cell
    raise LightsegError(f"The study has no job {name}. If its files changed while it ran, start it again.")


def find_cells(study: Study, name: str) -> list[Configuration]:
    return [find_cell(study, key) for key in name.partition(".")[2].split("+")]


def find_runs(study: Study, name: str) -> list[Run]:
    cell, runs = find_cell(study, name), {run.key: run for run in study.runs}
    keys = [f"{cell.key}-{ending}" for ending in name.partition(".")[2].split("+")]
    if not runs.keys() >= set(keys):
        raise LightsegError(f"The study has no job {name}. If its files changed while it ran, start it again.")
    return [runs[key] for key in keys]


def cache_size(cell: Configuration) -> tuple[int, ...] | None:
    """2D images are cached at the recipe's size; volumes are cached whole."""
    return cell.recipe.size if cell.dataset.axes == 2 else None


def needs_preflight(cell: Configuration) -> bool:
    """Whether the network may refuse its options or return the wrong shape. The catalogue's own are tested."""
    return cell.network.family != PREDICTIONS and cell.network != catalogue().get(cell.network.name)


def sites(dataset: Dataset) -> tuple[Dataset, ...]:
    return dataset, *dataset.test_on


class Plan:
    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self._prepared: dict[str, bool] = {}

    @cached_property
    def pending(self) -> list[Run]:
        """The runs without a record."""
        return [run for run in self.study.runs if not self.store.find(run)]

    @cached_property
    def trainable(self) -> list[Run]:
        return [run for run in self.pending if not self.missing_for(run.configuration)]

    def missing_for(self, cell: Configuration) -> list[str]:
        """How to get the data that only the user can get."""
        messages = [site.missing for site in sites(cell.dataset) if site.missing]
        return messages if messages and not self._is_prepared(cell) else []

    def jobs(self, cells: Sequence[Configuration] | None = None) -> list[Job]:
        """For these cells, or the whole study, in an order that works."""
        cells = self.study.cells if cells is None else cells
        wanted = {run.key for cell in cells for run in cell.runs}
        blocked = (run.configuration for run in self.pending if run.key in wanted)
        missing = {cell.dataset.key: Job("missing", cell_name(cell)) for cell in blocked if self.missing_for(cell)}
        runs = [run for run in self.trainable if run.key in wanted]
        # Of a whole study, every network is tried before any is trained; of one table, only the job's own.
        whole = cells is self.study.cells
        checks = _unique(self._preflights(run.configuration for run in runs))
        trains = [
            Job("train", name, (*self._preparing(cell), *(checks if whole else self._preflights([cell]))))
            for name, cell in self._training(runs)
        ]
        costs = [replace(job, needs=(*job.needs, *checks)) for job in self._costing(cells, training=bool(runs))]
        return _with_needs([*missing.values(), *trains, *costs])

    def _is_prepared(self, cell: Configuration) -> bool:
        key = digest([cell.dataset.key, cache_size(cell)])
        if key not in self._prepared:
            self._prepared[key] = is_prepared(cell.dataset, cache_size(cell), self.store.root)
        return self._prepared[key]

    @cached_property
    def _first_with(self) -> dict[tuple[str, tuple[int, ...] | None], Configuration]:
        return {(cell.dataset.key, cache_size(cell)): cell for cell in reversed(self.study.cells)}

    def _preparing(self, cell: Configuration) -> tuple[Job, ...]:
        if self._is_prepared(cell):
            return ()
        name = cell_name(self._first_with[cell.dataset.key, cache_size(cell)])
        absent = any(site.downloadable for site in sites(cell.dataset))
        return (Job("prepare", name, (Job("download", name),) if absent else ()),)

    def _preflights(self, cells: Iterable[Configuration]) -> list[Job]:
        """One job for each dataset, so that torch is imported once."""
        jobs = []
        for cell in filter(needs_preflight, cells):
            first = self._first_with[cell.dataset.key, cache_size(cell)]
            jobs.append(Job("preflight", cell_name(first), self._preparing(cell)))
        return jobs

    def _training(self, runs: list[Run]) -> Iterable[tuple[str, Configuration]]:
        """Short runs of one configuration share a job, and so its compiled code."""
        by_cell: dict[str, list[Run]] = {}
        for run in runs:
            by_cell.setdefault(run.configuration.key, []).append(run)
        for shared in by_cell.values():
            cell = shared[0].configuration
            per_job = RUNS_PER_JOB if cell.dataset.axes == 2 or cell.recipe.epochs <= SHORT_3D_EPOCHS else 1
            for some in _chunks(shared, per_job):
                yield f"{cell_name(cell)}.{'+'.join(run.key.partition('-')[2] for run in some)}", cell

    def _costing(self, cells: Sequence[Configuration], training: bool) -> list[Job]:
        """Times compare on one kind of hardware only: the one that trains, or else any that has timed every network.

        Only a job can tell what hardware it is on, so it is the job that passes over what has been measured there.
        """
        measurable: dict[str, tuple[Configuration, tuple[Job, ...]]] = {}
        for cell in cells:
            if cell.network.family == PREDICTIONS:
                continue
            if known := self.store.input_of(cell):
                measurable.setdefault(cost_key(cell.network, *known), (cell, ()))
            elif not self.missing_for(cell):
                unknown = digest([cell.network.identity, cell.dataset.key, cell.recipe.size])
                measurable.setdefault(unknown, (cell, self._preparing(cell)))
        if not measurable or (not training and set.intersection(*map(self.store.cost_devices, measurable))):
            return []
        by_needs: dict[tuple[Job, ...], list[Configuration]] = {}
        for cell, needs in measurable.values():
            by_needs.setdefault(needs, []).append(cell)
        return [
            Job("cost", f"{cell_name(some[0])}.{'+'.join(cell.key for cell in some)}", needs)
            for needs, sharing in by_needs.items()
            for some in _chunks(sharing, COSTS_PER_JOB)
        ]


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def _unique(jobs: Iterable[Job]) -> list[Job]:
    return list(dict.fromkeys(jobs))


def _with_needs(jobs: list[Job]) -> list[Job]:
    level, found = jobs, list(jobs)
    while level := _unique(need for job in level for need in job.needs):
        found += level
    return sorted(_unique(found), key=lambda job: KINDS.index(job.kind))
