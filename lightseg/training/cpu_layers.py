"""Sends the stock layers of any network to the CPU kernels while it trains on large channels-last maps."""

import math
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import MethodType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from lightseg.evaluation.device import memory_format
from lightseg.models.layers import Halve, Resize

# Elements of a map. Below this, calling a kernel costs more than it saves.
KERNELS_PAY = 2**17


def use_cpu_kernels(network: nn.Module) -> None:
    # Methods of the instances, so that the weights keep their names and the layers their classes.
    for layer in network.modules():
        if type(layer) in _FORWARDS and "forward" not in vars(layer):
            vars(layer)["forward"] = MethodType(forward, layer)


def forward(layer: Any, *inputs: Any, **named: Any) -> Any:
    result = _FORWARDS[type(layer)](layer, *inputs) if layer.training and not named else None
    return type(layer).forward(layer, *inputs, **named) if result is None else result


def _batch_norm(layer: Any, features: Tensor, relu: bool = False) -> Tensor | None:
    usual = layer.track_running_stats and layer.momentum is not None and layer.bias is not None
    usual = usual and layer.bias.dtype == torch.float32
    if not (usual and _suits(features) and features.shape[1] == layer.num_features):
        return None
    result, mean, variance = _operations().BatchNorm.apply(features, layer.weight, layer.bias, layer.eps, relu)
    count = features.numel() // layer.num_features
    layer.running_mean.lerp_(mean, layer.momentum)
    layer.running_var.lerp_(variance * (count / (count - 1)), layer.momentum)
    layer.num_batches_tracked.add_(1)
    return result


def _upsample(layer: Any, features: Tensor) -> Tensor | None:
    factor = layer.scale_factor
    if not (layer.mode == "bilinear" and isinstance(factor, float) and factor.is_integer()):
        return None
    return _resize(layer, features, [side * int(factor) for side in features.shape[2:]], bool(layer.align_corners))


def _resize(_: nn.Module, features: Tensor, size: Sequence[int], align_corners: bool = True) -> Tensor | None:
    if not _suits(features, size) or any(new < old for new, old in zip(size, features.shape[2:], strict=True)):
        return None
    return _operations().Enlarge.apply(features, tuple(size), align_corners)


def _max_pool(layer: Any, features: Tensor) -> Tensor | None:
    settings = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.return_indices
    return _halve(layer, features) if settings == (2, 2, 0, 1, False) else None


def _halve(_: nn.Module, features: Tensor) -> Tensor | None:
    even = all(side % 2 == 0 for side in features.shape[2:])
    return _operations().Pool.apply(features) if even and _suits(features) else None


def _sequence(layers: nn.Sequential, features: Any) -> Any:
    """A batch norm and the ReLU after it become one pass."""
    waiting = list(layers)
    while waiting:
        layer = waiting.pop(0)
        fused = _batch_norm(layer, features, relu=True) if waiting and _fuse(layer, waiting[0]) else None
        if fused is None:
            features = layer(features)
        else:
            features = fused
            waiting.pop(0)
    return features


def _fuse(first: nn.Module, second: nn.Module) -> bool:
    if not (type(first) is nn.BatchNorm2d and first.training and type(second) is nn.ReLU):
        return False
    # A hook would be skipped.
    return not any(value for one in (first, second) for name, value in vars(one).items() if name.endswith("hooks"))


def _suits(features: Tensor, size: Sequence[int] | None = None) -> bool:
    large = features.dim() == 4 and math.prod([*features.shape[:2], *(size or features.shape[2:])]) >= KERNELS_PAY
    known = features.is_cpu and features.dtype in (torch.bfloat16, torch.float32)
    return large and known and features.is_contiguous(memory_format=memory_format(2))


@cache
def _operations() -> ModuleType:
    # On first use: Numba takes a moment to load, and a GPU or a small network never needs it.
    return import_module("lightseg.training.cpu_operations")


_FORWARDS: dict[type[nn.Module], Any] = {
    nn.BatchNorm2d: _batch_norm,
    nn.Upsample: _upsample,
    nn.UpsamplingBilinear2d: _upsample,
    Resize: _resize,
    nn.MaxPool2d: _max_pool,
    Halve: _halve,
    nn.Sequential: _sequence,
}
