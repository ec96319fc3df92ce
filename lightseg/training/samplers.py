"""Two ways to feed the loop: whole images kept on the device, and images or patches streamed from the cache."""

import os
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor

from lightseg.data.cache import Cache, window
from lightseg.study.recipes import Recipe
from lightseg.training.draws import IMAGE, LABEL, Draws
from lightseg.training.schedule import Schedule
from lightseg.training.step import Batch

RESIDENT_SHARE = 0.2  # of the device's memory
PREFETCHED_BATCHES = 6
CLAHE_CLIP, CLAHE_TILES = 2.0, (8, 8)


class Sampler:
    """Streams batches. It holds no state of a run, so several seeds can share one."""

    def __init__(self, cache: Cache, cases: list[str], recipe: Recipe, size: tuple[int, ...], device: torch.device):
        self.cache, self.cases, self.recipe, self.size, self.device = cache, cases, recipe, size, device
        self.schedule = Schedule(recipe, len(cases))
        self.waited = 0.0  # seconds
        self._draws = Draws(recipe.augment, cache.preprocessing, size)
        self._clahe = recipe.augment.clahe if len(size) == 2 else 0

    def epoch(self, seed: tuple[int, ...], epoch: int) -> Generator[Batch, None, None]:
        shuffle = np.random.default_rng([*seed, epoch if self.recipe.reshuffle else 0, 0])
        order = self.schedule.order(shuffle)
        random = np.random.default_rng([*seed, epoch, 1])
        draws = self._draws(order.size, random).reshape(*order.shape, -1)
        equalised = random.random(order.shape) < self._clahe
        self._name_rows(draws, order, equalised)
        all_rows, all_rates = self._send(draws), self._send(self.schedule.rates(epoch))
        for pair, rows, rates in zip(self._pairs(order, equalised, random), all_rows, all_rates, strict=True):
            yield Batch(*pair, rows, rates)

    def _send(self, table: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(table)
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor

    def _name_rows(self, draws: np.ndarray, order: np.ndarray, equalised: np.ndarray) -> None:
        draws[..., IMAGE] = draws[..., LABEL] = np.arange(order.shape[1])

    def _pairs(
        self, order: np.ndarray, equalised: np.ndarray, random: np.random.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        loading: deque[Future[tuple[Tensor, Tensor]]] = deque()
        queued: deque[torch.cuda.Event] = deque()
        batches = list(zip(order, equalised, random.spawn(len(order)), strict=True))
        with ThreadPoolExecutor(min(PREFETCHED_BATCHES, torch.get_num_threads())) as pool:
            for position in range(len(batches)):
                ahead = batches[position + len(loading) : position + PREFETCHED_BATCHES]
                loading.extend(pool.submit(self._load, *batch) for batch in ahead)
                start = time.perf_counter()
                pair = loading.popleft().result()
                if not queued or queued[-1].query():  # a GPU that still has work is not waiting
                    self.waited += time.perf_counter() - start
                yield pair
                if self.device.type == "cuda":
                    # Stay a few steps ahead of the GPU, not hundreds: each holds pinned memory.
                    queued.append(torch.cuda.current_stream().record_event())
                    if len(queued) > PREFETCHED_BATCHES:
                        queued.popleft().synchronize()

    def _load(self, indices: np.ndarray, equalised: np.ndarray, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        data, pinned = self.cache.preprocessing, self.device.type == "cuda"
        kind = torch.uint8 if data.axes == 2 else torch.float16
        images = torch.empty((len(indices), data.channels, *self.size), dtype=kind, pin_memory=pinned)
        labels = torch.empty((len(indices), *self.size), dtype=torch.uint8, pin_memory=pinned)
        for row, index in enumerate(indices):
            case = self.cases[index]
            start = self._patch_start(case, random)
            image = window(self.cache.image(case), start, self.size)
            images.numpy()[row] = equalise(image) if equalised[row] else image
            labels.numpy()[row] = window(self.cache.label(case), start, self.size)
        return images, labels

    def _patch_start(self, case: str, random: np.random.Generator) -> tuple[int, ...]:
        placement = self.cache.placements[case]
        if len(self.size) == 2:
            return 0, 0
        if self.recipe.patches == "centre":
            return placement.centre_start(self.size)
        slack = np.subtract(placement.shape, self.size)  # negative where the patch is the larger
        low, high = np.minimum(slack, 0), np.maximum(slack, 0)
        if random.random() < self.recipe.foreground and (classes := self.cache.foreground(case)):
            voxel = random.choice(classes[random.integers(len(classes))])
            start = np.clip(voxel - np.array(self.size) // 2, low, high)
            # A volume that fits in the patch may lie anywhere in it.
            return tuple(np.where(slack < 0, random.integers(low, high + 1), start).tolist())
        return tuple(random.integers(low, high + 1).tolist())


class ResidentSampler(Sampler):
    """Keeps every image on the device, with its equalised copy, so that a batch is only a list of rows."""

    def __init__(self, cache: Cache, cases: list[str], recipe: Recipe, size: tuple[int, ...], device: torch.device):
        super().__init__(cache, cases, recipe, size, device)
        images = [cache.image(case) for case in cases]
        if self._clahe:
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                images += list(pool.map(equalise, images))
        self._images = torch.from_numpy(np.stack(images)).to(device)
        self._labels = torch.from_numpy(np.stack([cache.label(case) for case in cases])).to(device)

    def _name_rows(self, draws: np.ndarray, order: np.ndarray, equalised: np.ndarray) -> None:
        draws[..., IMAGE], draws[..., LABEL] = order + equalised * len(self.cases), order

    def _pairs(
        self, order: np.ndarray, equalised: np.ndarray, random: np.random.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        return iter([(self._images, self._labels)] * len(order))


def sampler_for(cache: Cache, cases: list[str], recipe: Recipe, size: tuple[int, ...], device: torch.device) -> Sampler:
    resident = len(size) == 2 and fits(cache, len(cases), device, copies=2 if recipe.augment.clahe else 1)
    return (ResidentSampler if resident else Sampler)(cache, cases, recipe, size, device)


def fits(cache: Cache, images: int, device: torch.device, copies: int = 1) -> bool:
    """Whether this many 2D images and their labels may stay on the device."""
    data = cache.preprocessing
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")  # they pass through the host's
    if device.type == "cuda":
        memory = min(memory, torch.cuda.get_device_properties(device).total_memory)
    return images * int(np.prod(data.size or ())) * (data.channels * copies + 1) <= RESIDENT_SHARE * memory


def equalise(image: np.ndarray) -> np.ndarray:
    """CLAHE: of the lightness of an RGB image, or of each channel of any other."""
    clahe = cv2.createCLAHE(CLAHE_CLIP, CLAHE_TILES)
    if len(image) != 3:
        return np.stack([clahe.apply(np.ascontiguousarray(channel)) for channel in image])
    lab = cv2.cvtColor(np.ascontiguousarray(image.transpose(1, 2, 0)), cv2.COLOR_RGB2LAB)
    lab[..., 0] = clahe.apply(np.ascontiguousarray(lab[..., 0]))
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB).transpose(2, 0, 1)
