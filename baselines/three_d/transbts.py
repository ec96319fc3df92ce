"""TransBTS (Wang et al., 2021): a convolutional U with a transformer at one eighth of the resolution."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths

DROPOUT = 0.1
GROUPS = 8
DEPTHS = (1, 2, 2, 4)


def conv3(inputs: int, outputs: int, stride: int = 1) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, 3, stride, padding=1)


def unit(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv3(inputs, outputs), nn.BatchNorm3d(outputs), nn.ReLU())


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def encoder_block(width: int) -> Residual:
    return Residual(*(nn.Sequential(nn.GroupNorm(GROUPS, width), nn.ReLU(), conv3(width, width)) for _ in range(2)))


def decoder_block(width: int) -> Residual:
    return Residual(unit(width, width), unit(width, width))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        if width % heads:
            raise ValueError("embedding must be a multiple of heads")
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.project = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        mixed = F.scaled_dot_product_attention(query, key, value, dropout_p=DROPOUT if self.training else 0.0)
        return self.project(mixed.transpose(1, 2).flatten(2))


def transformer_layer(width: int, heads: int, hidden: int) -> nn.Sequential:
    # The original drops twice in a row after the attention.
    attention = Residual(nn.LayerNorm(width), Attention(width, heads), nn.Dropout(1 - (1 - DROPOUT) ** 2))
    expand = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Dropout(DROPOUT))
    return nn.Sequential(
        attention, Residual(nn.LayerNorm(width), expand, nn.Linear(hidden, width), nn.Dropout(DROPOUT))
    )


class DecoderStep(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.up = nn.Sequential(nn.Conv3d(inputs, width, 1), nn.ConvTranspose3d(width, width, 2, stride=2))
        self.merge = nn.Sequential(nn.Conv3d(2 * width, width, 1), decoder_block(width))

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        return self.merge(torch.cat([skip, self.up(deep)], dim=1))


class TransBTS(nn.Module):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        size: Sequence[int] = (128, 128, 128),
        widths: Sequence[int] = (16, 32, 64, 128),
        embedding: int = 512,
        layers: int = 4,
        heads: int = 8,
        mlp: int = 4096,
    ) -> None:
        super().__init__()
        check_widths(widths, levels=4, multiple=GROUPS)
        entries: list[nn.Module] = [nn.Sequential(conv3(in_channels, widths[0]), nn.Dropout3d(0.2))]
        entries += [conv3(width, wider, stride=2) for width, wider in pairwise(widths)]
        self.encoder = nn.ModuleList(
            nn.Sequential(entry, *(encoder_block(width) for _ in range(depth)))
            for entry, width, depth in zip(entries, widths, DEPTHS, strict=True)
        )
        deepest = widths[-1]
        self.embed = nn.Sequential(nn.BatchNorm3d(deepest), nn.ReLU(), conv3(deepest, embedding))
        self.positions = nn.Parameter(torch.zeros(math.prod(side // 8 for side in size), embedding))
        self.transformer = nn.Sequential(
            nn.Dropout(DROPOUT), *(transformer_layer(embedding, heads, mlp) for _ in range(layers))
        )
        self.bridge = nn.Sequential(unit(embedding, deepest), unit(deepest, deepest), decoder_block(deepest))
        self.decoder = nn.ModuleList(DecoderStep(wider, width) for wider, width in pairwise(reversed(widths)))
        self.head = nn.Conv3d(widths[0], classes, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        grid = self.embed(skips.pop()).movedim(1, -1)
        tokens = self.transformer(grid.flatten(1, 3) + self.positions)
        features = self.bridge(tokens.reshape(grid.shape).movedim(-1, 1))
        for step in self.decoder:
            features = step(features, skips.pop())
        return self.head(features)
