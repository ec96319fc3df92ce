"""The selective scan on a GPU: buffers and launches. Nothing here waits for the device or tunes itself."""

import torch
from torch import Tensor
from triton import cdiv

from lightseg.models import scan_kernels as kernels

LANES, STATES = kernels.LANES.value, kernels.STATES.value
PROGRAMS = 8192  # an H100 runs about 2,000 at once; several rounds even out their ends
MIN_CHUNK = 16
MAX_CHUNK = 256  # the rounding error of the decay's gradient grows with a chunk's length
CARRY_TILE = {"BLOCK": 128, "WIDTH": 8}
FORWARD_OPTIONS = {"num_warps": 1}
BACKWARD_OPTIONS = {"num_warps": 1, "maxnreg": 168}  # twelve warps to a multiprocessor, where it would take eight


def chunk_length(batch: int, tokens: int, channels: int) -> int:
    length = MIN_CHUNK
    while length < MAX_CHUNK and batch * tokens * cdiv(channels, LANES) >= 2 * length * PROGRAMS:
        length *= 2
    return length


def checkpoints_shape(value: Tensor) -> tuple[int, ...]:
    batch, tokens, channels = value.shape
    return batch, cdiv(tokens, chunk_length(batch, tokens, channels)), STATES, channels


def forward(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    known = _arrange(*inputs)
    value, rate = known[0], known[4]
    grid, sizes = _partition(value)
    gains = value.new_empty(checkpoints_shape(value), dtype=torch.float32)
    spans, output = _per_chunk(gains), torch.empty_like(value)
    with torch.cuda.device_of(value):
        kernels.sweep_states[grid](*known, gains, spans, output, *sizes, EMIT=False, **FORWARD_OPTIONS)
        checkpoints = _carry(gains, spans, rate, reverse=False)
        kernels.sweep_states[grid](*known, checkpoints, spans, output, *sizes, EMIT=True, **FORWARD_OPTIONS)
    return output, checkpoints


def backward(output_grad: Tensor, checkpoints: Tensor, *inputs: Tensor) -> list[Tensor]:
    known = (*_arrange(*inputs), output_grad.contiguous(), checkpoints.contiguous())
    value, rate = known[0], known[4]
    grid, sizes = _partition(value)
    batch, tokens, channels = value.shape
    value_grad, step_grad, gate_grad = (tensor.new_empty(value.shape) for tensor in inputs[:3])
    # Programs store partial sums, since atomic additions would make the gradients differ from run to run.
    write_grad, read_grad = checkpoints.new_empty(2, batch, tokens, cdiv(channels, LANES), STATES)
    gains, rate_grad = checkpoints.new_empty(2, *checkpoints.shape)
    spans, skip_grad, bias_grad = (_per_chunk(gains) for _ in range(3))
    read_terms = checkpoints.new_empty(value.shape)
    with torch.cuda.device_of(value):
        grads = [gate_grad, read_grad, rate_grad]
        kernels.resweep_states[grid](*known, gains, spans, read_terms, *grads, *sizes, **BACKWARD_OPTIONS)
        end_grads = _carry(gains, spans, rate, reverse=True)
        grads = [value_grad, step_grad, write_grad, rate_grad, skip_grad, bias_grad]
        kernels.sweep_gradients[grid](*known, end_grads, spans, read_terms, *grads, *sizes, **BACKWARD_OPTIONS)
    weight_grads = [rate_grad.sum((0, 1)).T, skip_grad.sum((0, 1)), bias_grad.sum((0, 1))]
    return [value_grad, step_grad, gate_grad, write_grad.sum(2), read_grad.sum(2), *weight_grads]


def _arrange(*inputs: Tensor) -> list[Tensor]:
    """The inputs as the kernels read them: neighbouring lanes always load neighbouring values."""
    value, step, gate, write, read, rate, skip, bias = inputs
    return [tensor.contiguous() for tensor in (value, step, gate, torch.cat([write, read], -1), rate.T, skip, bias)]


def _partition(value: Tensor) -> tuple[tuple[int], tuple[int, ...]]:
    """The grid of a sweep, and its last four arguments."""
    batch, tokens, channels = value.shape
    length = chunk_length(batch, tokens, channels)
    chunks = cdiv(tokens, length)
    return (batch * chunks * cdiv(channels, LANES),), (tokens, channels, length, chunks)


def _per_chunk(states: Tensor) -> Tensor:
    batch, chunks, _, channels = states.shape
    return states.new_empty(batch, chunks, channels)


def _carry(gains: Tensor, spans: Tensor, rate: Tensor, reverse: bool) -> Tensor:
    batch, chunks, channels = spans.shape
    carried = torch.empty_like(gains)
    grid = (batch * STATES * channels // CARRY_TILE["WIDTH"],)
    kernels.carry[grid](gains, spans, rate, carried, channels, chunks, REVERSE=reverse, **CARRY_TILE)
    return carried
