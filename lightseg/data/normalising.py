"""From a volume's voxels to a network's input: cropped, scaled and resampled, by that case's values alone."""

import math
from collections.abc import Sequence

import numpy as np

from lightseg.data.cache import Placement, Preprocessing
from lightseg.errors import LightsegError

MAX_RESAMPLED_VOXELS = 2**30
MIN_BACKGROUND = 0.1  # Fewer zeros than this share of a volume are dark tissue or 0 HU, not a masked background.


def normalise(
    channels: Sequence[np.ndarray], spacing: tuple[float, ...], data: Preprocessing, name: object
) -> tuple[np.ndarray, Placement]:
    if len(channels) != data.channels:
        raise LightsegError(
            f"{name} has {len(channels)} channels where {data.channels} are expected. Save all cases alike."
        )
    # Turned axes are only a view. Working in the order of memory is several times as fast.
    order = np.argsort(-np.abs(channels[0].strides), kind="stable")
    flipped = tuple(np.flatnonzero(np.less(channels[0].strides, 0)).tolist())

    def as_stored(array: np.ndarray) -> np.ndarray:
        return np.flip(array, flipped).transpose(order)

    original, channels = channels[0].shape, list(map(as_stored, channels))
    windowed = [bool(data.window) and (data.ct is None or index in data.ct) for index in range(len(channels))]
    bodies = [None if fixed else _body(channel) for channel, fixed in zip(channels, windowed, strict=True)]
    stored_box = _box(bodies, channels[0].shape)
    box = [stored_box[axis] for axis in np.argsort(order)]
    for axis in flipped:
        box[axis] = original[axis] - box[axis][1], original[axis] - box[axis][0]
    sides = zip(box, spacing, data.spacing or spacing, strict=True)
    shape = tuple(max(round((high - low) * own / target), 1) for (low, high), own, target in sides)
    if math.prod(shape) * len(channels) > MAX_RESAMPLED_VOXELS:
        raise LightsegError(
            f"{name} would have over {MAX_RESAMPLED_VOXELS:,} voxels, resampled from {spacing} to {data.spacing} mm. "
            "Check its voxel size, or set a coarser `spacing`."
        )
    inside = tuple(slice(*sides) for sides in stored_box)
    image = np.empty((len(channels), *shape), np.float16)
    for index, (channel, body) in enumerate(zip(channels, bodies, strict=True)):
        values = channel[inside].astype(np.float32)
        if data.window and windowed[index]:
            low, high = data.window
            values = (values.clip(low, high) - (low + high) / 2) * (4 / (high - low))
        else:
            _standardise(values, None if body is None else body[inside])
        as_stored(image[index])[...] = linear(values, [shape[axis] for axis in order]).astype(np.float16)
    return image, Placement(original_shape=original, original_spacing=spacing, box=tuple(box), shape=shape)


def _body(channel: np.ndarray) -> np.ndarray | None:
    """None where there is no background of zeros, or nothing but its outline to see."""
    body = channel != 0
    count = np.count_nonzero(body)
    if count > (1 - MIN_BACKGROUND) * body.size or not count:
        return None
    parts = channel[len(channel) // 2], channel  # The middle slice nearly always settles it.
    return body if any(len(own := part[part != 0]) and own.min() < own.max() for part in parts) else None


def _box(bodies: list[np.ndarray | None], shape: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    known = [body for body in bodies if body is not None]
    if len(known) < len(bodies):
        return tuple((0, side) for side in shape)
    filled = known[0]
    for body in known[1:]:
        filled = filled | body
    shadow = np.asarray(filled.any(0))
    spans = map(np.flatnonzero, (filled.any((1, 2)), shadow.any(1), shadow.any(0)))
    return tuple((int(span[0]), int(span[-1]) + 1) for span in spans)


def _standardise(values: np.ndarray, body: np.ndarray | None) -> None:
    count = values.size if body is None else np.count_nonzero(body)
    values -= np.float32(values.sum(dtype=np.float64) / count)
    if body is not None:
        values *= body
    if deviation := math.sqrt(np.einsum("ijk,ijk->", values, values, dtype=np.float64) / count):
        values /= np.float32(deviation)


def linear(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resized between pixel centres, as the predictions are on their way back. Axes that shrink most go first."""
    for axis in np.argsort(np.divide(shape, values.shape), kind="stable"):
        old, new = values.shape[axis], shape[axis]
        if old != new:
            places = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
            below = places.astype(int)
            share = (places - below).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1 - axis))
            values = values.take(below, axis) * (1 - share) + values.take(np.minimum(below + 1, old - 1), axis) * share
    return values
