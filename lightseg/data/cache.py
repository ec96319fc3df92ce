"""The one cache format: flat memory maps, with an index of offsets and shapes."""

import math
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from lightseg.study.base import Settings
from lightseg.study.sources import Value

FOREGROUND_VOXELS = 1000
RUN = np.dtype([("length", "<u4"), ("value", "u1")])


class Preprocessing(Settings):
    """All that is needed to turn a new file into a network's input, and its output into a mask. Stored with weights."""

    axes: Literal[2, 3]
    channels: int
    size: tuple[int, ...] | None = None  # 2D: every image is resized to this
    spacing: tuple[float, ...] | None = None  # 3D: every volume is resampled to this
    classes: tuple[str, ...]  # names; cached labels are indices into this, and 0 is the background
    regions: dict[str, tuple[int, ...]]  # what is scored: each a union of classes
    lateral: bool = False  # labels may tell left from right, so flips would teach the wrong ones
    values: tuple[Value, ...] = ()  # of each class in a mask file; its index if empty
    window: tuple[float, float] | None = None  # 3D: this range becomes −2 to 2, in place of a z-score
    ct: tuple[int, ...] | None = None  # the channels that `window` applies to; all if None
    exif: bool = True  # 2D: photos are turned as their EXIF data says
    modalities: tuple[str, ...] = ()  # of the channels, where the catalogue knows them


class Placement(Settings):
    """The cached arrays are the original's `box`, resized to `shape`.

    An original is a photo after its EXIF rotation, or a volume with its axes turned to the nearest of RAS.
    """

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


class Row(NamedTuple):
    """What the index knows of a case."""

    placement: Placement
    start: int  # of its label; its image starts at this times the channels
    runs: tuple[int, int]  # start and stop of its run-length coded reference
    source: str  # in a merged dataset
    patient: str | None  # unless the index `knows_patients`, only a folder that may be one
    part: str | None  # where the data comes with a split


class Index(Settings):
    preprocessing: Preprocessing
    rows: dict[str, Row]
    knows_patients: bool


class Cache:
    """A prepared dataset. Cheap to open, safe to read from several threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index = Index.model_validate_json((folder / "index.json").read_bytes())
        self.preprocessing = self.index.preprocessing
        self.placements = {case: row.placement for case, row in self.index.rows.items()}
        kind = np.uint8 if self.preprocessing.axes == 2 else np.float16
        self._images = np.asarray(np.memmap(folder / "images.bin", kind, "r"))
        self._labels = np.asarray(np.memmap(folder / "labels.bin", np.uint8, "r"))
        self._references = np.asarray(np.memmap(folder / "references.bin", RUN, "r"))
        self._foreground: dict[str, list[np.ndarray]] = {}

    def image(self, case: str) -> np.ndarray:
        """Channels × shape, a read-only view: uint8 in 2D, z-scored float16 in 3D with 0 outside the body."""
        row, channels = self.index.rows[case], self.preprocessing.channels
        shape = (channels, *row.placement.shape)
        return self._images[row.start * channels :][: math.prod(shape)].reshape(shape)

    def label(self, case: str) -> np.ndarray:
        """Class indices as uint8, in the cached shape."""
        row = self.index.rows[case]
        return self._labels[row.start :][: math.prod(row.placement.shape)].reshape(row.placement.shape)

    def reference(self, case: str) -> np.ndarray:
        """Class indices as uint8, in the original shape."""
        row = self.index.rows[case]
        runs = self._references[slice(*row.runs)]
        return np.repeat(runs["value"], runs["length"]).reshape(row.placement.original_shape)

    def foreground(self, case: str) -> list[np.ndarray]:
        """3D: for each class that occurs, up to a thousand of its voxels as N × axes cached coordinates."""
        if case not in self._foreground:
            label, random = self.label(case), np.random.default_rng(0)
            labelled = np.flatnonzero(label != 0)
            classes = label.ravel()[labelled]
            voxels = (labelled[classes == index] for index in np.flatnonzero(np.bincount(classes)))
            chosen = (random.choice(own, min(len(own), FOREGROUND_VOXELS), replace=False) for own in voxels)
            self._foreground[case] = [np.stack(np.unravel_index(own, label.shape), 1) for own in chosen]
        return self._foreground[case]

    def signatures(self) -> np.ndarray:
        """One row for each case, to find near-duplicates by."""
        return np.load(self.folder / "signatures.npy", mmap_mode="r")


def window(array: np.ndarray, start: tuple[int, ...], size: tuple[int, ...]) -> np.ndarray:
    """A copy of a box on the last axes of `array`, with zeros where it reaches outside."""
    sides = array.shape[-len(size) :]
    patch = np.zeros(array.shape[: -len(size)] + size, array.dtype)
    source, target = ([slice(None)] * (array.ndim - len(size)) for _ in range(2))
    for first, length, side in zip(start, size, sides, strict=True):
        low, high = min(max(first, 0), side), min(max(first + length, 0), side)
        source.append(slice(low, high))
        target.append(slice(max(low - first, 0), max(low - first, 0) + high - low))
    patch[tuple(target)] = array[tuple(source)]
    return patch
