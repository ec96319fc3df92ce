"""Keeps the weight gradients of convolutions right under mixed precision on a CPU.

PyTorch's bfloat16 kernel returns garbage or corrupts memory for a dilated convolution, and where a side of the input is
no longer than the kernel, as on the deepest level of a small volume.
"""

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def convolve_safely(
    convolve: Callable[[Tensor], Tensor], features: Tensor, kernel: Sequence[int], dilated: bool = False
) -> Tensor:
    """In float32, where bfloat16 would go wrong."""
    thin = any(taps > 2 and side <= taps for side, taps in zip(features.shape[-len(kernel) :], kernel, strict=True))
    if not ((thin or dilated) and _in_bf16(features)):
        return convolve(features)
    with torch.autocast("cpu", enabled=False):
        result = convolve(features.float())
    return result.to(torch.get_autocast_dtype("cpu"))


def guard_convolutions(network: nn.Module) -> None:
    # Methods of the instances, since counters of operations know layers by their exact class.
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d):
            vars(layer)["_conv_forward"] = MethodType(_conv_forward, layer)
        elif type(layer) in (nn.ConvTranspose2d, nn.ConvTranspose3d):
            vars(layer)["forward"] = MethodType(forward, layer)


def _conv_forward(layer: Any, features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    dilated = max(layer.dilation) > 1
    if dilated and _in_bf16(features) and _folds(layer, features):
        return _folded(features, weight, bias, layer.dilation[0])
    stock = type(layer)._conv_forward
    return convolve_safely(lambda own: stock(layer, own, weight, bias), features, layer.kernel_size, dilated)


def forward(layer: Any, features: Tensor, output_size: list[int] | None = None) -> Tensor:
    stock, dilated = type(layer).forward, max(layer.dilation) > 1
    return convolve_safely(lambda own: stock(layer, own, output_size), features, layer.kernel_size, dilated)


def _in_bf16(features: Tensor) -> bool:
    return features.is_cpu and torch.is_autocast_enabled("cpu")


def _folds(layer: Any, features: Tensor) -> bool:
    step, taps = layer.dilation[0], layer.kernel_size[0]
    shape = (layer.dilation, layer.kernel_size, layer.padding, layer.stride)
    usual = shape == ((step,) * 2, (taps,) * 2, (step * (taps // 2),) * 2, (1, 1)) and taps % 2 == 1
    sides = features.dim() == 4 and all(side % step == 0 and side > step * taps for side in features.shape[2:])
    return usual and sides and layer.groups == 1 and layer.padding_mode == "zeros"


def _folded(features: Tensor, weight: Tensor, bias: Tensor | None, step: int) -> Tensor:
    """A dilated convolution as an undilated one on the same memory, twice as fast as float32.

    The rows that a kernel skips become an axis of their own, and the columns that it skips become groups of channels.
    """
    batch, _, height, width = features.shape
    volume = features.movedim(1, -1).reshape(batch, height // step, step, width // step, -1).movedim(-1, 1)
    kernel = weight.repeat(step, 1, 1, 1).unsqueeze(3).contiguous(memory_format=torch.channels_last_3d)
    reach = weight.shape[-1] // 2
    result = F.conv3d(volume, kernel, None if bias is None else bias.repeat(step), 1, (reach, 0, reach), 1, step)
    return result.movedim(1, -1).reshape(batch, height, width, -1).movedim(-1, 1)
