"""LB-UNet (Xu and Tong, 2024): group shuffle attention, and skips weighted by predicted regions and boundaries."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lightseg.baselines.two_d.region_head import RegionHead, foreground
from lightseg.baselines.two_d.six_stage import WIDTHS, Encoder, decoder_stages, group_norm, initialise
from lightseg.models.hadamard import EPS, LearnedGate, mix_groups
from lightseg.models.layers import ChannelNorm, conv, depthwise, upsample
from lightseg.models.outputs import Auxiliary, Outputs

# Levels 5 to 1. They weigh the skips and also the losses, where the main output has MAIN_WEIGHT.
REGION_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5)
BOUNDARY_WEIGHTS = (0.0, 0.0, 0.1, 0.2, 0.3)
MAIN_WEIGHT = 2


class GroupShuffleAttention(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = ChannelNorm(inputs, EPS)
        self.gates = nn.ModuleList(LearnedGate(inputs // 4, (8, 8)) for _ in range(4))
        self.mix = mix_groups(inputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        quarters = zip(self.norm(features).chunk(4, dim=1), self.gates, strict=True)
        first, second, third, fourth = [quarter * gate(*features.shape[2:]) for quarter, gate in quarters]
        return self.mix(torch.cat([second, fourth, first, third], dim=1))


def large_kernel_block(channels: int) -> list[nn.Module]:
    return [
        depthwise(channels, 7, padding_mode="reflect"),
        nn.BatchNorm2d(channels),
        conv(channels, 4 * channels),
        nn.GELU(),
        conv(4 * channels, channels),
        nn.BatchNorm2d(channels),
        nn.GELU(),
    ]


def shallow_stage(inputs: int, outputs: int, large_kernel: bool) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, outputs, 3),
        *(large_kernel_block(outputs) if large_kernel else []),
        group_norm(outputs),
        nn.BatchNorm2d(outputs),
        nn.Conv2d(outputs, outputs, 2, stride=2),
        nn.GELU(),
    )


class PredictionFusion(nn.Module):
    """Adds the skip, stressing in both terms the pixels predicted to be foreground or boundary."""

    def __init__(self, channels: int, classes: int, region_weight: float, boundary_weight: float) -> None:
        super().__init__()
        self.region = RegionHead(channels, classes)
        self.boundary = conv(channels, 1) if boundary_weight else None
        self.region_weight, self.boundary_weight = region_weight, boundary_weight

    def forward(self, deep: Tensor, skip: Tensor, side_size: Sequence[int] | None) -> tuple[Tensor, list[Auxiliary]]:
        odds = self.region(deep)
        region = foreground(odds).sigmoid()
        deep_factor, skip_factor, sides = 1 + region, 1 + self.region_weight * region, []
        if side_size:
            sides.append(Auxiliary(self.region.class_logits(odds, side_size), self.region_weight / MAIN_WEIGHT))
        if self.boundary is not None:
            # In float32, or the way back to logits would lose every probability near 1.
            boundary = self.boundary(deep).float().sigmoid()
            edge = boundary.to(deep.dtype)
            deep_factor, skip_factor = deep_factor + edge, skip_factor + self.boundary_weight * edge
            if side_size:  # the original enlarges probabilities here, not logits
                logits = self.region.resize(boundary, side_size).logit(eps=1e-6)
                sides.append(Auxiliary(logits, self.boundary_weight / MAIN_WEIGHT, "boundary"))
        return deep * deep_factor + skip * skip_factor, sides


class LBUNet(nn.Module):
    def __init__(
        self, in_channels: int, classes: int, widths: Sequence[int] = WIDTHS, deep_supervision: bool = True
    ) -> None:
        super().__init__()
        self.encoder = Encoder(in_channels, widths, GroupShuffleAttention)
        for level, inputs in enumerate([in_channels, *widths[:2]]):  # these differ from the frame's
            self.encoder[level] = shallow_stage(inputs, widths[level], large_kernel=level == 2)
        self.decoder = decoder_stages(widths, GroupShuffleAttention)
        self.fusions = nn.ModuleList(
            PredictionFusion(width, classes, region, boundary)
            for width, region, boundary in zip(reversed(widths[:-1]), REGION_WEIGHTS, BOUNDARY_WEIGHTS, strict=True)
        )
        self.head = conv(widths[0], classes)
        self.deep_supervision = deep_supervision
        self.apply(initialise)

    def forward(self, image: Tensor) -> Tensor | Outputs:
        skips = self.encoder(image)
        features = skips.pop()
        side_size = image.shape[2:] if self.training and self.deep_supervision else None
        sides = []
        for stage, fusion in zip(self.decoder, self.fusions, strict=True):
            features, own_sides = fusion(stage(features), skips.pop(), side_size)
            sides += own_sides
        logits = upsample(self.head(features))
        return Outputs(logits, tuple(sides)) if sides else logits
