"""The Mamba mixer (Gu and Dao, 2023), shared by every network that has one."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.scan import selective_scan

STATES = 16
KERNEL = 4


class Scan(nn.Module):
    """A causal convolution and the gated selective scan, along tokens in the order given."""

    def __init__(self, channels: int, rank: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(channels, channels, KERNEL, groups=channels)
        self.select = nn.Linear(channels, rank + 2 * STATES, bias=False)  # the paper's δ, B and C
        self.step = nn.Linear(rank, channels)  # Δ before its softplus
        self.log_rate = nn.Parameter(torch.arange(1.0, STATES + 1).log().repeat(channels, 1))  # A = −exp(log_rate)
        self.skip = nn.Parameter(torch.ones(channels))  # D
        first_steps = torch.empty(channels).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.step.bias = nn.Parameter(first_steps.expm1().log())

    def forward(self, tokens: Tensor, gate: Tensor) -> Tensor:
        value = F.silu(self.convolve(tokens))
        low_rank, write, read = self.select(value).split([self.step.in_features, STATES, STATES], dim=-1)
        step = F.linear(low_rank, self.step.weight)  # the scan adds the bias, which bfloat16 would round coarsely
        return selective_scan(value, step, gate, write, read, -self.log_rate.exp(), self.skip, self.step.bias)

    def convolve(self, tokens: Tensor) -> Tensor:
        padded = F.pad(tokens, (0, 0, KERNEL - 1, 0))
        if not torch.compiler.is_compiling():
            return self.convolution(padded.mT).mT.contiguous()
        # The compiler fuses shifted products into one pass, where a convolution costs two transposes more.
        taps = (padded[:, k : k + tokens.shape[1]] * self.convolution.weight[:, 0, k] for k in range(KERNEL))
        return sum(taps, self.convolution.bias).to(tokens.dtype)  # type: ignore[type-var, union-attr]


class Mamba(nn.Module):
    """Mixes batch × tokens × width, each token with those before it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.expand = nn.Linear(width, 4 * width, bias=False)
        self.scan = Scan(2 * width, rank=math.ceil(width / 16))
        self.project = nn.Linear(2 * width, width, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        # Two products leave both halves contiguous, as the scan needs them.
        inner, gate = (F.linear(tokens, half) for half in self.expand.weight.chunk(2))
        return self.project(self.mix(inner, gate))

    def mix(self, inner: Tensor, gate: Tensor) -> Tensor:
        return self.scan(inner, gate)


class ThreeWayMamba(Mamba):
    """SegMamba's mixer: it adds a backward scan, and one that visits each position of all `slices` in turn."""

    def __init__(self, width: int, slices: int) -> None:
        super().__init__(width)
        self.slices = slices
        self.backward_scan = Scan(2 * width, self.scan.step.in_features)
        self.slice_scan = Scan(2 * width, self.scan.step.in_features)

    def mix(self, inner: Tensor, gate: Tensor) -> Tensor:
        backward = self.backward_scan(inner.flip(1), gate.flip(1)).flip(1)
        across = self.slice_scan(_interleave(inner, self.slices), _interleave(gate, self.slices))
        across = _interleave(across, across.shape[1] // self.slices)[:, : inner.shape[1]]
        return self.scan(inner, gate) + backward + across


def _interleave(tokens: Tensor, parts: int) -> Tensor:
    """Cut the tokens into equal parts, filling the last with zeros, and take one from each part in turn."""
    if missing := -tokens.shape[1] % parts:
        tokens = F.pad(tokens, (0, 0, 0, missing))
    return tokens.unflatten(1, (parts, -1)).transpose(1, 2).flatten(1, 2)


class VisionMamba(nn.Module):
    """The layer of LightM-UNet and UltraLight VM-UNet, on a 2D or 3D feature map.

    One mixer serves all `parts` of the channels, and one norm acts both before and after it. The skip starts after
    that norm if `normed_skip`.
    """

    def __init__(self, inputs: int, outputs: int, parts: int = 1, normed_skip: bool = False) -> None:
        super().__init__()
        self.parts, self.normed_skip = parts, normed_skip
        self.norm = nn.LayerNorm(inputs)
        self.mixer = Mamba(inputs // parts)
        self.skip_scale = nn.Parameter(torch.ones(1))
        self.project = nn.Linear(inputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.flatten(2).mT
        normed = self.norm(tokens)
        parts = normed.unflatten(2, (self.parts, -1)).transpose(1, 2).flatten(0, 1)
        mixed = self.mixer(parts).unflatten(0, (-1, self.parts)).transpose(1, 2).flatten(2)
        mixed = mixed + self.skip_scale * (normed if self.normed_skip else tokens)
        return self.project(self.norm(mixed)).mT.unflatten(2, features.shape[2:])
