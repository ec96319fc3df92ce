"""The one-channel side heads that steer EGE-UNet and LB-UNet, for any number of classes."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.models.layers import Resize, conv


class RegionHead(nn.Module):
    """Predicts the log-odds of each foreground class against the background.

    With two classes this is the original's single channel, because softmax([0, r]) is [1 − sigmoid(r), sigmoid(r)].
    """

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.odds = conv(channels, max(classes - 1, 1))
        self.resize = Resize()
        self.has_background = classes > 1

    def forward(self, features: Tensor) -> Tensor:
        return self.odds(features)

    def class_logits(self, odds: Tensor, size: Sequence[int]) -> Tensor:
        """One channel for each class, at `size`."""
        odds = self.resize(odds, size)
        return F.pad(odds, (0, 0, 0, 0, 1, 0)) if self.has_background else odds


def foreground(odds: Tensor) -> Tensor:
    """The log-odds that a pixel is of any foreground class."""
    return odds if odds.shape[1] == 1 else odds.logsumexp(1, keepdim=True)
