"""A depthwise 3×3 convolution of a volume's slices that reads its view on the device.

A lane is one channel of one column of one slice. It walks down the rows with a 3×3 window in registers, so each step
loads three values. Neighbouring lanes are neighbours in memory in every view.
"""
# mypy: allow-untyped-defs

import torch
import triton
import triton.language as tl
from torch import Tensor

LANES = 128


@triton.jit
def _three(centre, step, has_left, inside, has_right):
    left = tl.load(centre - step, mask=inside & has_left, other=0.0).to(tl.float32)
    middle = tl.load(centre, mask=inside, other=0.0).to(tl.float32)
    right = tl.load(centre + step, mask=inside & has_right, other=0.0).to(tl.float32)
    return left, middle, right


# Sizes are not specialised, so that all levels share two compiled kernels.
@triton.jit(do_not_specialize=["batch", "x", "y", "z", "channels", "most_lanes"])
def _convolve(
    source, weight, view_pointer, target, partner, products, batch, x, y, z, channels, most_lanes,
    BACKWARD: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    view = tl.load(view_pointer)
    rows = tl.where(view == 1, y, x)
    row_step = tl.where(view == 1, z * channels, y * z * channels)
    columns = tl.where(view == 2, y, z)
    step = tl.where(view == 2, z * channels, channels)

    lane = tl.program_id(0) * LANES + tl.arange(0, LANES)
    live = lane < tl.where(view == 1, x, y) * batch * z * channels
    column = lane // step % columns
    has_left, has_right = column > 0, column < columns - 1
    at = (lane // row_step).to(tl.int64) * row_step * rows + lane % row_step

    # The gradient of the input is the same convolution with the kernel turned by half a circle.
    turn: tl.constexpr = -1 if BACKWARD else 1
    taps = weight + lane % channels * 9 + 4
    w0, w1, w2 = _three(taps - 3 * turn, turn, live, live, live)
    w3, w4, w5 = _three(taps, turn, live, live, live)
    w6, w7, w8 = _three(taps + 3 * turn, turn, live, live, live)

    zero = tl.full([LANES], 0.0, tl.float32)
    p0, p1, p2, p3, p4, p5, p6, p7, p8 = zero, zero, zero, zero, zero, zero, zero, zero, zero
    v0, v1, v2 = zero, zero, zero
    v3, v4, v5 = _three(source + at, step, has_left, live, has_right)
    while rows > 0:  # Triton 3.6's interpreter cannot `range` over a tensor
        rows -= 1
        v6, v7, v8 = _three(source + at + row_step, step, has_left, live & (rows > 0), has_right)
        if BACKWARD:
            own = tl.load(partner + at, mask=live, other=0.0).to(tl.float32)
            p8, p7, p6 = p8 + own * v0, p7 + own * v1, p6 + own * v2
            p5, p4, p3 = p5 + own * v3, p4 + own * v4, p3 + own * v5
            p2, p1, p0 = p2 + own * v6, p1 + own * v7, p0 + own * v8
        total = w0 * v0 + w1 * v1 + w2 * v2 + w3 * v3 + w4 * v4 + w5 * v5 + w6 * v6 + w7 * v7 + w8 * v8
        tl.store(target + at, total.to(target.dtype.element_ty), mask=live)
        v0, v1, v2, v3, v4, v5 = v3, v4, v5, v6, v7, v8
        at += row_step

    if BACKWARD:
        sums = (p0, p1, p2, p3, p4, p5, p6, p7, p8)
        for tap in tl.static_range(9):
            tl.store(products + tap * most_lanes + lane, sums[tap], mask=lane < most_lanes)


def convolve(source: Tensor, weight: Tensor, view: Tensor, partner: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The convolution of `source`. Given the input as `partner`, `source` is the gradient of the output, and the
    results are the input's gradient and each lane's share of the weight's gradient (9 × lanes).
    """
    source, backward = source.contiguous(), partner is not None
    batch, x, y, z, channels = source.shape
    most_lanes = batch * max(x, y) * z * channels
    target = torch.empty_like(source)
    products = source.new_empty((9, most_lanes if backward else 1), dtype=torch.float32)
    partner = source if partner is None else partner.contiguous()
    with torch.cuda.device_of(source):
        _convolve[(triton.cdiv(most_lanes, LANES),)](
            source, weight.contiguous(), view, target, partner, products, *source.shape, most_lanes, backward, LANES
        )
    return target, products
