"""lightseg itself: the study, cache, session and loop of a train job, stopped after each round."""

import os
from typing import Any

import torch
from filelock import FileLock

from benchmarks.training.work import Work
from lightseg.data.prepare import Prepared, open_prepared, prepare
from lightseg.jobs.plan import cache_size
from lightseg.records.store import Store
from lightseg.study.load import load_study
from lightseg.study.runs import Configuration
from lightseg.training.loop import train
from lightseg.training.schedule import Schedule
from lightseg.training.session import Session


def prepared_study(work: Work) -> tuple[Configuration, Prepared, Store]:
    """Each row decodes its own files, as the peers do."""
    store = Store(work.home / "results")
    with FileLock(work.home / "prepare.lock"):
        cell = load_study(work.write_study(), store.root).cells[0]
        prepare(cell.dataset, cache_size(cell), store.root, torch.get_num_threads())
    return cell, open_prepared(cell.dataset, cache_size(cell), store.root), store


class Ours:
    def __init__(self, work: Work) -> None:
        # Checkpoints fall due by the clock, which also runs while the others have their turn. No peer writes any.
        os.environ["LIGHTSEG_CHECKPOINT_SECONDS"] = "inf"
        cell, prepared, store = prepared_study(work)
        session = Session(cell.runs, prepared, store, torch.device(work.device), alone=True)
        self._steps_per_epoch = Schedule(cell.recipe, len(prepared.split(None).train)).steps_per_epoch
        self._groups = [[session.start(cell.runs[0])]]
        for run in cell.runs[1:]:
            if not session.has_room_beside(self._groups[-1][0]):
                self._groups.append([])
            self._groups[-1].append(session.start(run))
        speed = self._groups[0][0].step.speed
        self.facts: dict[str, Any] = {key: getattr(speed, key) for key in ("bf16", "compiled", "graphed", "accumulate")}
        self.facts["side_by_side"] = len(self._groups[0])

    def train(self, epochs: int) -> int:
        loops = [loop for group in self._groups for loop in group]
        waited = sum(loop.progress.waited for loop in loops)
        for loop in loops:  # The sampler keeps the whole run's schedule.
            loop.recipe = loop.recipe.model_copy(update={"epochs": loop.progress.epoch + epochs})
        for group in self._groups:
            train(group)
        if failure := next(filter(None, (loop.failure for loop in loops)), None):
            raise RuntimeError(failure)
        self.facts["loss"] = loops[0].progress.curves.loss[-1]
        self.facts["dice"] = [max(loop.progress.curves.val_dice, default=0) for loop in loops]
        self.facts["waited_s"] = sum(loop.progress.waited for loop in loops) - waited
        return len(loops) * epochs * self._steps_per_epoch
