"""Keeps GroupNorm right on a CPU.

PyTorch's channels-last CPU kernel adds all voxels and their squares one by one in float32. On a 128³ volume with a
constant background its output is off by 0.1 standard deviations, and by hundreds if the channels have an offset.
"""

from types import MethodType

import torch
from torch import Tensor, nn


def guard_group_norms(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.GroupNorm):
            vars(module)["forward"] = MethodType(forward, module)


def forward(layer: nn.GroupNorm, input: Tensor) -> Tensor:
    stock = type(layer).forward
    if torch.compiler.is_compiling() or not input.is_cpu or input.is_contiguous():  # the compiler writes its own kernel
        return stock(layer, input)
    result = stock(layer, input.contiguous())
    # Back again, or every later layer would get its features in one layout and its gradient in the other.
    return result.movedim(1, -1).contiguous().movedim(-1, 1) if input.stride(1) == 1 else result
