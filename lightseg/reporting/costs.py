"""What each network costs, with every timed quantity taken from one kind of hardware."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from lightseg.records.cost import Cost
from lightseg.records.store import cost_key
from lightseg.reporting.names import is_trained
from lightseg.reporting.results import Results
from lightseg.study.runs import Configuration

Reading = tuple[str, float | None]  # the hardware ("" for a count), and the value


def _latency(runtime: str) -> Callable[[Cost], Reading]:
    def read(cost: Cost) -> Reading:
        timing = cost.latency_ms.get(runtime)
        return (cost.hardware[runtime], timing.median) if timing else ("", None)

    return read


def _trained_on(cost: Cost) -> str:
    return f"{cost.provenance.device}, batch {cost.train_batch}"


@dataclass(frozen=True)
class Quantity:
    title: str
    read: Callable[[Cost], Reading]


QUANTITIES = {
    "params": Quantity("Params (M)", lambda cost: ("", cost.params / 1e6)),
    "gmacs": Quantity("GMACs", lambda cost: ("", cost.macs / 1e9)),
    "gmacs_ptflops": Quantity("GMACs (ptflops)", lambda cost: ("", cost.macs_ptflops and cost.macs_ptflops / 1e9)),
    "tflops": Quantity("TFLOPs", lambda cost: ("", 2 * cost.macs / 1e12)),
    # Three forward passes: the convention of SuperLightNet's counter, not a measurement.
    "tflops_training": Quantity("TFLOPs × 3", lambda cost: ("", 6 * cost.macs / 1e12)),
    "latency_cpu": Quantity("CPU (ms)", _latency("cpu")),
    "latency_gpu": Quantity("GPU (ms)", _latency("gpu")),
    "latency_onnx": Quantity("ONNX (ms)", _latency("onnx")),
    "inference_memory": Quantity("Inference (MB)", lambda cost: (cost.provenance.device, cost.peak_memory_mb)),
    "train_memory": Quantity("Training (MB)", lambda cost: (_trained_on(cost), cost.train_memory_mb)),
    "train_step": Quantity(
        "Step (ms)", lambda cost: (_trained_on(cost), cost.train_step_ms.median if cost.train_step_ms else None)
    ),
    "train_minutes": Quantity("Training (min)", lambda cost: ("", None)),  # from the runs
}


class Costs:
    def __init__(self, results: Results) -> None:
        self.results = results
        self._stored: dict[str, list[Cost]] = {}

    def input_of(self, cell: Configuration) -> tuple[tuple[int, ...], int] | None:
        if not is_trained(cell):
            return None
        records = self.results.finished(cell)
        return (records[0].input_shape, records[0].classes) if records else self.results.store.input_of(cell)

    def stored(self, cell: Configuration) -> list[Cost]:
        if cell.key not in self._stored:
            given = self.input_of(cell)
            self._stored[cell.key] = self.results.store.costs(cost_key(cell.network, *given)) if given else []
        return self._stored[cell.key]

    def column(self, cells: Sequence[Configuration], quantity: str) -> tuple[str, list[float | None]]:
        """The hardware on which most of these cells were measured, and their values on it."""
        readings = [self._readings(cell, quantity) for cell in cells]
        counts = Counter(hardware for reading in readings for hardware in reading)
        # Among equals, the hardware of the runs comes first: a reader's own, rather than that of shipped records.
        used = {record.provenance.device for cell in cells for record in self.results.finished(cell)}
        # Then a GPU, as in the papers.
        gpus = {cost.hardware.get("gpu") for cell in cells for cost in self.stored(cell)}
        hardware = min(counts, key=lambda name: (-counts[name], name not in used, name not in gpus, name), default="")
        return hardware, [reading.get(hardware) for reading in readings]

    def _readings(self, cell: Configuration, quantity: str) -> dict[str, float]:
        records = self.results.finished(cell)
        if quantity == "train_minutes":
            times: dict[str, list[float]] = {}
            for record in records:
                if record.training and record.training.alone:
                    times.setdefault(record.provenance.device, []).append(record.training.seconds / 60)
            return {device: median(minutes) for device, minutes in times.items()}
        if quantity == "params" and records and records[0].params is not None:
            return {"": records[0].params / 1e6}
        readings = map(QUANTITIES[quantity].read, reversed(self.stored(cell)))
        return {hardware: value for hardware, value in readings if value is not None}
