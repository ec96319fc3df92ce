"""A mask as its file holds it, before its values are given classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightseg.data.cache import RUN
from lightseg.errors import LightsegError
from lightseg.study.sources import MAX_CLASSES, Value


class Shade(NamedTuple):
    """One value of a mask."""

    value: Value
    colour: Value | None = None  # that a palette shows it in
    binary: bool = False  # the foreground of a 1-bit or thresholded mask, whatever its value was


BACKGROUND, FOREGROUND = Shade(0), Shade(255, binary=True)


class Mask(NamedTuple):
    indices: np.ndarray  # uint8, into `shades`
    shades: tuple[Shade, ...]


def run_lengths(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and the length of each run, in C order."""
    flat = array.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    return flat[starts], np.diff(starts, append=flat.size)


def encode(indices: np.ndarray) -> np.ndarray:
    values, lengths = run_lengths(indices)
    runs = np.empty(len(values), RUN)
    runs["value"], runs["length"] = values, lengths
    return runs


def distinct(array: np.ndarray, name: object) -> tuple[np.ndarray, list[int]]:
    """Indices into the sorted values, and those. Sorting runs is far cheaper than sorting pixels."""
    values, lengths = run_lengths(array)
    if values.dtype.kind == "f":
        whole = np.rint(values)
        if not np.all(np.abs(values - whole) < 1e-2):
            odd = values[~(np.abs(values - whole) < 1e-2)][0]
            raise LightsegError(
                f"{name} holds {odd:g}, but a mask holds whole numbers. Save it again, resampled by nearest neighbour."
            )
        values = whole.astype(np.int64)
    found, indices = np.unique(values, return_inverse=True)
    if len(found) > MAX_CLASSES + 1:
        raise LightsegError(
            f"{name} has {len(found):,} different values, too many for a mask. Check that images and masks are not "
            "swapped; for a binary mask with soft edges, set `threshold: true`."
        )
    return np.repeat(indices.astype(np.uint8), lengths).reshape(array.shape), found.tolist()


def binary(foreground: np.ndarray) -> Mask:
    return Mask(foreground.view(np.uint8), (BACKGROUND, FOREGROUND) if foreground.any() else (BACKGROUND,))


def union(masks: Sequence[Mask]) -> Mask:
    """Where two classes overlap, the higher value wins."""
    if len(masks) == 1:
        return masks[0]
    shades = sorted(
        {shade for mask in masks for shade in mask.shades},
        key=lambda shade: (isinstance(shade.value, str), shade.value, str(shade)),
    )
    if len(shades) > MAX_CLASSES + 1:
        raise LightsegError(f"The masks of one image have {len(shades)} different values; the limit is {MAX_CLASSES}.")
    layers = [np.array([shades.index(shade) for shade in mask.shades], np.uint8)[mask.indices] for mask in masks]
    return Mask(np.maximum.reduce(layers), tuple(shades))


def nearest(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resized by the pixel under each new pixel's centre."""
    for axis, (old, new) in enumerate(zip(array.shape, shape, strict=True)):
        if old != new:
            array = array.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return array
