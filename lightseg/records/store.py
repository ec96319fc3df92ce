"""Where records, weights and unfinished runs lie."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from lightseg.atomic import write_text
from lightseg.errors import LightsegError
from lightseg.records.cost import Cost
from lightseg.records.run import NO_DEVICE, Record, Stored
from lightseg.study.base import WORKFLOW, digest, slug
from lightseg.study.networks import Network, catalogue
from lightseg.study.runs import Configuration, Run

SHIPPED = WORKFLOW.parent / "results" / "public"

S = TypeVar("S", bound=Stored)


@dataclass(frozen=True)
class Store:
    """The `results` folder of the working directory, backed by the records that ship with lightseg.

    With `retrain`, runs are a second, separate set, so that a reader can check the first.
    """

    root: Path = Path("results")
    retrain: bool = False

    @property
    def _own(self) -> Path:
        return self.root / "retrained" if self.retrain else self.root

    @property
    def _shelves(self) -> list[Path]:
        return [self._own / "public", self._own / "private", *([] if self.retrain else [SHIPPED])]

    def _shelf_for(self, cell: Configuration) -> Path:
        sites = (cell.dataset, *cell.dataset.test_on)
        public = all(site.public for site in sites) and cell.network.source is None
        return self._own / ("public" if public else "private")

    def find(self, run: Run) -> Path | None:
        candidates = (shelf / "runs" / f"{run.key}.json" for shelf in self._shelves)
        return next((path for path in candidates if path.is_file()), None)

    def read(self, run: Run) -> Record | None:
        path = self.find(run)
        if path is None:
            return None
        record = _read(Record, path)
        if record.key != run.key:
            raise LightsegError(f"{path} holds the run {record.key}. Give the file that name again.")
        return record

    def write(self, run: Run, record: Record) -> None:
        write_text(self._shelf_for(run.configuration) / "runs" / f"{run.key}.json", _text(record))

    def records(self) -> Iterator[Record]:
        """Every record, of any study, once."""
        paths = {path.name: path for shelf in reversed(self._shelves) for path in shelf.glob("runs/[!.]*.json")}
        return (_read(Record, path) for _, path in sorted(paths.items()))

    def cost_paths(self, key: str) -> list[Path]:
        """One for each kind of hardware, own measurements first."""
        shelves = reversed(self._shelves)
        found = {path.name: path for shelf in shelves for path in sorted(shelf.glob(f"cost/{key}-*.json"))}
        return list(reversed(found.values()))

    def cost_devices(self, key: str) -> set[str]:
        """The kinds of hardware that have timed it."""
        return {path.stem.partition("-")[2] for path in self.cost_paths(key)} - {NO_DEVICE}

    def costs(self, key: str) -> list[Cost]:
        return [_read(Cost, path) for path in self.cost_paths(key)]

    def write_cost(self, cell: Configuration, cost: Cost) -> None:
        write_text(self._shelf_for(cell) / "cost" / f"{cost.key}-{slug(cost.provenance.device)}.json", _text(cost))

    def input_of(self, cell: Configuration) -> tuple[tuple[int, ...], int] | None:
        """The network's input shape and number of classes, if the catalogue or a record tells them."""
        dataset, size = cell.dataset, cell.recipe.size
        if dataset.channels and dataset.classes and size:
            return (dataset.channels, *size), dataset.classes
        record = next(filter(None, map(self.read, cell.runs)), None)
        return (record.input_shape, record.classes) if record else None

    def weights(self, run: Run) -> Path:
        return self._own / "weights" / f"{_readable(run.configuration.network)}-{run.key}.safetensors"

    def checkpoint(self, run: Run) -> Path:
        return self._own / "unfinished" / f"{run.key}.safetensors"

    def failure(self, run: Run) -> Path:
        return self._own / "unfinished" / f"{run.key}.failed"

    def lock(self, run: Run) -> Path:
        return self._own / "locks" / f"{run.key}.lock"


def cost_key(network: Network, input_shape: tuple[int, ...], classes: int) -> str:
    return digest([network.identity, input_shape, classes])


def _readable(network: Network) -> str:
    # The family, not the label: every study that shares the run must find the same file.
    return slug(network.family) if network.name in catalogue() else "network"


def _text(stored: Stored) -> str:
    """A line for each field: small, yet readable in a diff."""
    fields = stored.model_dump(mode="json").items()
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in fields)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _read(kind: type[S], path: Path) -> S:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if any(problem["loc"] == ("format",) and problem["type"] == "literal_error" for problem in error.errors()):
            raise LightsegError(f"{path} was written by a newer lightseg. Upgrade to read it.") from None
        problem = error.errors()[0]["msg"]
        raise LightsegError(f"{path} is damaged ({problem}). Restore it, or delete it to run it again.") from None
