"""Keeps the weight gradients of convolutions right under mixed precision on a CPU.

Where a side of the input is no longer than the kernel, as on the deepest level of a small volume, PyTorch's bfloat16
kernel returns garbage or corrupts memory. Such inputs are small, so they are convolved in float32.
"""

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn


def convolve_safely(convolve: Callable[[Tensor], Tensor], features: Tensor, kernel: Sequence[int]) -> Tensor:
    thin = any(taps > 2 and side <= taps for side, taps in zip(features.shape[-len(kernel) :], kernel, strict=True))
    if not (thin and features.is_cpu and torch.is_autocast_enabled("cpu")):
        return convolve(features)
    with torch.autocast("cpu", enabled=False):
        result = convolve(features.float())
    return result.to(torch.get_autocast_dtype("cpu"))


def guard_thin_convolutions(network: nn.Module) -> None:
    # Methods of the instances, since counters of operations know layers by their exact class.
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            vars(layer)["_conv_forward"] = MethodType(_conv_forward, layer)
        elif type(layer) in (nn.ConvTranspose2d, nn.ConvTranspose3d):
            vars(layer)["forward"] = MethodType(forward, layer)


def _conv_forward(layer: Any, features: Tensor, *weights: Any) -> Tensor:
    return convolve_safely(lambda own: type(layer)._conv_forward(layer, own, *weights), features, layer.kernel_size)


def forward(layer: Any, features: Tensor, output_size: list[int] | None = None) -> Tensor:
    return convolve_safely(lambda own: type(layer).forward(layer, own, output_size), features, layer.kernel_size)
