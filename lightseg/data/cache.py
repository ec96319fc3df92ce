"""The one cache format: flat memory maps, with an index of offsets and shapes."""

from pathlib import Path
from typing import Literal

import numpy as np

from lightseg.study.base import Settings


class Preprocessing(Settings):
    """All that is needed to turn a new file into a network's input, and its output into a mask. Stored with weights."""

    axes: Literal[2, 3]
    channels: int
    size: tuple[int, ...] | None = None  # 2D: every image is resized to this
    spacing: tuple[float, ...] | None = None  # 3D: every volume is resampled to this
    classes: tuple[str, ...]  # names; cached labels are indices into this, and 0 is the background
    regions: dict[str, tuple[int, ...]]  # what is scored: each a union of classes
    lateral: bool = False  # labels may tell left from right, so flips would teach the wrong ones


class Placement(Settings):
    """The cached arrays are the original's `box`, resized to `shape`."""

    original_shape: tuple[int, ...]
    original_spacing: tuple[float, ...]
    box: tuple[tuple[int, int], ...]  # start and stop on each axis
    shape: tuple[int, ...]

    def centre_start(self, size: tuple[int, ...]) -> tuple[int, ...]:
        """Where, in cached coordinates, a patch at the centre of the uncropped original starts."""
        starts = []
        for original, (low, high), side, patch in zip(self.original_shape, self.box, self.shape, size, strict=True):
            zoom = side / (high - low)
            starts.append((round(original * zoom) - patch) // 2 - round(low * zoom))
        return tuple(starts)


class Cache:
    """A prepared dataset. Cheap to open, safe to read from several threads."""

    preprocessing: Preprocessing
    placements: dict[str, Placement]  # by case id

    def __init__(self, folder: Path) -> None:
        raise NotImplementedError

    def image(self, case: str) -> np.ndarray:
        """Channels × shape, a view of the map: uint8 in 2D, z-scored float16 in 3D with 0 outside the body."""
        raise NotImplementedError

    def label(self, case: str) -> np.ndarray:
        """Class indices as uint8, in the cached shape."""
        raise NotImplementedError

    def reference(self, case: str) -> np.ndarray:
        """Class indices as uint8, in the original shape."""
        raise NotImplementedError

    def foreground(self, case: str) -> list[np.ndarray]:
        """3D: for each class that occurs, up to a thousand of its voxels as N × axes cached coordinates."""
        raise NotImplementedError


def window(array: np.ndarray, start: tuple[int, ...], size: tuple[int, ...]) -> np.ndarray:
    """A copy of a box on the last axes of `array`, with zeros where it reaches outside."""
    sides = array.shape[-len(size) :]
    patch = np.zeros(array.shape[: -len(size)] + size, array.dtype)
    source, target = [], []
    for first, length, side in zip(start, size, sides, strict=True):
        low, high = min(max(first, 0), side), min(max(first + length, 0), side)
        source.append(slice(low, high))
        target.append(slice(max(low - first, 0), max(low - first, 0) + high - low))
    patch[(..., *target)] = array[(..., *source)]
    return patch
