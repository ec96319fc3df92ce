"""ESKNet (Chen et al., 2024), as the SimpleUNet paper ports it: one block on each encoder level, not two."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.esk import SelectiveKernel
from lightseg.models.layers import conv, upsample
from lightseg.models.outputs import Auxiliary, Outputs


class ESKNet(nn.Module):
    def __init__(self, in_channels: int, classes: int, width: int = 32, deep_supervision: bool = True) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.encoder = nn.ModuleList(SelectiveKernel(above, own) for above, own in pairwise([in_channels, *widths]))
        self.decoder = nn.ModuleList(
            nn.Sequential(SelectiveKernel(deep + own, own), SelectiveKernel(own, own))
            for deep, own in pairwise(reversed(widths))
        )
        self.head = conv(width, classes)
        self.side_heads = nn.ModuleList(conv(own, classes) for own in widths[1:] if deep_supervision)

    def forward(self, image: Tensor) -> Tensor | Outputs:
        skips: list[Tensor] = []
        for stage in self.encoder:
            skips.append(stage(F.max_pool2d(skips[-1], 2) if skips else image))
        decoded = [skips.pop()]
        for stage in self.decoder:
            decoded.insert(0, stage(torch.cat([upsample(decoded[0]), skips.pop()], dim=1)))
        logits = self.head(decoded[0])
        if not (self.training and self.side_heads):
            return logits
        sides = (Auxiliary(head(decoded[level]), 0.5**level) for level, head in enumerate(self.side_heads, 1))
        return Outputs(logits, tuple(sides))
