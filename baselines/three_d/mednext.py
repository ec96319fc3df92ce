"""MedNeXt (Roy et al., 2023) from MONAI, with the original's downsampling blocks."""

from collections.abc import Sequence

from monai.networks.blocks.mednext_block import MedNeXtDownBlock
from monai.networks.nets import mednext
from torch import Tensor

from lightseg.models.outputs import Auxiliary, Outputs


class MedNeXt(mednext.MedNeXt):
    def __init__(
        self,
        in_channels: int,
        classes: int,
        width: int = 32,
        depths: Sequence[int] = (3, 4, 4, 4, 4),
        expansions: Sequence[int] = (2, 3, 4, 4, 4),
        kernel: int = 3,
        deep_supervision: bool = False,
    ) -> None:
        if len(depths) != 5 or len(expansions) != 5 or kernel % 2 == 0:
            raise ValueError("depths and expansions need five entries each, and the kernel must be odd")
        super().__init__(
            init_filters=width,
            in_channels=in_channels,
            out_channels=classes,
            encoder_expansion_ratio=expansions[:4],
            bottleneck_expansion_ratio=expansions[4],
            decoder_expansion_ratio=expansions[3::-1],
            blocks_down=depths[:4],
            blocks_bottleneck=depths[4],
            blocks_up=depths[3::-1],
            kernel_size=kernel,
            deep_supervision=deep_supervision,
            use_residual_connection=True,
        )
        # MONAI expands by the ratio of the level that a block leaves; the original, of the level it arrives at.
        for level, expansion in enumerate(expansions[1:]):
            inputs = width * 2**level
            self.down_blocks[level] = MedNeXtDownBlock(inputs, 2 * inputs, expansion, kernel, True)

    def forward(self, image: Tensor) -> Tensor | Outputs:
        output = super().forward(image)
        if isinstance(output, Tensor):
            return output
        logits, *sides = output
        return Outputs(logits, tuple(Auxiliary(side, 0.5**level) for level, side in enumerate(sides, start=1)))
