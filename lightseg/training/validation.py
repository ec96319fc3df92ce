"""The score that chooses a checkpoint, counted on the device."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from lightseg.data.cache import Cache
from lightseg.evaluation.inference import batch_for, batch_logits, decode, volume_logits
from lightseg.records.overlap import dice
from lightseg.study.recipes import Recipe
from lightseg.training.samplers import fits
from lightseg.training.speed import Speed


class Validator:
    """Scores whole images or volumes at the cached resolution. Several seeds can share one."""

    def __init__(self, cache: Cache, cases: list[str], recipe: Recipe, size: tuple[int, ...], device: torch.device):
        self._cache, self._cases, self._recipe, self._size, self._device = cache, cases, recipe, size, device
        self._resident = list(self._load()) if len(size) == 2 and fits(cache, len(cases), device) else None

    def count(self, model: nn.Module, speed: Speed) -> Tensor:
        """Overlap, predicted and true elements: 3 × cases × regions. Does not wait for the device."""
        was_training, counts = model.training, []
        model.eval()
        with torch.no_grad(), speed.autocast():
            for images, labels in self._resident or self._load():
                if len(self._size) == 2:
                    logits = batch_logits(model, images)
                else:
                    logits = volume_logits(model, images[0], self._size)[None]
                counts.append(self._compare(decode(logits, self._recipe.decoding).to(self._device), labels))
        model.train(was_training)
        return torch.cat(counts, dim=1)

    def _load(self) -> Iterator[tuple[Tensor, Tensor]]:
        batch = 1 if len(self._size) == 3 else min(2 * batch_for(self._size, self._device), 2 * self._recipe.batch)
        for first in range(0, len(self._cases), batch):
            cases = self._cases[first : first + batch]
            images, labels = (np.stack(list(map(read, cases))) for read in (self._cache.image, self._cache.label))
            yield torch.from_numpy(images).to(self._device), torch.from_numpy(labels).to(self._device)

    def _compare(self, predicted: Tensor, labels: Tensor) -> Tensor:
        counts = []
        for classes in self._cache.preprocessing.regions.values():
            ours, true = (reduce(torch.logical_or, (mask == one for one in classes)) for mask in (predicted, labels))
            counts.append(torch.stack([mask.flatten(1).sum(1) for mask in (ours & true, ours, true)]))
        return torch.stack(counts, dim=2)


def validation_scores(counts: np.ndarray) -> tuple[float, float]:
    """Mean and pooled Dice, each averaged over regions.

    The mean leaves out cases without the region, or predicting nothing would look good.
    """
    overlap, predicted, true = counts
    errors = overlap, predicted - overlap, true - overlap
    scores, present = dice(*errors), true > 0
    means = [region[has].mean() for region, has in zip(scores.T, present.T, strict=True) if has.any()]
    return float(np.mean(means or scores)), float(dice(*(error.sum(0) for error in errors)).mean())
