"""Another tool's masks, scored as a run's are. Never imports torch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from lightseg.data.files import read_predictions
from lightseg.data.prepare import Prepared
from lightseg.errors import LightsegError
from lightseg.evaluation.metrics import Match, compare
from lightseg.evaluation.parts import Cases, parts_to_score, scoring_of
from lightseg.records.run import Part
from lightseg.records.split import Split
from lightseg.study.runs import Configuration
from lightseg.threads import in_threads


def score_predictions(
    folder: Path, prepared: Prepared, split: Split, cell: Configuration, threads: int
) -> dict[str, Part]:
    """Strictly. Test cases need a mask, validation cases may have one, and a site's lie in a folder of its name."""
    sites = {f"external:{site}": folder / site for site in split.external}
    wanted, parts = parts_to_score(prepared, split, cell.test), {}
    for name, cases in wanted.items():
        if name in sites and not sites[name].is_dir():
            continue
        try:
            read = read_predictions(sites.get(name, folder), cases.cache, cases.ids, sites.values())
        except LightsegError:
            if name != "val" or "test" not in wanted:
                raise
        else:
            parts[name] = _score(read, cases, cell.tolerance, threads)
    return parts


def _score(read: Callable[[str], np.ndarray], cases: Cases, tolerance: float, threads: int) -> Part:
    cache = cases.cache

    def match(case: str) -> dict[str, Match]:
        spacing = cache.placements[case].original_spacing
        return compare(read(case), cache.reference(case), cache.preprocessing.regions, spacing, tolerance)

    return cases.scored([scoring_of(list(in_threads(match, cases.ids, threads)))])
