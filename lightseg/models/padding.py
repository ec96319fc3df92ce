"""Padding to a network's stride, once, outside it."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from lightseg.errors import LightsegError
from lightseg.models.outputs import Outputs


def padded_size(size: Sequence[int], stride: int, min_side: int = 1) -> tuple[int, ...]:
    return tuple(-(-max(side, min_side) // stride) * stride for side in size)


def pad_to(batch: Tensor, size: Sequence[int]) -> Tensor:
    """Append zeros to the last axes of `batch`."""
    missing = [goal - side for goal, side in zip(size, batch.shape[-len(size) :], strict=True)]
    return F.pad(batch, [amount for gap in reversed(missing) for amount in (0, gap)]) if any(missing) else batch


def crop_to(batch: Tensor, size: Sequence[int]) -> Tensor:
    for axis, side in enumerate(size, start=-len(size)):
        batch = batch.narrow(axis, 0, side)
    return batch


class Padded(nn.Module):
    """Lets `network` take any size, or any up to `fixed_size` if it is built for one."""

    def __init__(self, network: nn.Module, stride: int, min_side: int, fixed_size: Sequence[int] | None) -> None:
        super().__init__()
        self.network = network
        self.stride, self.min_side, self.fixed_size = stride, min_side, fixed_size

    def forward(self, image: Tensor) -> Tensor | Outputs:
        size = tuple(image.shape[2:])
        padded = tuple(self.fixed_size or padded_size(size, self.stride, self.min_side))
        if any(side > limit for side, limit in zip(size, padded, strict=True)):
            raise LightsegError(f"This network is built for at most {padded}. Create it with size={size}.")
        output = self.network(pad_to(image, padded))
        if padded == size:
            return output

        def unpad(logits: Tensor) -> Tensor:
            sides = zip(logits.shape[2:], size, padded, strict=True)
            return crop_to(logits, [-(-own * side // whole) for own, side, whole in sides])

        if isinstance(output, Outputs):
            heads = tuple(head._replace(logits=unpad(head.logits)) for head in output.auxiliary)
            return Outputs(unpad(output.logits), heads)
        return unpad(output)
