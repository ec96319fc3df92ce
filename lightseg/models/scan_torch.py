"""The selective scan in PyTorch, for any device. `scan.selective_scan` defines it and names its arguments.

The sequence is cut into slabs of bounded memory. Only the state between slabs is kept for the backward pass.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

STATES = 16
CHUNK = 8
CPU_SLAB_STATES = 2**20  # 4 MB a tensor, which stays in a processor's cache
LARGE_SLAB_STATES = 2**25
MIN_SLAB = CHUNK**2
MIN_LOG_DECAY = -40.0  # as good as zero, and clear of subnormal numbers, on which processors are very slow


def state_type(value: Tensor) -> torch.dtype:
    return torch.promote_types(value.dtype, torch.float32)


def slab_length(value: Tensor) -> int:
    batch, _, channels = value.shape
    if torch.compiler.is_exporting():  # few slabs, whatever the batch, since each is spelled out in the graph
        states = LARGE_SLAB_STATES
    else:
        states = (CPU_SLAB_STATES if value.is_cpu else LARGE_SLAB_STATES) // max(batch, 1)
    return max(1, states // (channels * STATES * MIN_SLAB)) * MIN_SLAB


def checkpoints_shape(value: Tensor) -> tuple[int, ...]:
    batch, tokens, channels = value.shape
    return -(-tokens // slab_length(value)), batch, channels, STATES


def forward(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    value = inputs[0]
    outputs, states = [], [value.new_zeros(checkpoints_shape(value)[1:], dtype=state_type(value))]
    for slab in _slabs(value):
        output, state = forward_slab(states[-1], *_cut(inputs, slab))
        outputs.append(output)
        states.append(state)
    return torch.cat(outputs, dim=1).contiguous(), torch.stack(states[:-1])


def backward(output_grad: Tensor, checkpoints: Tensor, *inputs: Tensor) -> list[Tensor]:
    token_grads = [tensor.new_empty(tensor.shape) for tensor in inputs[:5]]
    weight_grads = [checkpoints.new_zeros(tensor.shape) for tensor in inputs[5:]]
    state_grad = checkpoints.new_zeros(checkpoints.shape[1:])
    for index, slab in reversed(list(enumerate(_slabs(inputs[0])))):
        state_grad, *grads = backward_slab(output_grad[:, slab], state_grad, checkpoints[index], *_cut(inputs, slab))
        for whole, part in zip(token_grads, grads[:5], strict=True):
            whole[:, slab] = part
        for whole, part in zip(weight_grads, grads[5:], strict=True):
            whole += part
    return token_grads + weight_grads


def _slabs(value: Tensor) -> list[slice]:
    length = slab_length(value)
    return [slice(first, first + length) for first in range(0, value.shape[1], length)]


def _cut(inputs: tuple[Tensor, ...], slab: slice) -> list[Tensor]:
    return [tensor[:, slab] for tensor in inputs[:5]] + list(inputs[5:])


def forward_slab(start: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The output and the last state."""
    value, step, gate, write, read, rate, skip, bias = (tensor.to(start.dtype) for tensor in inputs)
    delta = F.softplus(step + bias)
    states = recurrence(delta, rate, _outer(delta * value, write), start)
    output = (_over_states(states, read) + skip * value) * F.silu(gate)
    return output.to(inputs[0].dtype), states[:, -1].clone()  # a view would keep all the slab's states alive


def backward_slab(output_grad: Tensor, end_grad: Tensor, start: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
    """The gradients of the first state and of each input, given those of the output and of the last state."""
    value, step, gate, write, read, rate, skip, bias = (tensor.to(start.dtype) for tensor in inputs)
    delta, opening = F.softplus(step + bias), gate.sigmoid()
    states = recurrence(delta, rate, _outer(delta * value, write), start)
    ungated_grad = output_grad * gate * opening
    gate_grad = output_grad * (_over_states(states, read) + skip * value) * opening * (1 + gate * (1 - opening))

    # A state's gradient obeys the same recurrence backwards, decaying as the next token does.
    next_delta = F.pad(delta[:, 1:], (0, 0, 0, 1))
    state_grads = recurrence(next_delta, rate, _outer(ungated_grad, read), end_grad, reverse=True)
    previous_grads = state_grads * _decay(delta, rate)
    log_decay_grads = previous_grads * torch.cat([start[:, None], states[:, :-1]], dim=1)
    drive_grad = _over_states(state_grads, write)
    step_grad = ((log_decay_grads * rate).sum(-1) + drive_grad * value) * (step + bias).sigmoid()
    return (
        previous_grads[:, 0].clone(),
        drive_grad * delta + ungated_grad * skip,
        step_grad,
        gate_grad,
        _over_channels(state_grads, delta * value),
        _over_channels(states, ungated_grad),
        (log_decay_grads * delta[..., None]).sum((0, 1)),
        (ungated_grad * value).sum((0, 1)),
        step_grad.sum((0, 1)),
    )


def recurrence(delta: Tensor, rate: Tensor, drive: Tensor, start: Tensor, reverse: bool = False) -> Tensor:
    """Every h[t] = exp(delta[t] · rate) · h[t − 1] + drive[t], as batch × tokens × channels × states.

    All chunks advance side by side. A chunk acts like one token, so the states between chunks come from the same
    recurrence on a sequence CHUNK times shorter.
    """
    tokens = delta.shape[1]
    if tokens > CHUNK and (missing := -tokens % CHUNK):  # a token with no step and no drive changes nothing
        delta, drive = F.pad(delta, (0, 0, 0, missing)), F.pad(drive, (0, 0, 0, 0, 0, missing))
    delta, drive = (tensor.unflatten(1, (-1, min(tokens, CHUNK))) for tensor in (delta, drive))
    order = slice(None, None, -1 if reverse else 1)
    positions = list(zip(_decay(delta, rate).unbind(2), drive.unbind(2), strict=True))[order]

    state = start[:, None]
    if tokens > CHUNK:
        gain = positions[0][1]
        for decay, push in positions[1:]:
            gain = torch.addcmul(push, decay, gain)
        ends = recurrence(delta.sum(2), rate, gain, start, reverse)
        state = torch.cat([ends[:, 1:], state] if reverse else [state, ends[:, :-1]], dim=1)
    states = []
    for decay, push in positions:
        state = torch.addcmul(push, decay, state)
        states.append(state)
    return torch.stack(states[order], dim=2).flatten(1, 2)[:, :tokens]


def _decay(delta: Tensor, rate: Tensor) -> Tensor:
    return (delta[..., None] * rate).clamp_(min=MIN_LOG_DECAY).exp_()


def _outer(per_channel: Tensor, per_state: Tensor) -> Tensor:
    return per_channel[..., None] * per_state[..., None, :]


def _over_states(states: Tensor, per_state: Tensor) -> Tensor:
    return (states * per_state[..., None, :]).sum(-1)


def _over_channels(states: Tensor, per_channel: Tensor) -> Tensor:
    return (states * per_channel[..., None]).sum(-2)
