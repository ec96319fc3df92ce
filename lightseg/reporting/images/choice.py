"""Which runs and cases the examples show. A rule chooses, so that nobody can pick the flattering ones."""

from itertools import pairwise

import numpy as np

from lightseg.reporting.details import SIZE_NAMES, size_edges
from lightseg.reporting.results import Results
from lightseg.study.runs import Configuration, Run


def runs_with_weights(cells: list[Configuration], results: Results) -> list[Run]:
    """Each cell's first such run, all on one fold."""
    usable = [
        run for cell in cells for run in cell.runs if results.record(run) and results.store.weights(run).is_file()
    ]
    first: dict[str, Run] = {}
    for run in usable:
        if run.fold == usable[0].fold:
            first.setdefault(run.configuration.key, run)
    return list(first.values())


def case_scores(run: Run, part: str, results: Results) -> dict[str, float]:
    record = results.record(run)
    assert record is not None
    cases = results.cases(record, part)
    return dict(zip(cases.names, cases.values["dice"].mean(axis=0).tolist(), strict=True))


def choose_cases(runs: list[Run], part: str, results: Results) -> list[tuple[str, str]]:
    """Titles and cases: in each third by lesion size, the median and the worst by Dice over these runs.

    Volumes are slow to predict, so they get each third's median and the one worst of all.
    """
    record = results.record(runs[0])
    if record is None or part not in record.parts:
        return []
    cases, scores = results.cases(record, part), [case_scores(run, part, results) for run in runs]
    ranked = sorted(cases.names, key=lambda case: np.mean([each[case] for each in scores]))
    sizes = dict(zip(cases.names, cases.sizes, strict=True))
    chosen: dict[str, str] = {}
    for name, (low, high) in zip(SIZE_NAMES, pairwise(size_edges(runs[0].configuration, results)), strict=False):
        if band := [case for case in ranked if low < sizes[case] <= high]:
            chosen[band[len(band) // 2]] = f"{name}, median"
            if runs[0].configuration.dataset.axes == 2:
                chosen[band[0]] = f"{name}, worst"
    for worst in ranked[:1]:
        chosen[worst] = chosen[worst] if chosen.get(worst, "").endswith("worst") else "Worst of all"
    return [(title, case) for case, title in chosen.items()]
