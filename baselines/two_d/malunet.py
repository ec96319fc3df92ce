"""MALUNet (Ruan et al., 2022): external and dilated gated attention in the six-stage frame."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.baselines.two_d.six_stage import WIDTHS, BridgedUNet, group_norm
from lightseg.models.layers import conv, depthwise


class ExternalAttention(nn.Module):
    """Attention between the pixels and a learned memory, four times as wide as the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query = conv(channels, channels)
        self.keys = conv(channels, 4 * channels, bias=False)
        self.values = conv(4 * channels, channels, bias=False)
        self.output = nn.Sequential(conv(channels, channels, bias=False), group_norm(channels))

    @torch.no_grad()
    def initialise_memory(self) -> None:
        """The values start as the keys' transpose, and then train apart."""
        nn.init.normal_(self.keys.weight, std=math.sqrt(2 / self.keys.in_channels))
        self.values.weight.copy_(self.keys.weight.transpose(0, 1))

    def forward(self, features: Tensor) -> Tensor:
        scores = self.keys(self.query(features))
        attention = scores.flatten(2).softmax(2).reshape_as(scores)
        attention = attention / (1e-9 + attention.sum(1, keepdim=True))
        return F.gelu(features + self.output(self.values(attention)))


def separable(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(depthwise(inputs, kernel), group_norm(inputs), conv(inputs, outputs))


class DilatedGatedAttention(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dilated = nn.ModuleList(depthwise(inputs // 4, 3, dilation) for dilation in (7, 5, 2, 1))
        self.mix = nn.Sequential(group_norm(inputs), conv(inputs, inputs), nn.GELU())
        self.gate = separable(inputs, inputs, 3)
        self.value = separable(inputs, inputs, 5)
        self.output = separable(inputs, outputs, 3)
        self.shortcut = conv(inputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        quarters = [layer(quarter) for layer, quarter in zip(self.dilated, features.chunk(4, dim=1), strict=True)]
        mixed = self.mix(torch.cat(quarters, dim=1))
        gated = self.gate(mixed).sigmoid() * F.gelu(self.value(mixed))
        return F.gelu(self.output(gated)) + self.shortcut(mixed)


def encoder_block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ExternalAttention(inputs), DilatedGatedAttention(inputs, outputs))


def decoder_block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(DilatedGatedAttention(inputs, outputs), ExternalAttention(outputs))


class MALUNet(BridgedUNet):
    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__(in_channels, classes, widths, encoder_block, decoder_block)
        for module in self.modules():
            if isinstance(module, ExternalAttention):
                module.initialise_memory()
