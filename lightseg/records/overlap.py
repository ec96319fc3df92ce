"""Overlap scores from counts. For a pooled score, sum the counts over cases first."""

import numpy as np
from numpy.typing import ArrayLike


def dice(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> np.ndarray:
    """Elementwise; 1 where both masks are empty."""
    return _share(np.multiply(2, tp), np.add(fp, fn))


def iou(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> np.ndarray:
    """Elementwise; 1 where both masks are empty."""
    return _share(np.asarray(tp), np.add(fp, fn))


def _share(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    total = right + wrong
    return np.divide(right, total, out=np.ones(np.shape(total)), where=total > 0)
