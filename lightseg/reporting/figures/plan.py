"""Which figures a study wants: its `figures`, or the usual ones."""

from dataclasses import dataclass
from typing import Literal, get_args

from lightseg.errors import LightsegError, suggestion
from lightseg.reporting.names import dataset_slugs
from lightseg.reporting.results import Results
from lightseg.study.base import Settings, slug, validate
from lightseg.study.runs import Configuration, Study, Table
from lightseg.study.schema import Names

Kind = Literal[
    "parameters",
    "latency",
    "gpu-latency",
    "differences",
    "curves",
    "stages",
    "ablation",
    "samples",
    "examples",
    "features",
]
WITH_IMAGES = ("samples", "examples", "features")


class Wanted(Settings):
    """What it leaves out is not restricted."""

    kind: Kind
    name: str | None = None
    tables: Names = ()
    datasets: Names = ()
    models: Names = ()


@dataclass(frozen=True)
class Job:
    kind: Kind
    name: str
    cells: list[Configuration]  # of one dataset, except in an ablation
    tables: list[Table]


def plan(results: Results) -> list[Job]:
    study = results.study
    wanted = [validate(Wanted, given, "figures") for given in study.figures]
    if not wanted:
        wanted = [Wanted(kind=kind) for kind in get_args(Kind) if kind != "ablation"]
        varied = tuple(table.name for table in study.tables if any(cell.varied for cell in table.cells))
        wanted += [Wanted(kind="ablation", tables=varied)] if varied else []
    jobs: dict[str, Job] = {}
    for figure in wanted:
        tables, cells = _select(figure, study)
        cells = results.chosen(cells)
        stem = slug(figure.name or figure.kind)
        datasets = dataset_slugs(study) if figure.kind != "ablation" else {}
        groups = {f"{stem}-{end}": [c for c in cells if c.dataset.name == name] for name, end in datasets.items()}
        for name, members in (groups or {stem: cells}).items():
            if members and name in jobs:
                raise LightsegError(f"figures: two would be called '{name}'. Give each its own `name`.")
            jobs |= {name: Job(figure.kind, name, members, tables)} if members else {}
    return list(jobs.values())


def unfinished(cells: list[Configuration], results: Results) -> str:
    """For a caption: a figure has no room to say "3 of 5 runs" at each mark."""
    done, planned = sum(len(results.finished(cell)) for cell in cells), sum(len(cell.runs) for cell in cells)
    return f" From {done} of {planned} runs; the tables say which." if done < planned else ""


def _select(figure: Wanted, study: Study) -> tuple[list[Table], list[Configuration]]:
    known = {
        "table": (figure.tables, {table.name for table in study.tables}),
        "dataset": (figure.datasets, {cell.dataset.name for cell in study.cells}),
        "model": (figure.models, {cell.model for cell in study.cells}),
    }
    for kind, (asked, names) in known.items():
        for name in sorted(set(asked) - names):
            raise LightsegError(f"figures: the study has no {kind} '{name}'. {suggestion(name, names)}")
    tables = [table for table in study.tables if table.name in (figure.tables or [table.name])]
    cells = [
        cell
        for table in tables
        for cell in table.cells
        if cell.dataset.name in (figure.datasets or [cell.dataset.name])
    ]
    if figure.models:
        cells = [cell for model in figure.models for cell in cells if cell.model == model]
    distinct: dict[tuple[str, str, str], Configuration] = {}
    for cell in cells:
        distinct.setdefault((cell.dataset.name, cell.model, cell.recipe_name), cell)
    return tables, list(distinct.values())
