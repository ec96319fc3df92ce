"""EGE-UNet (Ruan et al., 2023): Hadamard attention in the six-stage frame, and bridges that see a predicted mask."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from lightseg.baselines.two_d.region_head import RegionHead, foreground
from lightseg.baselines.two_d.six_stage import WIDTHS, Encoder, decoder_stages, initialise
from lightseg.models.hadamard import EPS, HadamardAttention
from lightseg.models.layers import ChannelNorm, conv, depthwise, resize, upsample
from lightseg.models.outputs import Auxiliary, Outputs

LOSS_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5)  # levels 5 to 1


class GroupAggregationBridge(nn.Module):
    """Four groups, each of a quarter of the deeper skip, a quarter of the encoder's features and the mask."""

    def __init__(self, deep_channels: int, channels: int) -> None:
        super().__init__()
        group = channels // 2 + 1
        self.project = conv(deep_channels, channels)
        self.groups = nn.ModuleList(
            nn.Sequential(ChannelNorm(group, EPS), depthwise(group, 3, dilation)) for dilation in (1, 2, 5, 7)
        )
        self.merge = nn.Sequential(ChannelNorm(4 * group, EPS), conv(4 * group, channels))

    def forward(self, deep: Tensor, encoded: Tensor, mask: Tensor) -> Tensor:
        deep = resize(self.project(deep), encoded.shape[2:])
        quarters = zip(self.groups, deep.chunk(4, dim=1), encoded.chunk(4, dim=1), strict=True)
        return self.merge(torch.cat([group(torch.cat([high, low, mask], dim=1)) for group, high, low in quarters], 1))


class EGEUNet(nn.Module):
    def __init__(
        self, in_channels: int, classes: int, widths: Sequence[int] = WIDTHS, deep_supervision: bool = True
    ) -> None:
        super().__init__()
        self.encoder = Encoder(in_channels, widths, HadamardAttention)
        self.decoder = decoder_stages(widths, HadamardAttention)
        self.bridges = nn.ModuleList(GroupAggregationBridge(deep, own) for deep, own in pairwise(reversed(widths)))
        self.region_heads = nn.ModuleList(RegionHead(width, classes) for width in reversed(widths[:-1]))
        self.head = conv(widths[0], classes)
        self.deep_supervision = deep_supervision
        self.apply(initialise)

    def forward(self, image: Tensor) -> Tensor | Outputs:
        encoded = self.encoder(image)
        features = encoded.pop()
        skip, sides = features, []
        for stage, bridge, head, weight in zip(
            self.decoder, self.bridges, self.region_heads, LOSS_WEIGHTS, strict=True
        ):
            features = stage(features)
            odds = head(features)
            skip = bridge(skip, encoded.pop(), foreground(odds))
            features = features + skip
            if self.training and self.deep_supervision:
                sides.append(Auxiliary(cast(RegionHead, head).class_logits(odds, image.shape[2:]), weight))
        logits = upsample(self.head(features))
        return Outputs(logits, tuple(sides)) if sides else logits
