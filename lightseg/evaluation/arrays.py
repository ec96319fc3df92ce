"""A caller's arrays as inputs, and results as the caller's own reader would give them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from lightseg.data.cache import Preprocessing
from lightseg.data.files import Input
from lightseg.data.normalising import normalise
from lightseg.data.pictures import to_picture
from lightseg.data.survey import flat_placement
from lightseg.errors import LightsegError

_NAME = "The array"


def from_memory(case: Any, spacing: Sequence[float] | None, data: Preprocessing) -> Input:
    if data.size and isinstance(case, Image.Image):
        return _flat([case], data.size, data)
    array = np.asarray(case)
    array = array[..., None] if array.ndim == data.axes else array
    # As in a file, grey and colour can stand in for each other.
    counts = {1, 3, 4} if data.size and data.channels in (1, 3) and array.dtype == np.uint8 else {data.channels}
    counts |= {1} if data.size and data.channels == 3 else set()
    if array.ndim != data.axes + 1 or array.shape[-1] not in counts or not array.size or array.dtype.kind not in "iuf":
        raise LightsegError(
            f"{_NAME} is {np.shape(case)} of {array.dtype}, but the network takes numbers on {data.axes} axes, "
            f"with {data.channels} channels last."
        )
    channels = list(np.moveaxis(array, -1, 0))
    if data.size:
        whole = array.dtype == np.uint8 and len(channels) in (3, 4)
        bands = [array] if whole else [band if band.dtype == np.uint8 else _deep(band) for band in channels]
        return _flat([Image.fromarray(band) for band in bands], data.size, data)
    if spacing is None or len(spacing) != 3 or not all(0 < step < np.inf for step in spacing):
        raise LightsegError("An array of voxels needs its `spacing`: three lengths in millimetres.")
    if not np.isfinite(array).all():
        raise LightsegError(f"{_NAME} holds NaN or infinite voxels. Replace them.")
    return Input(*normalise(channels, tuple(map(float, spacing)), data, _NAME), data, None)


def _deep(band: np.ndarray) -> np.ndarray:
    """In a type that Pillow holds."""
    return band.astype(np.float32 if band.dtype.kind == "f" else np.int32)


def _flat(images: list[Image.Image], size: tuple[int, ...], data: Preprocessing) -> Input:
    layers = [to_picture(image, _NAME, data.channels if len(images) == 1 else 1, size, data.exif) for image in images]
    stack = np.concatenate([layer.image for layer in layers])
    if len(stack) != data.channels:
        raise LightsegError(f"The image has {len(stack)} channels where {data.channels} are expected.")
    return Input(stack, flat_placement(layers[0].shape, size), data, None)


def in_file_axes(result: np.ndarray, given: Input) -> np.ndarray:
    """A mask, or probabilities with their classes moved last."""
    result = np.moveaxis(result, 0, -1) if result.ndim > given.data.axes else result
    return given.grid.turned_back(result) if given.grid else result
