"""A network in the form in which it predicts fastest."""

from collections.abc import Sequence
from contextlib import suppress

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from lightseg.evaluation.device import memory_format
from lightseg.evaluation.inference import batch_logits, exactly


def for_inference(model: nn.Module, input_shape: Sequence[int], device: torch.device) -> nn.Module:
    """Changes `model` for good: frozen, channels-last on `device` and, in 2D, with batch norms folded."""
    model.eval().requires_grad_(False).to(device)
    for parameter in model.parameters():
        if parameter.ndim == len(input_shape) + 1:
            parameter.data = parameter.data.contiguous(memory_format=memory_format(len(input_shape) - 1))
    if len(input_shape) == 3:
        _fold_batch_norms(model, input_shape, device)
    return model


def _fold_batch_norms(model: nn.Module, input_shape: Sequence[int], device: torch.device) -> None:
    pairs = [
        (chain, index, chain[index], chain[index + 1])
        for chain in model.modules()
        if isinstance(chain, nn.Sequential)
        for index in range(len(chain) - 1)
        if (type(chain[index]), type(chain[index + 1])) == (nn.Conv2d, nn.BatchNorm2d)
    ]
    if not pairs:
        return
    # A network may read between the two layers, or use one alone: fold only if the output stays the same.
    with exactly(device):
        probe = torch.randn(1, *input_shape, device=device)
        expected = batch_logits(model, probe)
        with suppress(Exception):
            for chain, index, conv, norm in pairs:
                chain[index], chain[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()  # type: ignore[type-var,arg-type]
            if (batch_logits(model, probe) - expected).abs().max() <= 1e-4 * expected.abs().max():
                return
    for chain, index, conv, norm in pairs:
        chain[index], chain[index + 1] = conv, norm
