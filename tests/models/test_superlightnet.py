"""SuperLightNet's views, and the forms that its layers take on a GPU."""

import copy
import runpy
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from models.fingerprints import LIMIT, count_parameters, distance, fill, fingerprint, noise, records, sample

from lightseg import create_model
from lightseg.models import views, voxels
from lightseg.models.slice_attention import MixingBlock
from lightseg.models.views import SliceConv

CYCLING = records("fingerprints-3d.json")[3]
SMALL = {"widths": [24, 24, 24, 24, 24], "depths": [1, 1, 1, 0, 0]}


def small(**options):
    torch.manual_seed(0)
    return create_model("superlightnet", 2, 3, **SMALL | options).network


def gradients(module, volume, *arguments):
    """The output, then the gradients of the input and of every parameter."""
    volume = volume.clone().requires_grad_()
    output = module(volume, *arguments)
    upstream = noise(output.shape).to(output)
    return [output, *torch.autograd.grad(output, [volume, *module.parameters()], upstream)]


def relative_error(got, expected):
    got, expected = (torch.cat([part.detach().double().cpu().flatten() for part in own]) for own in (got, expected))
    return float((got - expected).norm() / expected.norm())


@pytest.fixture
def gpu_forms(monkeypatch):
    """Call it to make the CPU do what a GPU without Triton would."""

    def switch():
        monkeypatch.setattr(voxels, "on_gpu", lambda tensor: True)
        monkeypatch.setattr(voxels, "FEW_VOXELS", 1000)
        monkeypatch.setattr(views, "HAS_TRITON", False)

    return switch


@pytest.fixture
def interpreted_kernel(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.delitem(sys.modules, "lightseg.models.views_triton", raising=False)
    yield
    sys.modules.pop("lightseg.models.views_triton", None)


def test_training_draws_every_view_equally_often_and_independently():
    network, image = small(), torch.empty(0)
    drawn = np.array([network.routes(image) for _ in range(2700)]) % 3
    counts = [(drawn == combination).all(1).sum() for combination in product(range(3), repeat=3)]
    assert min(counts) > 60 and max(counts) < 140  # 100 ± 4 standard deviations


@torch.no_grad()
def test_evaluation_repeats_and_leaves_the_generator_alone_unless_views_are_random():
    network, image = small().eval(), torch.randn(1, 2, 32, 16, 16)
    state = torch.get_rng_state()
    assert torch.equal(network(image), network(image))
    assert torch.equal(torch.get_rng_state(), state)

    network.random_views = True
    first = [network(image) for _ in range(3)]
    torch.set_rng_state(state)
    assert all(torch.equal(logits, network(image)) for logits in first)
    assert not torch.equal(first[0], first[1]) or not torch.equal(first[0], first[2])


@pytest.mark.parametrize("view", range(3))
def test_a_view_on_the_device_equals_one_on_the_host(view):
    block, volume = fill(MixingBlock(16).double()), noise((2, 3, 4, 5, 16))
    torch.testing.assert_close(gradients(block, volume, torch.tensor([view])), gradients(block, volume, [view]))


def test_gpu_forms_give_the_same_logits_and_gradients(gpu_forms):
    network, image = fill(small().double()), noise((2, 2, 16, 32, 48))
    expected = gradients(network, image)
    gpu_forms()
    network.fixed_routes = torch.tensor(network.fixed_routes)
    torch.testing.assert_close(gradients(network, image), expected)


def test_gpu_forms_keep_every_volume_in_bf16(gpu_forms):
    network, image, kinds = small().eval(), torch.randn(1, 2, 32, 32, 32), set()
    expected = network(image)
    gpu_forms()
    for module in network.modules():
        module.register_forward_hook(lambda _, __, output: kinds.add(output.dtype))
    with torch.autocast("cpu", torch.bfloat16):
        assert relative_error([network(image)], [expected]) < 0.1
    assert kinds == {torch.bfloat16}


@pytest.mark.parametrize("size", [(3, 4, 5), (4, 3, 1), (1, 2, 3)])
@pytest.mark.parametrize("view", range(3))
def test_triton_kernel_equals_a_convolution_of_each_slice(view, size, interpreted_kernel, monkeypatch):
    layer, volume = fill(SliceConv(6)), noise((2, *size, 6)).float()
    expected = gradients(layer, volume, view)
    monkeypatch.setattr(voxels, "on_gpu", lambda tensor: True)
    monkeypatch.setattr(views, "HAS_TRITON", True)
    torch.testing.assert_close(gradients(layer, volume, torch.tensor(view)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backward", [False, True])
def test_triton_kernel_compiles_for_hopper(backward):
    triton = pytest.importorskip("triton")
    from lightseg.models.views_triton import LANES, _convolve

    constants = {"BACKWARD": backward, "LANES": LANES}
    types = ["*bf16", "*fp32", "*i64", "*bf16", "*bf16", "*fp32", *["i32"] * 6, "constexpr", "constexpr"]
    source = triton.compiler.ASTSource(_convolve, dict(zip(_convolve.arg_names, types, strict=True)), constants)
    # Lanes work alone, so nothing passes through shared memory.
    assert triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32)).metadata.shared == 0


def test_instance_norm_keeps_its_precision_on_a_large_volume_with_an_offset():
    volume = noise((1, 64, 64, 64, 8)) + 30
    expected = voxels.channels_last(F.instance_norm(voxels.channels_first(volume).contiguous()))
    assert (voxels.instance_norm(volume.float()) - expected).abs().max() < 1e-4


def test_one_graph_serves_every_view():
    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(small(), backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True)
    image = torch.randn(1, 2, 32, 16, 16)
    assert len({compiled(image).sum().item() for _ in range(5)}) > 1
    assert len(graphs) == 1


def test_the_benchmarks_published_way_is_the_original():
    published = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "superlightnet_published.py")
    network = published["PublishedSuperLightNet"](4, 4, iter(CYCLING["config"]["views"]).__next__)
    assert distance(fingerprint(network, CYCLING["input_shape"]), CYCLING["logits"]) < LIMIT
    assert count_parameters(network) == CYCLING["params_total"]


@pytest.mark.full
def test_onnx_file_gives_the_same_logits(tmp_path):
    import onnxruntime

    torch.manual_seed(0)
    model, image = create_model("superlightnet", 1, 3).eval(), torch.randn(1, 1, 35, 51, 35)
    torch.onnx.export(model, (image,), tmp_path / "model.onnx", input_names=["image"])
    (logits,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"image": image.numpy()})
    # The worst case: the padding lies at the image's mean, where the first norms magnify rounding a thousandfold.
    np.testing.assert_allclose(logits, model(image).detach(), atol=5e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("view", range(3))
@pytest.mark.parametrize("channels", [3, 48])
def test_kernel_on_a_gpu_equals_the_cpu(channels, view):
    layer, volume = fill(SliceConv(channels)), noise((2, 9, 20, 13, channels)).float()
    expected = gradients(layer, volume, view)
    got = gradients(layer.cuda(), volume.cuda(), torch.tensor(view, device="cuda"))
    assert max(relative_error([own], [other]) for own, other in zip(got, expected, strict=True)) < 1e-5


@pytest.mark.gpu
def test_network_on_a_gpu_equals_its_original_and_the_cpus_gradients():
    network, image = fill(create_model("superlightnet", 4, 4).network), noise(CYCLING["input_shape"]).float()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        got = gradients(copy.deepcopy(network).cuda(), image.cuda())
    assert distance(sample(got[0].cpu()), CYCLING["logits"]) < LIMIT
    assert relative_error(got[1:], gradients(network, image)[1:]) < 1e-2


@pytest.mark.gpu
@torch.no_grad()
def test_a_cuda_graph_draws_new_views_at_each_replay():
    network, image, graph = small().cuda(), torch.randn(1, 2, 32, 32, 48, device="cuda"), torch.cuda.CUDAGraph()
    network(image)
    with torch.cuda.graph(graph):
        logits = network(image)
    sums = set()
    for _ in range(8):
        graph.replay()
        sums.add(round(logits[0, 0, 0, 0, 0].item(), 4))
    assert len(sums) > 2
