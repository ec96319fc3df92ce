"""From files to files, with reading and writing beside the network's work."""

import filecmp
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from lightseg.atomic import replacing
from lightseg.data.files import OVERLAYS, PROBABILITIES, Input, find_inputs, load_input
from lightseg.data.pictures import read_picture
from lightseg.data.volumes import write_volume
from lightseg.errors import LightsegError
from lightseg.evaluation.arrays import in_file_axes
from lightseg.evaluation.device import cpu_threads, keep_freed_memory
from lightseg.evaluation.ensemble import Ensemble
from lightseg.evaluation.inference import exactly, restore_mask, restore_probabilities
from lightseg.evaluation.overlay import flat_overlay, solid_overlay
from lightseg.study.storage import File
from lightseg.threads import in_threads

MAX_WORKERS = {2: 16, 3: 3}  # by the number of axes; each holds a few cases in memory


class Outcome(NamedTuple):
    masks: dict[str, Path]  # by case
    problems: list[str]  # each names a file that got no mask, and why


@dataclass(frozen=True)
class Outputs:
    folder: Path
    probabilities: bool
    overlays: bool
    overwrite: bool

    def paths(self, case: str, axes: int) -> dict[str, Path]:
        paths = {"mask": self.folder / f"{case}.{'png' if axes == 2 else 'nii.gz'}"}
        if self.probabilities:
            paths[PROBABILITIES] = self.folder / PROBABILITIES / f"{case}.{'npy' if axes == 2 else 'nii.gz'}"
        if self.overlays:
            paths[OVERLAYS] = self.folder / OVERLAYS / f"{case}.png"
        return paths


class _Prediction(NamedTuple):
    case: str
    given: Input
    mask: np.ndarray
    probabilities: np.ndarray | None


def predict_files(ensemble: Ensemble, inputs: Sequence[Path], outputs: Outputs) -> Outcome:
    problems: list[str] = []
    cases = find_inputs(inputs, ensemble.data, problems, skip=[outputs.folder])
    _protect_inputs(inputs, cases, outputs, ensemble.data.axes)
    keep_freed_memory()
    job = _Job(ensemble, cases, outputs)
    workers = min(torch.get_num_threads(), MAX_WORKERS[ensemble.data.axes])
    # A user's network may keep state or draw random numbers, so it never runs in several threads.
    known = all(member.description.network.source is None for member in ensemble.members)
    with exactly(ensemble.device):
        if ensemble.device.type == "cpu" and ensemble.data.axes == 2 and known and len(cases) >= workers:
            # A small network keeps cores busier with an image each than by sharing one.
            with cpu_threads(torch.get_num_threads() // workers):
                list(in_threads(job.do_alone, cases, workers))
        else:
            list(in_threads(job.write, job.predict(in_threads(job.read, cases, workers)), workers))
    masks = {case: outputs.paths(case, ensemble.data.axes)["mask"] for case in cases if case not in job.problems}
    return Outcome(masks, problems + [job.problems[case] for case in cases if case in job.problems])


def _protect_inputs(inputs: Sequence[Path], cases: dict[str, tuple[File, ...]], outputs: Outputs, axes: int) -> None:
    out = outputs.folder
    if out.exists() and not out.is_dir():
        raise LightsegError(f"{out} is a file. Give a folder for the masks.")
    if out.exists() and any(path.is_dir() and path.samefile(out) for path in inputs):
        raise LightsegError(f"{out} holds the inputs, which are never overwritten. Give another folder for the masks.")
    existing = [path for case in cases for path in outputs.paths(case, axes).values() if path.exists()]
    # By what they are, not by name, since links and some file systems give one file several names.
    sources = {_inode(Path(file.path)) for files in cases.values() for file in files if file.size} if existing else ()
    for path in existing:
        if _inode(path) in sources:
            raise LightsegError(f"{path} is an input, and is never overwritten. Give another folder for the masks.")


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


class _Job:
    def __init__(self, ensemble: Ensemble, cases: dict[str, tuple[File, ...]], outputs: Outputs) -> None:
        self._ensemble, self._cases, self._outputs = ensemble, cases, outputs
        self.problems: dict[str, str] = {}

    def do_alone(self, case: str) -> None:
        for prediction in self.predict([self.read(case)]):
            self.write(prediction)

    def read(self, case: str) -> tuple[str, Input] | None:
        try:
            return case, load_input(self._cases[case], self._ensemble.data)
        except LightsegError as error:
            self.problems[case] = str(error)
            return None

    def predict(self, inputs: Iterable[tuple[str, Input] | None]) -> Iterator[_Prediction]:
        readable, ensemble = filter(None, inputs), self._ensemble
        while batch := dict(islice(readable, ensemble.batch)):
            images = [given.image for given in batch.values()]
            for (case, given), logits in zip(batch.items(), ensemble.logits(images), strict=True):
                result = logits, given.placement, ensemble.decoding
                shares = restore_probabilities(*result) if self._outputs.probabilities else None
                yield _Prediction(case, given, restore_mask(*result), shares)

    def write(self, prediction: _Prediction) -> None:
        writers: dict[str, Callable[[Path], None]] = {
            "mask": partial(prediction.given.write_mask, prediction.mask),
            PROBABILITIES: partial(_write_probabilities, prediction),
            OVERLAYS: partial(_write_overlay, prediction, self._cases[prediction.case]),
        }
        for kind, path in self._outputs.paths(prediction.case, self._ensemble.data.axes).items():
            if self._outputs.overwrite or not path.exists():
                writers[kind](path)
            elif not _would_stay(path, writers[kind]):  # it may be a reference, or a mask that someone corrected
                self.problems[prediction.case] = f"{path} exists with other content. Add --overwrite to replace it."
                return


def _would_stay(path: Path, write: Callable[[Path], None]) -> bool:
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        write(trial := Path(folder, path.name))
        return filecmp.cmp(trial, path, shallow=False)


def _write_probabilities(prediction: _Prediction, path: Path) -> None:
    assert prediction.probabilities is not None
    shares, grid = in_file_axes(prediction.probabilities, prediction.given), prediction.given.grid
    if grid:
        write_volume(path, shares, grid)
    else:
        with replacing(path) as partial_file:
            np.save(partial_file, np.ascontiguousarray(shares))


def _write_overlay(prediction: _Prediction, files: Sequence[File], path: Path) -> None:
    given, mask = prediction.given, prediction.mask
    if given.grid:
        picture = solid_overlay(given.image[0], mask, given.placement)
    else:
        picture = flat_overlay(read_picture(files, given.data.channels, mask.shape, given.data.exif).image, mask)
    with replacing(path) as partial_file:
        Image.fromarray(picture).save(partial_file, compress_level=1)
