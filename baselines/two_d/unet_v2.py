"""U-Net v2 (Peng et al., 2023): a PVTv2-B2 encoder whose every skip is the product of all four levels."""

from collections.abc import Sequence
from functools import reduce

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.baselines.two_d.attention_bridge import channel_mean_and_max
from lightseg.models.layers import conv, upsample
from lightseg.models.outputs import Auxiliary, Outputs

LEVELS = 4


class AttendAndReduce(nn.Module):
    """Channel attention, spatial attention, then the width that all levels share."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.channel_gate = nn.Sequential(
            conv(inputs, inputs // 16, bias=False), nn.ReLU(), conv(inputs // 16, inputs, bias=False)
        )
        self.spatial_gate = conv(2, 1, 7, bias=False)
        self.reduce = nn.Sequential(conv(inputs, outputs, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * (self.channel_gate(mean) + self.channel_gate(peak)).sigmoid()
        return self.reduce(features * self.spatial_gate(channel_mean_and_max(features)).sigmoid())


class SemanticsAndDetailInfusion(nn.Module):
    """The paper's SDI: the skip of one level."""

    def __init__(self, channels: int, level: int) -> None:
        super().__init__()
        self.smooth = nn.ModuleList(conv(channels, channels, 3) for _ in range(LEVELS))
        self.level = level

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        factors = []
        for level, (smooth, features) in enumerate(zip(self.smooth, levels, strict=True)):
            if level < self.level:
                features = F.avg_pool2d(features, 2 ** (self.level - level))
            elif level > self.level:
                features = upsample(features, 2 ** (level - self.level))
            factors.append(smooth(features))
        return reduce(torch.mul, factors)


class UNetV2(nn.Module):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        channels: int = 32,
        deep_supervision: bool = True,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            "pvt_v2_b2.in1k", pretrained=pretrained, in_chans=in_channels, features_only=True, drop_path_rate=0.1
        )
        self.attention = nn.ModuleList(AttendAndReduce(own, channels) for own in self.encoder.feature_info.channels())
        self.infusions = nn.ModuleList(SemanticsAndDetailInfusion(channels, level) for level in range(LEVELS))
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(channels, channels, 4, stride=2, padding=1, bias=False) for _ in range(LEVELS - 1)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(conv(channels, classes), nn.Upsample(scale_factor=4, mode="bilinear"))
            for _ in range(LEVELS if deep_supervision else 1)
        )

    def forward(self, image: Tensor) -> Tensor | Outputs:
        levels = [attend(features) for attend, features in zip(self.attention, self.encoder(image), strict=True)]
        skips = [infuse(levels) for infuse in self.infusions]
        decoded = [skips.pop()]
        for up in self.ups:
            decoded.insert(0, up(decoded[0]) + skips.pop())
        logits = self.heads[0](decoded[0])
        if not self.training or len(self.heads) == 1:
            return logits
        sides = (Auxiliary(self.heads[level](decoded[level]), 0.5**level) for level in range(1, LEVELS))
        return Outputs(logits, tuple(sides))
