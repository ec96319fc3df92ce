"""Batch norm with its ReLU, bilinear enlarging and 2×2 pooling on the CPU kernels, with their gradients."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from lightseg.evaluation.device import memory_format

_threads = torch.get_num_threads()
from lightseg.training import cpu_kernels as kernels  # noqa: E402

torch.set_num_threads(_threads)  # Numba's start resets the OpenMP pool that it shares with PyTorch

LANES = 256  # at most, for batch norm: its tables then stay in the first cache level


class BatchNorm(Function):
    """Returns the normalised features, and the batch's mean and biased variance."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, eps: float, relu: bool) -> tuple[Tensor, ...]:
        channels = features.shape[1]
        pixels = math.gcd(math.prod(features.shape[2:]), 1 << max((LANES // channels).bit_length() - 1, 0))
        ctx.lanes, ctx.floor, ctx.count = pixels * channels, 0.0 if relu else -math.inf, features.numel() // channels
        maps = _maps(features, ctx.lanes)
        mean, square = _sums(kernels.sum_powers, channels, maps) / ctx.count
        variance = np.maximum(square - mean**2, 0)
        ctx.spread = np.sqrt(variance + eps)
        ctx.table = [mean, weight.detach().numpy() / ctx.spread, bias.detach().numpy().copy()]
        result = torch.empty_like(features)
        _launch(kernels.normalise, maps, _tiled(ctx.table, ctx.lanes), ctx.floor, _maps(result, ctx.lanes))
        statistics = [torch.from_numpy(one).float() for one in (mean, variance)]
        ctx.save_for_backward(features)
        ctx.mark_non_differentiable(*statistics)
        return result, *statistics

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        (features,) = ctx.saved_tensors
        both = _maps(features, ctx.lanes), _maps(gradient, ctx.lanes)
        table = _tiled(ctx.table, ctx.lanes)
        plain, products = _sums(kernels.sum_gradients, features.shape[1], *both, table, ctx.floor)
        table = _tiled([*ctx.table, plain / ctx.count, products / ctx.count / ctx.spread**2], ctx.lanes)
        result = torch.empty_like(features)
        _launch(kernels.normalise_backward, *both, table, ctx.floor, _maps(result, ctx.lanes))
        return result, torch.from_numpy(products / ctx.spread).float(), torch.from_numpy(plain).float(), None, None


class Enlarge(Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, size: tuple[int, int], align_corners: bool) -> Tensor:
        ctx.shape = _, channels, height, width = features.shape
        ctx.tables = (*_between(height, size[0], 1, align_corners), *_between(width, size[1], channels, align_corners))
        return _resample(kernels.enlarge, features, ctx.tables, size)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _resample(kernels.enlarge_backward, gradient, ctx.tables, ctx.shape[2:]), None, None


class Pool(Function):
    """For even sides."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        ctx.shape = images, channels, height, width = features.shape
        corners = np.arange(width * channels, dtype=np.uint32).reshape(-1, 2, channels)[:, 0].ravel()
        ctx.tables = corners, channels, np.empty((images, height // 2, len(corners)), np.uint8)
        return _resample(kernels.pool, features, ctx.tables, (height // 2, width // 2))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _resample(kernels.pool_backward, gradient, ctx.tables, ctx.shape[2:])


def _launch(kernel: Callable[..., None], *arguments: Any) -> None:
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    kernel(*arguments)


def _maps(features: Tensor, lanes: int) -> np.ndarray:
    """The same memory, if it is channels last already."""
    pixels = features.detach().movedim(1, -1)
    if not pixels.is_contiguous() and pixels.stride(-1) == 1:
        # One part of a concatenation. PyTorch copies few wide elements much faster than many narrow ones.
        steps = (pixels.shape[-1], pixels.storage_offset(), *pixels.stride()[:-1])
        if math.gcd(*map(int, steps)) * pixels.element_size() % 16 == 0:
            pixels = pixels.view(torch.complex128)
    dense = pixels.contiguous().flatten().view(torch.uint16 if features.dtype == torch.bfloat16 else torch.float32)
    return dense.numpy().reshape(len(features), -1, lanes)


def _sums(kernel: Callable[..., None], channels: int, maps: np.ndarray, *arguments: Any) -> np.ndarray:
    sums = np.zeros((len(maps), 2, maps.shape[2]))
    _launch(kernel, maps, *arguments, sums)
    return sums.sum(0).reshape(2, -1, channels).sum(1)


def _tiled(table: list[np.ndarray], lanes: int) -> np.ndarray:
    return np.tile(np.array(table, np.float32), lanes // len(table[0]))


def _resample(kernel: Callable[..., None], source: Tensor, tables: tuple[Any, ...], size: tuple[int, int]) -> Tensor:
    images, channels, _, width = source.shape
    result = torch.empty((images, channels, *size), dtype=source.dtype, memory_format=memory_format(2))
    _launch(kernel, _maps(source, width * channels), *tables, _maps(result, size[1] * channels))
    return result


@lru_cache(maxsize=256)
def _between(old: int, new: int, channels: int, align_corners: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each lane of the `new` pixels: the lanes of its two neighbours, and the second one's share."""
    position = np.linspace(0, old - 1, new) if align_corners else (np.arange(new) + 0.5) * old / new - 0.5
    share, first = np.modf(position.clip(0, old - 1))
    neighbours = np.stack([first, np.minimum(first + 1, old - 1)])
    lanes = neighbours[..., None] * channels + np.arange(channels)
    return lanes.reshape(2, -1).astype(np.uint32), share.repeat(channels).astype(np.float32)
