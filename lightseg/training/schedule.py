"""How long a run is, and its learning rate at each step."""

import math
from dataclasses import dataclass

import numpy as np

from lightseg.study.recipes import Recipe

# SuperLightNet's code steps a 50-epoch cosine at every iteration, so its rate swings and never anneals.
OSCILLATION_STEPS = 100
OSCILLATION_FLOOR = 0.1


@dataclass(frozen=True)
class Schedule:
    recipe: Recipe
    cases: int

    @property
    def steps_per_epoch(self) -> int:
        """The last batch is filled from the next pass over the data, so that every step has one shape."""
        recipe = self.recipe
        return max(math.ceil(self.cases / recipe.batch), math.ceil(recipe.min_steps / recipe.epochs))

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * self.recipe.epochs

    def order(self, random: np.random.Generator) -> np.ndarray:
        """Indices of cases, steps × batch."""
        length = self.steps_per_epoch * self.recipe.batch
        passes = [random.permutation(self.cases) for _ in range(math.ceil(length / self.cases))]
        return np.concatenate(passes)[:length].reshape(self.steps_per_epoch, -1)

    def rates(self, epoch: int) -> np.ndarray:
        """For each step of an epoch (from 0): the learning rate, and the step's weight in the moving average."""
        recipe = self.recipe
        step = np.arange(self.steps_per_epoch) + epoch * self.steps_per_epoch
        warmup = round(recipe.warmup * self.steps)
        if recipe.schedule == "cosine":
            factor = (1 + np.cos(np.pi * (step - warmup) / max(self.steps - warmup, 1))) / 2
        elif recipe.schedule == "oscillating":
            swing = (1 + np.cos(2 * np.pi * step / OSCILLATION_STEPS)) / 2
            factor = OSCILLATION_FLOOR + (1 - OSCILLATION_FLOOR) * swing
        else:
            factor = np.ones(len(step))
        factor = np.where(step < warmup, (step + 1) / max(warmup, 1), factor)
        # The horizon grows at first, so that the average soon forgets the initial weights.
        horizon = np.clip(np.minimum(recipe.average * self.steps, step / 4), 1, None)
        return np.stack([recipe.lr * factor, 1 / horizon], axis=1).astype(np.float32)
