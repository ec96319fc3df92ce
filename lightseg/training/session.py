"""From runs of one configuration to their weights and records."""

import math
import resource
from collections.abc import Sequence
from functools import partial

import torch

from lightseg.data.prepare import Prepared
from lightseg.errors import LightsegError
from lightseg.evaluation.device import device_name
from lightseg.evaluation.scoring import score_run
from lightseg.evaluation.weights import save_weights
from lightseg.models.factory import build
from lightseg.records.run import Record, Training
from lightseg.records.stamp import stamp
from lightseg.records.store import Store
from lightseg.study.runs import Run
from lightseg.training.checkpoint import Checkpoint
from lightseg.training.loop import Loop
from lightseg.training.patch_size import input_size
from lightseg.training.samplers import ResidentSampler, sampler_for
from lightseg.training.validation import Validator

# Above this a network fills a GPU alone, and other seeds beside it gain nothing.
MAX_PARAMS_SIDE_BY_SIDE = 1_000_000


class Session:
    """The data that the runs of one configuration and fold share, on the device."""

    def __init__(self, runs: Sequence[Run], prepared: Prepared, store: Store, device: torch.device, alone: bool):
        self._cell, self._prepared, self._store, self._alone = runs[0].configuration, prepared, store, alone
        self._device = device
        cell, cache = self._cell, prepared.cache
        self._split = split = prepared.split(runs[0].fold)
        self._size = input_size(cell.recipe, cache, split.train)
        self._sampler = sampler_for(cache, split.train, cell.recipe, self._size, device)
        # The test part chooses only the `published` protocol's checkpoint, which `strict` never reads.
        choosers = {"val": split.val, "test": cell.test and cell.dataset.published_checkpoint == "test" and split.test}
        self._validators = {
            part: Validator(cache, cases, cell.recipe, self._size, device) for part, cases in choosers.items() if cases
        }
        self._work = self._sampler.schedule.steps * cell.recipe.batch * math.prod(self._size) * len(runs)

    def start(self, run: Run) -> Loop:
        data = self._prepared.cache.preprocessing
        create = partial(build, self._cell.network, data.channels, len(data.classes), self._size)
        checkpoint = Checkpoint(self._store.checkpoint(run))
        loop = Loop(run, create, self._sampler, self._validators, checkpoint, self._work)
        loop.progress.alone &= self._alone
        return loop

    def has_room_beside(self, first: Loop) -> bool:
        """Small networks leave a GPU idle between kernels. Random ones would share its generator, so they go alone."""
        if not first.step.speed.graphed or first.step.is_random or not isinstance(self._sampler, ResidentSampler):
            return False
        free, _ = torch.cuda.mem_get_info()
        return _params(first) <= MAX_PARAMS_SIDE_BY_SIDE and free / 2**20 > 4 * (first.step.memory_mb or 0)

    def finish(self, loop: Loop) -> None:
        """Score a trained run, and store its weights, then its record."""
        run, cell, data = loop.run, self._cell, self._prepared.cache.preprocessing
        loop.checkpoint.wait()
        if self._device.type == "cuda":
            torch.cuda.synchronize()
        chosen = loop.chosen()
        if loop.failure or not all(value.isfinite().all() for value in chosen["val"].values()):
            raise LightsegError(loop.failure or "the weights are no longer finite. Try a lower lr, or set clip.")
        # Copies: the final weights may be the model's own tensors, which scoring overwrites.
        chosen = {part: {name: value.clone() for name, value in state.items()} for part, state in chosen.items()}
        threads = torch.get_num_threads()
        parts = score_run(loop.model, chosen, self._prepared, self._split, cell, self._size, self._device, threads)
        save_weights(
            self._store.weights(run), loop.model, cell.network, data, self._size, cell.recipe.decoding, run.key
        )
        record = Record(
            **stamp(run, self._split, device_name(self._device)),
            input_shape=(data.channels, *self._size),
            classes=len(data.classes),
            params=_params(loop),
            training=self._training(loop),
            curves=loop.progress.curves,
            parts=parts,
        )
        self._store.write(run, record)
        loop.checkpoint.path.unlink(missing_ok=True)

    def _training(self, loop: Loop) -> Training:
        progress, speed, steps = loop.progress, loop.step.speed, self._sampler.schedule.steps
        stepping = progress.seconds - progress.setup_seconds
        peak = loop.step.memory_mb or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return Training(
            epochs=progress.epoch,
            steps=steps,
            chosen_epoch=progress.best["val"].epoch if "val" in progress.best else progress.epoch,
            batch=loop.recipe.batch,
            accumulate=speed.accumulate,
            precision="bfloat16" if speed.bf16 else "float32",
            compiled=speed.compiled,
            graphed=speed.graphed,
            seconds=round(progress.seconds, 2),
            setup_seconds=round(progress.setup_seconds, 2),
            step_ms=round(1000 * stepping / steps, 3),
            data_wait=round(progress.waited / stepping, 4),
            peak_memory_mb=round(peak, 1),
            alone=progress.alone,
            soft_dice=round(progress.soft_dice, 5),
        )


def _params(loop: Loop) -> int:
    return sum(parameter.numel() for parameter in loop.model.parameters())
