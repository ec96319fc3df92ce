"""UltraLight VM-UNet (Wu et al., 2024): MALUNet's frame, with Mamba on quarters of the channels."""

from collections.abc import Sequence

from lightseg.baselines.two_d.six_stage import WIDTHS, BridgedUNet
from lightseg.models.mamba import VisionMamba


def parallel_mamba(inputs: int, outputs: int) -> VisionMamba:
    return VisionMamba(inputs, outputs, parts=4, normed_skip=True)


class UltraLightVMUNet(BridgedUNet):
    """The frame's initialisation overwrites most of the mixer's own, as in the original."""

    def __init__(self, in_channels: int, classes: int, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__(in_channels, classes, widths, parallel_mamba, parallel_mamba)
