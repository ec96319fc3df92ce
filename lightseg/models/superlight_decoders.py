"""One step up in SuperLightNet's decoder: the published one, and those of the paper's Tables 4 and 5."""

import torch
from torch import Tensor, nn

from lightseg.models.slice_attention import Routes
from lightseg.models.superlight_blocks import BLOCKS, Level
from lightseg.models.voxels import GroupedConv, Pointwise, channels_first, channels_last, double, instance_norm, scale

GROUP_WIDTH = 12


class Interpolate(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = Pointwise(inputs, outputs, bias=False)

    def forward(self, volume: Tensor) -> Tensor:
        return double(self.narrow(volume))


class Transposed(nn.ConvTranspose3d):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel, stride=2, padding=kernel % 2, output_padding=kernel % 2, bias=False)

    def forward(self, volume: Tensor) -> Tensor:  # type: ignore[override]
        return channels_last(super().forward(channels_first(volume)))


class GroupedMLP(nn.Module):
    def __init__(self, channels: int, group_width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            GroupedConv(channels, group_width, bias=False), nn.GELU(), Pointwise(channels, channels, bias=False)
        )

    def forward(self, volume: Tensor, routes: Routes) -> Tensor:
        return self.layers(volume)


class LearnableResidualSkip(nn.Module):
    """Weighs the skip (the paper's w) and the residual path around `refine` (its λ) by learned factors."""

    def __init__(self, up: nn.Module, refine: nn.Module, skip_weights: int) -> None:
        super().__init__()
        self.up, self.refine = up, refine
        self.skip_scale = nn.Parameter(torch.ones(skip_weights))
        self.residual_scale = nn.Parameter(torch.ones(1))

    def forward(self, deep: Tensor, skip: Tensor, routes: Routes) -> Tensor:
        merged = self.up(deep) + scale(skip, self.skip_scale)
        return self.refine(instance_norm(merged), routes) + scale(merged, self.residual_scale)


class AdditiveSkip(nn.Module):
    def __init__(self, up: nn.Module, level: Level) -> None:
        super().__init__()
        self.up, self.level = up, level

    def forward(self, deep: Tensor, skip: Tensor, routes: Routes) -> Tensor:
        return self.level(self.up(deep) + skip, routes)


class UnetrStep(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        from monai.networks.blocks import UnetrUpBlock

        super().__init__()
        self.block = UnetrUpBlock(3, inputs, outputs, 3, upsample_kernel_size=2, norm_name="instance", res_block=True)

    def forward(self, deep: Tensor, skip: Tensor, routes: Routes) -> Tensor:
        return channels_last(self.block(channels_first(deep), channels_first(skip)))


def decoder_step(kind: str, inputs: int, width: int, depth: int) -> nn.Module:
    """`depth` is the number of blocks, in the steps that have any."""
    match kind:
        case "lrsup4":
            return LearnableResidualSkip(Interpolate(inputs, width), GroupedMLP(width, GROUP_WIDTH), width)
        case "lrsup3":
            return LearnableResidualSkip(Transposed(inputs, width, 2), Level("thpafr3", width, depth), 1)
        case "lrsup2":
            up = nn.Sequential(Pointwise(inputs, width, bias=False), Transposed(width, width, 3))
            return LearnableResidualSkip(up, GroupedMLP(width, 1), 1)
        case "lrsup":
            return LearnableResidualSkip(Interpolate(inputs, width), GroupedMLP(width, 1), 1)
        case "unetr":
            return UnetrStep(inputs, width)
        case _ if kind in BLOCKS:
            return AdditiveSkip(Interpolate(inputs, width), Level(kind, width, depth))
    raise ValueError(f"'{kind}' is not one of the decoders lrsup, lrsup2, lrsup3, lrsup4, unetr, {', '.join(BLOCKS)}")
