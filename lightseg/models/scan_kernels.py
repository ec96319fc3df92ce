"""Triton kernels of the selective scan. `scan_triton` launches them, and docs/mamba.md derives them.

One warp walks one chunk of tokens for 32 channels. Every tensor here has a row per lane, so that a lane keeps its
channel's 16 states in registers. Tokens are loaded and stored in groups, which spreads the wait for memory.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

LANES = constexpr(32)
STATES = constexpr(16)
GROUP = constexpr(2)  # with four, the backward kernels spill registers
LOG2_E = constexpr(1.4426950408889634)
LN_2 = constexpr(0.6931471805599453)

# One compilation serves every shape. Knowing `channels` to be round would also give a lane several channels.
kernel = triton.jit(do_not_specialize=["tokens", "channels", "chunk_length", "chunks"])


@triton.jit
def _lanes() -> tensor:
    # Where Triton knows addresses to be aligned, it gives a lane several neighbours instead of one.
    return tl.multiple_of(tl.arange(0, LANES), 1)[:, None]


@triton.jit
def _locate(tokens: tensor, channels: tensor, chunk_length: tensor, chunks: tensor) -> tuple:
    """This program's chunk and first token, both counted over the batch, its length, and each lane's channel."""
    blocks = tl.cdiv(channels, LANES)
    chunk = tl.program_id(0) // blocks
    first = chunk % chunks * chunk_length
    token = (chunk // chunks).to(tl.int64) * tokens + first
    channel = tl.program_id(0) % blocks * LANES + _lanes()
    return chunk.to(tl.int64), token, tl.minimum(chunk_length, tokens - first), channel


@triton.jit
def _rows(first: tensor, count: tensor, column: tensor, columns: tensor, ROWS: constexpr) -> tuple:
    """Where ROWS rows of a matrix lie, of which `count` exist, with a column for each lane."""
    row = tl.arange(0, ROWS)[None, :]
    return first * columns, row * columns + column, (row < count) & (column < columns)


@triton.jit
def _load(matrix: tensor, rows: tl.tuple) -> tensor:
    return tl.load(matrix + rows[0] + rows[1], mask=rows[2], other=0.0).to(tl.float32)


@triton.jit
def _store(matrix: tensor, rows: tl.tuple, values: tensor) -> None:
    tl.store(matrix + rows[0] + rows[1], values, mask=rows[2])


@triton.jit
def _load_weights(rate: tensor, skip: tensor, bias: tensor, channel: tensor, channels: tensor) -> tuple:
    """The rate comes in base 2, which is the exponential that a GPU has."""
    row = _rows(0, 1, channel, channels, 1)
    return _load(rate, _rows(0, STATES, channel, channels, STATES)) * LOG2_E, _load(skip, row), _load(bias, row)


@triton.jit
def _load_pairs(write_read: tensor, token: tensor, count: tensor) -> tensor:
    return _load(write_read, _rows(token, count, _lanes(), 2 * STATES, GROUP))


@triton.jit
def _at(group: tensor, k: constexpr) -> tensor:
    """Token k of a group. This compiles to nothing, as does `_put`."""
    bits = tl.where(tl.arange(0, GROUP)[None, :] == k, group.to(tl.int32, bitcast=True), 0)
    return tl.sum(bits, 1, keep_dims=True).to(tl.float32, bitcast=True)


@triton.jit
def _put(group: tensor, k: constexpr, values: tensor) -> tensor:
    return tl.where(tl.arange(0, GROUP)[None, :] == k, values, group)


@triton.jit
def _share(pairs: tensor) -> tuple:
    """Give every lane a token's `write` and `read`, of which each lane has loaded one value."""
    write, read = tl.split(tl.trans(tl.reshape(pairs, (2, STATES))))
    return write[None, :], read[None, :]


@triton.jit
def _sum_states(tile: tensor) -> tensor:
    return tl.sum(tile, 1, keep_dims=True)


@triton.jit
def _sum_lanes(tile: tensor) -> tensor:
    """Lane n gets the sum of state n over all lanes.

    In each round a lane hands half of its states to a partner, which takes 16 shuffles where `tl.sum` takes 80.
    """
    lane = _lanes()
    for bit in tl.static_range(4):
        even, odd = tl.split(tl.reshape(tile, (LANES, STATES >> (bit + 1), 2)))
        keeps_odd = lane & (1 << bit) != 0
        partner = tl.broadcast_to(lane ^ (1 << bit), even.shape)
        tile = tl.where(keeps_odd, odd, even) + tl.gather(tl.where(keeps_odd, even, odd), partner, 0)
    return tile + tl.gather(tile, lane ^ STATES, 0)


@triton.jit
def _store_lane_sums(sums: tensor, token: tensor, count: tensor, channels: tensor, group: tensor) -> None:
    """Into tokens × blocks of channels × states."""
    blocks, lane = tl.cdiv(channels, LANES), _lanes()
    start, offsets, exists = _rows(token, count, tl.program_id(0) % blocks * STATES + lane, blocks * STATES, GROUP)
    _store(sums, (start, offsets, exists & (lane < STATES)), group)


@triton.jit
def _sigmoid(x: tensor) -> tensor:
    return 1 / (1 + tl.exp2(x * -LOG2_E))


@triton.jit
def _delta(x: tensor, rows: tl.tuple) -> tensor:
    """Softplus, and zero for a token past the end, which then changes nothing."""
    # log(1 + e) as the series of 2 atanh(e / (2 + e)), which stays exact for the small steps that remember longest.
    e = tl.exp2(tl.abs(x) * -LOG2_E)
    s = e / (2 + e)
    q = s * s
    log = s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11))))))
    return tl.where(rows[2], tl.maximum(x, 0) + log, 0.0)


@kernel
def sweep_states(
    value: tensor, step: tensor, gate: tensor, write_read: tensor, rate: tensor, skip: tensor, bias: tensor,
    checkpoints: tensor, spans: tensor, output: tensor,
    tokens: tensor, channels: tensor, chunk_length: tensor, chunks: tensor, EMIT: constexpr,
) -> None:  # fmt: skip
    """With EMIT, a chunk's output from its first state. Without, its last state from a zero one, and its sum of Δ."""
    chunk, token, length, channel = _locate(tokens, channels, chunk_length, chunks)
    tile = _rows(chunk * STATES, STATES, channel, channels, STATES)
    rates, skips, biases = _load_weights(rate, skip, bias, channel, channels)
    state = _load(checkpoints, tile) if EMIT else tl.zeros_like(rates)
    span = tl.zeros_like(biases)

    while length > 0:
        rows = _rows(token, length, channel, channels, GROUP)
        values, steps, gates = _load(value, rows), _load(step, rows), _load(gate, rows)
        pairs = _load_pairs(write_read, token, length)
        deltas = _delta(steps + biases, rows)
        readouts = tl.zeros_like(values)
        for k in tl.static_range(GROUP):
            write, read = _share(_at(pairs, k))
            state = tl.exp2(_at(deltas, k) * rates) * state + _at(deltas * values, k) * write
            span += _at(deltas, k)
            readouts = _put(readouts, k, _sum_states(state * read))
        if EMIT:
            _store(output, rows, (readouts + skips * values) * gates * _sigmoid(gates))
        token += GROUP
        length -= GROUP

    if not EMIT:
        _store(checkpoints, tile, state)
        _store(spans, _rows(chunk, 1, channel, channels, 1), span)


@triton.jit
def _chain(first_decay: tensor, first_gain: tensor, decay: tensor, gain: tensor) -> tuple:
    return first_decay * decay, first_gain * decay + gain


@kernel
def carry(
    gains: tensor, spans: tensor, rate: tensor, carried: tensor,
    channels: tensor, chunks: tensor, REVERSE: constexpr, BLOCK: constexpr, WIDTH: constexpr,
) -> None:  # fmt: skip
    """What enters each chunk, given what each adds and its sum of Δ. A program takes WIDTH of a sequence's states."""
    size = STATES * channels
    batch = (tl.program_id(0) // (size // WIDTH)).to(tl.int64)
    entry = tl.program_id(0) % (size // WIDTH) * WIDTH + tl.arange(0, WIDTH)[None, :]
    place = tl.arange(0, BLOCK)[:, None]
    rates = tl.load(rate + entry).to(tl.float32) * LOG2_E
    state = tl.zeros_like(rates)
    done = 0
    while done < chunks:
        count = done + place
        chunk = batch * chunks + (chunks - 1 - count if REVERSE else count)
        source = chunk + 1 if REVERSE else chunk - 1
        has_source = (count > 0) & (count < chunks)
        decay = tl.exp2(tl.load(spans + source * channels + entry % channels, mask=has_source, other=0.0) * rates)
        gain = tl.load(gains + source * size + entry, mask=has_source, other=0.0)
        decay, gain = tl.associative_scan((decay, gain), 0, _chain)
        entering = decay * state + gain
        tl.store(carried + chunk * size + entry, entering, mask=count < chunks)
        state = tl.sum(tl.where(place == BLOCK - 1, entering, 0.0), 0, keep_dims=True)
        done += BLOCK


@kernel
def resweep_states(
    value: tensor, step: tensor, gate: tensor, write_read: tensor, rate: tensor, skip: tensor, bias: tensor,
    output_grad: tensor, checkpoints: tensor, gains: tensor, spans: tensor, read_terms: tensor,
    gate_grad: tensor, read_grad: tensor, rate_grad: tensor,
    tokens: tensor, channels: tensor, chunk_length: tensor, chunks: tensor,
) -> None:  # fmt: skip
    """The gradients that need the states, and the gradient that a chunk's own outputs send to its first state."""
    chunk, token, length, channel = _locate(tokens, channels, chunk_length, chunks)
    tile = _rows(chunk * STATES, STATES, channel, channels, STATES)
    rates, skips, biases = _load_weights(rate, skip, bias, channel, channels)
    state = _load(checkpoints, tile)
    gain, rate_sum, span = tl.zeros_like(rates), tl.zeros_like(rates), tl.zeros_like(biases)
    survival = gain + 1

    while length > 0:
        rows = _rows(token, length, channel, channels, GROUP)
        values, steps, gates, grads = _load(value, rows), _load(step, rows), _load(gate, rows), _load(output_grad, rows)
        pairs = _load_pairs(write_read, token, length)
        deltas, openings = _delta(steps + biases, rows), _sigmoid(gates)
        readout_grads = grads * gates * openings
        readouts, terms, read_sums = tl.zeros_like(values), tl.zeros_like(values), tl.zeros_like(values)
        for k in tl.static_range(GROUP):
            write, read = _share(_at(pairs, k))
            readout_grad = _at(readout_grads, k)
            span += _at(deltas, k)
            decay = tl.exp2(_at(deltas, k) * rates)
            inherited = decay * state
            state = inherited + _at(deltas * values, k) * write
            survival *= decay
            read_out = read * readout_grad
            gain += survival * read_out
            recalled = inherited * read_out
            rate_sum += recalled * span
            terms = _put(terms, k, _sum_states(recalled * rates))
            readouts = _put(readouts, k, _sum_states(state * read))
            read_sums = _put(read_sums, k, _sum_lanes(state * readout_grad))
        _store(gate_grad, rows, grads * (readouts + skips * values) * openings * (1 + gates * (1 - openings)))
        _store(read_terms, rows, terms)
        _store_lane_sums(read_grad, token, length, channels, read_sums)
        token += GROUP
        length -= GROUP

    _store(gains, tile, gain)
    _store(rate_grad, tile, rate_sum)
    _store(spans, _rows(chunk, 1, channel, channels, 1), span)


@kernel
def sweep_gradients(
    value: tensor, step: tensor, gate: tensor, write_read: tensor, rate: tensor, skip: tensor, bias: tensor,
    output_grad: tensor, checkpoints: tensor, end_grads: tensor, spans: tensor, read_terms: tensor,
    value_grad: tensor, step_grad: tensor, write_grad: tensor, rate_grad: tensor, skip_grad: tensor, bias_grad: tensor,
    tokens: tensor, channels: tensor, chunk_length: tensor, chunks: tensor,
) -> None:  # fmt: skip
    """The other gradients, walking a chunk backwards from the gradient of its last state."""
    chunk, first, length, channel = _locate(tokens, channels, chunk_length, chunks)
    tile, row = _rows(chunk * STATES, STATES, channel, channels, STATES), _rows(chunk, 1, channel, channels, 1)
    rates, skips, biases = _load_weights(rate, skip, bias, channel, channels)
    span, future_grad = _load(spans, row), _load(end_grads, tile)
    # A sequence's last chunk has no end state stored, and needs none: its gradient is zero.
    end_tile = _rows((chunk + 1) * STATES, tl.where((chunk + 1) % chunks == 0, 0, STATES), channel, channels, STATES)
    handed_on = future_grad * _load(checkpoints, end_tile)
    rate_sum = _load(rate_grad, tile) + handed_on * span
    decay_grad = _sum_states(handed_on * rates)
    skip_sum, bias_sum = tl.zeros_like(span), tl.zeros_like(span)

    offset = (length - 1) // GROUP * GROUP
    while offset >= 0:
        token, count = first + offset, length - offset
        rows = _rows(token, count, channel, channels, GROUP)
        values, steps, gates, grads = _load(value, rows), _load(step, rows), _load(gate, rows), _load(output_grad, rows)
        pairs = _load_pairs(write_read, token, count)
        terms = _load(read_terms, rows)
        deltas, readout_grads = _delta(steps + biases, rows), grads * gates * _sigmoid(gates)
        decay_grads, drive_grads, write_sums = tl.zeros_like(values), tl.zeros_like(values), tl.zeros_like(values)
        for k in tl.static_range(GROUP - 1, -1, -1):
            write, read = _share(_at(pairs, k))
            drive = _at(deltas * values, k)
            written = future_grad * write
            decay_grad += _at(terms, k) - _sum_states(written * rates) * drive
            rate_sum -= written * (drive * span)
            span -= _at(deltas, k)
            state_grad = future_grad + _at(readout_grads, k) * read
            future_grad = state_grad * tl.exp2(_at(deltas, k) * rates)
            decay_grads = _put(decay_grads, k, decay_grad)
            drive_grads = _put(drive_grads, k, _sum_states(state_grad * write))
            write_sums = _put(write_sums, k, _sum_lanes(state_grad * drive))
        step_grads = (decay_grads * LN_2 + drive_grads * values) * _sigmoid(steps + biases)
        skip_sum += tl.sum(readout_grads * values, 1, keep_dims=True)
        bias_sum += tl.sum(step_grads, 1, keep_dims=True)
        _store(value_grad, rows, drive_grads * deltas + readout_grads * skips)
        _store(step_grad, rows, step_grads)
        _store_lane_sums(write_grad, token, count, channels, write_sums)
        offset -= GROUP

    _store(rate_grad, tile, rate_sum)
    _store(skip_grad, row, skip_sum)
    _store(bias_grad, row, bias_sum)
