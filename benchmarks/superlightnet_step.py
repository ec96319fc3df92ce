"""Time SuperLightNet's training step beside the published way: python benchmarks/superlightnet_step.py.

The published way is float32 and eager, with the slice attention evaluated twice and PyTorch's default use of TF32. Both
sides run the same loss and AdamW on data that is already on the device; ours also augments. `peak_mb` is what PyTorch
reserves during the timed steps, which includes a CUDA graph's pool; `warm_up_peak_mb` is the most that tensors took
before, cuDNN's trials included. Without a GPU, both sides run on the CPU and memory is not measured.
"""

import argparse
import gc
import itertools
import json
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from superlightnet_published import PublishedSuperLightNet
from torch import Tensor
from torch.autograd import DeviceType

from lightseg import create_model
from lightseg.study.recipes import resolve_recipe
from lightseg.training.draws import CONTRAST, IMAGE, LABEL, WARP
from lightseg.training.losses import total_loss
from lightseg.training.speed import fastest
from lightseg.training.step import Batch, Step

CHANNELS = CLASSES = 4
KERNELS_SHOWN = 25
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
RECIPE = resolve_recipe({"base": "superlightnet"}, 3, __file__)[1]

Work = Callable[[], object]
Row = dict[str, object]


def published_step(images: Tensor, labels: Tensor) -> tuple[Work, Row]:
    # Each block takes the views in turn, so that three steps warm up every shape and the mean is over all views.
    turns = itertools.count()
    model = PublishedSuperLightNet(CHANNELS, CLASSES, lambda: next(turns) % 3).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), RECIPE.lr, weight_decay=RECIPE.weight_decay)

    def step() -> None:
        optimizer.zero_grad()
        total_loss(model(images), labels, RECIPE.loss)[0].backward()
        optimizer.step()

    return step, {}


def our_step(images: Tensor, labels: Tensor, compiled: bool) -> tuple[Work, Row]:
    draws = torch.zeros(len(images), WARP + 12 + CHANNELS)
    draws[:, IMAGE] = draws[:, LABEL] = torch.arange(len(images))
    draws[:, CONTRAST] = 1
    draws[:, WARP : WARP + 12] = torch.eye(3, 4).flatten()
    batch = Batch(images, labels, draws.to(DEVICE), torch.tensor([RECIPE.lr, 0.0], device=DEVICE))
    model = create_model("superlightnet", CHANNELS, CLASSES)
    step = Step(model, RECIPE, batch, fastest(DEVICE, RECIPE, work=math.inf if compiled else 0))
    # What the step really uses, after any fallback.
    return lambda: step(batch), {key: getattr(step.speed, key) for key in ("bf16", "compiled", "graphed")}


def milliseconds(step: Work) -> float:
    start = time.perf_counter()
    step()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


def measure(prepare: Callable[[], tuple[Work, Row]], steps: int, profile: bool = False) -> Row:
    gc.collect()
    if DEVICE.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    step, row = prepare()
    for _ in range(3):
        milliseconds(step)
    row["warm_up_s"] = time.perf_counter() - start
    if DEVICE.type == "cuda":
        row["warm_up_peak_mb"] = torch.cuda.max_memory_allocated() / 2**20
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    times = [milliseconds(step) for _ in range(steps)]
    row |= {"step_ms": statistics.mean(times), "fastest_ms": min(times), "slowest_ms": max(times)}
    if DEVICE.type == "cuda":
        row["peak_mb"] = torch.cuda.max_memory_reserved() / 2**20
        if not row.get("graphed"):  # a replay allocates nothing, so this would miss its tensors
            row["peak_tensors_mb"] = torch.cuda.max_memory_allocated() / 2**20
    print(json.dumps(row), flush=True)
    if profile:
        print_kernels(step)
    return row


def print_kernels(step: Work, steps: int = 3) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(steps):
            milliseconds(step)
    kernels = [event for event in profiler.key_averages() if event.device_type == DeviceType.CUDA]
    kernels.sort(key=lambda event: -event.self_device_time_total)
    total, launches = sum(event.self_device_time_total for event in kernels), sum(event.count for event in kernels)
    print(f"{total / steps / 1000:8.3f} ms {launches / steps:6.0f}×  all kernels of a step")
    for event in kernels[:KERNELS_SHOWN]:
        print(f"{event.self_device_time_total / steps / 1000:8.3f} ms {event.count / steps:6.0f}×  {event.key[:140]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=128, help="side of the cube, a multiple of 16 from 32")
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--steps", type=int, default=9, help="timed steps of each side; a multiple of 3 views")
    parser.add_argument("--eager", action="store_true", help="do not compile our step")
    parser.add_argument("--profile", action="store_true", help="print the costliest CUDA kernels of our step")
    parser.add_argument("--warm", action="store_true", help="only fill the compile caches; the GPU may be shared")
    parser.add_argument("--json", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    if arguments.size < 32 or arguments.size % 16:
        parser.error("--size must be a multiple of 16, at least 32")
    if arguments.profile and DEVICE.type != "cuda":
        parser.error("--profile needs a CUDA GPU")

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    cube = (arguments.size,) * 3
    images = torch.randn(arguments.batch, CHANNELS, *cube, device=DEVICE)
    labels = torch.randint(CLASSES, (arguments.batch, *cube), device=DEVICE, dtype=torch.uint8)
    if arguments.warm:
        print(our_step(images, labels, not arguments.eager)[1])
        return
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "cpu"
    result: Row = {"device": device, "torch": torch.__version__, "input": list(images.shape)}
    print(f"{result}\npublished:", flush=True)
    published = measure(lambda: published_step(images, labels), arguments.steps)
    print("lightseg:", flush=True)
    ours = measure(lambda: our_step(images, labels, not arguments.eager), arguments.steps, arguments.profile)
    ratios = {"speedup": published["step_ms"] / ours["step_ms"]}
    if "peak_mb" in ours:
        ratios["memory_share"] = ours["peak_mb"] / published["peak_mb"]
    print(", ".join(f"{name} {value:.2f}" for name, value in ratios.items()))
    if arguments.json:
        arguments.json.write_text(json.dumps(result | {"published": published, "lightseg": ours} | ratios, indent=2))


if __name__ == "__main__":
    main()
