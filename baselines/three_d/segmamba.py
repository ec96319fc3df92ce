"""SegMamba (Xing et al., 2024): an encoder of three-direction Mamba layers under UNETR's decoder."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from monai.networks.blocks import UnetrBasicBlock, UnetrUpBlock
from torch import Tensor, nn

from lightseg.models.layers import check_widths
from lightseg.models.mamba import ThreeWayMamba

residual_block = partial(UnetrBasicBlock, 3, kernel_size=3, stride=1, norm_name="instance", res_block=True)
up_block = partial(UnetrUpBlock, 3, kernel_size=3, upsample_kernel_size=2, norm_name="instance", res_block=True)


def unit(width: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(width, width, kernel, padding=kernel // 2), nn.InstanceNorm3d(width), nn.ReLU())


class SpatialBlock(nn.Module):
    """The paper's gated spatial convolution. Its published code adds the branches, and so does this."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.wide = nn.Sequential(unit(width, 3), unit(width, 3))
        self.narrow = unit(width, 1)
        self.merge = unit(width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.merge(self.wide(features) + self.narrow(features))


class MambaLayer(nn.Module):
    def __init__(self, width: int, slices: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mixer = ThreeWayMamba(width, slices)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mixer(self.norm(features.flatten(2).mT)).mT.reshape_as(features)


def side_output(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.InstanceNorm3d(width), nn.Conv3d(width, 2 * width, 1), nn.GELU(), nn.Conv3d(2 * width, width, 1)
    )


class SegMamba(nn.Module):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        widths: Sequence[int] = (48, 96, 192, 384),
        depths: Sequence[int] = (2, 2, 2, 2),
        slices: Sequence[int] = (64, 32, 16, 8),
        bottleneck: int = 768,
    ) -> None:
        super().__init__()
        check_widths(widths, 4)
        if len(depths) != 4 or len(slices) != 4 or min(slices) < 1:
            raise ValueError("depths and slices must each list 4 numbers, and slices must be positive")
        entries: list[nn.Module] = [nn.Conv3d(in_channels, widths[0], 7, stride=2, padding=3)]
        entries += [nn.Sequential(nn.InstanceNorm3d(i), nn.Conv3d(i, o, 2, stride=2)) for i, o in pairwise(widths)]
        self.encoder = nn.ModuleList(
            nn.Sequential(entry, SpatialBlock(width), *(MambaLayer(width, count) for _ in range(depth)))
            for entry, width, depth, count in zip(entries, widths, depths, slices, strict=True)
        )
        steps = list(pairwise([*widths, bottleneck]))
        self.image_skip = residual_block(in_channels, widths[0])
        self.skips = nn.ModuleList(nn.Sequential(side_output(i), residual_block(i, o)) for i, o in steps)
        self.decoder = nn.ModuleList(up_block(deep, fine) for fine, deep in reversed(steps))
        self.head = nn.Sequential(residual_block(widths[0], widths[0]), nn.Conv3d(widths[0], classes, 1))

    def forward(self, image: Tensor) -> Tensor:
        features, skips = image, [self.image_skip(image)]
        for stage, skip in zip(self.encoder, self.skips, strict=True):
            features = stage(features)
            skips.append(skip(features))
        features = skips.pop()
        for stage in self.decoder:
            features = stage(features, skips.pop())
        return self.head(features)
