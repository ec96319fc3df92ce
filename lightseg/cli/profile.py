"""`lightseg profile`"""

import json
import math
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lightseg.errors import LightsegError

if TYPE_CHECKING:
    from lightseg.records.cost import Cost

MAX_INPUT_VALUES = 2**28
ENGINE_NAMES = {"gpu": "GPU", "cpu": "CPU", "onnx": "ONNX Runtime"}


class Engine(StrEnum):
    gpu = "gpu"
    cpu = "cpu"
    onnx = "onnx"


def profile(
    model: Annotated[str, typer.Argument(help="A name from `lightseg models`, smp:…, monai:… or module:callable.")],
    shape: Annotated[
        str | None, typer.Option("--input", help="Channels and sides. Default: 3x256x256, or 4x128x128x128 in 3D.")
    ] = None,
    classes: Annotated[
        int | None, typer.Option(min=1, max=256, help="Output channels. Default: 2 in 2D, 4 in 3D, as in the papers.")
    ] = None,
    option: Annotated[list[str] | None, typer.Option(help="An option of the network, such as kernel=5.")] = None,
    on: Annotated[
        list[Engine] | None, typer.Option(help="Where to time it; repeatable. Default: the GPU, if any, and the CPU.")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, max=1024, help="CPU threads.")] = 1,
    patient: Annotated[bool, typer.Option("--patient", help="Time it on a CPU even if that takes minutes.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with the first engine's median latency.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Also write all measurements to this JSON file.")] = None,
) -> None:
    """Measure a network's parameters, products, latency and memory."""
    from lightseg.study.networks import resolve_network

    network = resolve_network(model, dict(map(_option, option or [])))
    input_shape = _shape(shape or ("4x128x128x128" if network.axes == 3 else "3x256x256"))

    from lightseg.atomic import write_text
    from lightseg.evaluation.cost import CPU, measure_cost
    from lightseg.evaluation.device import default_device

    device = default_device() if not on or Engine.gpu in on else CPU
    engines: list[Any] = [engine.value for engine in on] if on else ["cpu"] if device == CPU else ["gpu", "cpu"]
    classes = classes or (2 if len(input_shape) == 3 else 4)
    try:
        cost = measure_cost(network, input_shape, classes, device, engines, threads, patient)
    except (RuntimeError, ValueError) as error:
        raise LightsegError(f"{model} fails on an input of {input_shape}: {error}") from error
    if out:
        write_text(out, cost.model_dump_json(indent=2))
    if not as_json:
        _show(cost)
        return
    timing = cost.latency_ms.get(engines[0])
    counts = cost.model_dump(include={"params", "macs", "macs_ptflops"})
    print(json.dumps(counts | {"latency_ms": timing and timing.median, "peak_memory_mb": cost.peak_memory_mb}))
    for what, why in cost.not_measured.items():
        typer.echo(f"Not measured, {what}: {why}.", err=True)


def _shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d{0,8}([xX×,][1-9]\d{0,8}){2,3}", text):
        raise LightsegError(f"--input {text} is no shape. Give channels and two or three sides, such as 3x256x256.")
    shape = tuple(map(int, re.findall(r"\d+", text)))
    if math.prod(shape) > MAX_INPUT_VALUES:
        raise LightsegError(f"--input {text} has more than {MAX_INPUT_VALUES:,} values, the limit.")
    return shape


def _option(text: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = text.partition("=")
    try:
        if equals:
            return key, yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise LightsegError(f"--option {text} needs a name and a value in YAML, such as kernel=5 or 'widths=[8, 16]'.")


def _show(cost: "Cost") -> None:
    width = max(len(stage.name) for stage in cost.stages) + 2 if cost.stages else 0
    rows = [(stage.name, f"{stage.params:,}", f"{stage.macs:,}") for stage in cost.stages]
    for name, params, macs in ("Stage", "Parameters", "MACs"), *rows, ("Total", f"{cost.params:,}", f"{cost.macs:,}"):
        print(f"{name:{max(width, 7)}}{params:>13}{macs:>20}")
    print(f"\nFor one input of {'×'.join(map(str, cost.input_shape))} and {cost.classes} classes:")
    if cost.macs_ptflops is not None:
        print(f"MACs by ptflops: {cost.macs_ptflops:,}")
    for engine, timing in cost.latency_ms.items():
        spread = f"quartiles {timing.low:,.2f} to {timing.high:,.2f}, {timing.repeats} passes"
        print(f"Latency, {ENGINE_NAMES[engine]}: {timing.median:,.2f} ms ({spread}; {cost.hardware[engine]})")
    if cost.peak_memory_mb is not None:
        print(f"Peak memory: {cost.peak_memory_mb:,.1f} MB ({cost.provenance.device})")
    for what, why in cost.not_measured.items():
        print(f"Not measured, {what}: {why}.")
