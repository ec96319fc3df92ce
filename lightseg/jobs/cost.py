"""The cost job: counts and times one network on one input."""

import logging
from typing import Any

import torch

from lightseg.evaluation.cost import measure_cost
from lightseg.evaluation.device import default_device, device_name
from lightseg.evaluation.weights import without_pretraining
from lightseg.models.factory import build
from lightseg.records.store import Store, cost_key
from lightseg.study.base import slug
from lightseg.study.runs import Configuration
from lightseg.training.step_cost import COST_BATCH, measure_step

log = logging.getLogger("lightseg")


def record_cost(cell: Configuration, shape: tuple[int, ...], classes: int, store: Store) -> None:
    device = default_device()
    if slug(device_name(device)) in store.cost_devices(cost_key(cell.network, shape, classes)):
        return
    log.info("Measuring the cost of %s on %s.", cell.model, "×".join(map(str, shape)))
    cost = measure_cost(cell.network, shape, classes, device)
    if device.type == "cuda":
        step: dict[str, Any]
        try:
            model = build(without_pretraining(cell.network), shape[0], classes, shape[1:])
            timing, memory = measure_step(model, shape, classes, device)
            step = {"train_step_ms": timing, "train_memory_mb": memory, "train_batch": COST_BATCH[len(shape) - 1]}
        except torch.OutOfMemoryError:
            step = {"not_measured": cost.not_measured | {"train_step_ms": "it does not fit in the GPU's memory"}}
        cost = cost.model_copy(update=step)
    store.write_cost(cell, cost)
