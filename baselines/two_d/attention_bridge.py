"""The spatial and channel attention bridge of MALUNet (Ruan et al., 2022), also used by UltraLight VM-UNet."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lightseg.models.layers import conv


class AttentionBridge(nn.Module):
    """Turns the encoder's outputs, finest first, into skips."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.spatial_gate = conv(2, 1, 7, dilation=3)  # one for all levels
        self.across_levels = nn.Conv1d(1, 1, 3, padding=1, bias=False)
        self.channel_gates = nn.ModuleList(nn.Linear(sum(widths), width) for width in widths)

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        attended = [level * self.spatial_gate(channel_mean_and_max(level)).sigmoid() for level in levels]
        summed = [own + level for own, level in zip(attended, levels, strict=True)]
        means = torch.cat([level.mean((2, 3)) for level in summed], dim=1)
        context = self.across_levels(means[:, None])[:, 0]
        return [
            level * gate(context).sigmoid()[..., None, None] + own
            for level, gate, own in zip(summed, self.channel_gates, attended, strict=True)
        ]


def channel_mean_and_max(features: Tensor) -> Tensor:
    return torch.stack([features.mean(1), features.amax(1)], dim=1)
