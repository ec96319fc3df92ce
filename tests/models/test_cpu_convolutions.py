import copy

import pytest
import torch
from torch import nn

from lightseg.models.views import SliceConv
from lightseg.training.speed import Speed, place

SPEED = Speed(torch.device("cpu"), bf16=True)


def gradient_error(layer, features, *arguments, wrap=lambda layer: layer):
    """Of the weight's gradient as the loop computes it, against float32."""
    placed = copy.deepcopy(layer)
    place(placed, features.ndim - 2, SPEED)
    placed = copy.deepcopy(placed)  # a copy must use its own weights
    exact = layer(features, *arguments)
    with SPEED.autocast():
        output = wrap(placed)(features, *arguments)
    assert output.dtype == torch.bfloat16
    assert (output - exact).norm() < 0.02 * exact.norm()
    upstream = torch.randn_like(exact)
    (expected,) = torch.autograd.grad(exact, layer.weight, upstream)
    (got,) = torch.autograd.grad(output, placed.weight, upstream)
    return (got - expected).norm() / expected.norm()


@pytest.mark.parametrize(
    ("kind", "kernel", "stride", "size"),
    [
        (nn.Conv3d, 3, 1, (2, 4, 4)),
        (nn.Conv3d, 3, 2, (4, 1, 4)),
        (nn.Conv3d, 5, 1, (4, 6, 6)),
        (nn.Conv3d, 7, 1, (5, 8, 8)),
        (nn.Conv3d, 3, 1, (4, 4, 4)),
        (nn.ConvTranspose3d, 3, 1, (2, 4, 4)),
        (nn.Conv2d, 7, 2, (4, 1)),
    ],
)
def test_a_thin_input_gets_the_right_weight_gradient_in_bf16(kind, kernel, stride, size):
    torch.manual_seed(0)
    assert gradient_error(kind(32, 32, kernel, stride, padding=kernel // 2), torch.randn(2, 32, *size)) < 0.02


@pytest.mark.parametrize(
    ("inputs", "kernel", "dilation", "groups", "size"),
    [
        (3, 3, 2, 1, (64, 48)),
        (24, 3, 2, 1, (64, 48)),
        (24, 3, 2, 1, (8, 8)),
        (24, 5, 3, 1, (36, 48)),
        (24, 3, 2, 24, (64, 48)),
        (24, 3, 3, 1, (64, 47)),
        (24, 3, 2, 1, (4, 4)),
    ],
)
def test_a_dilated_convolution_gets_it_too(inputs, kernel, dilation, groups, size):
    torch.manual_seed(0)
    layer = nn.Conv2d(inputs, 24, kernel, padding=dilation * (kernel // 2), dilation=dilation, groups=groups)
    assert gradient_error(layer, torch.randn(2, inputs, *size).contiguous(memory_format=torch.channels_last)) < 0.02


def test_the_guard_traces_as_one_graph():
    torch.manual_seed(0)
    layer, volume = nn.Conv3d(32, 32, 3, padding=1), torch.randn(2, 32, 2, 4, 4)

    def compiled(placed):
        return torch.compile(lambda features: placed(features), backend="aot_eager", fullgraph=True)

    assert gradient_error(layer, volume, wrap=compiled) < 0.02


def test_superlightnets_slices_of_a_thin_volume_get_it_too():
    torch.manual_seed(0)
    assert gradient_error(SliceConv(32), torch.randn(2, 2, 4, 4, 32), torch.tensor(0)) < 0.02
