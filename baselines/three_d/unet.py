"""3D U-Net (Çiçek et al., 2016), in the layout of Wolny's pytorch-3dunet, whose counts the paper prints."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths

GROUPS = 8


def unit(inputs: int, outputs: int, groups: int = GROUPS) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(groups, inputs), nn.Conv3d(inputs, outputs, 3, padding=1, bias=False), nn.ReLU())


class UNet3d(nn.Module):
    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        super().__init__()
        check_widths(widths, levels=4, multiple=2 * GROUPS)
        half = widths[0] // 2
        self.encoder = nn.ModuleList([nn.Sequential(unit(in_channels, half, groups=1), unit(half, widths[0]))])
        self.decoder = nn.ModuleList()
        for width, wider in pairwise(widths):
            self.encoder.append(nn.Sequential(nn.MaxPool3d(2), unit(width, wider // 2), unit(wider // 2, wider)))
            self.decoder.insert(0, nn.Sequential(unit(width + wider, width), unit(width, width)))
        self.head = nn.Conv3d(widths[0], classes, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        for level, skip in zip(self.decoder, reversed(skips[:-1]), strict=True):
            features = level(torch.cat([skip, F.interpolate(features, scale_factor=2.0)], dim=1))
        return self.head(features)
