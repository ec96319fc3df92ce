"""Scores a trained network strictly, then adds the papers' departures one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from lightseg.data.cache import Cache, window
from lightseg.evaluation.inference import (
    Decoding,
    batch_for,
    batch_logits,
    decode,
    exactly,
    restore_mask,
    volume_logits,
)
from lightseg.evaluation.metrics import Match, compare
from lightseg.evaluation.parts import Cases, parts_to_score, scoring_of
from lightseg.models.padding import Padded
from lightseg.records.run import Departure, Part, Scoring
from lightseg.records.split import Split
from lightseg.study.runs import Configuration
from lightseg.threads import in_threads

if TYPE_CHECKING:
    from lightseg.data.prepare import Prepared

Step = tuple[Departure, ...]  # the departures made so far

# These change the logits; the others only change how logits are scored.
_NEED_A_PASS = {"test-checkpoint", "centre-crop", "random-views"}


def score_run(
    model: Padded,
    checkpoints: Mapping[str, Mapping[str, Tensor]],
    prepared: "Prepared",
    split: Split,
    cell: Configuration,
    size: Sequence[int],
    device: torch.device,
    workers: int,
) -> dict[str, Part]:
    """Every part under every scoring. Leaves `model` in evaluation mode, with the "val" checkpoint."""
    departures = _departures(model, checkpoints, cell)
    steps = [departures[:count] for count in range(len(departures) + 1)]
    regions = prepared.cache.preprocessing.regions
    scorer = _Scorer(model.eval(), tuple(size), cell, regions, (steps[0], steps[-1]), device, workers)
    parts = parts_to_score(prepared, split, cell.test)
    scorings: dict[str, list[Scoring]] = {name: [] for name in parts}
    for changes, group in groupby(steps, key=_NEED_A_PASS.intersection):
        sharing = list(group)
        model.load_state_dict(checkpoints["test" if "test-checkpoint" in changes else "val"])
        for name, cases in parts.items():
            with exactly(device), _random_views(model) if "random-views" in changes else nullcontext():
                scorings[name] += scorer.score(cases, sharing)
    model.load_state_dict(checkpoints["val"])
    return {name: cases.scored(scorings[name]) for name, cases in parts.items()}


def _departures(model: Padded, checkpoints: Mapping[str, object], cell: Configuration) -> Step:
    flat = cell.dataset.axes == 2
    centred = not flat and cell.recipe.patches == "centre"
    applies: dict[Departure, bool] = {
        "test-checkpoint": "test" in checkpoints,
        "resized": flat,
        "centre-crop": centred,
        "untrained-background": centred and cell.recipe.decoding == "sigmoid",
        "random-views": centred and hasattr(model.network, "random_views"),
    }
    return tuple(departure for departure, made in applies.items() if made)


@contextmanager
def _random_views(model: Padded) -> Iterator[None]:
    model.network.random_views = True  # type: ignore[assignment]
    try:
        yield
    finally:
        model.network.random_views = False  # type: ignore[assignment]


@dataclass(frozen=True)
class _Scorer:
    model: Padded
    size: tuple[int, ...]
    cell: Configuration
    regions: dict[str, tuple[int, ...]]
    with_surfaces: tuple[Step, ...]
    device: torch.device
    workers: int

    def score(self, cases: Cases, steps: list[Step]) -> list[Scoring]:
        """One pass of the network serves all `steps`."""
        cache = cases.cache
        logits = self._logits(cache, cases.ids, steps[0])
        masks = (
            (cache, case, step, self._mask(cache, case, step, values))
            for case, values in zip(cases.ids, logits, strict=True)
            for step in steps
        )
        matches = list(in_threads(lambda job: self._compare(*job), masks, self.workers))
        return [scoring_of(matches[index :: len(steps)], step) for index, step in enumerate(steps)]

    def _logits(self, cache: Cache, ids: list[str], step: Step) -> Iterator[Tensor]:
        if len(self.size) == 2:
            batch = batch_for(self.size, self.device)
            for first in range(0, len(ids), batch):
                images = np.stack([cache.image(case) for case in ids[first : first + batch]])
                yield from batch_logits(self.model, torch.from_numpy(images).to(self.device))
            return

        def read(case: str) -> np.ndarray:
            image = cache.image(case)
            return self._centre(image, cache, case) if "centre-crop" in step else np.array(image)

        for image in in_threads(read, ids, 1):
            yield volume_logits(self.model, torch.from_numpy(image).to(self.device), self.size)

    def _mask(self, cache: Cache, case: str, step: Step, logits: Tensor) -> np.ndarray:
        decoding: Decoding = "softmax" if "untrained-background" in step else self.cell.recipe.decoding
        if "resized" in step or "centre-crop" in step:
            return decode(logits[None], decoding)[0].cpu().numpy()
        return restore_mask(logits, cache.placements[case], decoding)

    def _compare(self, cache: Cache, case: str, step: Step, mask: np.ndarray) -> dict[str, Match]:
        placement = cache.placements[case]
        spacing = placement.original_spacing
        if "resized" in step:
            reference, spacing = cache.label(case), (1.0, 1.0)
        elif "centre-crop" in step:
            reference = self._centre(cache.label(case), cache, case)
            sides = zip(spacing, placement.box, placement.shape, strict=True)
            spacing = tuple(length * (high - low) / side for length, (low, high), side in sides)
        else:
            reference = cache.reference(case)
        tolerance = self.cell.tolerance if step in self.with_surfaces else None
        return compare(mask, reference, self.regions, spacing, tolerance)

    def _centre(self, array: np.ndarray, cache: Cache, case: str) -> np.ndarray:
        return window(array, cache.placements[case].centre_start(self.size), self.size)
