"""What a network may return in training, beside its logits."""

from typing import Literal, NamedTuple

from torch import Tensor


class Auxiliary(NamedTuple):
    """Logits of a side head, with one channel per class, at the input's size or a coarser one."""

    logits: Tensor
    weight: float  # of its loss, where the main output's has 1
    target: Literal["region", "boundary"] = "region"


class Outputs(NamedTuple):
    logits: Tensor
    auxiliary: tuple[Auxiliary, ...] = ()
