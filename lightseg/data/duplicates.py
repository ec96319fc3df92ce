"""Near-duplicates: images whose texture agrees, whatever their size, brightness or compression."""

import cv2
import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lightseg.data.normalising import linear

# A copy leaves less than this share of the gap between an image's look-alikes and a perfect match.
# Volumes are often registered to one atlas, so they must come closer.
_GAP = {2: 0.5, 3: 0.25}
_MAX_LOOK_ALIKE = 0.9
_BLOCK = 2048
_SIDE = 24  # of a volume's thumbnail
_BLUR = gaussian_filter1d(np.eye(_SIDE, dtype=np.float32), 1.5, axis=0)
_LOW_FREQUENCIES = dct(np.eye(_SIDE, dtype=np.float32), axis=0, norm="ortho")[: _SIDE // 2]


def signature(grey: np.ndarray) -> np.ndarray:
    """Of a 64² thumbnail or a normalised volume: a unit vector, or zeros for a blank image.

    It keeps only whether each place is lighter than its surroundings, so a frame or one strong edge cannot dominate.
    """
    if grey.ndim == 2:
        grey = grey.astype(np.float32)
        signs = np.tanh(grey - cv2.GaussianBlur(grey, (0, 0), 4))
        spectrum = cv2.dct((signs - cv2.GaussianBlur(signs, (0, 0), 4))[4:-4, 4:-4])[:24, :24]
    else:
        grey = linear(grey, (_SIDE,) * 3).astype(np.float32)
        signs = np.tanh(50 * (grey - _on_each_axis(_BLUR, grey)))
        spectrum = _on_each_axis(_LOW_FREQUENCIES, signs - _on_each_axis(_BLUR, signs))
    vector = spectrum.ravel()[1:]
    length = np.linalg.norm(vector)
    return (vector / length if length > 0.1 else vector * 0).astype(np.float16)


def _on_each_axis(matrix: np.ndarray, volume: np.ndarray) -> np.ndarray:
    return np.tensordot(matrix, matrix @ volume @ matrix.T, 1)


def join(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The group numbers after each case of `first` has joined its partner in `second`."""
    links = coo_array((np.ones(len(first), bool), (groups[first], groups[second])), shape=(len(groups),) * 2)
    return connected_components(links, directed=False)[1][groups]


def duplicate_groups(signatures: np.ndarray, axes: int) -> np.ndarray:
    """A group number for each case. Every pair is compared, a block at a time, so memory stays linear."""
    groups, vectors = np.arange(len(signatures)), signatures.astype(np.float32)
    bars = 1 - _GAP[axes] * (1 - _look_alikes(vectors))
    for top in range(0, len(vectors), _BLOCK):
        for left in range(top, len(vectors), _BLOCK):
            rows, columns = slice(top, top + _BLOCK), slice(left, left + _BLOCK)
            similarity = vectors[rows] @ vectors[columns].T
            close = np.flatnonzero(similarity.max(1) > bars[rows])
            first, second = np.nonzero(similarity[close] > np.maximum(bars[rows][close, None], bars[columns]))
            if len(first):
                groups = join(groups, close[first] + top, second + left)
    return groups


def _look_alikes(vectors: np.ndarray) -> np.ndarray:
    """How closely each image matches unrelated ones of its kind: its match with the nearest twentieth of a sample."""
    sample = vectors[:: max(len(vectors) // 1000, 1)]
    if len(sample) < 5:
        return np.zeros(len(vectors), np.float32)
    rank = min(max(len(sample) // 20, 9), len(sample) * 3 // 4)
    blocks = (vectors[top : top + _BLOCK] @ sample.T for top in range(0, len(vectors), _BLOCK))
    return np.concatenate([-np.partition(-block, rank)[:, rank] for block in blocks]).clip(0, _MAX_LOOK_ALIKE)
