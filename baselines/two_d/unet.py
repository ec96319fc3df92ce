"""U-Net (Ronneberger et al., 2015), in the layout that gives every count of the SimpleUNet paper."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths, conv, conv_bn_relu, double_conv
from lightseg.models.simpleunet import channel_scale


class DecoderStage(nn.Module):
    def __init__(self, deep_channels: int, channels: int, aff: bool) -> None:
        super().__init__()
        self.up = nn.Sequential(nn.Upsample(scale_factor=2, mode="nearest"), conv_bn_relu(deep_channels, channels))
        self.skip_scale = channel_scale(channels, aff)
        self.deep_scale = channel_scale(channels, aff)
        self.blocks = double_conv(2 * channels, channels)

    def forward(self, skip: Tensor, deep: Tensor) -> Tensor:
        return self.blocks(torch.cat([self.skip_scale(skip), self.deep_scale(self.up(deep))], dim=1))


class UNet(nn.Module):
    def __init__(
        self, in_channels: int, classes: int, widths: Sequence[int] = (32, 64, 128, 256, 512), aff: bool = False
    ) -> None:
        super().__init__()
        check_widths(widths, 5)
        self.encoder = nn.ModuleList(double_conv(above, width) for above, width in pairwise([in_channels, *widths]))
        self.decoder = nn.ModuleList(DecoderStage(deep, width, aff) for deep, width in pairwise(reversed(widths)))
        self.head = conv(widths[0], classes)

    def forward(self, image: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for stage in self.encoder:
            skips.append(stage(F.max_pool2d(skips[-1], 2) if skips else image))
        features = skips.pop()
        for stage in self.decoder:
            features = stage(skips.pop(), features)
        return self.head(features)
