"""Which cases a record scores, and their scores in its form. Never imports torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lightseg.data.cache import Cache
from lightseg.evaluation.metrics import Match
from lightseg.records.run import Departure, Part, RegionScores, Scoring
from lightseg.records.split import Split

if TYPE_CHECKING:
    from lightseg.data.prepare import Prepared


@dataclass(frozen=True)
class Cases:
    cache: Cache
    ids: list[str]
    groups: dict[str, int]
    related: list[str]

    def scored(self, scorings: list[Scoring]) -> Part:
        related = set(self.related)
        return Part(
            cases=self.ids,
            groups=[self.groups[case] for case in self.ids],
            elements=[math.prod(self.cache.placements[case].original_shape) for case in self.ids],
            related=[case for case in self.ids if case in related],
            scorings=scorings,
        )


def parts_to_score(prepared: "Prepared", split: Split, test: bool) -> dict[str, Cases]:
    parts = {"val": Cases(prepared.cache, split.val, split.groups, split.related)}
    if test:
        parts["test"] = Cases(prepared.cache, split.test, split.groups, split.related)
        for site, ids in split.external.items():
            groups, related = split.external_groups[site], split.external_related.get(site, [])
            parts[f"external:{site}"] = Cases(prepared.external[site], ids, groups, related)
    return {name: cases for name, cases in parts.items() if cases.ids}


def scoring_of(matches: Sequence[dict[str, Match]], departures: tuple[Departure, ...] = ()) -> Scoring:
    """From each case's matches by region."""
    regions = {}
    for region in matches[0]:
        tp, fp, fn, hd95, surface_dice = map(list, zip(*(case[region] for case in matches), strict=True))
        surface = {} if hd95[0] is None else {"hd95": _rounded(hd95, 3), "surface_dice": _rounded(surface_dice, 5)}
        regions[region] = RegionScores(tp=tp, fp=fp, fn=fn, **surface)
    return Scoring(departures=departures, regions=regions)


def _rounded(values: list[float], digits: int) -> list[float]:
    return [round(value, digits) for value in values]
