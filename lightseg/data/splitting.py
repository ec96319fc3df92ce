"""Dividing cases into parts. The result depends on ids, groups and the seed, never on labels, order or place."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lightseg.data.cache import Row
from lightseg.errors import LightsegError
from lightseg.study.base import slug
from lightseg.study.datasets import Dataset
from lightseg.study.sources import PARTS, SplitRule, catalogue

Parts = dict[str, list[str]]
Unit = list[str]  # cases that stay together


def divide(dataset: Dataset, rows: Mapping[str, Row], groups: Mapping[str, int]) -> list[Parts]:
    """The sorted parts of each fold. With too few cases, some are empty."""
    rule = SplitRule(**{key: value for key, value in dataset.split.items() if key in SplitRule.model_fields})

    def units(cases: Iterable[str], apart: bool = rule.by == "image") -> list[Unit]:
        together = defaultdict(list)
        for case in sorted(cases):
            together[case if apart else groups[case]].append(case)
        return sorted(together.values(), key=lambda unit: hashlib.sha256(f"{rule.seed}/{unit[0]}".encode()).digest())

    given = {part: [case for case, row in rows.items() if (row.part or "train") == part] for part in PARTS}
    if not given["test"]:
        given |= {"val": [], "test": given["val"]}
    if dataset.given_parts:
        folds = [_named(parts, rows) for parts in dataset.given_parts]
    elif rule.given and given["test"] and rule.folds:
        dealt = _deal(units(given["train"] + given["val"]), rule.folds)
        folds = [{"train": rest, "val": own, "test": given["test"]} for own, rest in dealt]
    elif rule.given and given["test"]:
        folds = [given]
    elif dataset.split.get("required"):
        raise LightsegError("this data comes with no test part. Remove `split: publisher`.")
    elif rule.folds:
        folds = [{"train": rest, "val": [], "test": own} for own, rest in _deal(units(rows), rule.folds)]
    else:
        return [_sorted(_by_source(units(rows), rows, rule, dataset))]
    for parts in folds:
        if rule.validation and not parts["val"]:
            parts |= {
                part: cases
                for part, cases in _by_ratio(units(parts["train"]), (*rule.ratio[:2], 0)).items()
                if part != "test"
            }
    return list(map(_sorted, folds))


def _sorted(parts: Parts) -> Parts:
    return {part: sorted(parts[part]) for part in PARTS}


def _by_source(units: list[Unit], rows: Mapping[str, Row], rule: SplitRule, dataset: Dataset) -> Parts:
    """Each source of a merged dataset is split by itself: under the paper's rule, by its own counts."""
    merged = catalogue().get(dataset.content.get("catalogue", ""))
    parts: Parts = {part: [] for part in PARTS}
    for source in dataset.sources:
        own = catalogue()[source.name].paper if merged and merged.sources and rule == merged.paper else None
        shares = _by_ratio([unit for unit in units if rows[unit[0]].source == source.name], (own or rule).ratio)
        for part in PARTS:
            parts[part] += shares[part]
    return parts


def _by_ratio(units: list[Unit], ratio: Sequence[float]) -> Parts:
    """Test and then val take the first units that fit. Each gets at least one, while one is left to train on."""
    total, parts = sum(map(len, units)), {}
    for part, share in ("test", ratio[2]), ("val", ratio[1]):
        room = round(total * share / sum(ratio))
        taken: set[int] = set()
        spare = len(units) - 1 - (part == "test" and ratio[1] > 0 and len(units) > 2)
        for index, unit in enumerate(units):
            if len(unit) <= room and len(taken) < spare:
                taken.add(index)
                room -= len(unit)
        if share and not taken and spare > 0:
            taken.add(min(range(len(units)), key=lambda index: len(units[index])))
        parts[part] = [case for index in taken for case in units[index]]
        units = [unit for index, unit in enumerate(units) if index not in taken]
    return parts | {"train": [case for unit in units for case in unit]}


def _deal(units: list[Unit], count: int) -> list[tuple[list[str], list[str]]]:
    """The cases of each fold, and all the others. The largest units go first, each to the smallest fold."""
    folds: list[list[str]] = [[] for _ in range(count)]
    for unit in sorted(units, key=len, reverse=True):
        min(folds, key=len).extend(unit)
    return [(own, [case for other in folds if other is not own for case in other]) for own in folds]


def _named(listed: Parts, rows: Mapping[str, Row]) -> Parts:
    """A split file may use a publisher's file names, whose ids are their slugs."""
    parts = {
        part: [name if name in rows or slug(name) not in rows else slug(name) for name in listed[part]]
        for part in PARTS
    }
    seen: dict[str, str] = {}
    for part, cases in parts.items():
        for case in cases:
            if case not in rows:
                raise LightsegError(
                    f"the split file names {case}, which is no case. Cases are named like {next(iter(rows))}."
                )
            if seen.setdefault(case, part) != part:
                raise LightsegError(f"the split file puts {case} in both {seen[case]} and {part}. Keep it in one.")
    return parts
