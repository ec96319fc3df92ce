"""The six-stage frame and the initialisation of MALUNet, which EGE-UNet, LB-UNet and UltraLight VM-UNet take over."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn

from lightseg.baselines.two_d.attention_bridge import AttentionBridge
from lightseg.models.layers import check_widths, conv, upsample

Block = Callable[[int, int], nn.Module]
WIDTHS = (8, 16, 24, 32, 48, 64)


def group_norm(channels: int) -> nn.GroupNorm:
    return nn.GroupNorm(4, channels)


class Encoder(nn.ModuleList):
    """Three convolutions, then three of `block`. Returns all six results, finest first."""

    def __init__(self, in_channels: int, widths: Sequence[int], block: Block) -> None:
        super().__init__()
        check_widths(widths, 6, multiple=4)
        for level, (inputs, outputs) in enumerate(pairwise([in_channels, *widths]), 1):
            layer = conv(inputs, outputs, 3) if level <= 3 else block(inputs, outputs)
            reduction = [group_norm(outputs), nn.MaxPool2d(2)] if level < 6 else []
            self.append(nn.Sequential(layer, *reduction, nn.GELU()))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = [image]
        for stage in self:
            levels.append(stage(levels[-1]))
        return levels[1:]


def decoder_stages(widths: Sequence[int], block: Block) -> nn.ModuleList:
    """Levels 5 to 1, each up to the point where its skip is added."""
    stages = nn.ModuleList()
    for level in range(5, 0, -1):
        inputs, outputs = widths[level], widths[level - 1]
        layer = block(inputs, outputs) if level >= 3 else conv(inputs, outputs, 3)
        enlargement = [nn.UpsamplingBilinear2d(scale_factor=2)] if level < 5 else []
        stages.append(nn.Sequential(layer, group_norm(outputs), *enlargement, nn.GELU()))
    return stages


class BridgedUNet(nn.Module):
    """The frame with the attention bridge on its skips: MALUNet or UltraLight VM-UNet, depending on the blocks."""

    def __init__(
        self, in_channels: int, classes: int, widths: Sequence[int], encoder_block: Block, decoder_block: Block
    ) -> None:
        super().__init__()
        self.encoder = Encoder(in_channels, widths, encoder_block)
        self.bridge = AttentionBridge(widths[:-1])
        self.decoder = decoder_stages(widths, decoder_block)
        self.head = conv(widths[0], classes)
        self.apply(initialise)

    def forward(self, image: Tensor) -> Tensor:
        *levels, features = self.encoder(image)
        skips = self.bridge(levels)
        for stage in self.decoder:
            features = stage(features) + skips.pop()
        return upsample(self.head(features))


def initialise(layer: nn.Module) -> None:
    """Normal weights, scaled by the fan-out for convolutions. A 1D convolution ignores groups and keeps its bias."""
    if isinstance(layer, nn.Conv1d):
        nn.init.normal_(layer.weight, std=math.sqrt(2 / (layer.kernel_size[0] * layer.out_channels)))
    elif isinstance(layer, nn.Conv2d):
        fan_out = math.prod(layer.kernel_size) * layer.out_channels / layer.groups
        nn.init.normal_(layer.weight, std=math.sqrt(2 / fan_out))
    elif isinstance(layer, nn.Linear):
        nn.init.normal_(layer.weight, std=0.02)
    if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
        nn.init.zeros_(layer.bias)
