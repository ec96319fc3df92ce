"""SuperLightNet (Yu et al., CVPR 2025): a random multi-view drop encoder and a learnable residual skip decoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lightseg.models import voxels
from lightseg.models.layers import check_widths
from lightseg.models.slice_attention import ROUTES, MixingBlock, Routes
from lightseg.models.superlight_blocks import Level
from lightseg.models.superlight_decoders import decoder_step
from lightseg.models.voxels import AffineInstanceNorm, Halve, Pointwise, instance_norm, mlp


class Body(nn.Module):
    """The U, from the image to the last decoder step."""

    def __init__(
        self,
        in_channels: int,
        widths: Sequence[int],
        depths: Sequence[int],
        encoder: str,
        decoder: str,
        decoder_depths: Sequence[int],
    ) -> None:
        super().__init__()
        self.stem = Pointwise(in_channels, widths[0])
        self.levels = nn.ModuleList(Level(encoder, width, depth) for width, depth in zip(widths, depths, strict=True))
        self.downs = nn.ModuleList(Halve(width, wider) for width, wider in pairwise(widths))
        self.steps = nn.ModuleList(
            decoder_step(decoder, widths[level + 1], widths[level], decoder_depths[level])
            for level in reversed(range(len(widths) - 1))
        )

    def forward(self, volume: Tensor, routes: Routes) -> Tensor:
        volume = self.stem(volume)
        skips = []
        for level, down in zip(self.levels, self.downs, strict=False):
            skips.append(level(volume, routes))
            volume = down(instance_norm(skips[-1]))
        volume = self.levels[-1](volume, routes)
        for step in self.steps:
            volume = step(volume, skips.pop(), routes)
        return volume


class SuperLightNet(nn.Module):
    """Each mixing block draws its view in training. In evaluation the blocks take `views` in turn, unless
    `random_views` is set. With `parallel`, every input channel has a body of its own.
    """

    def __init__(
        self,
        in_channels: int,
        classes: int,
        widths: Sequence[int] = (24, 48, 96, 192, 384),
        depths: Sequence[int] = (1, 1, 2, 2, 2),
        encoder: str = "thpafr3",
        decoder: str = "lrsup4",
        decoder_depths: Sequence[int] = (1, 1, 2, 2),
        parallel: bool = False,
        views: Sequence[int] = (0, 1, 2),
    ) -> None:
        super().__init__()
        check_widths(widths, levels=5)
        if (len(depths), len(decoder_depths)) != (5, 4):
            raise ValueError("depths needs five entries, and decoder_depths four")
        if not views or not set(views) <= {0, 1, 2}:
            raise ValueError("views must list some of 0, 1 and 2")
        bodies = in_channels if parallel else 1
        self.bodies = nn.ModuleList(
            Body(in_channels // bodies, widths, depths, encoder, decoder, decoder_depths) for _ in range(bodies)
        )
        self.head = nn.Sequential(AffineInstanceNorm(bodies * widths[0]), mlp(bodies * widths[0], classes))
        self.random_views: bool = False
        self.fixed_routes: list[int] = []
        for position, block in enumerate(module for module in self.modules() if isinstance(module, MixingBlock)):
            block.position = position
            self.fixed_routes.append(int(views[position % len(views)]))

    def forward(self, image: Tensor) -> Tensor:
        routes = self.routes(image)
        inputs = voxels.channels_last(image).chunk(len(self.bodies), dim=-1)
        features = [body(volume, routes) for body, volume in zip(self.bodies, inputs, strict=True)]
        return voxels.channels_first(self.head(torch.cat(features, dim=-1) if len(features) > 1 else features[0]))

    def routes(self, image: Tensor) -> Routes:
        if not (self.training or self.random_views):
            return self.fixed_routes
        # Drawn here, not in the blocks, so that a block recomputed in the backward pass keeps its view.
        drawn = torch.randint(ROUTES, (len(self.fixed_routes),), device=image.device)
        return drawn.tolist() if image.is_cpu and not torch.compiler.is_compiling() else drawn
