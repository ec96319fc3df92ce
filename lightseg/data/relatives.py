"""Which cases belong together: those of one patient, and near-duplicates."""

import re
from collections import Counter

import numpy as np

from lightseg.data.cache import Index
from lightseg.data.duplicates import join
from lightseg.errors import LightsegError
from lightseg.study.datasets import Dataset

_MAX_NAME_PARTS = 6


def patients(dataset: Dataset, index: Index) -> list[str | None]:
    """Of each case, by the study's `group` or else by the layout."""
    pattern = dataset.split.get("group")
    if pattern == "none":
        return [None] * len(index.rows)
    found = [row.patient for row in index.rows.values()]
    if pattern == "folder" and not any(found):
        raise LightsegError("`group: folder` needs a numbered folder for each patient, and there are none.")
    if pattern == "folder" or (pattern is None and index.knows_patients):
        return found
    if pattern is None:
        if 2 <= len(folders := Counter(filter(None, found))) < folders.total():
            raise LightsegError(
                f"the images lie in folders such as {folders.most_common(1)[0][0]}, which look like patients. "
                "Set `group: folder` if so, or a pattern, or `group: none` if every image is of another patient."
            )
        _refuse_hidden_patients(list(index.rows))
        return [None] * len(found)
    matches = {case: re.search(pattern, case) for case in index.rows}
    if odd := [case for case, match in matches.items() if not match or not any(match.groups() or match[0])]:
        raise LightsegError(
            f"the `group` pattern {pattern} finds no patient in {len(odd)} names, such as {odd[0]}. Correct it."
        )
    return ["/".join(filter(None, match.groups())) or match[0] for match in matches.values() if match]


def _refuse_hidden_patients(cases: list[str]) -> None:
    """Names such as p07_1, p07_2 and p08_1 share a numbered start."""
    for more in range(_MAX_NAME_PARTS):
        for separator in "_- .":
            pattern = f"^([^{separator}]+" + (f"(?:[{separator}][^{separator}]+){{0,{more}}})" if more else ")")
            starts = [match[1] if (match := re.match(pattern, case)) else "" for case in cases]
            counts = Counter(start for start in starts if re.search(r"\d", start.rpartition(separator)[2]))
            if 2 <= len(counts) < counts.total() and 2 * counts.total() > len(cases):
                patient = counts.most_common(1)[0][0]
                first, second, *_ = (case for case, start in zip(cases, starts, strict=True) if start == patient)
                raise LightsegError(
                    f"{first} and {second} look like two images of one patient, who must stay on one side of a split. "
                    f"Set `group: '{pattern}'` if so, or `group: none` if every image is of another patient."
                )


def relatives(duplicates: np.ndarray, names: list[str | None]) -> np.ndarray:
    """Group numbers, counted from 0 in order of appearance, that also join the cases of each patient."""
    firsts: dict[str, int] = {}
    partners = [firsts.setdefault(name.casefold(), case) if name else case for case, name in enumerate(names)]
    groups = join(duplicates, np.arange(len(names)), np.array(partners))
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()])
