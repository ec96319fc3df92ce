"""The enhanced selective kernel block of ESKNet (Chen et al., 2024), also the block of SimpleESKNet."""

import torch
from torch import Tensor, nn

from lightseg.models.layers import conv


def _unit(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, kernel, dilation), nn.BatchNorm2d(outputs), nn.LeakyReLU())


class SelectiveKernel(nn.Module):
    """Chooses between a dilated and a wide kernel twice: for each channel, and for each pixel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.entry = _unit(inputs, outputs, 3)
        self.dilated = _unit(outputs, outputs, 3, dilation=3)
        self.wide = _unit(outputs, outputs, 5)
        self.channel_gate = nn.Sequential(
            nn.Linear(2 * outputs, outputs), nn.ReLU(), nn.Linear(outputs, outputs), nn.Sigmoid()
        )
        self.pixel_gate = nn.Sequential(nn.ReLU(), conv(2 * outputs, 1), nn.Sigmoid())
        self.merge = _unit(5 * outputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.entry(features)
        dilated, wide = self.dilated(features), self.wide(features)
        both = torch.cat([wide, dilated], dim=1)
        channel = self.channel_gate(both.mean((2, 3)))[..., None, None]
        pixel = self.pixel_gate(both)
        choices = [channel * dilated, (1 - channel) * wide, (1 - pixel) * wide, pixel * dilated, features]
        return self.merge(torch.cat(choices, dim=1))
