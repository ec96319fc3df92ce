"""The plain peer, as most paper code trains: float32, and four workers that decode and augment each file."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from benchmarks.training.peer import COLOUR, MATRIX, Batches, Peer, endless_draws, read_case
from benchmarks.training.work import Work
from lightseg.evaluation.inference import MEAN, STD
from lightseg.training.draws import CONTRAST
from lightseg.training.samplers import equalise

WORKERS = 4


def augmented(image: np.ndarray, mask: np.ndarray, draw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flip, zoom and colour jitter in OpenCV, which albumentations also calls."""
    linear = draw[MATRIX].reshape(2, 3)[::-1, 1::-1]  # OpenCV puts x first
    size = mask.shape[::-1]
    centre = (np.array(size) - 1) / 2
    matrix = np.column_stack([linear, centre - linear @ centre])
    image = cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    mask = cv2.warpAffine(mask, matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    image = cv2.transform(image, draw[COLOUR].reshape(3, 3))
    contrast = float(draw[CONTRAST])
    return cv2.addWeighted(image, contrast, image, 0, (1 - contrast) * np.mean(cv2.mean(image)[:3])), mask


def normalised(image: np.ndarray) -> np.ndarray:
    return (np.ascontiguousarray(image.transpose(2, 0, 1), np.float32) - 255 * MEAN) / (255 * STD)


class Files(Dataset):
    def __init__(self, work: Work, part: str) -> None:
        self._folder, self._cases, self._recipe = work.data, work.split()[part], work.recipe
        self._size, self._augments = work.size, part == "train"
        self._draws: Iterator[np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self._cases)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        image, mask = read_case(self._folder, self._cases[index], self._size)
        if self._augments:
            # On first use, so that each worker has its own seed.
            self._draws = self._draws or endless_draws(self._recipe, np.random.default_rng(torch.initial_seed()))
            if np.random.random() < self._recipe.augment.clahe:
                image = equalise(image.transpose(2, 0, 1)).transpose(1, 2, 0)
            image, mask = augmented(image, mask, next(self._draws))
        return normalised(image), mask


class Plain(Peer):
    def __init__(self, work: Work) -> None:
        cv2.setNumThreads(0)  # OpenCV's pool does not survive a fork
        super().__init__(work)
        train, val = Files(work, "train"), Files(work, "val")
        settings: dict[str, Any] = {"batch_size": self.recipe.batch, "pin_memory": work.device == "cuda"}
        settings |= {"num_workers": WORKERS, "persistent_workers": True, "multiprocessing_context": "fork"}
        self._loaders = {
            "train": DataLoader(train, sampler=self.sampler(train), **settings),
            "val": DataLoader(val, **settings),
        }

    def batches(self, part: str) -> Batches:
        for images, labels in self._loaders[part]:
            yield images.to(self.device, non_blocking=True), labels.to(self.device, non_blocking=True)
