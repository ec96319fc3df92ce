"""Grouped Hadamard-product attention (Ruan et al., EGE-UNet, 2023), also used by LB-UNet and SuperLightNet."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import ChannelNorm, conv, depthwise

EPS = 1e-6


class LearnedGate(nn.Module):
    """A factor that does not depend on the image: a learned table with one or two axes, resized and filtered."""

    def __init__(self, channels: int, table: Sequence[int]) -> None:
        super().__init__()
        convolution = nn.Conv1d if len(table) == 1 else nn.Conv2d
        self.mode = "linear" if len(table) == 1 else "bilinear"
        self.table = nn.Parameter(torch.ones(1, channels, *table))
        self.filter = nn.Sequential(
            convolution(channels, channels, 3, padding=1, groups=channels),
            nn.GELU(),
            convolution(channels, channels, 1),
        )

    def forward(self, *size: int) -> Tensor:
        return self.filter(F.interpolate(self.table, size, mode=self.mode, align_corners=True))


def mix_groups(inputs: int, outputs: int) -> nn.Sequential:
    """What follows the concatenation of the four groups."""
    return nn.Sequential(ChannelNorm(inputs, EPS), depthwise(inputs), nn.GELU(), conv(inputs, outputs))


class HadamardAttention(nn.Module):
    """Gates one quarter of the channels by pixel, one by row and one by column, and convolves the last."""

    def __init__(self, inputs: int, outputs: int, table_rows: int = 8, table_columns: int = 8) -> None:
        super().__init__()
        quarter = inputs // 4
        self.norm = ChannelNorm(inputs, EPS)
        self.pixel_gate = LearnedGate(quarter, (table_rows, table_columns))
        self.row_gate = LearnedGate(quarter, (table_rows,))
        self.column_gate = LearnedGate(quarter, (table_columns,))
        self.local = nn.Sequential(conv(quarter, quarter), nn.GELU(), depthwise(quarter))
        self.mix = mix_groups(inputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        rows, columns = features.shape[2:]
        by_pixel, by_row, by_column, rest = self.norm(features).chunk(4, dim=1)
        groups = [
            by_pixel * self.pixel_gate(rows, columns),
            by_row * self.row_gate(rows)[..., :, None],
            by_column * self.column_gate(columns)[..., None, :],
            self.local(rest),
        ]
        return self.mix(torch.cat(groups, dim=1))
