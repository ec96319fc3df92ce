"""TinyU-Net (Chen et al., 2024): a U-Net of cascaded multi-receptive-field blocks, with no bottleneck."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import check_widths, conv, depthwise


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, bias=False), batch_norm(outputs), nn.GELU())


class CascadedReceptiveFields(nn.Module):
    """The paper's CMRF: each of seven cheap convolutions sees further than the last, and all results are kept."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        part = outputs // 16
        self.reduce = pointwise(inputs, 2 * part)
        self.cascade = nn.ModuleList(nn.Sequential(depthwise(part, bias=False), batch_norm(part)) for _ in range(7))
        self.expand = pointwise(8 * part, outputs)
        self.residual = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        reduced = self.reduce(features)
        even, odd = reduced[:, 0::2], reduced[:, 1::2]
        parts = [even + odd]
        for step in self.cascade:
            odd = step(odd)
            parts.append(odd)
        result = self.expand(torch.cat(parts, dim=1))
        return result + features if self.residual else result


class TinyUNet(nn.Module):
    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        super().__init__()
        check_widths(widths, 4, multiple=16)
        self.encoder = nn.ModuleList(CascadedReceptiveFields(*pair) for pair in pairwise([in_channels, *widths]))
        self.decoder = nn.ModuleList(
            CascadedReceptiveFields(deep + own, own) for deep, own in pairwise([widths[-1], *reversed(widths)])
        )
        self.head = conv(widths[0], classes)

    def forward(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for stage in self.encoder:
            skips.append(stage(features))
            features = F.max_pool2d(skips[-1], 2)
        for stage in self.decoder:
            features = stage(torch.cat([F.interpolate(features, scale_factor=2, mode="bicubic"), skips.pop()], dim=1))
        return self.head(features)
