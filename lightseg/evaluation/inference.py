"""From a cached image to logits, and from logits to a mask in the original geometry."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import product
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lightseg.data.cache import Placement
from lightseg.evaluation.device import memory_format

MEAN, STD = 0.5, 0.25

Decoding = Literal["softmax", "sigmoid"]
Forward = Callable[[Tensor], Tensor]


def to_input(batch: Tensor) -> Tensor:
    """Bytes become what a network sees; volumes are cached as that already."""
    return batch.float().div_(255).sub_(MEAN).div_(STD) if batch.dtype == torch.uint8 else batch


@contextmanager
def exactly(device: torch.device) -> Iterator[None]:
    """True float32, repeatable kernels and a fixed seed, so that a mask depends on the weights and the image alone."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    # Reading `allow_tf32` fails once a program has set `fp32_precision`; writing it sets both.
    before = cudnn.conv.fp32_precision == "tf32", matmul.fp32_precision == "tf32", cudnn.benchmark, cudnn.deterministic  # type: ignore[attr-defined]
    cudnn.allow_tf32, matmul.allow_tf32, cudnn.benchmark, cudnn.deterministic = False, False, False, True
    gpus = [device] if device.type == "cuda" else []
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False), torch.random.fork_rng(gpus):
            torch.default_generator.manual_seed(0)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(0)
            yield
    finally:
        cudnn.allow_tf32, matmul.allow_tf32, cudnn.benchmark, cudnn.deterministic = before


def batch_for(size: Sequence[int], device: torch.device) -> int:
    """Enough inputs to keep a GPU busy; on a CPU, few enough for their activations to stay in its cache."""
    return min(max((2**20 if device.type == "cuda" else 2**16) // math.prod(size), 1), 64)


def batch_logits(model: Forward, batch: Tensor) -> Tensor:
    return model(to_input(batch).float().contiguous(memory_format=memory_format(batch.ndim - 2)))


def volume_logits(model: Forward, image: Tensor, size: Sequence[int], batch: int | None = None) -> Tensor:
    """Float32 logits of one channels × X × Y × Z volume, from windows that overlap by half, weighted by a Gaussian.

    They lie on the image's device, or on the CPU where they would crowd it.
    """
    gaps = [max(patch - side, 0) for patch, side in zip(size, image.shape[1:], strict=True)]
    inside = [slice(gap // 2, gap // 2 + side) for gap, side in zip(gaps, image.shape[1:], strict=True)]
    if any(gaps):
        image = F.pad(image, [amount for gap in reversed(gaps) for amount in (gap // 2, gap - gap // 2)])
    windows = list(product(*map(_windows, image.shape[1:], size)))
    if len(windows) == 1:
        return batch_logits(model, image[None])[0][:, *inside].float()
    batch = batch or batch_for(size, image.device)
    for first in range(0, len(windows), batch):
        group = windows[first : first + batch]
        logits = batch_logits(model, torch.stack([image[:, *window].float() for window in group]))
        if first == 0:
            home = _home_for(logits.shape[1] * image[0].numel(), image.device)
            total = torch.zeros(logits.shape[1], *image.shape[1:], device=home)
            coverage, weight = torch.zeros_like(total[0]), _gaussian(size, home)
        for window, patch in zip(group, logits.to(home), strict=True):
            total[:, *window].addcmul_(patch, weight)
            coverage[window] += weight
    return total.div_(coverage)[:, *inside]


def _windows(side: int, patch: int) -> list[slice]:
    return [slice(start, start + patch) for start in (*range(0, side - patch, max(patch // 2, 1)), side - patch)]


def _gaussian(size: Sequence[int], device: torch.device) -> Tensor:
    bells = [(((torch.arange(side, device=device) - (side - 1) / 2) * 8 / side) ** 2 / -2).exp() for side in size]
    return reduce(lambda grid, bell: grid[..., None] * bell, bells).clamp_(min=1e-3)


def _home_for(floats: int, device: torch.device) -> torch.device:
    crowded = device.type == "cuda" and 4 * floats > torch.cuda.get_device_properties(device).total_memory / 4
    return torch.device("cpu") if crowded else device


def decode(logits: Tensor, decoding: Decoding) -> Tensor:
    """Class indices as uint8, from batch × classes × space. Ties go to the lower class."""
    return _strongest(_margins(logits.unbind(1), decoding))


def restore_mask(logits: Tensor, placement: Placement, decoding: Decoding) -> np.ndarray:
    """The mask of one case in its original shape. One class is resampled at a time, to spare memory."""
    mask = _strongest(_to_box(margin, placement) for margin in _margins(logits.unbind(), decoding))
    return _uncrop(mask.cpu().numpy(), placement, 0)


def restore_probabilities(logits: Tensor, placement: Placement, decoding: Decoding) -> np.ndarray:
    """Classes × original shape, summing to 1; the largest is the class that `restore_mask` gives."""
    margins = [_to_box(margin, placement).cpu() for margin in _margins(logits.unbind(), decoding)]
    shares = torch.stack([torch.zeros_like(margins[0]), *margins]).softmax(0).numpy()
    return np.stack([_uncrop(share, placement, index == 0) for index, share in enumerate(shares)])


def _margins(channels: Sequence[Tensor], decoding: Decoding) -> Iterator[Tensor]:
    """How far each further class's logit lies above the background's, which is 0 if it was never trained."""
    return (channel if decoding == "sigmoid" else channel - channels[0] for channel in channels[1:])


def _strongest(margins: Iterable[Tensor]) -> Tensor:
    # On a CPU this is many times as fast as argmax over a few channels.
    for index, margin in enumerate(margins, 1):
        if index == 1:
            classes, best, previous = (margin > 0).view(torch.uint8), margin.new_zeros(()), margin
        else:
            best, previous = torch.maximum(best, previous), margin
            classes = torch.maximum(classes, (margin > best).view(torch.uint8) * index)
    return classes


def _to_box(channel: Tensor, placement: Placement) -> Tensor:
    size = tuple(high - low for low, high in placement.box)
    if size == channel.shape:
        return channel
    return F.interpolate(channel[None, None], size, mode="bilinear" if len(size) == 2 else "trilinear")[0, 0]


def _uncrop(array: np.ndarray, placement: Placement, outside: int) -> np.ndarray:
    if array.shape == placement.original_shape:
        return array
    whole = np.full(placement.original_shape, outside, array.dtype)
    whole[tuple(slice(*sides) for sides in placement.box)] = array
    return whole
