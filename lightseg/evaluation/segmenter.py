"""`lightseg.load`: trained networks for use from Python."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from lightseg.data.files import Input, find_inputs, load_input
from lightseg.errors import LightsegError
from lightseg.evaluation.arrays import from_memory, in_file_axes
from lightseg.evaluation.device import default_device
from lightseg.evaluation.ensemble import Ensemble
from lightseg.evaluation.inference import exactly, restore_mask, restore_probabilities
from lightseg.evaluation.predicting import Outcome, Outputs, predict_files

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Case: TypeAlias = Paths | np.ndarray | Image.Image


def load(
    weights: Paths, device: str | torch.device | None = None, create: str | None = None, flips: bool = False
) -> "Segmenter":
    """The network in a weights file, or the average of several. By default it runs on a GPU, if there is one.

    `create` names the `module:callable` of a network of your own; `flips` averages over all mirror images.
    """
    if not (paths := _paths(weights)):
        raise LightsegError("No weights were given. A report's runs.csv lists each run's.")
    return Segmenter(Ensemble(paths, _device(device), create, flips))


class Segmenter:
    """Prepares each input as the training data was, and answers in the input's own size and axes."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self.classes = ensemble.data.classes

    def predict(self, case: Case, spacing: Sequence[float] | None = None) -> np.ndarray:
        """Indices into `classes`, as uint8.

        `case` is a file, the files or the folder of one case's channels, a Pillow image, or an array with any
        channels last. An array of voxels has its axes in RAS order, and needs its `spacing` in millimetres.
        """
        given, logits = self._run(case, spacing)
        return in_file_axes(restore_mask(logits, given.placement, self._ensemble.decoding), given)

    __call__ = predict

    def probabilities(self, case: Case, spacing: Sequence[float] | None = None) -> np.ndarray:
        """Float32, shaped as `predict`'s mask with a last axis for the classes."""
        given, logits = self._run(case, spacing)
        return in_file_axes(restore_probabilities(logits, given.placement, self._ensemble.decoding), given)

    def predict_files(
        self,
        inputs: Paths,
        out: str | os.PathLike[str],
        probabilities: bool = False,
        overlays: bool = False,
        overwrite: bool = False,
    ) -> Outcome:
        """As `lightseg predict`. A bad file does not stop the others: look at the outcome's `problems`."""
        return predict_files(self._ensemble, _paths(inputs), Outputs(Path(out), probabilities, overlays, overwrite))

    def _run(self, case: Case, spacing: Sequence[float] | None) -> tuple[Input, Tensor]:
        data = self._ensemble.data
        if isinstance(case, np.ndarray | Image.Image | Tensor):
            given = from_memory(case, spacing, data)
        elif spacing is not None:
            raise LightsegError("`spacing` is for arrays; a file has its own.")
        elif len(found := find_inputs(_paths(case), data)) == 1:
            given = load_input(next(iter(found.values())), data)
        else:
            raise LightsegError(f"These are {len(found)} cases. Give one, or use `predict_files`.")
        with exactly(self._ensemble.device):
            return given, self._ensemble.logits([given.image])[0]


def _paths(given: Paths) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def _device(name: str | torch.device | None) -> torch.device:
    known = ["cpu", *["cuda"] * torch.cuda.is_available(), *map("cuda:{}".format, range(torch.cuda.device_count()))]
    if name is not None and str(name) not in known:
        raise LightsegError(f"There is no device '{name}' here. Choose from: {', '.join(known)}.")
    return default_device() if name is None else torch.device(name)
