"""Time the Mamba scan, forward and backward, on a GPU: python benchmarks/mamba_scan.py [--warm] [--json FILE].

It stands beside the compiled PyTorch form, and beside a copy of as many bytes as the two passes must read
and write. Every form is replayed as a CUDA graph, so launches cost none of them anything.
"""

import argparse
import json
import multiprocessing
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from threading import Barrier, Lock
from types import ModuleType

import torch
import triton
from torch import Tensor

from lightseg.models import scan_torch, scan_triton

# Batch × tokens × channels, at the papers' sizes: 2 × 128³, and 16 × 256² in four quarters.
SHAPES = {
    "LightM-UNet, level 0": (2, 128**3, 64),
    "LightM-UNet, level 3": (2, 16**3, 512),
    "SegMamba, stage 1": (2, 64**3, 96),
    "UltraLight VM-UNet, level 4": (64, 32**2, 12),
}
PASSES = ("forward", "backward")
JOBS = [(title, name) for title in SHAPES for name in PASSES]
SPAWN = multiprocessing.get_context("spawn")
SLAB_TOKENS = 8**5  # the PyTorch form's best case: memory is no object, and all slabs have one shape
REPLAYS = 5

Shape = tuple[int, int, int]


def random_inputs(shape: Shape, dtype: torch.dtype) -> list[Tensor]:
    """The output's gradient, then the scan's inputs, with the weights as a mixer starts."""
    torch.manual_seed(0)
    batch, tokens, channels = shape
    with torch.device("cuda"):
        sequences = [torch.randn(batch, tokens, width, dtype=dtype) for width in [channels] * 4 + [16] * 2]
        rate = -torch.arange(1.0, 17).repeat(channels, 1)
        return [*sequences, rate, torch.ones(channels), torch.linspace(-6.9, -2.3, channels)]


def one_pass(backend: ModuleType, name: str, output_grad: Tensor, *inputs: Tensor) -> Callable[[], object]:
    if name == "forward":
        return partial(backend.forward, *inputs)
    checkpoints = torch.randn(backend.checkpoints_shape(inputs[0]), device="cuda")
    return partial(backend.backward, output_grad, checkpoints, *inputs)


def milliseconds(work: Callable[[], object]) -> list[float]:
    work()
    graph, marks = torch.cuda.CUDAGraph(), [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    with torch.cuda.graph(graph):
        work()
    for mark in marks:  # the first replay is not timed; it keeps the device busy while the next is launched
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in pairwise(marks)]


def compiled_pass(shape: Shape, name: str, dtype: torch.dtype) -> Callable[[], object]:
    """Replaces functions of `scan_torch`, so it needs a process of its own."""
    scan_torch.slab_length = lambda value: SLAB_TOKENS
    scan_torch.forward_slab = torch.compile(scan_torch.forward_slab, fullgraph=True, dynamic=False)
    scan_torch.backward_slab = torch.compile(scan_torch.backward_slab, fullgraph=True, dynamic=False)
    work = one_pass(scan_torch, name, *random_inputs(shape, dtype))
    work()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return work


def compile_only(title: str, name: str, dtype: torch.dtype) -> None:
    compiled_pass(SHAPES[title], name, dtype)


def warm(dtype: torch.dtype) -> None:
    with ProcessPoolExecutor(len(JOBS), SPAWN, max_tasks_per_child=1) as pool:
        pending = [pool.submit(compile_only, title, name, dtype) for title, name in JOBS]
        for name in PASSES:  # the kernels are the same for every shape
            one_pass(scan_triton, name, *random_inputs((1, 64, 32), dtype))()
        for job in pending:
            job.result()


def time_compiled(shape: Shape, name: str, dtype: torch.dtype, compiled: Barrier, device: Lock) -> list[float]:
    """All jobs compile at once, and then each has the device alone."""
    try:
        with device:
            pass  # the kernel is timed first
        work = compiled_pass(shape, name, dtype)
    finally:
        compiled.wait()
    with device:
        times = milliseconds(work)
        torch.cuda.empty_cache()
    return times


def time_others(shape: Shape, dtype: torch.dtype) -> dict[str, list[float]]:
    tensors = random_inputs(shape, dtype)
    times = {f"kernel_{name}": milliseconds(one_pass(scan_triton, name, *tensors)) for name in PASSES}
    # Forward: three wide inputs, two narrow ones and the output. Backward: those again, and five gradients.
    moved = (4 + 7) * tensors[1].nbytes + (2 + 4) * tensors[4].nbytes
    source, target = torch.randn(2, moved // 8, device="cuda")
    return times | {"copy": milliseconds(partial(target.copy_, source))}


def measure(dtype: torch.dtype) -> dict[str, dict[str, list[float]]]:
    times = {}
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(JOBS), SPAWN) as pool:
        compiled, device = manager.Barrier(len(JOBS)), manager.Lock()
        with device:
            pending = [pool.submit(time_compiled, SHAPES[title], name, dtype, compiled, device) for title, name in JOBS]
            for title, shape in SHAPES.items():
                times[title] = time_others(shape, dtype)
                medians = (f"{name} {statistics.median(values):.3f} ms" for name, values in times[title].items())
                print(f"{title}: {', '.join(medians)}", flush=True)
            torch.cuda.empty_cache()
        for (title, name), job in zip(JOBS, pending, strict=True):
            times[title][f"compiled_{name}"] = job.result()
    return times


def summarise(times: dict[str, list[float]]) -> dict[str, object]:
    median = {name: statistics.median(values) for name, values in times.items()}
    kernel, compiled = (sum(median[f"{form}_{name}"] for name in PASSES) for form in ("kernel", "compiled"))
    totals = {"kernel_ms": kernel, "compiled_ms": compiled, "copy_ms": median["copy"]}
    return totals | {"speedup": compiled / kernel, "times_copy": kernel / median["copy"], "replays_ms": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--dtype", choices=["bfloat16", "float32"], default="bfloat16")
    parser.add_argument("--warm", action="store_true", help="only fill the compile caches; the GPU may be shared")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("Not measured: this benchmark needs a CUDA GPU.")
    dtype = getattr(torch, arguments.dtype)
    if arguments.warm:
        warm(dtype)
        return

    times = measure(dtype)
    rows = [{"name": title, "shape": SHAPES[title]} | summarise(times[title]) for title in SHAPES]
    setting = {"device": torch.cuda.get_device_name(), "torch": torch.__version__, "triton": triton.__version__}
    setting["dtype"] = arguments.dtype
    print(f"\n{setting}\n{'':30}{'kernel ms':>11}{'compiled ms':>13}{'copy ms':>9}{'speed-up':>10}{'× copy':>8}")
    for row in rows:
        line = "{name:30}{kernel_ms:11.3f}{compiled_ms:13.3f}{copy_ms:9.3f}{speedup:10.1f}{times_copy:8.1f}"
        print(line.format(**row))
    if arguments.json:
        arguments.json.write_text(json.dumps(setting | {"rows": rows}, indent=2))


if __name__ == "__main__":
    main()
