"""What `lightseg check` finds out about a dataset. It reads and splits as training would, and stores no cache."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lightseg.data.contact_sheet import TILE, ContactSheet
from lightseg.data.duplicates import duplicate_groups
from lightseg.data.prepare import read_split
from lightseg.data.splits import Known, make_splits, too_few
from lightseg.data.survey import Survey, survey
from lightseg.errors import LightsegError
from lightseg.records.split import Split
from lightseg.study.datasets import Dataset, fold_numbers, split_file
from lightseg.study.sources import PARTS

_NAMED = 5


@dataclass
class Inspection:
    dataset: Dataset
    found: Survey | None = None
    splits: list[Split] = field(default_factory=list)
    duplicates: list[list[str]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sheet: Path | None = None

    def as_json(self) -> dict[str, Any]:
        folds = [{part: getattr(split, part) for part in PARTS} for split in self.splits]
        first = self.splits[0] if self.splits else None
        return {
            "title": self.dataset.title,
            "cases": list(self.found.index.rows) if self.found else [],
            "splits": folds[0] if folds else {part: [] for part in PARTS},
            "duplicate_groups": self.duplicates,
            "folds": folds if self.dataset.folds else [],
            "related": first.related if first else [],
            "external": first.external if first else {},
            "external_related": first.external_related if first else {},
            "classes": self.found.index.preprocessing.classes if self.found else [],
            "problems": self.problems,
            "notes": self.notes,
        }

    def lines(self) -> Iterator[tuple[str, str]]:
        """Headings and what to say under each."""
        if self.found and self.found.index.rows:
            yield from _contents(self.found)
            copies = sum(map(len, self.duplicates))
            named = _some(" = ".join(group[:_NAMED]) for group in self.duplicates)
            yield "Duplicates", f"{copies} cases in {len(self.duplicates)} groups: {named}" if copies else "none"
        for fold, split in zip(fold_numbers(self.dataset), self.splits, strict=False):
            yield from _parts(split, "Split" if fold is None else f"Fold {fold}")
        yield from (("Note", note) for note in self.notes)
        if self.sheet:
            yield "Contact sheet", str(self.sheet)


def inspect(dataset: Dataset, results: Path, workers: int, sheet: Path | None = None) -> Inspection:
    seen, tiles = Inspection(dataset), ContactSheet()
    try:
        seen.found = found = survey(dataset, (TILE, TILE), workers, tiles.add)
        seen.problems += found.problems
        seen.notes += found.notes
        if not found.index.rows:
            return seen
        if sheet:
            tiles.save(sheet, found.lookups)
            seen.sheet = sheet
        members = defaultdict(list)
        for case, group in zip(found.index.rows, duplicate_groups(found.signatures, dataset.axes), strict=True):
            members[group].append(case)
        seen.duplicates = [cases for cases in members.values() if len(cases) > 1]
        _split(seen, found, results, workers)
    except LightsegError as error:
        seen.problems.append(str(error))
    return seen


def _split(seen: Inspection, found: Survey, results: Path, workers: int) -> None:
    dataset, data, sites = seen.dataset, found.index.preprocessing, {}
    for site in dataset.test_on if data.classes else ():
        other = survey(site, data.size, workers, lambda case, sample: None, data)
        seen.problems += [f"{site.name}: {problem}" for problem in other.problems]
        if other.index.rows:
            sites[site.name] = Known(other.index, other.signatures)
    stored = [split_file(dataset, fold, results) for fold in fold_numbers(dataset)]
    if all(path.exists() for path in stored):
        seen.splits = list(map(read_split, stored))
    elif len(sites) == len(dataset.test_on) and not (found.problems and dataset.given_parts):
        seen.splits = make_splits(dataset, Known(found.index, found.signatures), sites)
    if reason := too_few(seen.splits):
        seen.notes.append(f"This data cannot be trained on, as {reason}")
    if seen.splits and (unlisted := found.index.rows.keys() - seen.splits[0].groups):
        seen.notes.append(f"{len(unlisted)} cases are in no part of the split: {_some(sorted(unlisted))}")


def _contents(found: Survey) -> Iterator[tuple[str, str]]:
    data, rows = found.index.preprocessing, found.index.rows.values()
    sources = Counter(row.source for row in rows)
    merged = f" ({', '.join(f'{source} {count}' for source, count in sources.items())})" if len(sources) > 1 else ""
    yield "Cases", f"{len(rows)}{merged}, {data.axes}D, {data.channels} channel{'s' * (data.channels > 1)}"
    order = -1 if data.axes == 2 else 1  # Pictures are quoted as width × height.
    yield "Sizes", _span([row.placement.original_shape[::order] for row in rows])
    if data.spacing:
        spacings = _span([row.placement.original_spacing for row in rows])
        yield "Spacing", f"{spacings} mm; trained at {_span([data.spacing])} mm"
    if data.classes and found.sizes:
        yield "Labels", ", ".join(f"{name} = {value}" for name, value in zip(data.classes, data.values, strict=True))
        sizes = np.array(list(found.sizes.values()))
        for region, classes in data.regions.items():
            shares = 100 * sizes[:, classes].sum(1) / sizes.sum(1)
            low, middle, high = np.percentile(shares[shares > 0] if shares.any() else 0, (0, 50, 100))
            cover = f"; covers {low:.3g}% to {high:.3g}% of a case, median {middle:.3g}%" if high else ""
            yield "Region", f"{region}: in {np.count_nonzero(shares)} of {len(shares)} cases{cover}"


def _parts(split: Split, heading: str) -> Iterator[tuple[str, str]]:
    counts = ", ".join(f"{len(getattr(split, part))} {part}" for part in PARTS)
    yield heading, f"{counts}; {len(set(split.groups.values()))} groups of patients and duplicates"
    related = set(split.related)
    leaks = {part: [case for case in getattr(split, part) if case in related] for part in ("val", "test")}
    for part, cases in leaks.items():
        if cases:
            yield "Leak", f"{len(cases)} {part} cases have a relative in an earlier part: {_some(cases)}"
    for site, cases in split.external.items():
        overlap = split.external_related[site]
        shared = f"{len(overlap)} have a relative in the training data: {_some(overlap)}" if overlap else "no overlap"
        yield "External", f"{site}: {len(cases)} cases; {shared}"


def _span(rows: list[tuple[float, ...]]) -> str:
    ends = ("×".join(f"{side:.5g}" for side in end) for end in (np.min(rows, 0), np.max(rows, 0)))
    return " to ".join(dict.fromkeys(ends))


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return "; ".join(names[:_NAMED]) + ("; …" if len(names) > _NAMED else "")
