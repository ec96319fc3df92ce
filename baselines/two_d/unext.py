"""UNeXt (Valanarasu and Patel, 2022): three convolutional levels, then two of shifted MLPs."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.baselines.two_d.six_stage import initialise
from lightseg.models.layers import ChannelNorm, check_widths, conv, depthwise


def shift(features: Tensor, axis: int) -> Tensor:
    """Moves five groups of channels by −2…2 pixels along `axis`, filling with zeros."""
    padded = F.pad(features, (0, 0, 2, 2) if axis == 2 else (2, 2))
    groups = padded.split(math.ceil(features.shape[1] / 5), dim=1)
    return torch.cat([group.narrow(axis, 4 - index, features.shape[axis]) for index, group in enumerate(groups)], 1)


class ShiftedMLP(nn.Module):
    """With the norm that follows every use of it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = ChannelNorm(channels)
        self.first, self.second = conv(channels, channels), conv(channels, channels)
        self.local = depthwise(channels)
        self.closing_norm = ChannelNorm(channels)
        self.apply(initialise)
        for linear in (self.first, self.second):
            nn.init.normal_(linear.weight, std=0.02)

    def forward(self, features: Tensor) -> Tensor:
        hidden = F.gelu(self.local(self.first(shift(self.norm(features), axis=2))))
        return self.closing_norm(features + self.second(shift(hidden, axis=3)))


def conv_stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, 3), nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU())


def token_stage(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, outputs, 3, stride=2).apply(initialise), ChannelNorm(outputs), ShiftedMLP(outputs)
    )


def up_stage(inputs: int, outputs: int, norm: bool = True) -> nn.Sequential:
    norms = [nn.BatchNorm2d(outputs)] if norm else []
    return nn.Sequential(conv(inputs, outputs, 3), *norms, nn.Upsample(scale_factor=2, mode="bilinear"), nn.ReLU())


class UNeXt(nn.Module):
    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = (16, 32, 128, 160, 256)) -> None:
        super().__init__()
        check_widths(widths, 5)
        c1, c2, c3, c4, c5 = widths
        self.encoder = nn.ModuleList([conv_stage(in_channels, c1), conv_stage(c1, c2), conv_stage(c2, c3)])
        self.encoder.extend([token_stage(c3, c4), token_stage(c4, c5)])
        self.decoder = nn.ModuleList([up_stage(c5, c4), up_stage(c4, c3), up_stage(c3, c2), up_stage(c2, c1)])
        self.mixers = nn.ModuleList([ShiftedMLP(c4), ShiftedMLP(c3), nn.Identity(), nn.Identity()])
        self.head = nn.Sequential(up_stage(c1, c1, norm=False), conv(c1, classes))

    def forward(self, image: Tensor) -> Tensor:
        skips = [image]
        for stage in self.encoder:
            skips.append(stage(skips[-1]))
        features = skips.pop()
        for stage, mixer in zip(self.decoder, self.mixers, strict=True):
            features = mixer(stage(features) + skips.pop())
        return self.head(features)
