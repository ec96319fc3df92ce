"""Small 2D layers that several networks have in common."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1, **options: Any) -> nn.Conv2d:
    """A convolution padded so that, at stride 1, it keeps the size."""
    return nn.Conv2d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, **options)


def depthwise(channels: int, kernel: int = 3, dilation: int = 1, **options: Any) -> nn.Conv2d:
    return conv(channels, channels, kernel, dilation, groups=channels, **options)


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1, **options: Any) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, kernel, dilation, **options), nn.BatchNorm2d(outputs), nn.ReLU())


def double_conv(inputs: int, outputs: int, kernel: int = 3, **options: Any) -> nn.Sequential:
    return nn.Sequential(
        conv_bn_relu(inputs, outputs, kernel, **options), conv_bn_relu(outputs, outputs, kernel, **options)
    )


def resize(features: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear, with aligned corners."""
    return F.interpolate(features, tuple(size), mode="bilinear", align_corners=True)


def upsample(features: Tensor, factor: int = 2) -> Tensor:
    return resize(features, [side * factor for side in features.shape[2:]])


class Resize(nn.Module):
    """As a layer, for which training can pick a faster kernel."""

    def forward(self, features: Tensor, size: Sequence[int]) -> Tensor:
        return resize(features, size)


class Halve(nn.Module):
    """2×2 max pooling. Not nn.MaxPool2d, whose operations ptflops counts twice."""

    def forward(self, features: Tensor) -> Tensor:
        return F.max_pool2d(features, 2)


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of each pixel."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.movedim(1, -1)).movedim(-1, 1)


def check_widths(widths: Sequence[int], levels: int, multiple: int = 1) -> None:
    """The number of levels is fixed because the catalogue's stride depends on it."""
    valid = isinstance(widths, Sequence) and all(isinstance(width, int) and width > 0 for width in widths)
    if not valid or len(widths) != levels or any(width % multiple for width in widths):
        kind = f"multiples of {multiple}" if multiple > 1 else "whole numbers"
        raise ValueError(f"widths must list {levels} positive {kind}, one for each level")
