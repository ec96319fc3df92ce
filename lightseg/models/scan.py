"""Mamba's selective scan as one PyTorch operator, run by Triton on a GPU and by PyTorch elsewhere."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from lightseg.models import scan_torch

HAS_TRITON = find_spec("triton") is not None


def selective_scan(
    value: Tensor, step: Tensor, gate: Tensor, write: Tensor, read: Tensor, rate: Tensor, skip: Tensor, bias: Tensor
) -> Tensor:
    """For each token t, with Δ = softplus(step[t] + bias) and a state h that starts at zero:

        h = exp(Δ · rate) · h + Δ · value[t] · write[t]
        output[t] = (Σ read[t] · h + skip · value[t]) · SiLU(gate[t]), summed over the states

    `value`, `step` and `gate` are batch × tokens × channels; `write` and `read` (the paper's B and C) are
    batch × tokens × 16 states; `rate` (A, negative) is channels × 16; `skip` (D) and `bias` have one entry per channel.
    The state is float32 or wider, and the output has the type of `value`.
    """
    inputs = [value, step, gate, write, read, rate, skip, bias]
    # An exported graph must hold standard operators only. Older torch says `is_exporting` while compiling, too.
    if torch.compiler.is_exporting() and not torch.compiler.is_dynamo_compiling():
        return scan_torch.forward(*inputs)[0]
    return _forward(inputs)[0]


def _backend(value: Tensor) -> ModuleType:
    if not (value.is_cuda and HAS_TRITON) or value.dtype == torch.float64:
        return scan_torch
    return import_module("lightseg.models.scan_triton")


@torch.library.custom_op("lightseg::selective_scan", mutates_args=())
def _forward(inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The output, and the few states from which the backward pass recomputes the others."""
    with torch.autocast(inputs[0].device.type, enabled=False):
        return _backend(inputs[0]).forward(*inputs)


@torch.library.custom_op("lightseg::selective_scan_backward", mutates_args=())
def _backward(output_grad: Tensor, checkpoints: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    with torch.autocast(inputs[0].device.type, enabled=False):
        grads = _backend(inputs[0]).backward(output_grad, checkpoints, *inputs)
    return [grad.to(tensor.dtype).contiguous() for grad, tensor in zip(grads, inputs, strict=True)]


@_forward.register_fake
def _forward_shapes(inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    value = inputs[0]
    shape = _backend(value).checkpoints_shape(value)
    return value.new_empty(value.shape), value.new_empty(shape, dtype=scan_torch.state_type(value))


@_backward.register_fake
def _backward_shapes(output_grad: Tensor, checkpoints: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    return [tensor.new_empty(tensor.shape) for tensor in inputs]


def _save(ctx: Any, inputs: tuple[list[Tensor]], output: tuple[Tensor, Tensor]) -> None:
    ctx.mark_non_differentiable(output[1])
    ctx.save_for_backward(output[1], *inputs[0])


def _differentiate(ctx: Any, output_grad: Tensor, _: Tensor) -> list[Tensor]:
    checkpoints, *inputs = ctx.saved_tensors
    return _backward(output_grad, checkpoints, inputs)


_forward.register_autograd(_differentiate, setup_context=_save)
