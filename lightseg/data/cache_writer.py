"""Writing a cache, which appears whole or not at all."""

import math
import os
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock

from lightseg.data.cache import RUN, Preprocessing
from lightseg.data.survey import Sample, Survey, survey
from lightseg.errors import LightsegError
from lightseg.study.datasets import Dataset, problem_report


def write_cache(
    folder: Path, dataset: Dataset, size: tuple[int, ...] | None, workers: int, like: Preprocessing | None = None
) -> None:
    """Does nothing if the cache exists. An external site is prepared `like` the training data."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (folder / "index.json").exists():
            return
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)  # of a job that was killed
        partial.mkdir()
        try:
            _fill(partial, dataset, size, workers, like)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _fill(
    folder: Path, dataset: Dataset, size: tuple[int, ...] | None, workers: int, like: Preprocessing | None
) -> None:
    with (
        (folder / "images.bin").open("wb") as images,
        (folder / "labels.bin").open("wb") as labels,
        (folder / "references.bin").open("wb") as references,
    ):

        def append(case: str, sample: Sample) -> None:
            for stream, array in (images, sample.image), (labels, sample.label), (references, sample.runs):
                stream.write(np.ascontiguousarray(array).data)

        found = survey(dataset, size, workers, append, like)
    if found.problems:
        raise LightsegError(problem_report(dataset.name, found.problems))
    _number_classes(folder, found)
    np.save(folder / "signatures.npy", found.signatures)
    (folder / "index.json").write_text(found.index.model_dump_json(), encoding="utf-8")
    for path in folder.iterdir():
        with path.open("rb+") as written:
            os.fsync(written.fileno())


def _number_classes(folder: Path, found: Survey) -> None:
    """Masks were written with their own numbering, since the classes are known only once all are read."""
    labels = np.memmap(folder / "labels.bin", np.uint8, "r+")
    references = np.memmap(folder / "references.bin", RUN, "r+")["value"]
    for case, row in found.index.rows.items():
        lookup = found.lookups[case]
        if not np.array_equal(lookup, range(len(lookup))):
            for own in labels[row.start :][: math.prod(row.placement.shape)], references[slice(*row.runs)]:
                own[:] = lookup[own]
