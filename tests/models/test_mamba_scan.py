"""Both forms of the selective scan follow the step-by-step recurrence, forward and backward."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from models.scan_reference import assert_follows_recurrence, output_and_grads, random_inputs, run_backend
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lightseg.models import scan, scan_torch
from lightseg.models.mamba import Mamba, ThreeWayMamba
from lightseg.models.scan import selective_scan


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 8, 3), (3, 77, 5), (1, 1500, 4)])
def test_pytorch_form_follows_the_recurrence(shape, monkeypatch):
    monkeypatch.setattr(scan_torch, "CPU_SLAB_STATES", 640 * 4 * 16)  # the longest case has three slabs
    tensors = random_inputs(*shape)
    assert_follows_recurrence(output_and_grads(selective_scan, *tensors), tensors, 1e-5)


def test_bfloat16_costs_only_the_rounding_of_the_results():
    tensors = random_inputs(1, 500, 4, torch.bfloat16)
    with torch.autocast("cpu", torch.bfloat16):
        results = output_and_grads(selective_scan, *tensors)
    assert results[0].dtype == torch.bfloat16
    assert_follows_recurrence(results, tensors, 2**-8)


INTERPRETED = """
from models.scan_reference import assert_follows_recurrence, random_inputs, run_backend
from lightseg.models import scan_triton

scan_triton.MIN_CHUNK, scan_triton.CARRY_TILE = 4, {"BLOCK": 2, "WIDTH": 16}
for shape in [(1, 1, 3), (2, 11, 35), (1, 28, 12)]:
    tensors = random_inputs(*shape)
    assert_follows_recurrence(run_backend(scan_triton, *tensors), tensors, 1e-5)
"""


@pytest.mark.skipif(not scan.HAS_TRITON, reason="needs Triton")
def test_interpreted_kernels_follow_the_recurrence():
    # In a process of its own, because Triton chooses its interpreter when it is imported.
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    command = [sys.executable, "-c", INTERPRETED]
    done = subprocess.run(command, env=environment, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["sweep_states", "resweep_states", "sweep_gradients"])
def test_kernels_compile_for_hopper_with_each_channel_in_one_lane(name):
    triton = pytest.importorskip("triton")
    from lightseg.models import scan_kernels

    kernel = getattr(scan_kernels, name)
    constants = {"EMIT": True} if "EMIT" in kernel.arg_names else {}
    types = dict.fromkeys(["tokens", "channels", "chunk_length", "chunks"], "i32") | {"EMIT": "constexpr"}
    signature = {argument: types.get(argument, "*fp32") for argument in kernel.arg_names}
    aligned = {(index,): [["tt.divisibility", 16]] for index, kind in enumerate(signature.values()) if kind == "*fp32"}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    compiled = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32), {"num_warps": 1})
    # Any other layout would need shuffles for the sums over states too.
    assert compiled.asm["ptx"].count("shfl.") <= 16 * scan_kernels.GROUP.value


class LargestTensor(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.elements = self.calls = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        sizes = [leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
        self.elements, self.calls = max(self.elements, *sizes, 0), self.calls + 1
        return result


@pytest.mark.parametrize("tokens", [2**15, pytest.param(2**21, marks=pytest.mark.full)])
def test_a_long_sequence_never_holds_its_states_or_loops_over_tokens(tokens):
    tensors = random_inputs(1, tokens, 16)
    with LargestTensor() as seen:
        results = run_backend(scan_torch, *tensors)
    assert seen.elements <= max(tokens * 16, 2**20)  # all states would be tokens × 256
    assert seen.calls < tokens / 4
    assert all(result.isfinite().all() for result in results)


def test_two_million_tokens_keep_under_a_hundredth_of_their_states_for_the_backward_pass():
    saved = []
    value, shared = (torch.empty(2, 2**21, width, device="meta", requires_grad=True) for width in (64, 16))
    weights = [torch.empty(shape, device="meta") for shape in [(64, 16), 64, 64]]
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor) or tensor, lambda tensor: tensor):
        selective_scan(value, value, value, shared, shared, *weights).sum().backward()
    assert value.grad.shape == value.shape
    assert 0 < sum(tensor.numel() for tensor in saved if tensor.ndim == 4) < value.numel() * 16 / 100


def test_the_operator_is_registered_correctly():
    inputs = [tensor.requires_grad_() for tensor in random_inputs(2, 9, 3)[1:]]
    assert set(torch.library.opcheck(torch.ops.lightseg.selective_scan.default, (inputs,)).values()) == {"SUCCESS"}


def test_a_token_is_not_influenced_by_later_ones():
    tokens = torch.randn(1, 20, 6, requires_grad=True)
    Mamba(6)(tokens)[0, 11].sum().backward()
    assert tokens.grad[0].ne(0).any(1).tolist() == [True] * 12 + [False] * 8


def test_first_steps_lie_between_a_thousandth_and_a_tenth():
    steps = torch.nn.functional.softplus(Mamba(256).scan.step.bias)
    assert 0.00099 < steps.min() < 0.002
    assert 0.05 < steps.max() < 0.101


def mixer_grads(mixer, tokens):
    return torch.autograd.grad(mixer(tokens).float().square().sum(), list(mixer.parameters()))


def test_compiled_mixer_is_one_graph_with_the_same_gradients():
    torch.manual_seed(0)
    mixer, tokens = ThreeWayMamba(4, slices=4), torch.randn(2, 18, 4)
    compiled = torch.compile(mixer, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(mixer_grads(compiled, tokens), mixer_grads(mixer, tokens))


def test_compiling_keeps_the_operator():
    graphs = []
    torch.compile(Mamba(4), backend=lambda graph, _: graphs.append(graph) or graph)(torch.randn(1, 5, 4))
    assert "lightseg.selective_scan" in graphs[0].code


def test_exported_mixer_holds_standard_operators_only():
    mixer, tokens = Mamba(4), torch.randn(1, 12, 4)
    exported = torch.export.export(mixer, (tokens,))
    assert not [node for node in exported.graph.nodes if "lightseg" in str(node.target)]
    torch.testing.assert_close(exported.module()(tokens), mixer(tokens))


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2**-8)])
def test_kernels_follow_the_recurrence_on_a_gpu(dtype, tolerance):
    for shape in [(1, 1, 1), (3, 50, 12), (2, 2101, 40)]:  # the last takes two blocks of the carry
        tensors = random_inputs(*shape, dtype, "cuda")
        assert_follows_recurrence(output_and_grads(selective_scan, *tensors), tensors, tolerance)


@pytest.mark.gpu
def test_kernels_equal_the_pytorch_form_on_two_million_tokens_in_bounded_memory():
    tensors = random_inputs(1, 2**21, 64, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    results = output_and_grads(selective_scan, *tensors)
    assert torch.cuda.max_memory_allocated() - before < 8 * tensors[0].nbytes  # all states would take 16 times
    for got, expected in zip(results, run_backend(scan_torch, *tensors), strict=True):
        assert (got - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.gpu
def test_mixer_replays_in_a_cuda_graph_under_autocast():
    mixer, tokens = Mamba(8).cuda(), torch.randn(4, 300, 8, device="cuda")

    def step():
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            output = mixer(tokens)
        return torch.autograd.grad(output.float().square().sum(), list(mixer.parameters()))

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        replayed = step()
    tokens.normal_()
    graph.replay()
    for got, expected in zip(replayed, step(), strict=True):
        assert (got - expected).norm() < 0.02 * expected.norm()
