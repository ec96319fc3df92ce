"""Keeps GroupNorm right on a CPU.

PyTorch's channels-last CPU kernel adds all voxels and their squares one by one in float32. On a 128³ volume with a
constant background its output is off by 0.1 standard deviations, and by hundreds if the channels have an offset.
"""

import torch
from torch import Tensor, nn


def guard_group_norms(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.GroupNorm):
            module.register_forward_pre_hook(_channels_first_on_cpu)


def _channels_first_on_cpu(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    if torch.compiler.is_compiling():  # the compiler writes its own kernel
        return inputs
    return tuple(tensor.contiguous() if tensor.is_cpu else tensor for tensor in inputs)
