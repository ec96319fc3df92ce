"""Numba kernels for narrow channels-last maps, where PyTorch's own cannot fill a CPU's vector registers.

A map is an array of images × rows × lanes; a row holds several pixels, and tables have an entry for each lane.
Elements are float32, or bfloat16 as its 16 bits. The arithmetic is in float32 and sums are in float64.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import prange
from numba.extending import overload
from numpy import ndarray

ZERO, ONE = np.float32(0), np.float32(1)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "numba").expanduser()


def _read(element: Any) -> Any:
    """An element as float32."""


def _rounded(value: Any, like: ndarray) -> Any:
    """A float32 as an element of `like`."""


@overload(_read)
def _typed_read(element: Any) -> Callable[..., Any]:
    def widen(element: Any) -> Any:
        return np.uint32(np.uint32(element) << 16).view(np.float32)

    def keep(element: Any) -> Any:
        return element

    return widen if element == numba.uint16 else keep


@overload(_rounded)
def _typed_rounded(value: Any, like: Any) -> Callable[..., Any]:
    def to_nearest_even(value: Any, like: Any) -> Any:
        bits = np.float32(value).view(np.uint32)
        return np.uint16(np.uint32(bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)

    def keep(value: Any, like: Any) -> Any:
        return value

    return to_nearest_even if like.dtype == numba.uint16 else keep


def _kernel(arguments: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    # Both types, always in this order: jobs that start together then write the same files to Numba's cache.
    signatures = [f"void({arguments.replace('map', f'{kind}[:,:,::1]')})" for kind in ("u2", "f4")]
    compiler = partial(numba.njit, signatures, parallel=True, nogil=True, fastmath={"contract"})

    def compiled(function: Callable[..., None]) -> Callable[..., None]:
        # Numba's own choice would be inside the installed package.
        chosen = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = chosen or str(CACHE)
        try:
            return compiler(cache=True)(function)
        except (RuntimeError, OSError):  # nowhere to keep it, as in a read-only container
            return compiler()(function)
        finally:
            numba.config.CACHE_DIR = chosen

    return compiled


@_kernel("map, f8[:,:,::1]")
def sum_powers(maps: ndarray, sums: ndarray) -> None:
    """Adds each image's values and squares to `sums`."""
    for image in prange(len(maps)):
        values, squares = sums[image, 0], sums[image, 1]
        for index in range(maps.shape[1]):
            row = maps[image, index]
            for lane in range(len(row)):
                value = np.float64(_read(row[lane]))
                values[lane] += value
                squares[lane] += value * value


@_kernel("map, f4[:,::1], f4, map")
def normalise(maps: ndarray, table: ndarray, floor: float, results: ndarray) -> None:
    """`table` holds the mean, scale and shift. A `floor` of 0 is a ReLU."""
    for image in prange(len(maps)):
        mean, scale, shift = table[0], table[1], table[2]
        for index in range(maps.shape[1]):
            row, result = maps[image, index], results[image, index]
            for lane in range(len(row)):
                value = (_read(row[lane]) - mean[lane]) * scale[lane] + shift[lane]
                result[lane] = _rounded(floor if value < floor else value, result)


@_kernel("map, map, f4[:,::1], f4, f8[:,:,::1]")
def sum_gradients(maps: ndarray, gradients: ndarray, table: ndarray, floor: float, sums: ndarray) -> None:
    """Adds the gradients that pass the floor to `sums`, and their products with the centred values."""
    for image in prange(len(maps)):
        mean, scale, shift = table[0], table[1], table[2]
        plain, products = sums[image, 0], sums[image, 1]
        for index in range(maps.shape[1]):
            row, gradient = maps[image, index], gradients[image, index]
            for lane in range(len(row)):
                centred, arriving = _read(row[lane]) - mean[lane], _read(gradient[lane])
                passed = arriving if centred * scale[lane] + shift[lane] > floor else ZERO
                plain[lane] += passed
                products[lane] += passed * centred


@_kernel("map, map, f4[:,::1], f4, map")
def normalise_backward(maps: ndarray, gradients: ndarray, table: ndarray, floor: float, results: ndarray) -> None:
    """`table` also holds the offset and slope that come from the statistics' own gradients."""
    for image in prange(len(maps)):
        mean, scale, shift, offset, slope = table[0], table[1], table[2], table[3], table[4]
        for index in range(maps.shape[1]):
            row, gradient, result = maps[image, index], gradients[image, index], results[image, index]
            for lane in range(len(row)):
                centred, arriving = _read(row[lane]) - mean[lane], _read(gradient[lane])
                passed = arriving if centred * scale[lane] + shift[lane] > floor else ZERO
                result[lane] = _rounded((passed - offset[lane] - centred * slope[lane]) * scale[lane], result)


@_kernel("map, u4[:,::1], f4[::1], u4[:,::1], f4[::1], map")
def enlarge(maps: ndarray, rows: ndarray, downward: ndarray, lanes: ndarray, onward: ndarray, results: ndarray) -> None:
    """Bilinear. Each new row or lane lies between two old ones, `downward` or `onward` of the first."""
    for image in prange(len(maps)):
        narrow = np.empty(maps.shape[2], np.float32)
        wide = np.empty((2, results.shape[2]), np.float32)  # the two latest old rows
        left, right, widened = lanes[0], lanes[1], 0
        for index in range(results.shape[1]):
            while widened <= rows[1, index]:
                row, line = maps[image, widened], wide[widened % 2]
                for lane in range(len(row)):
                    narrow[lane] = _read(row[lane])
                for lane in range(len(line)):
                    line[lane] = narrow[left[lane]] * (ONE - onward[lane]) + narrow[right[lane]] * onward[lane]
                widened += 1
            upper, lower, share = wide[rows[0, index] % 2], wide[rows[1, index] % 2], downward[index]
            result = results[image, index]
            for lane in range(len(result)):
                result[lane] = _rounded(upper[lane] * (ONE - share) + lower[lane] * share, result)


@_kernel("map, u4[:,::1], f4[::1], u4[:,::1], f4[::1], map")
def enlarge_backward(
    gradients: ndarray, rows: ndarray, downward: ndarray, lanes: ndarray, onward: ndarray, results: ndarray
) -> None:
    for image in prange(len(gradients)):
        wide, narrow = np.empty(gradients.shape[2], np.float32), np.empty(results.shape[2], np.float32)
        left, right = lanes[0], lanes[1]
        for old in range(results.shape[1]):
            wide.fill(0)
            for new in range(np.searchsorted(rows[1], old), np.searchsorted(rows[0], old + 1)):
                upper, lower = rows[0, new] == old, rows[1, new] == old
                share = (ONE - downward[new] if upper else ZERO) + (downward[new] if lower else ZERO)
                gradient = gradients[image, new]
                for lane in range(len(wide)):
                    wide[lane] += share * _read(gradient[lane])
            narrow.fill(0)
            for lane in range(len(wide)):
                narrow[left[lane]] += wide[lane] * (ONE - onward[lane])
                narrow[right[lane]] += wide[lane] * onward[lane]
            result = results[image, old]
            for lane in range(len(result)):
                result[lane] = _rounded(narrow[lane], result)


@_kernel("map, u4[::1], i8, u1[:,:,::1], map")
def pool(maps: ndarray, corners: ndarray, channels: int, choices: ndarray, results: ndarray) -> None:
    """The first maximum of each 2×2 window, and which of the four it is. `corners` are the windows' first lanes."""
    for image in prange(len(maps)):
        # A window at every pixel is twice the work, but all of it in vectors.
        best, chosen = np.empty(maps.shape[2] - channels, np.float32), np.empty(maps.shape[2] - channels, np.uint8)
        for index in range(results.shape[1]):
            upper, lower = maps[image, 2 * index], maps[image, 2 * index + 1]
            others = upper[channels:], lower[:-channels], lower[channels:]
            for lane in range(len(best)):
                most, place = _read(upper[lane]), 0
                for other in range(3):
                    value = _read(others[other][lane])
                    wins = (value > most) | (value != value)
                    most, place = (value if wins else most), (other + 1 if wins else place)
                best[lane], chosen[lane] = most, place
            result, choice = results[image, index], choices[image, index]
            for lane in range(len(result)):
                result[lane], choice[lane] = _rounded(best[corners[lane]], result), chosen[corners[lane]]


@_kernel("map, u4[::1], i8, u1[:,:,::1], map")
def pool_backward(gradients: ndarray, corners: ndarray, channels: int, choices: ndarray, results: ndarray) -> None:
    for image in prange(len(gradients)):
        width = results.shape[2]
        offsets = np.array([0, channels, width, width + channels], np.uint32)
        for index in range(gradients.shape[1]):
            both = results[image, 2 * index : 2 * index + 2].reshape(-1)
            gradient, choice = gradients[image, index], choices[image, index]
            both.fill(0)
            for lane in range(len(gradient)):
                both[corners[lane] + offsets[choice[lane]]] = gradient[lane]
