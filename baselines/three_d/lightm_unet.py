"""LightM-UNet (Liao et al., 2024): a residual encoder with Mamba in place of convolutions, and a separable decoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths
from lightseg.models.mamba import VisionMamba

GROUPS = 8


def norm_relu(width: int) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(GROUPS, width), nn.ReLU())


def separable(inputs: int, outputs: int, kernel: int = 3, bias: bool = False) -> nn.Sequential:
    depthwise = nn.Conv3d(inputs, inputs, kernel, padding=kernel // 2, groups=inputs, bias=bias)
    return nn.Sequential(depthwise, nn.Conv3d(inputs, outputs, 1, bias=bias))


class EncoderBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            norm_relu(width), VisionMamba(width, width), norm_relu(width), VisionMamba(width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class DecoderBlock(nn.Module):
    def __init__(self, deep: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Conv3d(deep, width, 1, bias=False)
        self.body = nn.Sequential(norm_relu(width), separable(width, width))
        self.skip_scale = nn.Parameter(torch.ones(1))
        self.output = norm_relu(width)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        merged = F.interpolate(self.narrow(deep), scale_factor=2, mode="trilinear") + skip
        return self.output(self.body(merged) + self.skip_scale * merged)


class LightMUNet(nn.Module):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        widths: Sequence[int] = (32, 64, 128, 256),
        depths: Sequence[int] = (1, 2, 2, 4),
    ) -> None:
        super().__init__()
        check_widths(widths, 4, multiple=GROUPS)
        if len(depths) != 4:
            raise ValueError("depths must list 4 numbers, one for each level")
        entries = [separable(in_channels, widths[0])]
        entries += [nn.Sequential(VisionMamba(fine, deep), nn.MaxPool3d(2)) for fine, deep in pairwise(widths)]
        self.encoder = nn.ModuleList(
            nn.Sequential(entry, *(EncoderBlock(width) for _ in range(depth)))
            for entry, width, depth in zip(entries, widths, depths, strict=True)
        )
        self.decoder = nn.ModuleList(DecoderBlock(deep, fine) for deep, fine in pairwise(reversed(widths)))
        self.head = nn.Sequential(norm_relu(widths[0]), separable(widths[0], classes, kernel=1, bias=True))

    def forward(self, image: Tensor) -> Tensor:
        levels = [image]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for stage in self.decoder:
            features = stage(features, levels.pop())
        return self.head(features)
