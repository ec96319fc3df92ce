"""LF-UNet, or LFU-Net (Deng et al., 2023): a nested U-Net with full-scale skips through shared adapters."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import conv, conv_bn_relu, double_conv, upsample

LEVELS = 5
# (level, column) of the nodes behind the encoder, which is column 0, in an order in which they can be computed.
NODES = tuple((diagonal - column, column) for diagonal in range(1, LEVELS) for column in range(1, diagonal + 1))


def sources(level: int, column: int) -> list[tuple[int, int]]:
    """The nodes that feed a node. Their order matters, because the convolutions are grouped."""
    above = [(row, 0) for row in range(level)]
    beside = [(level, earlier) for earlier in range(column)]
    below = [(level + column - earlier, earlier) for earlier in range(column)]
    return above + beside + below


def to_level(features: Tensor, own: int, wanted: int) -> Tensor:
    if own == wanted:
        return features
    return F.max_pool2d(features, 2 ** (wanted - own)) if own < wanted else upsample(features, 2 ** (own - wanted))


class LFUNet(nn.Module):
    def __init__(self, in_channels: int, classes: int, width: int = 8, groups: int = 8) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(LEVELS)]
        first = nn.Sequential(conv_bn_relu(in_channels, width), conv_bn_relu(width, width, groups=groups))
        self.encoder = nn.ModuleList([first, *(double_conv(*pair, groups=groups) for pair in pairwise(widths))])
        # One adapter for each input width: "plain" for the two inputs that a U-Net has, "extra" for the others.
        self.plain_adapters = nn.ModuleList(conv(own, width, 3, groups=groups) for own in widths)
        self.extra_adapters = nn.ModuleList(conv(own, width, 3, groups=groups) for own in widths)
        self.nodes = nn.ModuleList(double_conv(width * len(sources(*node)), width, groups=groups) for node in NODES)
        self.head = conv(width, classes)

    def forward(self, image: Tensor) -> Tensor:
        done: dict[tuple[int, int], Tensor] = {}
        for level, stage in enumerate(self.encoder):
            done[level, 0] = stage(F.max_pool2d(done[level - 1, 0], 2) if level else image)
        for (level, column), node in zip(NODES, self.nodes, strict=True):
            inputs = []
            for row, earlier in sources(level, column):
                plain = (row, earlier) in ((level, 0), (level + 1, column - 1))
                adapter = (self.plain_adapters if plain else self.extra_adapters)[0 if earlier else row]
                inputs.append(adapter(to_level(done[row, earlier], row, level)))
            done[level, column] = node(torch.cat(inputs, dim=1))
        return torch.stack([self.head(done[0, column]) for column in range(1, LEVELS)]).mean(0)
