"""What the two 2D peers share: lightseg's network, loss and random strengths, in an ordinary PyTorch loop."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import RandomSampler

from benchmarks.training.work import Work
from lightseg import create_model
from lightseg.data.cache import Preprocessing
from lightseg.study.recipes import Recipe
from lightseg.training.draws import WARP, Draws
from lightseg.training.losses import total_loss
from lightseg.training.schedule import Schedule

Batches = Iterable[tuple[Tensor, Tensor]]

# Columns of a row of draws, for an RGB picture.
MATRIX, COLOUR = slice(WARP, WARP + 6), slice(WARP + 6, None)


def read_case(folder: Path, case: str, size: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Height × width × RGB, and its mask of 0 and 1."""
    image = cv2.imread(str(folder / "images" / f"{case}.jpg"), cv2.IMREAD_COLOR_RGB)
    mask = cv2.imread(str(folder / "masks" / f"{case}.jpg"), cv2.IMREAD_GRAYSCALE)
    assert image is not None and mask is not None, f"{case} cannot be decoded"
    mask = cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.resize(image, size[::-1]), (mask > 127).astype(np.uint8)


def endless_draws(recipe: Recipe, random: np.random.Generator) -> Iterator[np.ndarray]:
    draws = Draws(recipe.augment, Preprocessing(axes=2, channels=3, classes=(), regions={}), recipe.size or ())
    while True:
        yield from draws(256, random)


class Peer:
    """Trains its seeds one after another, validating after each epoch and keeping the best weights."""

    layout = torch.contiguous_format
    precision = torch.float32
    fused: bool | None = None  # False would also turn off PyTorch's default, the foreach form

    def __init__(self, work: Work) -> None:
        torch.backends.cudnn.benchmark = True
        self.recipe, self.device = work.recipe, torch.device(work.device)
        # A seed costs the same whenever it runs, so one is enough for the steady state.
        self._seeds = work.seeds if work.alone else 1
        self._create = lambda: create_model(work.network, size=self.recipe.size, **work.options)
        self._schedule = Schedule(self.recipe, work.cases[0])
        self.model: nn.Module = self._create().to(self.device).to(memory_format=self.layout)
        self.objective: Callable[[Tensor, Tensor], Tensor] = self.loss
        self.facts: dict[str, Any] = {}
        self.restart(0)

    def batches(self, part: str) -> Batches:
        raise NotImplementedError

    def sampler(self, cases: Any) -> RandomSampler:
        """Fills the last batch from the next pass over the data, as lightseg does."""
        return RandomSampler(cases, num_samples=self._schedule.steps_per_epoch * self.recipe.batch)

    def restart(self, seed: int) -> None:
        torch.manual_seed(seed)
        self.model.load_state_dict(self._create().state_dict())
        lr, decay = self.recipe.lr, self.recipe.weight_decay
        self._optimizer = torch.optim.AdamW(self.model.parameters(), lr, weight_decay=decay, fused=self.fused)
        self._cosine = torch.optim.lr_scheduler.CosineAnnealingLR(self._optimizer, self._schedule.steps)
        self._best_dice = 0.0

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        return total_loss(self.model(images), labels, self.recipe.loss)[0]

    def step(self, images: Tensor, labels: Tensor) -> Tensor:
        self._optimizer.zero_grad()
        with self._autocast():
            loss = self.objective(images, labels)
        loss.backward()
        self._optimizer.step()
        self._cosine.step()
        return loss.detach().clone()

    def train(self, epochs: int) -> int:
        steps, self.facts["dice"] = 0, []
        for seed in range(self._seeds):
            if seed:
                self.restart(seed)
            for _ in range(epochs):
                losses = [self.step(*batch) for batch in self.batches("train")]
                steps += len(losses)
                self.facts["loss"] = torch.stack(losses).mean().item()
                self._validate()
            self.facts["dice"].append(self._best_dice)
        return steps

    def _validate(self) -> None:
        scores = []
        self.model.eval()
        with torch.no_grad(), self._autocast():
            for images, labels in self.batches("val"):
                predicted, true = self.model(images).argmax(1) > 0, labels > 0
                scores.append(2 * (predicted & true).sum((1, 2)) / (predicted.sum((1, 2)) + true.sum((1, 2))))
        self.model.train()
        if (dice := torch.cat(scores).mean().item()) >= self._best_dice:
            self._best_dice = dice
            self._best = {name: value.clone() for name, value in self.model.state_dict().items()}

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16)
