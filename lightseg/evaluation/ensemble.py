"""One trained network or several, ready to predict."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lightseg.errors import LightsegError
from lightseg.evaluation.folding import for_inference
from lightseg.evaluation.inference import Decoding, batch_for, batch_logits, volume_logits
from lightseg.evaluation.rebuild import Trained, rebuild


class Ensemble:
    """Averages the class probabilities of its members and, with `flips`, of every mirror image."""

    def __init__(self, paths: Sequence[Path], device: torch.device, create: str | None, flips: bool) -> None:
        self.members = [rebuild(path, create) for path in paths]
        self.device, first = device, self.members[0].description
        self.data = data = first.preprocessing
        for path, member in zip(paths, self.members, strict=True):
            if differing := [name for name, value in member.description.preprocessing if value != getattr(data, name)]:
                raise LightsegError(
                    f"{paths[0]} and {path} differ in their {' and '.join(differing)}, so they cannot be averaged. "
                    "Combine runs of one dataset and input size."
                )
            for_inference(member.model, member.input_shape, device)
        if flips and data.lateral:
            raise LightsegError(
                f"The classes of {paths[0]} may tell left from right, which flips would mix up. Predict without "
                "flips, or train with `lateral: false`."
            )
        axes = range(-data.axes, 0) if flips else ()
        self._mirrors = [some for count in range(len(axes) + 1) for some in combinations(axes, count)]
        self._alone = len(self.members) == len(self._mirrors) == 1
        self.decoding: Decoding = first.decoding if self._alone else "softmax"
        self.batch = batch_for(first.size, device) if device.type == "cuda" and data.axes == 2 else 1

    def logits(self, images: Sequence[np.ndarray]) -> Tensor:
        """Of up to `self.batch` preprocessed images, to be read with `self.decoding`."""
        # Always a full batch: another size may get kernels that round differently.
        filled = [*images, *[images[0]] * (self.batch - len(images))]
        batch = torch.from_numpy(np.stack(filled)).to(self.device)
        if self._alone:
            return _logits(self.members[0], batch)[: len(images)]
        total = None
        for member in self.members:
            for mirror in self._mirrors:
                logits = _logits(member, batch.flip(mirror)).flip(mirror)
                if member.description.decoding == "sigmoid":
                    logits[:, 0] = 0
                shares = logits.log_softmax(1)
                total = shares if total is None else torch.logaddexp(total, shares)
        assert total is not None
        return total[: len(images)]


def _logits(member: Trained, batch: Tensor) -> Tensor:
    size = member.description.size
    return batch_logits(member.model, batch) if len(size) == 2 else volume_logits(member.model, batch[0], size)[None]
