"""The three ways to cut a batch × X × Y × Z × channels volume into slices, and what depends on the choice.

A view is an int, or a tensor on the volume's device. A tensor is never read on the host, so one compiled graph
serves every combination of views, and a CUDA graph can replay it.
"""

import os
import shutil
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models import voxels
from lightseg.models.cpu_convolutions import convolve_safely

View = int | Tensor
SLICING_AXES = (2, 1, 3)  # of views 0, 1 and 2; the other two axes, in order, are a slice's rows and columns
# Triton builds its launcher with a C compiler.
HAS_TRITON = bool(find_spec("triton") and (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")))


def select(view: View, make: Callable[[int], Tensor]) -> Tensor:
    """`make(slicing axis)` for this view."""
    if isinstance(view, int):
        return make(SLICING_AXES[view])
    first, second, third = (make(axis) for axis in SLICING_AXES)
    return torch.where(view == 0, first, torch.where(view == 1, second, third))


def mirror(volume: Tensor, view: View) -> Tensor:
    """The slices in reverse order."""
    return select(view, lambda axis: volume.flip(axis))


def slice_size(volume: Tensor, axis: int) -> tuple[int, ...]:
    return tuple(volume.shape[other] for other in (1, 2, 3) if other != axis)


class SliceConv(nn.Conv2d):
    """A depthwise 3×3 convolution of every slice."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1, groups=channels)

    def forward(self, volume: Tensor, view: View) -> Tensor:  # type: ignore[override]
        if voxels.on_gpu(volume) and HAS_TRITON:
            view = torch.full((), view, device=volume.device) if isinstance(view, int) else view
            return voxels.shift(convolve_slices(volume.contiguous(), self.weight, view), self.bias)
        if isinstance(view, int):
            slices = volume.movedim(SLICING_AXES[view], 1)
            result = super().forward(voxels.channels_first(slices.flatten(0, 1).contiguous()))
            return voxels.channels_last(result).reshape(slices.shape).movedim(1, SLICING_AXES[view]).contiguous()
        # The flat kernel, set into a cube of zeros.
        cube = select(view, lambda axis: F.pad(self.weight.unsqueeze(axis + 1), (0, 0) * (3 - axis) + (1, 1)))
        convolve = partial(F.conv3d, weight=cube, bias=self.bias, padding=1, groups=self.groups)
        return voxels.channels_last(convolve_safely(convolve, voxels.channels_first(volume), cube.shape[2:]))


@torch.library.custom_op("lightseg::convolve_slices", mutates_args=())
def convolve_slices(volume: Tensor, weight: Tensor, view: Tensor) -> Tensor:
    from lightseg.models.views_triton import convolve

    return convolve(volume, weight, view)[0]


@torch.library.custom_op("lightseg::convolve_slices_backward", mutates_args=())
def _gradients(gradient: Tensor, weight: Tensor, view: Tensor, volume: Tensor) -> tuple[Tensor, Tensor]:
    from lightseg.models.views_triton import convolve

    volume_gradient, products = convolve(gradient, weight, view, volume)
    return volume_gradient, products.view(9, -1, len(weight)).sum(1).T.contiguous().view(weight.shape)


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    volume, weight, view = ctx.saved_tensors
    return *_gradients(gradient.contiguous(), weight, view, volume), None


convolve_slices.register_autograd(_backward, setup_context=_save)
convolve_slices.register_fake(lambda volume, weight, view: volume.new_empty(volume.shape))
_gradients.register_fake(
    lambda gradient, weight, view, volume: (
        gradient.new_empty(gradient.shape),
        weight.new_empty(weight.shape, dtype=torch.float32),
    )
)
