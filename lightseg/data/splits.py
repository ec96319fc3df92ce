"""A dataset's splits as they are stored: its parts, its groups of relatives and its leaks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lightseg.atomic import write_text
from lightseg.data.cache import Index
from lightseg.data.duplicates import duplicate_groups
from lightseg.data.relatives import patients, relatives
from lightseg.data.splitting import divide
from lightseg.errors import LightsegError
from lightseg.records.split import Split
from lightseg.study.datasets import Dataset


@dataclass(frozen=True)
class Known:
    """What splitting needs of a dataset or an external site."""

    index: Index
    signatures: np.ndarray


def make_splits(dataset: Dataset, own: Known, sites: Mapping[str, Known]) -> list[Split]:
    """One for each fold. External sites do not change the parts."""
    names = patients(dataset, own.index)
    groups = dict(zip(own.index.rows, _groups(dataset, [own], names), strict=True))
    shared = {}
    for site in dataset.test_on:
        known = sites[site.name]
        try:
            numbers = _groups(site, [own, known], names + patients(site, known.index))
        except LightsegError as error:
            raise LightsegError(f"test_on.{site.name}: {error}") from None
        ours = dict(zip(own.index.rows, numbers[: len(names)], strict=True))
        shared[site.name] = ours, dict(zip(known.index.rows, numbers[len(names) :], strict=True))
    splits = []
    for parts in divide(dataset, own.index.rows, groups):
        train, val, test = parts.values()
        splits.append(
            Split(
                format=1,
                **parts,  # type: ignore[arg-type]
                groups={case: groups[case] for case in sorted(train + val + test)},
                related=sorted(_related(val, groups, train, groups) + _related(test, groups, train + val, groups)),
                external={site: list(theirs) for site, (_, theirs) in shared.items()},
                external_groups={site: theirs for site, (_, theirs) in shared.items()},
                external_related={
                    site: _related(list(theirs), theirs, train + val, ours) for site, (ours, theirs) in shared.items()
                },
            )
        )
    return splits


def _groups(dataset: Dataset, known: list[Known], names: list[str | None]) -> list[int]:
    duplicates = np.arange(len(names))
    if dataset.split.get("duplicates", True):
        duplicates = duplicate_groups(np.concatenate([one.signatures for one in known]), dataset.axes)
    return relatives(duplicates, names).tolist()


def _related(cases: list[str], groups: dict[str, int], earlier: list[str], theirs: dict[str, int]) -> list[str]:
    seen = {theirs[case] for case in earlier}
    return [case for case in cases if groups[case] in seen]


def too_few(splits: list[Split]) -> str | None:
    """Why these splits cannot be trained on."""
    for split in splits:
        if not split.train or not split.test:
            return (
                f"the split leaves nothing to {'test' if split.train else 'train'} on: there are {len(split.groups)} "
                f"cases in {len(set(split.groups.values()))} groups of relatives. "
                "Add cases, or change `split` or `folds`."
            )
    return None


def write_for_nnunet(splits: list[Split], path: Path) -> None:
    """nnU-Net reads `train` and `val`, and ignores `test`. It needs a `val`, so the test part stands in for none."""
    folds = [
        {"train": split.train} | ({"val": split.val, "test": split.test} if split.val else {"val": split.test})
        for split in splits
    ]
    write_text(path, json.dumps(folds, indent=1) + "\n")
