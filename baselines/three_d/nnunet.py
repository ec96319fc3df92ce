"""nnU-Net's full-resolution network for a 128³ patch (Isensee et al., 2021): the architecture, not the pipeline."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lightseg.models.layers import check_widths
from lightseg.models.outputs import Auxiliary, Outputs

SLOPE = 0.01


def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv3d(inputs, outputs, 3, stride, padding=1)
    return nn.Sequential(convolution, nn.InstanceNorm3d(outputs, affine=True), nn.LeakyReLU(SLOPE, inplace=True))


def stage(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(unit(inputs, outputs, stride), unit(outputs, outputs))


class PlainUNet(nn.Module):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        widths: Sequence[int] = (32, 64, 128, 256, 320, 320),
        deep_supervision: bool = False,
    ) -> None:
        super().__init__()
        check_widths(widths, levels=6)
        self.encoder = nn.ModuleList([stage(in_channels, widths[0])])
        self.ups, self.decoder = nn.ModuleList(), nn.ModuleList()
        for width, wider in pairwise(widths):
            self.encoder.append(stage(width, wider, stride=2))
            self.ups.insert(0, nn.ConvTranspose3d(wider, width, 2, stride=2, bias=False))
            self.decoder.insert(0, stage(2 * width, width))
        self.head = nn.Conv3d(widths[0], classes, 1, bias=False)
        side_widths = widths[1:-1] if deep_supervision else ()
        self.side_heads = nn.ModuleList(nn.Conv3d(width, classes, 1, bias=False) for width in side_widths)
        for module in self.modules():
            if isinstance(module, nn.Conv3d | nn.ConvTranspose3d):
                nn.init.kaiming_normal_(module.weight, a=SLOPE)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def forward(self, features: Tensor) -> Tensor | Outputs:
        levels = []
        for encode in self.encoder:
            features = encode(features)
            levels.append(features)
        for level, up, decode in zip(reversed(range(len(self.ups))), self.ups, self.decoder, strict=True):
            levels[level] = decode(torch.cat([up(levels[level + 1]), levels[level]], dim=1))
        logits = self.head(levels[0])
        if not (self.training and self.side_heads):
            return logits
        sides = (Auxiliary(head(levels[level]), 0.5**level) for level, head in enumerate(self.side_heads, start=1))
        return Outputs(logits, tuple(sides))
