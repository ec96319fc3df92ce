"""SuperLightNet computed the published way: channels first, views drawn on the host, the attention run twice."""

import random
from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.hadamard import HadamardAttention

WIDTHS = (24, 48, 96, 192, 384)
DEPTHS = (1, 1, 2, 2, 2)
SLICING_AXES = (3, 2, 4)


def mlp(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(width, 2 * width, 1), nn.GELU(), nn.Conv3d(2 * width, outputs, 1))


class MixingBlock(nn.Module):
    def __init__(self, width: int, draw_view: Callable[[], int]) -> None:
        super().__init__()
        self.draw_view = draw_view
        self.attention = HadamardAttention(width // 2, width // 2, table_rows=width // 2)
        self.mlp = mlp(width, width)

    def forward(self, volume: Tensor) -> Tensor:
        attended, bypassed = volume.chunk(2, dim=1)
        axis = SLICING_AXES[self.draw_view()]
        slices = F.instance_norm(attended).movedim(axis, 1)
        mixed = self.attention(slices.flatten(0, 1)) + self.attention(slices.flip(1).flatten(0, 1))
        mixed = mixed.reshape(slices.shape).movedim(1, axis)
        return self.mlp(F.instance_norm(torch.cat([mixed, bypassed], dim=1)))


class DecoderStep(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv3d(2 * width, width, 1, bias=False)
        self.grouped = nn.Conv3d(width, width, 3, padding=1, groups=width // 12, bias=False)
        self.pointwise = nn.Conv3d(width, width, 1, bias=False)
        self.skip_scale = nn.Parameter(torch.ones(width, 1, 1, 1))
        self.residual_scale = nn.Parameter(torch.ones(1))

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        merged = F.interpolate(self.narrow(deep), scale_factor=2.0, mode="trilinear") + self.skip_scale * skip
        return self.pointwise(F.gelu(self.grouped(F.instance_norm(merged)))) + self.residual_scale * merged


class PublishedSuperLightNet(nn.Module):
    def __init__(self, in_channels: int, classes: int, draw_view: Callable[[], int] = lambda: random.randrange(3)):
        super().__init__()
        self.stem = nn.Conv3d(in_channels, WIDTHS[0], 1)
        self.levels = nn.ModuleList(
            nn.Sequential(*(MixingBlock(width, draw_view) for _ in range(depth)))
            for width, depth in zip(WIDTHS, DEPTHS, strict=True)
        )
        self.downs = nn.ModuleList(nn.Conv3d(width, wider, 2, stride=2) for width, wider in pairwise(WIDTHS))
        self.steps = nn.ModuleList(DecoderStep(width) for width in reversed(WIDTHS[:-1]))
        self.head = nn.Sequential(nn.GroupNorm(WIDTHS[0], WIDTHS[0]), mlp(WIDTHS[0], classes))

    def forward(self, image: Tensor) -> Tensor:
        volume, skips = self.stem(image), []
        for level, down in zip(self.levels, self.downs, strict=False):
            skips.append(level(volume))
            volume = down(F.instance_norm(skips[-1]))
        volume = self.levels[-1](volume)
        for step in self.steps:
            volume = step(volume, skips.pop())
        return self.head(volume)
