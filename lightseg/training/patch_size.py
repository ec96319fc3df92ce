"""The input size of a run."""

import numpy as np

from lightseg.data.cache import Cache
from lightseg.study.recipes import Recipe

MAX_VOXELS = 128**3
GRAIN = 16


def input_size(recipe: Recipe, cache: Cache, cases: list[str]) -> tuple[int, ...]:
    """The recipe's, or else the median training volume, cut down along its physically longest side until it fits.

    It does not depend on the network, so that all networks see the same patches.
    """
    if recipe.size:
        return recipe.size
    median = np.median([cache.placements[case].shape for case in cases], axis=0)
    size = np.ceil(median / GRAIN).astype(int) * GRAIN
    while size.prod() > MAX_VOXELS:
        size[np.argmax(size * np.array(cache.preprocessing.spacing or 1.0) * (size > GRAIN))] -= GRAIN
    return tuple(size.tolist())
