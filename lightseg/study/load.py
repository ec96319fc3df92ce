"""From a study's name or file to its tables and runs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, read_yaml, slug, validate
from lightseg.study.datasets import Dataset, resolve_dataset
from lightseg.study.networks import Network, resolve_network
from lightseg.study.predictions import resolve_predictions
from lightseg.study.recipes import layered, resolve_recipe, spell
from lightseg.study.runs import PREDICTIONS, Configuration, Protocol, Study, Table
from lightseg.study.schema import Grid, ModelEntry, StudyFile, TableEntry

STUDIES = WORKFLOW / "studies"
MAX_RUNS = 50_000
MAX_INCLUDES = 32


def find_study(name_or_file: str | Path, folder: Path = Path()) -> Path:
    path = folder / Path(name_or_file).expanduser()
    shipped = {study.stem: study for study in STUDIES.glob("*.yaml")}
    if path.is_file():
        return path.absolute()
    if str(name_or_file) in shipped:
        return shipped[str(name_or_file)]
    raise LightsegError(f"There is no study or file '{name_or_file}'. {suggestion(str(name_or_file), shipped)}")


def load_study(name_or_file: str | Path, results: Path = Path("results")) -> Study:
    """Resolve a study. `results` is where digests of users' data are cached."""
    sources = _read_with_includes(find_study(name_or_file), (), results)
    top = sources[0]
    tables = tuple(table for source in sources for table in source.tables())
    name = top.file.name or top.path.stem
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise LightsegError(f"{top.path}: name {name!r} becomes a folder; use letters, digits, spaces and . + - _")
    published = any("published" in source.file.protocols for source in sources)
    protocols: tuple[Protocol, ...] = ("strict", "published") if published else ("strict",)
    study = Study(
        name=name,
        title=top.file.title or name,
        tables=tables,
        protocols=protocols,
        margin=top.file.margin,
        budget=top.file.budget,
        claims=tuple(dict.fromkeys(claim for source in sources for claim in source.file.claims)),
        figures=tuple(figure for source in sources for figure in source.file.figures),
    )
    _refuse_ambiguous_names(study, top.path)
    return study


@dataclass
class _Source:
    """One study file, under those that include it, outermost first."""

    path: Path
    file: StudyFile
    outer: tuple["_Source", ...]
    results: Path
    _datasets: dict[str, Dataset] = field(default_factory=dict)
    _runs: int = 0

    def tables(self) -> Iterator[Table]:
        entries = self.file.tables or ((TableEntry(title="Comparison"),) if self.file.models else ())
        for entry in entries:
            name = slug(entry.name or entry.published or entry.title).replace("-", "_")
            yield Table(name, entry.title, entry.published, tuple(self._cells(entry)), entry.layout)

    def _dataset(self, name: str) -> Dataset:
        if name not in self._datasets:
            chain = (*self.outer, self)
            source = next((source for source in chain if name in source.file.datasets), None)
            if source is None:
                raise LightsegError(
                    f"{self.path}: no dataset is called '{name}'. {suggestion(name, self.file.datasets)}"
                )
            folds = next((source.file.folds for source in chain if source.file.folds), None)
            given = source.file.datasets[name]
            self._datasets[name] = resolve_dataset(name, given, source.path.parent, folds, self.results)
        return self._datasets[name]

    def _cells(self, table: TableEntry) -> Iterator[Configuration]:
        datasets = [self._dataset(name) for name in table.dataset + table.datasets or self.file.datasets]
        served = set()
        for entry in table.model + table.models or self.file.models:
            for varied in self._combinations(table.vary | entry.grid):
                label, network = self._network(entry, varied)
                # A study may mix 2D and 3D: each network meets the datasets that it suits.
                suited = [dataset for dataset in datasets if network.axes in (None, dataset.axes)]
                if not suited:
                    raise LightsegError(f"{self.path}: {label} is a {network.axes}D network, but no dataset is.")
                for dataset in suited:
                    served.add(dataset.name)
                    yield from self._trainings(table, entry, dataset, label, network, varied)
        for dataset in datasets:
            if dataset.name not in served:
                raise LightsegError(f"{self.path}: {dataset.name} is {dataset.axes}D, but no network is.")

    def _network(self, entry: ModelEntry, varied: dict[str, Any]) -> tuple[str, Network]:
        if entry.predictions is not None:
            label = entry.name or entry.predictions.name
            return label, resolve_predictions(label, self.path.parent / entry.predictions)
        name = entry.model or entry.create or str(entry.name)
        try:
            base = resolve_network(name, {}, self.path.parent)
            network = resolve_network(name, entry.options | varied, self.path.parent)
        except LightsegError as error:
            raise LightsegError(f"{self.path}: {error}") from None
        if entry.stride:
            network = network.model_copy(update={"stride": entry.stride})
        named = entry.name not in (None, name)
        implied = base.options | (entry.options if named else {})
        changed = {key: value for key, value in network.options.items() if (key, value) not in implied.items()}
        return " ".join([entry.name or name, *(f"{key}={spell(value)}" for key, value in changed.items())]), network

    def _trainings(
        self,
        table: TableEntry,
        entry: ModelEntry,
        dataset: Dataset,
        label: str,
        network: Network,
        varied: dict[str, Any],
    ) -> Iterator[Configuration]:
        trained = network.family != PREDICTIONS
        folds: tuple[int | None, ...] = tuple(range(dataset.folds)) if dataset.folds else (None,)
        if dataset.folds and table.only_folds:
            folds = tuple(fold for fold in folds if fold in table.only_folds)
        given_seeds = (*(source.file.seeds for source in self.outer), table.seeds, self.file.seeds)
        seeds = next(filter(None, given_seeds), (0,) if dataset.folds else (0, 1, 2, 3, 4))
        overrides = [source.file.recipe for source in reversed(self.outer)]
        where = f"{self.path}: recipe"
        for variant in (self.file.recipes if trained else ()) or (None,):
            given = layered(self.file.recipe, variant, table.recipe, entry.recipe, *overrides)
            unswept, _ = resolve_recipe(given, dataset.axes, where)
            for swept in self._combinations(self.file.sweep if trained else {}):
                name, recipe = resolve_recipe(layered(given, swept), dataset.axes, where)
                if "name" in given:
                    name = " ".join([name, *(f"{key}={spell(value)}" for key, value in swept.items())])
                self._count(len(seeds) * len(folds))
                yield Configuration(
                    dataset=dataset,
                    model=label,
                    network=network,
                    recipe_name=name if trained else "external",
                    recipe=recipe,
                    seeds=tuple(dict.fromkeys(seeds)) if trained else (0,),
                    folds=folds,
                    tolerance=self.file.tolerance,
                    test=all(source.file.test for source in (*self.outer, self)),
                    varied=varied,
                    sweep=unswept if swept else None,
                    row=entry.row,
                )

    def _combinations(self, grid: Grid) -> Iterator[dict[str, Any]]:
        self._count(0, ahead=math.prod(map(len, grid.values())))
        return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))

    def _count(self, runs: int, ahead: int = 0) -> None:
        self._runs += runs
        if self._runs + ahead > MAX_RUNS:
            raise LightsegError(f"{self.path} asks for more than {MAX_RUNS:,} runs. Split it into several studies.")


def _read_with_includes(path: Path, outer: tuple[_Source, ...], results: Path) -> list[_Source]:
    if any(source.path.samefile(path) for source in outer):
        raise LightsegError(f"{path} includes itself.")
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise LightsegError(f"{path} is not a study: it needs `datasets:` and `models:` at the start of a line.")
    sources = [_Source(path, validate(StudyFile, content, str(path)), outer, results)]
    for name in sources[0].file.include:
        sources += _read_with_includes(find_study(name, path.parent), (*outer, sources[0]), results)
        if len(sources) + len(outer) > MAX_INCLUDES:
            raise LightsegError(f"{path} includes more than {MAX_INCLUDES} studies.")
    return sources


def _refuse_ambiguous_names(study: Study, path: Path) -> None:
    """The report knows a row by its names alone, so two different things must not share them."""
    meanings: dict[tuple[str, ...], Any] = {}

    def claim(name: tuple[str, ...], meaning: Any) -> None:
        if meanings.setdefault(name, meaning) != meaning:
            raise LightsegError(f"{path}: two different {name[0]}s are called '{name[1]}'. Give each its own `name`.")

    for table in study.tables:
        claim(("table", table.name), table)
    for cell in study.cells:
        claim(("dataset", cell.dataset.name), cell.dataset.key)
        claim(("model", cell.model), cell.network.identity)
        claim(("recipe", cell.recipe_name, cell.dataset.name, cell.model), cell.key)
