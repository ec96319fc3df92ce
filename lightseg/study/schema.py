"""A study file, as users write it. docs/studies.md is its manual."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from lightseg.study.base import Settings
from lightseg.study.runs import Budget, Protocol

MAX_SEEDS = 1000


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _counted(seeds: Any) -> Any:
    if isinstance(seeds, list | tuple):
        return seeds
    if not re.fullmatch(r"\d+", str(seeds)) or not 1 <= int(seeds) <= MAX_SEEDS:
        raise ValueError(f"give a number from 1 to {MAX_SEEDS} or a list of seeds, not {seeds!r}")
    return list(range(int(seeds)))


def _by_name(datasets: Any) -> Any:
    names = _listed(datasets)
    return dict.fromkeys(names) if all(isinstance(name, str) for name in names) else datasets


Seeds = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], BeforeValidator(_counted), Field(min_length=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]
RecipeEntry = Annotated[dict[str, Any], BeforeValidator(lambda name: {"base": name} if isinstance(name, str) else name)]


class ModelEntry(Settings):
    name: str | None = None  # its label, and the network too unless one of the next three is given
    model: str | None = None
    create: str | None = None
    predictions: Path | None = None
    options: dict[str, Any] = {}
    grid: Grid = {}  # a row for each combination of these options
    stride: PositiveInt | None = None
    recipe: RecipeEntry | None = None
    row: dict[str, Any] = {}

    @model_validator(mode="after")
    def _names_one_network(self) -> Self:
        sources = [source for source in (self.model, self.create, self.predictions) if source is not None]
        if len(sources) > 1 or not (sources or self.name):
            raise ValueError("give a name, with at most one of model, create and predictions")
        return self


Model = Annotated[ModelEntry, BeforeValidator(lambda name: {"name": name} if isinstance(name, str) else name)]
Models = Annotated[tuple[Model, ...], BeforeValidator(_listed)]


class TableEntry(Settings):
    """What it leaves out is the study's."""

    title: str
    name: str | None = None
    published: str | None = None
    dataset: Names = ()
    datasets: Names = ()
    model: Models = ()
    models: Models = ()
    vary: Grid = {}
    recipe: RecipeEntry | None = None
    seeds: Seeds | None = None
    only_folds: tuple[NonNegativeInt, ...] | None = None
    layout: dict[str, Any] = {}


class StudyFile(Settings):
    name: str | None = None  # the file's by default
    title: str | None = None
    include: Names = ()  # other studies; datasets, recipe and seeds given here override theirs
    datasets: Annotated[dict[str, Any], BeforeValidator(_by_name)] = {}
    models: Models = ()
    recipe: RecipeEntry | None = None
    recipes: tuple[RecipeEntry, ...] = ()  # each changes `recipe`, and every network is trained with each
    sweep: Grid = {}  # recipe settings; each network's best combination is chosen on validation
    seeds: Seeds | None = None  # five by default, or one with folds
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    protocols: Annotated[tuple[Protocol, ...], BeforeValidator(_listed)] = ()
    margin: Annotated[float, Field(ge=0, le=0.25)] = 0.01
    tolerance: PositiveFloat = 1.0
    test: bool = True
    budget: Budget = Budget()
    claims: Names = ()
    figures: tuple[dict[str, Any], ...] = ()
    tables: tuple[TableEntry, ...] = ()

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.include and not (self.datasets and (self.models or self.tables)):
            raise ValueError("a study needs `datasets` and `models`")
        return self
