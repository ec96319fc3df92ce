"""Bilinear resizing whose compiled gradient gathers on a GPU.

torch.compile's own gradient scatters with atomic additions into four float32 buffers, which is slow and not repeatable.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_GATHERED_ZOOM = 4  # each input pixel reads about twice this many gradients on each axis


def resize(features: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear, with aligned corners."""
    mild = all(1 < old <= new <= MAX_GATHERED_ZOOM * old for old, new in zip(features.shape[2:], size, strict=True))
    if mild and features.is_cuda and features.requires_grad and torch.compiler.is_compiling():
        return GatheringResize.apply(features, tuple(size))
    return _bilinear(features, size)


class GatheringResize(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, size: tuple[int, ...]) -> Tensor:
        context.sides = tuple(features.shape[2:])
        # Autocast would widen the result, and with it all that is concatenated to it.
        return _bilinear(features, size).to(features.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        height, width = context.sides
        return _gather(_gather(gradient.movedim(1, -1), 1, height), 2, width).movedim(-1, 1), None


def _bilinear(features: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(features, tuple(size), mode="bilinear", align_corners=True)


def _gather(gradient: Tensor, axis: int, side: int) -> Tensor:
    """Output j lies at input position j·(side − 1)/(large − 1), and weighs on each input within 1 of it."""
    inputs, outputs = side - 1, gradient.shape[axis] - 1
    own = torch.arange(side, device=gradient.device)
    first = (own - 1) * outputs // inputs + 1
    terms = []
    for tap in range(math.ceil(2 * outputs / inputs)):
        source = (first + tap).clamp(0, outputs)
        weight = (outputs - (source * inputs - own * outputs).abs()).clamp(min=0) * (source == first + tap)
        weight = weight.to(torch.promote_types(gradient.dtype, torch.float32)) / outputs
        terms.append(gradient.index_select(axis, source) * weight.view(-1, *(1,) * (3 - axis)))
    return sum(terms[1:], terms[0]).to(gradient.dtype)
