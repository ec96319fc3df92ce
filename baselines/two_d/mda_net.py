"""MDA-Net (Iqbal and Sharif, 2022): a U-Net of multiscale blocks with a dual attention gate on each skip."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths, conv, double_conv


class MultiscaleFusion(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(double_conv(inputs, outputs, kernel) for kernel in (1, 3, 5))
        self.merge = conv(3 * outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.merge(torch.cat([branch(features) for branch in self.branches], dim=1))


def squeeze(channels: int) -> nn.Sequential:
    return nn.Sequential(conv(channels, channels // 2), nn.LeakyReLU(), conv(channels // 2, channels))


def conv_bn(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), nn.BatchNorm2d(outputs))


class DualAttention(nn.Module):
    """Weighs the skip's pixels. The channel attention acts only through those weights."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = conv(channels, channels)
        self.from_mean, self.from_max = squeeze(channels), squeeze(channels)
        self.from_deep, self.from_skip = conv_bn(channels, channels // 2), conv_bn(channels, channels // 2)
        self.pixel_gate = nn.Sequential(nn.LeakyReLU(), conv_bn(channels // 2, 1), nn.Sigmoid())

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        projected = self.project(skip)
        mean, peak = projected.mean((2, 3), keepdim=True), projected.amax((2, 3), keepdim=True)
        attended = projected * (self.from_mean(mean) + self.from_max(peak)).sigmoid()
        return skip * self.pixel_gate(self.from_deep(deep) + self.from_skip(attended))


class DecoderStage(nn.Module):
    def __init__(self, deep_channels: int, channels: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(deep_channels, channels, 2, stride=2)
        self.gate = DualAttention(channels)
        self.fusion = MultiscaleFusion(2 * channels, channels)

    def forward(self, skip: Tensor, deep: Tensor) -> Tensor:
        deep = self.up(deep)
        return self.fusion(torch.cat([self.gate(deep, skip), deep], dim=1))


class MDANet(nn.Module):
    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = (32, 64, 128, 256, 512)) -> None:
        super().__init__()
        check_widths(widths, 5, multiple=2)
        self.encoder = nn.ModuleList(MultiscaleFusion(above, own) for above, own in pairwise([in_channels, *widths]))
        self.decoder = nn.ModuleList(DecoderStage(deep, own) for deep, own in pairwise(reversed(widths)))
        self.head = conv(widths[0], classes)

    def forward(self, image: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for stage in self.encoder:
            skips.append(stage(F.max_pool2d(skips[-1], 2) if skips else image))
        features = skips.pop()
        for stage in self.decoder:
            features = stage(skips.pop(), features)
        return self.head(features)
