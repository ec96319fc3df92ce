"""HD95 and surface Dice, in 2D and 3D, as MONAI defines them. Never imports torch."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

# A spacing stored in float32 may put a neighbour at 1.0000001 mm.
_TOLERANCE_SLACK = 1 + 1e-5
# A distance transform takes about as long on this many voxels as a tree on one far point.
_VOXELS_PER_QUERY = 40


def surface_scores(
    prediction: np.ndarray, reference: np.ndarray, spacing: Sequence[float], tolerance: float
) -> tuple[float, float]:
    """HD95 and surface Dice of two boolean masks, neither of them empty."""
    box = bounding_box(prediction | reference)
    ours, theirs, steps = _surface(prediction[box]), _surface(reference[box]), np.asarray(spacing, float)
    both_ways = _distances(ours, theirs, steps), _distances(theirs, ours, steps)
    hd95 = max(_percentile_95(distances) for distances in both_ways)
    near = sum(np.count_nonzero(distances <= tolerance * _TOLERANCE_SLACK) for distances in both_ways)
    return hd95, float(near / sum(map(len, both_ways)))


def bounding_box(array: np.ndarray) -> tuple[slice, ...]:
    """The smallest box around the non-zero values; an empty one if there are none."""
    box: list[slice] = []
    for _ in range(array.ndim):
        filled = np.flatnonzero(array.reshape(len(array), -1).max(axis=1))
        if not filled.size:
            return (*box, *[slice(0, 0)] * array.ndim)
        box.append(slice(filled[0], filled[-1] + 1))
        array = array[box[-1]].max(axis=0)
    return tuple(box)


def _surface(mask: np.ndarray) -> np.ndarray:
    """The mask minus its erosion over face neighbours, with background all around the array."""
    inner = [slice(1, -1)] * mask.ndim
    eroded = mask[tuple(inner)].copy()
    for axis in range(mask.ndim):
        for neighbour in slice(None, -2), slice(2, None):
            eroded &= mask[(*inner[:axis], neighbour, *inner[axis + 1 :])]
    surface = mask.copy()
    surface[tuple(inner)] ^= eroded
    return surface


def _distances(source: np.ndarray, target: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """From each voxel of one surface to the nearest of the other, in any order."""
    apart = _coordinates(source & ~target)
    distances = np.zeros(np.count_nonzero(source))
    if len(apart) * _VOXELS_PER_QUERY > source.size > 2**16:  # a speckled prediction
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(~target, spacing, return_distances=False, return_indices=True)
        distances[: len(apart)] = np.linalg.norm((nearest[:, *apart.T].T - apart) * spacing, axis=1)
    elif len(apart):
        tree = KDTree(_coordinates(target) * spacing, leafsize=32, balanced_tree=False)
        distances[: len(apart)] = tree.query(apart * spacing)[0]
    return distances


def _coordinates(mask: np.ndarray) -> np.ndarray:
    # Many times as fast as np.argwhere.
    return np.stack(np.unravel_index(np.flatnonzero(mask), mask.shape), axis=1)


def _percentile_95(values: np.ndarray) -> float:
    # np.percentile's value, without the overhead that would dominate a 2D case.
    index, fraction = divmod(0.95 * (len(values) - 1), 1)
    ranks = [int(index), min(int(index) + 1, len(values) - 1)]
    low, high = np.partition(values, ranks)[ranks]
    return float(low + fraction * (high - low))
