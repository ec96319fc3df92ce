"""SimpleUNet and SimpleESKNet (Yu et al., 2025, arXiv:2506.13415): one frame, built from either of two blocks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from lightseg.models.esk import SelectiveKernel
from lightseg.models.layers import Halve, check_widths, conv, conv_bn_relu
from lightseg.models.outputs import Auxiliary, Outputs

Block = Callable[[int, int], nn.Module]


def channel_scale(channels: int, learned: bool) -> nn.Module:
    """The paper's α or β: a factor for each channel under adaptive feature fusion, and nothing without it."""
    return _ChannelScale(channels) if learned else nn.Identity()


class _ChannelScale(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.factor = nn.Parameter(torch.ones(channels, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features * self.factor


class DecoderStage(nn.Module):
    """Fuses the selected skip features with the upsampled deeper ones."""

    def __init__(self, blocks: nn.Module, skip_channels: int, deep_channels: int, aff: bool, add: bool) -> None:
        super().__init__()
        self.skip_scale = channel_scale(skip_channels, aff)
        self.deep_scale = channel_scale(deep_channels, aff)
        self.upsample = nn.UpsamplingBilinear2d(scale_factor=2)
        self.blocks = blocks
        self.add = add

    def forward(self, skip: Tensor, deep: Tensor) -> Tensor:
        skip, deep = self.skip_scale(skip), self.upsample(self.deep_scale(deep))
        return self.blocks(skip + deep if self.add else torch.cat([skip, deep], dim=1))


class SimpleUNet(nn.Module):
    """A U-Net of fixed width whose skips and decoder keep only a share `rate` of the channels."""

    def __init__(
        self,
        in_channels: int,
        classes: int,
        widths: Sequence[int] = (64,) * 5,
        blocks: int = 1,
        kernel: int = 3,
        dilation: int = 2,
        rate: float = 0.5,
        aff: bool = False,
        block: str = "conv",
        skip: str = "concat",
        head: str = "paper",
        deep_supervision: bool = False,
    ) -> None:
        super().__init__()
        check_widths(widths, 5)
        reduced = [int(rate * width) for width in widths]
        if blocks < 1 or min(reduced) < 1:
            raise ValueError("blocks, and rate × width on every level, must be at least 1")
        if skip not in ("concat", "add") or head not in ("paper", "linear"):
            raise ValueError("skip must be 'concat' or 'add', and head 'paper' or 'linear'")
        add = skip == "add"
        if add and len(set(reduced)) > 1:
            raise ValueError("skip 'add' needs the same width on every level")
        unit, selection = _units(block, kernel, dilation)

        def chain(*channels: int) -> nn.Sequential:
            return nn.Sequential(*(unit(inputs, outputs) for inputs, outputs in pairwise(channels)))

        # Level 0 has one block whatever `blocks` is: Algorithm 1 says otherwise, but the printed counts need it.
        self.encoder = nn.ModuleList([chain(in_channels, widths[0])])
        self.encoder.extend(chain(*[above] * blocks, width) for above, width in pairwise(widths))
        self.pool = Halve()
        self.selections = nn.ModuleList(map(selection, widths[:-1], reduced))
        self.bottleneck = chain(widths[-1], *[reduced[-1]] * blocks)
        self.decoder = nn.ModuleList(
            DecoderStage(chain(own if add else own + deep, *[own] * blocks), own, deep, aff, add)
            for deep, own in pairwise(reversed(reduced))
        )
        self.head = conv_bn_relu(reduced[0], classes, 1, bias=False) if head == "paper" else conv(reduced[0], classes)
        self.side_heads = nn.ModuleList(conv(width, classes) for width in reduced[1:-1] if deep_supervision)

    def forward(self, image: Tensor) -> Tensor | Outputs:
        features, skips = image, []
        for stage, select in zip(self.encoder, self.selections, strict=False):
            features = stage(features)
            skips.append(select(features))
            features = self.pool(features)
        decoded = [self.bottleneck(self.encoder[-1](features))]
        for stage in self.decoder:
            decoded.insert(0, stage(skips.pop(), decoded[0]))
        logits = self.head(decoded[0])
        if not (self.training and self.side_heads):
            return logits
        sides = (Auxiliary(head(decoded[level]), 0.5**level) for level, head in enumerate(self.side_heads, 1))
        return Outputs(logits, tuple(sides))


def _units(block: str, kernel: int, dilation: int) -> tuple[Block, Block]:
    """The block of the stages, and the one that selects the features of a skip."""
    if block not in ("conv", "esk"):
        raise ValueError("block must be 'conv' or 'esk'")
    if block == "esk":
        if (kernel, dilation) != (3, 2):
            raise ValueError("the 'esk' block has its own kernels and dilation")
        return SelectiveKernel, SelectiveKernel
    if kernel < 1 or kernel % 2 == 0 or dilation < 1:
        raise ValueError("kernel must be odd and positive, and dilation at least 1")
    unit = partial(conv_bn_relu, bias=False)
    return partial(unit, kernel=kernel, dilation=dilation), partial(unit, kernel=1)
