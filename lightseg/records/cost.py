"""What a network costs on one input shape and one kind of hardware."""

from typing import Any, Literal

from lightseg.records.run import Provenance, Stored

COST_FORMAT = 1


class Timing(Stored):
    """Warm and synchronised, in milliseconds."""

    median: float
    low: float  # first quartile
    high: float  # third quartile
    repeats: int


class Stage(Stored):
    name: str
    params: int
    macs: int


class Cost(Stored):
    format: Literal[1]
    key: str
    network: dict[str, Any]  # its identity
    input_shape: tuple[int, ...]
    classes: int
    params: int
    macs: int  # of every product
    macs_ptflops: int | None
    stages: list[Stage]
    latency_ms: dict[str, Timing]  # batch 1; by "cpu", "gpu" and "onnx", as far as measured
    hardware: dict[str, str]  # by the same keys
    peak_memory_mb: float | None  # inference, on `provenance.device`
    train_step_ms: Timing | None = None  # on a GPU only
    train_memory_mb: float | None = None
    train_batch: int | None = None
    not_measured: dict[str, str] = {}  # what, and why
    provenance: Provenance
