"""SuperLightNet's encoder block, which mixes a volume by 2D attention on the slices of one view."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models import voxels
from lightseg.models.hadamard import EPS, LearnedGate
from lightseg.models.views import SliceConv, View, mirror, select, slice_size
from lightseg.models.voxels import Pointwise, VoxelNorm, instance_norm, mlp

ROUTES = 6  # route % 3 is the view, and routes from 3 on scan it backwards
Routes = Sequence[int] | Tensor  # one for each mixing block of a network


class SliceAttention(nn.Module):
    """Grouped Hadamard-product attention on every slice (the paper's G), without moving an axis of the volume."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        if channels % 4:
            raise ValueError(f"the attention cannot cut {channels} channels into quarters")
        self.quarter = quarter = channels // 4
        self.norm = VoxelNorm(channels, EPS)
        self.pixel_gate = LearnedGate(quarter, (channels, 8))
        self.row_gate = LearnedGate(quarter, (channels,))
        self.column_gate = LearnedGate(quarter, (8,))
        self.local_pointwise = Pointwise(quarter, quarter)
        self.local_depthwise = SliceConv(quarter)
        self.mix_norm = VoxelNorm(channels, EPS)
        self.mix_depthwise = SliceConv(channels)
        self.mix_pointwise = Pointwise(channels, channels)

    def forward(self, volume: Tensor, view: View) -> Tensor:
        gated, local = self.norm(volume).split([3 * self.quarter, self.quarter], dim=-1)
        local = self.local_depthwise(F.gelu(self.local_pointwise(local.contiguous())), view)
        groups = torch.cat([gated * self._gates(volume, view), local], dim=-1)
        return self.mix_pointwise(F.gelu(self.mix_depthwise(self.mix_norm(groups), view)))

    def _gates(self, volume: Tensor, view: View) -> Tensor:
        by_size: dict[tuple[int, ...], Tensor] = {}  # the views of a cube share their gates

        def along(axis: int) -> Tensor:
            rows, columns = size = slice_size(volume, axis)
            if size not in by_size:
                gates = torch.broadcast_tensors(
                    _evaluate(self.pixel_gate, rows, columns),
                    _evaluate(self.row_gate, rows)[..., :, None],
                    _evaluate(self.column_gate, columns)[..., None, :],
                )
                by_size[size] = torch.cat([voxels.channels_last(gate) for gate in gates], dim=-1).to(volume.dtype)
            return by_size[size].unsqueeze(axis)

        return select(view, along)


def _evaluate(gate: LearnedGate, *size: int) -> Tensor:
    if not voxels.on_gpu(gate.table):
        return gate(*size)
    table: Tensor = gate.table
    for axis in reversed(range(len(size))):
        table = voxels.resize_axis(table, 2 + axis, size[axis], align_corners=True)
    return gate.filter(table)


class MixingBlock(nn.Module):
    """The random multi-view drop encoder (the paper's THPAFR3), and the steps that led to it.

    `scan` is `forward`, `either` (the route decides) or `both`. With `bypass`, half of the channels skip the attention.
    """

    def __init__(self, channels: int, scan: str = "both", bypass: bool = True) -> None:
        super().__init__()
        self.scan, self.bypassed = scan, channels // 2 if bypass else 0
        self.position = 0  # among the network's mixing blocks; the network numbers them
        self.attention = SliceAttention(channels - self.bypassed)
        self.mlp = mlp(channels)

    def forward(self, volume: Tensor, routes: Routes) -> Tensor:
        route = routes[self.position]
        view = route % 3
        attended, bypassed = volume.split([volume.shape[-1] - self.bypassed, self.bypassed], dim=-1)
        mixed = self.attention(instance_norm(attended), view)
        # Slices are treated independently, so the scan in reverse order is the mirror image of the forward one.
        if self.scan == "both":
            mixed = mixed + mirror(mixed, view)
        elif self.scan == "either" and isinstance(route, Tensor):
            mixed = torch.where(route >= 3, mirror(mixed, view), mixed)
        elif self.scan == "either" and route >= 3:
            mixed = mirror(mixed, view)
        return self.mlp(instance_norm(torch.cat([mixed, bypassed], dim=-1) if self.bypassed else mixed))
