"""The CPU kernels against PyTorch's own layers in float64."""

import copy
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from lightseg import create_model
from lightseg.models.layers import Halve, Resize
from lightseg.training import cpu_layers
from lightseg.training.cpu_layers import use_cpu_kernels

TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 4e-3}
SHAPES = [(3, 8, 16, 32), (2, 1, 6, 10), (2, 2, 10, 6), (2, 24, 2, 2), (1, 300, 4, 6)]
both_types = pytest.mark.parametrize("dtype", TOLERANCE)
all_shapes = pytest.mark.parametrize("shape", SHAPES)


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(cpu_layers, "KERNELS_PAY", 1)
    torch.manual_seed(0)


def maps(shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype).contiguous(memory_format=torch.channels_last)


def with_kernels(layer):
    fast = copy.deepcopy(layer)
    use_cpu_kernels(fast)
    return copy.deepcopy(fast)  # a copy must use its own weights


def batch_norm(channels, **options):
    layer = nn.BatchNorm2d(channels, **options)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    return layer


def assert_same(layer, features, *arguments, kernel, gradient_like=maps):
    """The output, every gradient and every buffer. `kernel` names the node that must have made the output."""
    fast, exact = with_kernels(layer), copy.deepcopy(layer).double()
    results, upstream = [], None
    for one, own in ((fast, features.clone()), (exact, features.double())):
        output = one(own.requires_grad_(), *arguments)
        upstream = gradient_like(output.shape, output.dtype) if upstream is None else upstream.double()
        output.backward(upstream)
        results.append([output, own.grad, *(value.grad for value in one.parameters()), *one.buffers()])
    assert type(results[0][0].grad_fn).__name__.startswith(kernel)
    assert results[0][0].dtype == features.dtype
    for got, expected in zip(*results, strict=True):
        assert got.shape == expected.shape
        assert (got.double() - expected).norm() <= TOLERANCE[features.dtype] * expected.double().norm()


@both_types
@all_shapes
@pytest.mark.parametrize("relu", [False, True])
def test_batch_norm_and_its_relu(shape, dtype, relu):
    layer = nn.Sequential(batch_norm(shape[1], momentum=0.3, eps=0.01), *[nn.ReLU(inplace=True)] * relu)
    assert_same(layer, maps(shape, dtype) * 2 + 1, kernel="BatchNormBackward")


def test_batch_norm_keeps_a_small_spread_around_a_large_mean():
    assert_same(nn.BatchNorm2d(8), maps((4, 8, 128, 128)) + 100, kernel="BatchNormBackward")


@both_types
@all_shapes
@pytest.mark.parametrize("factor", [1, 2, 3])
@pytest.mark.parametrize("corners", [None, True])
def test_upsampling(shape, dtype, factor, corners):
    layer = nn.Upsample(scale_factor=factor, mode="bilinear", align_corners=corners)
    assert_same(layer, maps(shape, dtype), kernel="Enlarge")


@pytest.mark.parametrize(("old", "new"), [((1, 1), (4, 4)), ((8, 8), (256, 256)), ((5, 7), (6, 23))])
def test_resizing_by_any_factor(old, new):
    assert_same(Resize(), maps((2, 3, *old)), new, kernel="Enlarge")


@both_types
@all_shapes
@pytest.mark.parametrize("layer", [nn.MaxPool2d(2), Halve()])
def test_pooling_sends_the_gradient_to_the_first_of_equal_maxima(shape, dtype, layer):
    assert_same(layer, maps(shape, dtype).round(), kernel="Pool")


@both_types
@pytest.mark.parametrize(
    "gradient_like",
    [
        lambda shape, dtype: torch.randn(shape).to(dtype),
        lambda shape, dtype: maps((shape[0], 24, *shape[2:]), dtype)[:, 8:16],
        lambda shape, dtype: maps((shape[0], 11, *shape[2:]), dtype)[:, 3:],
        lambda shape, dtype: maps((1, 8, *shape[2:]), dtype).expand(shape),
    ],
    ids=["channels first", "part of a concatenation", "unaligned part", "broadcast"],
)
def test_a_gradient_may_come_in_any_layout(dtype, gradient_like):
    layers = {"BatchNormBackward": batch_norm(8), "Pool": nn.MaxPool2d(2), "Enlarge": nn.UpsamplingBilinear2d(None, 2)}
    for kernel, layer in layers.items():
        assert_same(layer, maps(SHAPES[0], dtype), kernel=kernel, gradient_like=gradient_like)


@pytest.mark.parametrize(
    ("layer", "shape", "stock"),
    [
        (nn.MaxPool2d(2), (2, 8, 7, 8), "MaxPool"),
        (nn.MaxPool2d(3, 2, 1), SHAPES[0], "MaxPool"),
        (nn.Upsample(scale_factor=2), SHAPES[0], "UpsampleNearest"),
        (nn.Upsample(scale_factor=1.5, mode="bilinear"), SHAPES[0], "UpsampleBilinear"),
        (nn.Upsample((20, 40), mode="bilinear"), SHAPES[0], "UpsampleBilinear"),
        (nn.BatchNorm2d(8, affine=False), SHAPES[0], "NativeBatchNorm"),
        (nn.BatchNorm2d(8, momentum=None), SHAPES[0], "NativeBatchNorm"),
        (nn.BatchNorm2d(8, track_running_stats=False), SHAPES[0], "NativeBatchNorm"),
        (nn.Sequential(nn.BatchNorm2d(8).eval(), nn.ReLU()), SHAPES[0], "Relu"),
    ],
)
def test_other_settings_keep_the_stock_layer(layer, shape, stock):
    assert_same(layer, maps(shape), kernel=stock)


def test_a_batch_norm_with_bfloat16_weights_keeps_the_stock_layer():
    layer, features = nn.BatchNorm2d(8).bfloat16(), maps(SHAPES[0], torch.bfloat16)
    assert torch.equal(with_kernels(layer)(features), layer(features))


@both_types
def test_a_nan_is_passed_on(dtype):
    features = maps(SHAPES[0], dtype)
    features[0, 0, 1, 0] = torch.nan
    for layer in (nn.Sequential(nn.BatchNorm2d(8), nn.ReLU()), nn.MaxPool2d(2), nn.UpsamplingBilinear2d(None, 2)):
        output = with_kernels(layer)(features)
        assert output[0, 0].isnan().any()
        assert not output[:, 1:].isnan().any()


def test_a_hook_between_batch_norm_and_relu_still_sees_negative_values():
    layer, seen = with_kernels(nn.Sequential(nn.BatchNorm2d(8), nn.ReLU())), []
    layer[0].register_forward_hook(lambda _, __, output: seen.append(output.min().item()))
    assert layer(maps(SHAPES[0])).min() == 0
    assert seen[0] < -2


def test_a_network_may_recompute_them_or_overwrite_their_output():
    class Own(nn.Sequential):
        def forward(self, features):
            return checkpoint(super().forward, features, use_reentrant=False).relu_()

    layer = Own(nn.MaxPool2d(2), batch_norm(8), nn.Conv2d(8, 8, 1, bias=False), nn.UpsamplingBilinear2d(None, 2))
    assert_same(layer, maps(SHAPES[0]), kernel="Relu")


@pytest.mark.parametrize("name", ["simpleunet-16", "unext-s", "lb-unet"])
def test_a_whole_network_gets_the_same_gradients(name):
    exact = create_model(name).to(memory_format=torch.channels_last)
    fast, image, gradients = with_kernels(exact), maps((2, 3, 64, 64)), []
    for model, own in ((fast, image), (exact.double(), image.double())):
        output = model(own)
        heads = [output] if torch.is_tensor(output) else [output.logits, *(head.logits for head in output.auxiliary)]
        sum((head[:, -1].sigmoid() * own[:, 0]).mean() for head in heads).backward()
        gradients.append(torch.cat([value.grad.flatten() for value in model.parameters()]))
    assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[1].norm()


def test_loading_them_leaves_pytorchs_threads_alone():
    script = """
import torch
from lightseg.training.cpu_layers import use_cpu_kernels
torch.set_num_threads(3)
use_cpu_kernels(layer := torch.nn.MaxPool2d(2))
print(layer(torch.ones(8, 1, 256, 256, requires_grad=True)).grad_fn.name(), torch.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["PoolBackward", "3"]
