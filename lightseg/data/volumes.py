"""Reading and writing NIfTI. Arrays have their axes turned to the nearest of RAS, which is exact."""

import io
import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import nibabel as nib
import numpy as np
from nibabel import orientations

from lightseg.atomic import replacing
from lightseg.data.masks import Mask, Shade, distinct
from lightseg.errors import LightsegError
from lightseg.study.sources import Value
from lightseg.study.storage import File

try:  # Twice as fast, but bare GPU nodes lack it.
    from isal.igzip import GzipFile
    from isal.isal_zlib import error as InflateError
except ImportError:
    from gzip import GzipFile  # type: ignore[assignment]
    from zlib import error as InflateError  # type: ignore[assignment]

MAX_VOXELS = 2**30  # of all channels
_GZIP = b"\x1f\x8b"
_DAMAGE: tuple[Any, ...] = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    zlib.error,
    InflateError,
    nib.spatialimages.HeaderDataError,
)
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in NIfTI's metre and micron
_MAX_DRIFT = 0.1  # voxels between the corners of two grids that count as one


class Grid(NamedTuple):
    shape: tuple[int, ...]
    affine: np.ndarray  # in millimetres
    channels: int
    header: nib.Nifti1Header  # the file's own
    turn: np.ndarray  # from the file's axes

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(float(f"{length:.6g}") for length in np.linalg.norm(self.affine[:3, :3], axis=0))

    def turned_back(self, array: np.ndarray) -> np.ndarray:
        """With its first three axes as the file has them."""
        back = orientations.ornt_transform(orientations.axcodes2ornt("RAS"), self.turn)
        return orientations.apply_orientation(array, back)


@contextmanager
def _opened(file: File, whole: bool) -> Iterator[tuple[IO[bytes], Grid]]:
    try:
        with file.open() as raw:
            # Read at once, since a member of a tar has no end at which gzip would check its sum.
            stored = raw.read(file.size if whole else min(file.size, 2**13))
        stream: IO[bytes] = io.BytesIO(stored)
        if stored.startswith(_GZIP) and whole:
            stream = GzipFile(fileobj=stream)  # type: ignore[assignment]
        elif stored.startswith(_GZIP):
            stream = io.BytesIO(zlib.decompressobj(wbits=31).decompress(stored, nib.Nifti2Header.sizeof_hdr))
        block = stream.read(nib.Nifti1Header.sizeof_hdr)
        if not nib.Nifti1Header.may_contain_header(block):
            block += stream.read(nib.Nifti2Header.sizeof_hdr - len(block))
        yield stream, _grid(block)
    except _Unusable as error:
        raise LightsegError(f"{file} {error}") from None
    except _DAMAGE as error:
        raise LightsegError(f"{file} is damaged or cut short ({error}). Replace it with an intact copy.") from None


class _Unusable(Exception):
    """Continues a sentence that starts with the file's name."""


@lru_cache(maxsize=4096)
def _grid(block: bytes) -> Grid:
    """Most files share their header with others, and working out its axes takes longer than a small volume."""
    kind = nib.Nifti1Header if len(block) == nib.Nifti1Header.sizeof_hdr else nib.Nifti2Header
    if not kind.may_contain_header(block):
        raise ValueError("it has no NIfTI header")
    header = kind(block, check=False)
    sides = (*header.get_data_shape(), 1, 1, 1)
    if min(sides) < 1 or math.prod(sides) > MAX_VOXELS:
        raise _Unusable(f"must have between 1 and {MAX_VOXELS:,} voxels. Crop it, or resample it.")
    if header.get_data_dtype().kind not in "iuf":
        raise _Unusable("holds colours or complex numbers. Save it as real numbers, with channels last.")
    affine = header.get_best_affine()
    affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1)
    if not np.isfinite(affine).all() or np.isnan(turn := _turn(affine[:3, :3].tobytes())).any():
        raise _Unusable("has an affine that gives no voxel size. Save it again with its spacing.")
    shape = tuple(int(sides[axis]) for axis in np.argsort(turn[:, 0]))
    return Grid(shape, affine @ orientations.inv_ornt_aff(turn, sides[:3]), math.prod(sides[3:]), header, turn)


@lru_cache(maxsize=256)
def _turn(directions: bytes) -> np.ndarray:
    return orientations.io_orientation(nib.affines.from_matvec(np.frombuffer(directions).reshape(3, 3)))


def read_grid(file: File) -> Grid:
    with _opened(file, whole=False) as (_, grid):
        return grid


def _read(file: File) -> tuple[np.ndarray, Grid]:
    """Channels × the file's axes in reverse, as the voxels are stored."""
    with _opened(file, whole=True) as (stream, grid):
        header, count = grid.header, math.prod(grid.shape) * grid.channels
        stream.seek(max(header.get_data_offset(), header.single_vox_offset))
        array = np.frombuffer(stream.read(count * header.get_data_dtype().itemsize), header.get_data_dtype(), count)
        stream.read(1)
        slope, intercept = header.get_slope_inter()
    if slope not in (None, 1) or intercept:
        array = array.astype(np.float32) * np.float32(slope) + np.float32(intercept or 0)
    return array.reshape(grid.channels, *(*header.get_data_shape(), 1, 1)[2::-1]), grid


def read_volume(files: Sequence[File]) -> tuple[list[np.ndarray], Grid]:
    """The channels of all files, as views, and the first file's grid."""
    channels, grids = [], []
    for file in files:
        array, grid = _read(file)
        grids.append(grid)
        require_same_grid(grid, file, grids[0], files[0])
        if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
            raise LightsegError(f"{file} holds NaN or infinite voxels. Replace them, or remove the case.")
        channels += [orientations.apply_orientation(channel.T, grid.turn) for channel in array]
    return channels, grids[0]


def read_volume_mask(file: File, threshold: bool = False) -> tuple[Mask, Grid]:
    array, grid = _read(file)
    if grid.channels > 1:
        raise LightsegError(f"{file} has {grid.channels} channels. Save it as one volume of class numbers.")
    indices, values = distinct((array[0] > array.max() / 2).view(np.uint8) if threshold else array[0], file)
    shades = tuple(Shade(value, binary=threshold and value > 0) for value in values)
    return Mask(np.ascontiguousarray(orientations.apply_orientation(indices.T, grid.turn)), shades), grid


def require_same_grid(grid: Grid, file: object, other: Grid, other_file: object) -> None:
    if grid is other:
        return
    if grid.shape != other.shape:
        sizes = ("×".join(map(str, one.header.get_data_shape()[:3])) for one in (grid, other))
        raise LightsegError(
            f"{file} is {next(sizes)}, but {other_file} is {next(sizes)}, or its axes differ. Save both on one grid."
        )
    corners = np.array([(*corner, 1) for corner in np.ndindex(2, 2, 2)]) * (*grid.shape, 1)
    drift = np.linalg.norm((grid.affine - other.affine) @ corners.T, axis=0).max()
    if drift > _MAX_DRIFT * min(grid.spacing):
        raise LightsegError(
            f"{file} and {other_file} have affines that put their voxels up to {drift:.3g} mm apart. "
            "Resample one onto the other's grid or, if only the header is wrong, copy the affine."
        )


def write_volume_mask(path: Path, classes: np.ndarray, values: Sequence[Value], grid: Grid) -> None:
    numbers = np.array(values, np.int64)
    table = numbers.astype(np.result_type(*map(np.min_scalar_type, (numbers.min(), numbers.max()))))
    write_volume(path, grid.turned_back(table[classes]).reshape(grid.header.get_data_shape()[:3]), grid)


def write_volume(path: Path, array: np.ndarray, grid: Grid) -> None:
    """An array in the axes of the file that `grid` was read from, with that file's affines and units."""
    header = grid.header.copy()
    header.set_data_dtype(array.dtype)
    header.set_intent("none")
    header["cal_min"] = header["cal_max"] = header["vox_offset"] = 0
    kind = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    with replacing(path) as partial:
        nib.save(kind(array, None, header), partial)
