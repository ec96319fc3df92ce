"""A network in the form in which it predicts fastest."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import torch
from torch import Tensor, nn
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
    chains = {chain: list(chain) for chain in model.modules() if isinstance(chain, nn.Sequential)}
    places = [
        (chain, index)
        for chain, layers in chains.items()
        for index, pair in enumerate(pairwise(map(type, layers)))
        if pair == (nn.Conv2d, nn.BatchNorm2d)
    ]
    if not places:
        return
    # A network may read between the layers, or use one alone: fold only if the output stays the same.
    with exactly(device):
        probe = torch.randn(1, *input_shape, device=device)
        expected = batch_logits(model, probe)
        with suppress(Exception):
            for chain, index in places:
                _fold(chain, index, device)
            if (batch_logits(model, probe) - expected).abs().max() <= 1e-4 * expected.abs().max():
                return
    for chain, layers in chains.items():
        for index, layer in enumerate(layers):
            chain[index] = layer


def _fold(chain: nn.Sequential, index: int, device: torch.device) -> None:
    conv, norm, *rest = list(chain)[index:]
    assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    chain[index], chain[index + 1] = (conv := fuse_conv_bn_eval(conv, norm)), nn.Identity()
    plain = conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    if plain and rest and type(rest[0]) is nn.ReLU and device.type == "cpu" and torch.backends.mkldnn.is_available():
        chain[index], chain[index + 2] = _ConvReLU(conv), nn.Identity()


class _ConvReLU(nn.Module):
    """One oneDNN kernel with its weights packed ahead, as torch.compile would call it, without compiling."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv, self._geometry = conv, (conv.padding, conv.stride, conv.dilation, conv.groups)
        self._packed: Tensor | None = None

    def forward(self, features: Tensor) -> Tensor:
        kernels = torch.ops.mkldnn
        if self._packed is None:  # the best packing depends on the input's size
            self._packed = kernels._reorder_convolution_weight(self.conv.weight, *self._geometry, features.shape)
        return kernels._convolution_pointwise(features, self._packed, self.conv.bias, *self._geometry, "relu", [], "")
