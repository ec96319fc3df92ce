"""Near-duplicates: images whose detail correlates, whatever their size, brightness or compression."""

import cv2
import numpy as np
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_KEPT = {2: 24, 3: 8}  # frequencies on each axis
_BLOCK = 2048


def signature(grey: np.ndarray) -> np.ndarray:
    """A unit vector, or zeros for a blank image. The product of two is the correlation of their detail."""
    grey = grey.astype(np.float32)
    if grey.ndim == 2:
        detail = cv2.dct((grey - cv2.GaussianBlur(grey, (0, 0), 4))[4:-4, 4:-4])
    else:
        detail = np.pad(
            dctn(grey[tuple(slice(None, None, max(side // 32, 1)) for side in grey.shape)], norm="ortho"), (0, _KEPT[3])
        )
        detail[:3, :3, :3] = 0
    detail.flat[0] = 0
    vector = detail[(slice(_KEPT[grey.ndim]),) * grey.ndim].ravel()
    length = np.linalg.norm(vector)
    return (vector / length if length > 1e-2 else vector * 0).astype(np.float16)


def join(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The group numbers after each case of `first` has joined its partner in `second`."""
    links = coo_array((np.ones(len(first), bool), (groups[first], groups[second])), shape=(len(groups),) * 2)
    return connected_components(links, directed=False)[1][groups]


def duplicate_groups(signatures: np.ndarray, threshold: float) -> np.ndarray:
    groups, vectors = np.arange(len(signatures)), signatures.astype(np.float32)
    for top in range(0, len(vectors), _BLOCK):
        for left in range(top, len(vectors), _BLOCK):
            first, second = np.nonzero(vectors[top : top + _BLOCK] @ vectors[left : left + _BLOCK].T > threshold)
            if len(first):
                groups = join(groups, first + top, second + left)
    return groups
