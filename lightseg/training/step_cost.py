"""The time and memory of a training step, on made-up data."""

from dataclasses import replace

import numpy as np
import torch

from lightseg.data.cache import Preprocessing
from lightseg.evaluation.timing import time_calls
from lightseg.models.padding import Padded
from lightseg.records.cost import Timing
from lightseg.study.recipes import Recipe
from lightseg.training.draws import IMAGE, LABEL, Draws
from lightseg.training.speed import fastest
from lightseg.training.step import Batch, Step

# One batch for all networks, as in the papers, so that a column can be compared.
COST_BATCH = {2: 16, 3: 2}


def made_up_batch(recipe: Recipe, input_shape: tuple[int, ...], classes: int, device: torch.device) -> Batch:
    channels, size = input_shape[0], input_shape[1:]
    data = Preprocessing(axes=2 if len(size) == 2 else 3, channels=channels, classes=(), regions={})
    draws = Draws(recipe.augment, data, size)(recipe.batch, np.random.default_rng(0))
    draws[:, IMAGE] = draws[:, LABEL] = np.arange(recipe.batch)
    shape = (recipe.batch, *input_shape)
    images = torch.randint(256, shape, dtype=torch.uint8) if len(size) == 2 else torch.randn(shape).half()
    labels = torch.randint(classes, (recipe.batch, *size), dtype=torch.uint8)
    return Batch(*(one.to(device) for one in (images, labels, torch.from_numpy(draws), torch.tensor([recipe.lr, 1]))))


def measure_step(
    model: Padded, input_shape: tuple[int, ...], classes: int, device: torch.device
) -> tuple[Timing, float | None]:
    """Milliseconds, and megabytes on a GPU, on the fast path without compiling, which takes minutes."""
    recipe = Recipe(batch=COST_BATCH[len(input_shape) - 1])
    batch = made_up_batch(recipe, input_shape, classes, device)
    speed = replace(fastest(device, recipe, 0), compiled=False)
    step = Step(model, recipe, batch, speed)

    def call() -> None:
        step(batch)
        step.totals.tolist()  # waits for the device

    return time_calls(call, seconds=0.5), step.memory_mb
