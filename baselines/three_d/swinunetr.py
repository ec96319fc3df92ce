"""SwinUNETR (Hatamizadeh et al., 2021) from MONAI, with the patch merging of the release that the paper used."""

from collections.abc import Sequence

import torch
from monai.networks.nets import swin_unetr
from torch import Tensor


class EarlyMerging(swin_unetr.PatchMergingV2):
    """Patch merging before MONAI 1.5, which reads two of the eight sub-grids twice and two never."""

    OFFSETS = ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 0), (0, 0, 1), (1, 1, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.reduction(self.norm(torch.cat([tokens[:, x::2, y::2, z::2] for x, y, z in self.OFFSETS], dim=-1)))


MERGINGS = {"monai-1.3": EarlyMerging, "monai-1.5": swin_unetr.PatchMerging}


class SwinUNETR(swin_unetr.SwinUNETR):
    def __init__(self, in_channels: int, classes: int, feature_size: int = 48, merging: str = "monai-1.3") -> None:
        if merging not in MERGINGS:
            raise ValueError(f"merging must be one of {', '.join(MERGINGS)}")
        # MONAI reads a tensor's values while it builds, which the meta device does not allow.
        with torch.device("cpu"):
            super().__init__(in_channels, classes, feature_size=feature_size, downsample=MERGINGS[merging])
        self.to(torch.get_default_device())

    def _check_input_size(self, spatial_shape: Sequence[int]) -> None:
        """Inputs arrive padded, and MONAI's check, written in NumPy, would split the compiled graph."""
