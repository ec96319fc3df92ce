"""The papers' printed numbers, found by what a network is rather than by what a study calls it."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import yaml

from lightseg.errors import LightsegError, suggestion
from lightseg.reporting.scores import papers_metric
from lightseg.study.base import WORKFLOW, Settings, digest, read_yaml, validate
from lightseg.study.networks import Network, resolve_network
from lightseg.study.recipes import Recipe, resolve_recipe
from lightseg.study.runs import Configuration

FOLDER = WORKFLOW / "published"
COUNTS = {"params_m": "params", "gflops": "gmacs", "gmacs": "gmacs"}
NAMES_3D = COUNTS | {
    "dsc": "dice",
    "sdc": "surface_dice",
    "soft_dice": "soft_dice",
    "tflops_fwd": "tflops",
    "tflops_fwd_bwd": "tflops_training",
    "train_memory_mb": "train_memory",
    "inference_memory_mb": "inference_memory",
    "train_time_ms": "train_step",
}
SCORES = ("dice", "iou", "surface_dice", "soft_dice")


class Setup(Settings):
    """How we read a row or a table: a network of the catalogue, and changes to the paper's recipe."""

    model: str | None = None
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    dataset: str | None = None  # where the table names none
    fold: int | None = None


class Paper(Settings):
    title: str
    numbers: str  # a CSV file beside this one
    axes: Literal[2, 3]
    recipe: str
    input_shape: tuple[int, ...]
    classes: int
    rows: dict[str, Setup]  # by the CSV's `model`, or `model | config`
    tables: dict[str, Setup] = {}
    splits: dict[str, dict[str, int]] = {}  # dataset or source → part → cases
    claims: list[dict[str, Any]] = []

    def recipe_with(self, changes: dict[str, Any]) -> Recipe:
        return _recipe(self.recipe, self.axes, tuple(changes.items()))


@cache
def _recipe(base: str, axes: int, changes: tuple[tuple[str, Any], ...]) -> Recipe:
    return resolve_recipe({"base": base, **dict(changes)}, axes, base)[1]


@dataclass(frozen=True)
class Printed:
    """One number of a paper's table, in the paper's units."""

    paper: Paper
    table: str  # such as simpleunet/XVI
    network: Network
    recipe: Recipe
    dataset: str
    part: str
    fold: int | None
    quantity: str
    mean: str
    std: str = ""

    @property
    def text(self) -> str:
        return f"{self.mean} ± {self.std}" if self.std else self.mean

    @cached_property
    def value(self) -> float | None:
        """None where the paper ran out of memory."""
        return None if self.mean == "OOM" else float(self.mean)


@cache
def papers() -> dict[str, Paper]:
    return {path.stem: validate(Paper, read_yaml(path), str(path)) for path in sorted(FOLDER.glob("*.yaml"))}


def paper(name: str) -> Paper:
    if name not in papers():
        raise LightsegError(f"There is no paper '{name}'. {suggestion(name, papers())}")
    return papers()[name]


@cache
def numbers(name: str) -> list[Printed]:
    with (FOLDER / paper(name).numbers).open(encoding="utf-8", newline="") as stream:
        read = _wide_row if paper(name).axes == 2 else _long_row
        return [printed for row in csv.DictReader(stream) for printed in read(name, row)]


def _wide_row(name: str, row: dict[str, str]) -> Iterator[Printed]:
    source, setup = paper(name), paper(name).rows[row["model"]]
    options = {key: _option(text) for key, _, text in (item.partition("=") for item in row["config"].split())}
    network = resolve_network(str(setup.model), setup.options | options)
    place = (source, f"{name}/{row['table']}", network, source.recipe_with({}), row["dataset"], "test", None)
    for metric in ("dice", "iou"):
        yield Printed(*place, metric, row[f"{metric}_mean"], row[f"{metric}_std"])
    yield from (Printed(*place, quantity, row[column]) for column, quantity in COUNTS.items() if row.get(column))


@cache
def _option(text: str) -> Any:
    return [int(width) for width in text.split("-")] if "-" in text else yaml.safe_load(text)


def _long_row(name: str, row: dict[str, str]) -> Iterator[Printed]:
    source = paper(name)
    if row["metric"] not in NAMES_3D:
        return
    setup = source.rows.get(f"{row['model']} | {row['config']}") or source.rows[row["model"]]
    table = source.tables.get(row["table"], Setup())
    recipe = source.recipe_with(table.recipe | setup.recipe)
    fold = int(row["part"].removeprefix("fold")) - 1 if row["part"].startswith("fold") else table.fold
    part = {"valid": "val", "train": "train"}.get(row["part"], "test")
    network = resolve_network(str(setup.model), setup.options)
    place = (source, f"{name}/{row['table']}", network, recipe, row["dataset"] or table.dataset or "", part, fold)
    yield Printed(*place, NAMES_3D[row["metric"]], row["value"])


def network_key(network: Network) -> str:
    return digest(network.identity)


@cache
def _by_network(axes: int) -> dict[str, list[Printed]]:
    found = defaultdict(list)
    for name, source in papers().items():
        for printed in numbers(name) if source.axes == axes else ():
            found[network_key(printed.network)].append(printed)
    return found


def _about(cell: Configuration) -> list[Printed]:
    return _by_network(cell.dataset.axes).get(network_key(cell.network), [])


def printed_score(
    cell: Configuration, metric: str, part: str, fold: int | None = None, table: str | None = None
) -> Printed | None:
    """The paper's value for this score under the published protocol. Its `recipe` may differ from the cell's."""
    if cell.dataset.published_as is None:
        return None
    if fold is None and len(cell.folds) < (cell.dataset.folds or 0):
        if len(cell.folds) > 1:
            return None
        fold = cell.folds[0]
    found = [
        printed
        for printed in _about(cell)
        if printed.quantity in SCORES
        and (printed.dataset, printed.part, printed.fold) == (cell.dataset.published_as, part, fold)
        and papers_metric(printed.quantity, cell.dataset) == metric
    ]
    return min(found, key=lambda printed: (printed.recipe != cell.recipe, printed.table != table), default=None)


def change_of(cell: Configuration, printed: Printed) -> str:
    """What to say beside a printed score that came from another recipe than the cell's."""
    fewer = cell.recipe.epochs < printed.recipe.epochs and not cell.recipe.min_steps
    return "shortened" if fewer else "other recipe"


def printed_cost(
    cell: Configuration, quantity: str, given: tuple[tuple[int, ...], int] | None, table: str | None = None
) -> Printed | None:
    """`given` is the cell's input shape and number of classes, on which every cost depends."""
    found = [
        printed
        for printed in _about(cell)
        if printed.quantity == quantity and (printed.paper.input_shape, printed.paper.classes) == given
    ]
    return min(found, key=lambda printed: (printed.table != table, -len(printed.mean)), default=None)
