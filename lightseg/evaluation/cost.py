"""What a network costs: parameters, products, latency and memory."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from lightseg.errors import LightsegError
from lightseg.evaluation.counting import count_with_ptflops, countable
from lightseg.evaluation.device import cpu_threads, device_name, keep_freed_memory, memory_format
from lightseg.evaluation.folding import for_inference
from lightseg.evaluation.inference import exactly
from lightseg.evaluation.memory import working_bytes
from lightseg.evaluation.onnx_export import export_onnx
from lightseg.evaluation.timing import TooSlowError, time_calls
from lightseg.evaluation.weights import without_pretraining
from lightseg.models.factory import build
from lightseg.records.cost import Cost, Timing
from lightseg.records.provenance import provenance
from lightseg.records.run import NO_DEVICE
from lightseg.records.store import cost_key
from lightseg.study.networks import Network

Engine = Literal["cpu", "gpu", "onnx"]

CPU = torch.device("cpu")
MAX_CPU_MACS = 100e9
MAX_CPU_SECONDS = 10.0  # of one pass


def measure_cost(
    network: Network,
    input_shape: Sequence[int],
    classes: int,
    device: torch.device,
    engines: Collection[Engine] = ("cpu", "gpu", "onnx"),
    threads: int = 1,
    patient: bool = False,
) -> Cost:
    """For one input, run as `predict` runs it. "gpu" means `device`, and so does the peak memory.

    Unless `patient`, a network that would take minutes on a CPU is not timed there.
    """
    shape = tuple(input_shape)
    create = partial(build, without_pretraining(network), shape[0], classes, shape[1:])
    counted, stages = countable(create, shape)
    macs = sum(stage.macs for stage in stages)
    not_measured: dict[str, str] = {}
    macs_ptflops = None
    if find_spec("ptflops"):
        # Its default backend is the 2D papers' kind of count, but needs a real pass and knows only stock layers.
        by_layer = len(shape) == 3 and macs <= MAX_CPU_MACS
        macs_ptflops = count_with_ptflops(create() if by_layer else counted, shape, "pytorch" if by_layer else "aten")
    if macs_ptflops is None:
        not_measured["macs_ptflops"] = "ptflops fails on it" if find_spec("ptflops") else "ptflops is not installed"

    latency: dict[str, Timing] = {}
    hardware: dict[str, str] = {}
    memory = None
    slowest = math.inf if patient else MAX_CPU_SECONDS
    layout = memory_format(len(shape) - 1)
    keep_freed_memory()
    for engine in (engine for engine in ("gpu", "cpu", "onnx") if engine in engines):
        if obstacle := _obstacle(engine, device, 0 if patient else macs):
            not_measured[engine] = obstacle
            continue
        place = device if engine == "gpu" else CPU
        try:
            with cpu_threads(threads):
                if engine == "onnx":
                    run = export_onnx(create(), shape, {}, threads).run
                    latency[engine] = time_calls(partial(run, np.zeros((1, *shape), np.float32)))
                else:
                    model = for_inference(create(), shape, place)
                    with exactly(place):
                        image = torch.randn(1, *shape, device=place).contiguous(memory_format=layout)
                        forward = partial(_forward, model, image)
                        latency[engine] = time_calls(forward, slowest=math.inf if engine == "gpu" else slowest)
                        if place == device:
                            memory = _peak_megabytes(model, image)
        except (TooSlowError, LightsegError) as error:
            not_measured[engine] = str(error)
            if isinstance(error, TooSlowError) and "onnx" in engines:
                not_measured["onnx"] = f"in PyTorch, {error}"
                break
        except torch.OutOfMemoryError:
            not_measured[engine] = "it does not fit in the GPU's memory"
        else:
            hardware[engine] = device_name(place) + (
                "" if engine == "gpu" else f", {threads} thread{'s' * (threads > 1)}"
            )
    if memory is None:
        not_measured["peak_memory_mb"] = f"it was not run on {device_name(device)}"
    return Cost(
        format=1,
        key=cost_key(network, shape, classes),
        network=network.identity,
        input_shape=shape,
        classes=classes,
        params=sum(stage.params for stage in stages),
        macs=macs,
        macs_ptflops=macs_ptflops,
        stages=stages,
        latency_ms=latency,
        hardware=hardware,
        peak_memory_mb=memory,
        not_measured=not_measured,
        provenance=provenance(device_name(device) if engines else NO_DEVICE),
    )


def _obstacle(engine: str, device: torch.device, macs: int) -> str | None:
    if engine == "gpu":
        return None if device.type == "cuda" else "no GPU was available"
    if macs > MAX_CPU_MACS:
        return f"{macs / 1e9:,.0f} GMACs would take too long on a CPU; the limit is {MAX_CPU_MACS / 1e9:.0f}"
    needed = ("onnx", "onnxscript", "onnxruntime") if engine == "onnx" else ()
    return next((f"{library} is not installed" for library in needed if not find_spec(library)), None)


def _forward(model: nn.Module, image: Tensor) -> None:
    model(image)
    if image.is_cuda:
        torch.cuda.synchronize(image.device)


def _peak_megabytes(model: nn.Module, image: Tensor) -> float:
    """The weights, the input and all that one pass holds at once."""
    held = sum(tensor.nbytes for tensor in chain(model.parameters(), model.buffers(), [image]))
    return round((held + working_bytes(partial(_forward, model, image), image.device)) / 2**20, 2)
