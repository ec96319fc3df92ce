"""A resolved study: tables of configurations, each trained as one or more runs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import PositiveFloat

from lightseg.study.base import Settings, digest
from lightseg.study.datasets import Dataset
from lightseg.study.networks import Network
from lightseg.study.recipes import Recipe

# Raise one when a change alters the weights or the scores that the same settings give.
LOOP_REVISION = 1
SCORING_REVISION = 1

# The family of a "network" that is another tool's masks, lying in `Network.folder`.
PREDICTIONS = "predictions"

Protocol = Literal["strict", "published"]


@dataclass(frozen=True, eq=False)
class Configuration:
    """One network with one recipe on one dataset: a cell of a table."""

    dataset: Dataset
    model: str  # label, unique in the study for this network
    network: Network
    recipe_name: str  # label, unique in the study for this recipe
    recipe: Recipe
    seeds: tuple[int, ...]
    folds: tuple[int | None, ...]
    tolerance: float = 1.0  # of surface Dice, in millimetres or pixels
    test: bool = True  # False leaves the test set unscored, for a search
    varied: dict[str, Any] = field(default_factory=dict)  # the options that a table's `vary` or a `grid` set
    sweep: str | None = None  # cells of one dataset, model and `sweep` compete on validation; it names their recipe
    row: dict[str, Any] = field(default_factory=dict)  # what the study says about its row, for the report

    @cached_property
    def identity(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset.identity,
            "network": self.network.identity,
            "recipe": self.recipe.identity if self.network.family != PREDICTIONS else {},
            "scoring": {"revision": SCORING_REVISION, "tolerance": self.tolerance, "test": self.test},
            "loop": LOOP_REVISION,
        }

    @cached_property
    def key(self) -> str:
        return digest(self.identity)

    @cached_property
    def runs(self) -> tuple["Run", ...]:
        return tuple(Run(self, seed, fold) for fold in self.folds for seed in self.seeds)


@dataclass(frozen=True, eq=False)
class Run:
    configuration: Configuration
    seed: int
    fold: int | None  # from 0

    @cached_property
    def key(self) -> str:
        fold = "" if self.fold is None else f"-fold{self.fold}"
        return f"{self.configuration.key}{fold}-seed{self.seed}"

    def __str__(self) -> str:
        cell = self.configuration
        fold = "" if self.fold is None else f", fold {self.fold}"
        return f"{cell.model} on {cell.dataset.name}{fold}, seed {self.seed}"


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # safe in a path; its Snakemake target is `table_<name>`
    title: str
    published: str | None  # such as simpleunet/VIII
    cells: tuple[Configuration, ...]
    layout: dict[str, Any]  # for the report


class Budget(Settings):
    params: PositiveFloat | None = None
    latency_ms: PositiveFloat | None = None


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    title: str
    tables: tuple[Table, ...]
    protocols: tuple[Protocol, ...]
    margin: float  # in Dice, from 0 to 1
    budget: Budget
    claims: tuple[str, ...]  # papers whose claims are audited
    figures: tuple[dict[str, Any], ...]  # for the report

    @cached_property
    def cells(self) -> tuple[Configuration, ...]:
        return tuple(cell for table in self.tables for cell in table.cells)

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """Each once, however many tables show it."""
        return tuple({run.key: run for cell in self.cells for run in cell.runs}.values())
