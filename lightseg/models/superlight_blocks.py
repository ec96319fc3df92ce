"""The blocks that a level of SuperLightNet can hold: the published one, and those of the paper's Tables 4 and 5."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.slice_attention import MixingBlock, Routes
from lightseg.models.voxels import AffineInstanceNorm, GroupedConv, Pointwise, VoxelNorm, mlp, project


class KAN(nn.Module):
    """A Kolmogorov–Arnold layer on each voxel: SiLU plus a learned cubic spline for every pair of channels."""

    INTERVALS = 5  # of the fixed grid on [−1, 1]

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.base = Pointwise(channels, channels, bias=False)
        self.spline_scale = nn.Parameter(torch.empty(channels, channels, 1).uniform_(-1, 1) * channels**-0.5)
        self.coefficients = nn.Parameter(0.1 * torch.randn(channels, channels, self.INTERVALS + 3))

    def forward(self, volume: Tensor) -> Tensor:
        # On a uniform grid, every B-spline is the same bump around its own knot.
        knots = torch.arange(-1.0, self.INTERVALS + 2, device=volume.device)
        distance = ((volume[..., None].float() + 1) * (self.INTERVALS / 2) - knots).abs()
        bumps = (F.relu(2 - distance) ** 3 - 4 * F.relu(1 - distance) ** 3) / 6
        weight = (self.spline_scale * self.coefficients).flatten(1)
        return self.base(F.silu(volume)) + project(bumps.to(volume.dtype).flatten(-2), weight, None)


class TokenMixer(nn.Module):
    """Mamba over the voxels in row-major order."""

    def __init__(self, channels: int) -> None:
        from lightseg.models.mamba import Mamba

        super().__init__()
        self.mamba = Mamba(channels)

    def forward(self, volume: Tensor) -> Tensor:
        return self.mamba(volume.flatten(1, 3)).reshape(volume.shape)


class Residual(nn.Module):
    """Adds each branch in turn to its own input."""

    def __init__(self, *branches: list[nn.Module]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(nn.Sequential(*layers) for layers in branches)

    def forward(self, volume: Tensor, routes: Routes) -> Tensor:
        for branch in self.branches:
            volume = volume + branch(volume)
        return volume


def _depthwise(channels: int) -> nn.Module:
    return GroupedConv(channels, group_width=1, bias=True)


BLOCKS: dict[str, Callable[[int], nn.Module]] = {
    "thpa": partial(MixingBlock, scan="forward", bypass=False),
    "thpafr": partial(MixingBlock, scan="either", bypass=False),
    "thpafr2": partial(MixingBlock, scan="both", bypass=False),
    "thpafr3": MixingBlock,
    "mednext": lambda width: Residual([_depthwise(width), AffineInstanceNorm(width), mlp(width)]),
    "mednext-kan": lambda width: Residual([_depthwise(width), AffineInstanceNorm(width), KAN(width)]),
    "kan": lambda width: Residual([VoxelNorm(width), KAN(width), _depthwise(width)]),
    "no-kan": lambda width: Residual([VoxelNorm(width), mlp(width), _depthwise(width)]),
    "mamba-kan": lambda width: Residual([VoxelNorm(width), TokenMixer(width)], [VoxelNorm(width), KAN(width)]),
}


class Level(nn.Module):
    """`depth` blocks of one kind."""

    def __init__(self, block: str, channels: int, depth: int) -> None:
        super().__init__()
        if block not in BLOCKS:
            raise ValueError(f"'{block}' is not one of the blocks {', '.join(BLOCKS)}")
        self.blocks = nn.ModuleList(BLOCKS[block](channels) for _ in range(depth))

    def forward(self, volume: Tensor, routes: Routes) -> Tensor:
        for block in self.blocks:
            volume = block(volume, routes)
        return volume
