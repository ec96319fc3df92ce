"""A study's records, read once, and the scores that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lightseg.errors import LightsegError
from lightseg.records.run import Record
from lightseg.records.store import Store
from lightseg.reporting import statistics
from lightseg.reporting.names import with_distinct_titles
from lightseg.reporting.scores import STRICT, Cases, Rules
from lightseg.reporting.statistics import Estimate, Sample
from lightseg.study.datasets import Dataset
from lightseg.study.runs import Configuration, Run, Study


@dataclass(frozen=True)
class View:
    """Which score of a configuration is meant."""

    metric: str = "dice"
    part: str = "test"
    rules: Rules = STRICT
    region: str | None = None  # None: the mean over regions
    folds: frozenset[int | None] | None = None
    sizes: tuple[float, float] | None = None  # only lesions whose share of the image is above one and up to the other


@dataclass(frozen=True)
class Score:
    values: list[float]  # one for each run
    planned: int

    @property
    def mean(self) -> float:
        return statistics.settled(np.mean(self.values))

    @property
    def std(self) -> float | None:
        return statistics.settled(np.std(self.values, ddof=1)) if len(self.values) > 1 else None


class Results:
    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = with_distinct_titles(study), store
        self._records = {run.key: store.read(run) for run in study.runs}
        self._cases: dict[tuple[str, str, Rules], Cases] = {}
        self._places: dict[tuple[tuple[str, ...], str, Rules], tuple[list[str], list[np.ndarray]]] = {}
        for cells in self.by_dataset.values():
            self._check_one_split(cells)

    @cached_property
    def cells(self) -> list[Configuration]:
        """Each labelled configuration once, from the table that gives it the most runs."""
        fullest: dict[tuple[str, str, str], Configuration] = {}
        for cell in self.study.cells:
            label = (cell.dataset.name, cell.model, cell.recipe_name)
            if label not in fullest or len(cell.runs) > len(fullest[label].runs):
                fullest[label] = cell
        return list(fullest.values())

    @cached_property
    def by_dataset(self) -> dict[str, list[Configuration]]:
        """The cells that have a finished run."""
        cells = defaultdict(list)
        for cell in filter(self.finished, self.cells):
            cells[cell.dataset.name].append(cell)
        return dict(cells)

    def record(self, run: Run) -> Record | None:
        return self._records[run.key]

    def finished(self, cell: Configuration) -> list[Record]:
        return [record for run in cell.runs if (record := self._records[run.key])]

    def parts(self, cell: Configuration) -> list[str]:
        return list(dict.fromkeys(part for record in self.finished(cell) for part in record.parts))

    def regions(self, cell: Configuration) -> list[str]:
        parts = [part for record in self.finished(cell)[:1] for part in record.parts.values()]
        return list(parts[0].scorings[0].regions) if parts else []

    def cases(self, record: Record, part: str, rules: Rules = STRICT) -> Cases:
        key = (record.key, part, rules)
        if key not in self._cases:
            self._cases[key] = Cases(record.parts[part], rules)
        return self._cases[key]

    def has_empty_references(self, dataset: Dataset) -> bool:
        return dataset.name in self._with_empty_references

    @cached_property
    def _with_empty_references(self) -> set[str]:
        return {
            name
            for name, cells in self.by_dataset.items()
            for record in {record.fold: record for cell in cells for record in self.finished(cell)}.values()
            if not all(self.cases(record, part).has_lesion.all() for part in record.parts)
        }

    def ranking(self, cell: Configuration, part: str | None = None) -> View:
        """The score by which networks are ranked: predicting nothing must not look good."""
        metric = "dice_lesion" if self.has_empty_references(cell.dataset) else "dice"
        return View(metric, part or ("test" if cell.test else "val"))

    def score(self, cell: Configuration, view: View) -> Score | None:
        values = [float(statistics.ratio(top.sum(1), bottom.sum(1))) for _, top, bottom in self._terms(cell, view)]
        planned = sum(view.folds is None or run.fold in view.folds for run in cell.runs)
        return Score(values, planned) if values else None

    def estimate(self, cell: Configuration, view: View) -> Estimate | None:
        found = self._sample(cell, view)
        return statistics.estimate(found[1]) if found else None

    def samples(self, cells: Sequence[Configuration], view: View) -> list[Sample] | None:
        """On the folds that all of them have finished, or None if they share no cases."""
        folds = [frozenset(record.fold for record, _, _ in self._terms(cell, view)) for cell in cells]
        shared = replace(view, folds=frozenset.intersection(*folds))
        found = [each for cell in cells if (each := self._sample(cell, shared))]
        if not found or any(groups != found[0][0] for groups, _ in found):
            return None
        return [sample for _, sample in found]

    def difference(self, first: Configuration, second: Configuration, view: View) -> Estimate | None:
        samples = self.samples([first, second], view)
        return statistics.difference(*samples) if samples else None

    def best(self, cells: Sequence[Configuration], part: str) -> Configuration | None:
        """The highest ranking score, on the folds that all have finished: folds differ more than networks do."""
        cells = [cell for cell in cells if part in self.parts(cell)]
        folds = [frozenset(record.fold for record in self.finished(cell)) for cell in cells]
        shared = frozenset.intersection(*folds) if folds else None
        scores = [self.score(cell, replace(self.ranking(cell, part), folds=shared or None)) for cell in cells]
        ranked = [(score.mean, cell) for score, cell in zip(scores, cells, strict=True) if score]
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def chosen(self, cells: Iterable[Configuration]) -> list[Configuration]:
        """The cells, with each sweep reduced to its winner on validation."""
        sweeps = defaultdict(list)
        for index, cell in enumerate(cells):
            sweeps[(cell.dataset.name, cell.model, cell.sweep) if cell.sweep else index].append(cell)
        kept = []
        for rivals in sweeps.values():
            winner = self.best(rivals, "val") if len(rivals) > 1 else None
            kept += [winner] if winner else rivals
        return kept

    def failures(self) -> list[tuple[Run, str]]:
        paths = [(run, self.store.failure(run)) for run in self.study.runs if self.record(run) is None]
        return [(run, path.read_text(encoding="utf-8").strip()) for run, path in paths if path.is_file()]

    def _terms(self, cell: Configuration, view: View) -> list[tuple[Record, np.ndarray, np.ndarray]]:
        found = []
        for record in self.finished(cell):
            if view.part not in record.parts or (view.folds is not None and record.fold not in view.folds):
                continue
            cases = self.cases(record, view.part, view.rules)
            terms = cases.terms(view.metric, view.region)
            if terms and view.sizes:
                inside = (view.sizes[0] < cases.sizes) & (cases.sizes <= view.sizes[1])
                terms = terms[0] * inside, terms[1] * inside
            if terms and terms[1].any():
                found.append((record, *terms))
        return found

    def _sample(self, cell: Configuration, view: View) -> tuple[list[str], Sample] | None:
        runs = self._terms(cell, view)
        if not runs:
            return None
        groups, places = self._place([record for record, _, _ in runs], view)
        sums = np.zeros((2, len(groups), len(runs), len(runs[0][1])))
        for index, ((_, *terms), place) in enumerate(zip(runs, places, strict=True)):
            for side, rows in enumerate(terms):
                for term, row in enumerate(rows):
                    sums[side, :, index, term] = np.bincount(place, row, len(groups))
        # Pooled scores are the exception: there an empty case counts as soon as some network marks a lesion in it.
        counted = np.flatnonzero(sums[1].any(axis=(1, 2)) | view.metric.endswith("_pooled"))
        sample = statistics.resample(sums[0, counted], sums[1, counted], [record.fold for record, _, _ in runs])
        return groups, sample

    def _place(self, records: list[Record], view: View) -> tuple[list[str], list[np.ndarray]]:
        """All groups of these runs, and for each run the position of each case's group."""
        key = (tuple(record.key for record in records), view.part, view.rules)
        if key not in self._places:
            scored = [self.cases(record, view.part, view.rules).groups for record in records]
            position = {group: index for index, group in enumerate(sorted(set().union(*scored)))}
            self._places[key] = list(position), [np.array([position[group] for group in run]) for run in scored]
        return self._places[key]

    def _check_one_split(self, cells: list[Configuration]) -> None:
        seen: dict[int | None, Record] = {}
        for record in (record for cell in cells for record in self.finished(cell)):
            first = seen.setdefault(record.fold, record)
            if first.split_digest != record.split_digest:
                raise LightsegError(
                    f"{cells[0].dataset.name}: the runs {first.key} and {record.key} have different splits, so they "
                    "cannot be compared. Delete the record made from the other copy of the data, or use --retrain."
                )
