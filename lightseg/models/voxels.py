"""Layers on volumes stored as batch × X × Y × Z × channels.

With few channels and millions of voxels, a GPU's time goes to sums over all voxels (statistics, and the gradient of
every small parameter) and to scattered writes. There, these layers do the same arithmetic in a form that has neither:
sums go along X first, which every thread does for itself, and resizing is a matrix product.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EPS = 1e-5
FEW_VOXELS = 32**3  # up to here, a sum in two stages only adds kernels


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def _in_stages(volume: Tensor) -> bool:
    return on_gpu(volume) and math.prod(volume.shape[1:4]) > FEW_VOXELS


def channels_first(volume: Tensor) -> Tensor:
    return volume.movedim(-1, 1)


def channels_last(volume: Tensor) -> Tensor:
    return volume.movedim(1, -1)


def spread(values: Tensor, volume: Tensor) -> Tensor:
    """Per-channel `values`, ready to broadcast over `volume`, so that their gradient is summed along X first."""
    return values.expand(len(volume), 1, *volume.shape[2:]) if _in_stages(volume) else values


def scale(volume: Tensor, weight: Tensor) -> Tensor:
    # The cast keeps a float32 parameter from promoting a bfloat16 volume.
    return volume * spread(weight, volume).to(volume.dtype)


def shift(volume: Tensor, bias: Tensor | None) -> Tensor:
    return volume if bias is None else volume + spread(bias, volume).to(volume.dtype)


def _voxel_mean(volume: Tensor) -> Tensor:
    if not on_gpu(volume):
        # Axis by axis: ONNX Runtime adds in sequence, and one long sum of a constant background drifts.
        return volume.mean(1, keepdim=True).mean(2, keepdim=True).mean(3, keepdim=True)
    return (volume.mean(1, keepdim=True) if _in_stages(volume) else volume).mean((1, 2, 3), keepdim=True)


def instance_norm(volume: Tensor) -> Tensor:
    exact = volume.to(torch.promote_types(volume.dtype, torch.float32))
    mean = _voxel_mean(exact)
    centred = exact - spread(mean, volume)
    if on_gpu(volume) and exact.dtype != volume.dtype:
        # One pass over the volume. What cancels here is less than its 16 bits have already lost.
        variance = F.relu(_voxel_mean(exact * exact) - mean * mean)
    else:
        variance = _voxel_mean(centred * centred)
    return (centred * spread(torch.rsqrt(variance + EPS), volume)).to(volume.dtype)


class AffineInstanceNorm(nn.Module):
    """GroupNorm with one group per channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, volume: Tensor) -> Tensor:
        return shift(scale(instance_norm(volume), self.weight), self.bias)


class VoxelNorm(nn.LayerNorm):
    """LayerNorm over the channels of each voxel."""

    def forward(self, volume: Tensor) -> Tensor:
        if not on_gpu(volume):
            return super().forward(volume)
        normal = F.layer_norm(volume, self.normalized_shape, eps=self.eps)
        return shift(scale(normal, self.weight), self.bias).to(volume.dtype)


def project(volume: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not _in_stages(volume):
        return F.linear(volume, weight, bias)
    # One product per plane, or the weight's gradient is a single tiny tile summed over millions of rows.
    planes = volume.flatten(0, 1).flatten(1, 2)
    return shift(torch.bmm(planes, weight.T.expand(len(planes), -1, -1)).view(*volume.shape[:4], -1), bias)


class Pointwise(nn.Linear):
    """A 1×1×1 convolution."""

    def forward(self, volume: Tensor) -> Tensor:
        return project(volume, self.weight, self.bias)


def mlp(channels: int, outputs: int | None = None) -> nn.Sequential:
    return nn.Sequential(Pointwise(channels, 2 * channels), nn.GELU(), Pointwise(2 * channels, outputs or channels))


class Halve(nn.Conv3d):
    """A 2×2×2 convolution with stride 2. Its windows do not overlap, so it is one matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 2, stride=2)

    def forward(self, volume: Tensor) -> Tensor:
        batch, x, y, z, channels = volume.shape
        windows = volume.reshape(batch, x // 2, 2, y // 2, 2, z // 2, 2 * channels).permute(0, 1, 3, 5, 2, 4, 6)
        return project(windows.flatten(4), channels_last(self.weight).flatten(1), self.bias)


class GroupedConv(nn.Conv3d):
    """A 3×3×3 convolution within groups of `group_width` channels."""

    def __init__(self, channels: int, group_width: int, bias: bool) -> None:
        if channels % group_width:
            raise ValueError(f"{channels} channels cannot be cut into groups of {group_width}")
        super().__init__(channels, channels, 3, padding=1, groups=channels // group_width, bias=bias)

    def forward(self, volume: Tensor) -> Tensor:
        if not on_gpu(volume):
            return channels_last(super().forward(channels_first(volume)))
        # Narrow groups miss the tensor cores; a dense kernel with zeros between the groups does not.
        group = torch.arange(self.in_channels, device=volume.device) // self.weight.shape[1]
        dense = channels_last(self.weight).repeat(1, 1, 1, 1, self.groups) * (group.view(-1, 1, 1, 1, 1) == group)
        return shift(channels_last(F.conv3d(channels_first(volume), channels_first(dense), padding=1)), self.bias)


def resize_axis(tensor: Tensor, axis: int, size: int, align_corners: bool) -> Tensor:
    """Linear interpolation along one axis, as a matrix product: its gradient needs no atomic additions."""
    before, side, after = tensor.shape[:axis], tensor.shape[axis], tensor.shape[axis + 1 :]
    targets = torch.arange(size, device=tensor.device, dtype=torch.promote_types(tensor.dtype, torch.float32))
    if align_corners:
        sources = targets * ((side - 1) / max(size - 1, 1))
    else:
        sources = ((targets + 0.5) * (side / size) - 0.5).clamp(0, side - 1)
    weights = F.relu(1 - (sources[:, None] - torch.arange(side, device=tensor.device)).abs()).to(tensor.dtype)
    lines = tensor.reshape(math.prod(before), side, -1)
    return torch.bmm(weights.expand(len(lines), -1, -1), lines).view(*before, size, *after)


def double(volume: Tensor) -> Tensor:
    """Trilinear upsampling by 2."""
    if not on_gpu(volume):
        return channels_last(F.interpolate(channels_first(volume), scale_factor=2.0, mode="trilinear"))
    for axis in (3, 2, 1):
        volume = resize_axis(volume, axis, 2 * volume.shape[axis], align_corners=False)
    return volume
