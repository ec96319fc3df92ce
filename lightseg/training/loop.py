"""The one training loop, for 2D and 3D: epochs, validation, the best weights and resuming."""

import gc
import logging
import math
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from lightseg.errors import LightsegError
from lightseg.models.padding import Padded
from lightseg.study.runs import Run
from lightseg.training.checkpoint import Best, Checkpoint, Progress
from lightseg.training.samplers import Sampler
from lightseg.training.speed import Speed, fastest
from lightseg.training.step import Batch, Step
from lightseg.training.validation import Validator, validation_scores

log = logging.getLogger("lightseg")

CHECKPOINT_SECONDS = 30.0
PROGRESS_SECONDS = 10.0


class Loop:
    """One run in training. On a GPU it has its own stream, so that several can be in flight at once."""

    def __init__(
        self,
        run: Run,
        create: Callable[[], Padded],
        sampler: Sampler,
        validators: dict[str, Validator],
        checkpoint: Checkpoint,
        work: float,
    ) -> None:
        start = time.perf_counter()
        self.run, self.recipe, self.checkpoint = run, run.configuration.recipe, checkpoint
        self.failure: str | None = None
        self.best: dict[str, dict[str, Tensor]] = {}
        self._sampler, self._validators = sampler, validators
        self._seed = (run.seed, 0 if run.fold is None else run.fold + 1)
        self._counts: dict[str, Tensor] = {}
        self._stream = torch.cuda.Stream() if sampler.device.type == "cuda" else None
        if self._stream is not None:
            self._stream.wait_stream(torch.cuda.current_stream())
        saved = checkpoint.read()
        with torch.cuda.stream(self._stream):
            self.model, self.step = self._create_step(create, work, saved[0] if saved else None)
            self.progress = Progress(accumulate=self.step.speed.accumulate, recompute=self.step.speed.recompute)
            if saved:
                self._resume(*saved)
        self._saved_at = self._shown_at = time.perf_counter()
        self.progress.seconds += self._saved_at - start
        self.progress.setup_seconds += self._saved_at - start

    @property
    def finished(self) -> bool:
        return self.failure is not None or self.progress.epoch == self.recipe.epochs

    def chosen(self) -> dict[str, dict[str, Tensor]]:
        """The weights that each part chose. Without a validation part, "val" is the final ones."""
        return {"val": self.step.evaluated.state_dict()} | self.best

    def launch_epoch(self) -> Iterator[None]:
        """Queue an epoch and its validation, a step at a time, without waiting for the device."""
        epoch, waited = self.progress.epoch, self._sampler.waited
        _seed_everything(*self._seed, epoch + 1)
        with torch.cuda.stream(self._stream):
            self.step.totals.zero_()
        batches = self._sampler.epoch(self._seed, epoch)
        while self._launch_step(batches):
            yield
        with torch.cuda.stream(self._stream):
            due = (epoch + 1) % self.recipe.validate_every == 0 or epoch + 1 == self.recipe.epochs
            validators = self._validators if due else {}
            self._counts = {part: one.count(self.step.evaluated, self.step.speed) for part, one in validators.items()}
        self.progress.waited += self._sampler.waited - waited

    def finish_epoch(self) -> None:
        progress = self.progress
        with torch.cuda.stream(self._stream):
            loss, soft_dice = (self.step.totals / self._sampler.schedule.steps_per_epoch).tolist()
            if not math.isfinite(loss):
                self.failure = f"the loss became {loss} in epoch {progress.epoch + 1}. Try a lower lr, or set clip."
                return
            progress.epoch, progress.soft_dice = progress.epoch + 1, soft_dice
            progress.curves.loss.append(round(loss, 5))
            for part, counts in self._counts.items():
                self._keep_if_best(part, *validation_scores(counts.cpu().numpy()))

    def account(self, seconds: float, side_by_side: int) -> None:
        """Charge the run its share of an epoch's time; now and then, show its progress and save it."""
        progress, now = self.progress, time.perf_counter()
        progress.seconds += seconds / side_by_side
        if self.failure:
            return
        if now - self._shown_at >= PROGRESS_SECONDS or progress.epoch == 1 or self.finished:
            self._shown_at = now
            per_epoch = (progress.seconds - progress.setup_seconds) / progress.epoch * side_by_side
            left = round(per_epoch * (self.recipe.epochs - progress.epoch))
            dice = f", validation Dice {progress.curves.val_dice[-1]:.3f}" if progress.curves.val_dice else ""
            state = f"epoch {progress.epoch}/{self.recipe.epochs}, loss {progress.curves.loss[-1]:.3f}{dice}"
            log.info("%s: %s, %d:%02d:%02d left", self.run, state, left // 3600, left // 60 % 60, left % 60)
        if now - self._saved_at >= float(os.environ.get("LIGHTSEG_CHECKPOINT_SECONDS", CHECKPOINT_SECONDS)):
            self._saved_at = now
            best = {f"{part}.{name}": value for part, state in self.best.items() for name, value in state.items()}
            with torch.cuda.stream(self._stream):
                self.checkpoint.write(progress, self.step.state() | best)

    def _launch_step(self, batches: Iterator[Batch]) -> bool:
        with torch.cuda.stream(self._stream):
            if (batch := next(batches, None)) is not None:
                self.step(batch)
        return batch is not None

    def _keep_if_best(self, part: str, score: float, pooled: float) -> None:
        progress = self.progress
        if part == "val":
            progress.curves.val_epochs.append(progress.epoch)
            progress.curves.val_dice.append(round(score, 5))
            progress.curves.val_dice_pooled.append(round(pooled, 5))
        # A tie goes to the later weights: while the score is still 0, they are the better trained.
        if part not in progress.best or score >= progress.best[part].score:
            progress.best[part] = Best(score=score, epoch=progress.epoch)
            self.best[part] = {name: value.clone() for name, value in self.step.evaluated.state_dict().items()}

    def _create_step(self, create: Callable[[], Padded], work: float, saved: Progress | None) -> tuple[Padded, Step]:
        """Out of memory, process the batch in ever more parts, and at last recompute activations."""
        with closing(self._sampler.epoch(self._seed, 0)) as batches:
            example = next(batches)
        speed = fastest(self._sampler.device, self.recipe, work)
        if saved:
            speed = replace(speed, accumulate=saved.accumulate, recompute=saved.recompute)
        while True:
            _seed_everything(*self._seed, 0)
            model = create()
            try:
                return model, Step(model, self.recipe, example, speed)
            except torch.OutOfMemoryError:
                speed = _thriftier(speed, self.recipe.batch)
            del model
            gc.collect()
            torch.cuda.empty_cache()

    def _resume(self, saved: Progress, tensors: dict[str, Tensor]) -> None:
        self.progress = saved.model_copy(update=self.progress.model_dump(include={"accumulate", "recompute"}))
        for name, value in self.step.state().items():
            value.copy_(tensors[name])
        for part in saved.best:
            self.best[part] = {name: tensors[f"{part}.{name}"] for name in self.model.state_dict()}
        log.info("%s: resuming after epoch %d", self.run, saved.epoch)


def train(loops: Sequence[Loop]) -> None:
    """Train runs side by side. A run's result does not depend on its company."""
    while active := [loop for loop in loops if not loop.finished]:
        start = time.perf_counter()
        # In turns: the host may queue only so far ahead on one stream, and the others would starve meanwhile.
        for _ in zip_longest(*(loop.launch_epoch() for loop in active)):
            pass
        for loop in active:
            loop.finish_epoch()
        seconds = time.perf_counter() - start
        for loop in active:
            loop.account(seconds, len(active))


def _thriftier(speed: Speed, batch: int) -> Speed:
    parts = next((parts for parts in range(speed.accumulate + 1, batch + 1) if batch % parts == 0), None)
    if parts:
        log.info("Out of memory: the batch of %d is now processed in %d parts.", batch, parts)
        return replace(speed, accumulate=parts)
    if speed.recompute:
        raise LightsegError("one sample does not fit in the device's memory. Set a smaller size in the recipe.")
    log.info("Out of memory: activations are now recomputed.")
    return replace(speed, recompute=True)


def _seed_everything(*keys: int) -> None:
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
