"""The losses, for main and auxiliary outputs alike."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from lightseg.models.outputs import Outputs

SMOOTH = 1e-5
BOUNDARY_WIDTH = 2  # pixels inside the mask


def total_loss(output: Tensor | Outputs, labels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
    """The loss of all outputs, and the main output's soft Dice."""
    logits, heads = output if isinstance(output, Outputs) else (output, ())
    loss, dice = region_loss(logits, labels, kind)
    for head in heads:
        target = labels
        if head.logits.shape[2:] != labels.shape[1:]:
            target = F.interpolate(labels.unsqueeze(1).float(), head.logits.shape[2:], mode="nearest-exact").squeeze(1)
        if head.target == "boundary":
            loss = loss + head.weight * _binary_loss(head.logits.float(), boundary(target).expand_as(head.logits))[0]
        else:
            loss = loss + head.weight * region_loss(head.logits, target, kind)[0]
    return loss, dice


def region_loss(logits: Tensor, labels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
    # Float32: sums over a batch lose small lesions in bfloat16. Contiguous: a CPU cannot vectorise over two classes.
    logits = logits.to(torch.float32, memory_format=torch.contiguous_format)
    classes = torch.arange(logits.shape[1], device=labels.device, dtype=labels.dtype)
    truth = (labels.unsqueeze(1) == classes.view(-1, *(1,) * (labels.dim() - 1))).float()
    if kind == "sigmoid-bce-dice":
        loss, dice = _binary_loss(logits[:, 1:], truth[:, 1:])
        return loss * (len(classes) - 1), dice
    log_probabilities = logits.log_softmax(1)
    entropy = -(log_probabilities * truth).sum() / labels.numel()
    dice = _soft_dice(log_probabilities[:, 1:].exp(), truth[:, 1:])
    return {"ce": entropy, "dice": 1 - dice, "ce-dice": entropy + 1 - dice}[kind], dice


def boundary(labels: Tensor) -> Tensor:
    """The labelled pixels near the background, as one channel."""
    background = labels == 0
    near = F.pad(background, (BOUNDARY_WIDTH,) * 2 * (labels.dim() - 1))
    for axis, side in enumerate(labels.shape[1:], 1):  # not max_pool, which is far slower on a CPU
        near = reduce(torch.logical_or, (near.narrow(axis, start, side) for start in range(2 * BOUNDARY_WIDTH + 1)))
    return (near & ~background).unsqueeze(1).float()


def _binary_loss(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    dice = _soft_dice(logits.sigmoid(), truth)
    return F.binary_cross_entropy_with_logits(logits, truth) + 1 - dice, dice


def _soft_dice(probabilities: Tensor, truth: Tensor) -> Tensor:
    """Pooled over the batch, so that an image without a class still counts; then the mean over classes."""
    others = [0, *range(2, truth.dim())]
    overlap, total = (probabilities * truth).sum(others), (probabilities + truth).sum(others)
    return ((2 * overlap + SMOOTH) / (total + SMOOTH)).mean()
