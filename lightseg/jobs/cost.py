"""The cost job: counts and times one network on one input."""

import torch

from lightseg.evaluation.cost import measure_cost
from lightseg.evaluation.device import default_device
from lightseg.models.factory import build
from lightseg.records.store import Store, cost_key
from lightseg.study.runs import Configuration
from lightseg.training.step_cost import COST_BATCH, measure_step


def record_cost(cell: Configuration, shape: tuple[int, ...], classes: int, store: Store) -> None:
    if store.cost_paths(cost_key(cell.network, shape, classes)):
        return
    device = default_device()
    cost = measure_cost(cell.network, shape, classes, device)
    if device.type == "cuda":
        try:
            timing, memory = measure_step(build(cell.network, shape[0], classes, shape[1:]), shape, classes, device)
            step = {"train_step_ms": timing, "train_memory_mb": memory, "train_batch": COST_BATCH[len(shape) - 1]}
        except torch.OutOfMemoryError:
            step = {"not_measured": cost.not_measured | {"train_step_ms": "it does not fit in the GPU's memory"}}
        cost = cost.model_copy(update=step)
    store.write_cost(cell, cost)
