"""One predicted label map against its reference, region by region. Never imports torch."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lightseg.evaluation.surface import bounding_box, surface_scores


class Match(NamedTuple):
    tp: int
    fp: int
    fn: int
    hd95: float | None = None
    surface_dice: float | None = None


def compare(
    prediction: np.ndarray,
    reference: np.ndarray,
    regions: Mapping[str, Sequence[int]],
    spacing: Sequence[float],
    tolerance: float | None = 1.0,
) -> dict[str, Match]:
    """Each region is a union of labels other than 0. Without a `tolerance`, only the counts are made."""
    diagonal = math.hypot(*(side * step for side, step in zip(reference.shape, spacing, strict=True)))
    if reference.flags.f_contiguous and prediction.flags.f_contiguous:  # as NIfTI files are
        prediction, reference, spacing = prediction.T, reference.T, spacing[::-1]
    box = bounding_box(prediction | reference)
    prediction, reference = np.ascontiguousarray(prediction[box]), np.ascontiguousarray(reference[box])
    matches = {}
    for name, labels in regions.items():
        ours, theirs = _region(prediction, labels), _region(reference, labels)
        tp, predicted, true = (int(np.count_nonzero(mask)) for mask in (ours & theirs, ours, theirs))
        surface: tuple[float | None, float | None]
        if tolerance is None:
            surface = None, None
        elif predicted and true:
            surface = surface_scores(ours, theirs, spacing, tolerance)
        else:
            surface = (diagonal, 0.0) if predicted or true else (0.0, 1.0)
        matches[name] = Match(tp, predicted - tp, true - tp, *surface)
    return matches


def _region(label_map: np.ndarray, labels: Sequence[int]) -> np.ndarray:
    mask = np.zeros(label_map.shape, bool)
    for label in labels:
        mask |= label_map == label
    return mask
