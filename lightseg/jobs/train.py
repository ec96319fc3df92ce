"""The train job: trains and scores runs of one configuration, each under its own lock."""

import gc
import logging
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby

import torch
from filelock import FileLock

from lightseg.atomic import write_text
from lightseg.data.prepare import open_prepared
from lightseg.errors import LightsegError
from lightseg.evaluation.device import default_device
from lightseg.jobs.plan import cache_size
from lightseg.records.store import Store
from lightseg.study.runs import Run
from lightseg.training.loop import train
from lightseg.training.session import Session

log = logging.getLogger("lightseg")


def train_runs(runs: Sequence[Run], store: Store, alone: bool) -> None:
    """A run that fails leaves a note and no record; the others go on."""
    cell, device = runs[0].configuration, default_device()
    if device.type == "cpu":
        log.info("No GPU is available, so training runs on the CPU, more slowly.")
    prepared = open_prepared(cell.dataset, cache_size(cell), store.root)
    with claimed(runs, store) as pending:
        for _, same_fold in groupby(pending, lambda run: run.fold):
            waiting = list(same_fold)
            session = Session(waiting, prepared, store, device, alone)
            while waiting:
                _train_some(session, waiting, store)
                gc.collect()
                torch.cuda.empty_cache()


def _train_some(session: Session, waiting: list[Run], store: Store) -> None:
    """Take the next run from `waiting`, and as many more as can train beside it."""
    taken = [waiting.pop(0)]
    with noting_failure(taken, store):
        loops = [session.start(taken[0])]
        while waiting and session.has_room_beside(loops[0]):
            taken.append(waiting.pop(0))
            loops.append(session.start(taken[-1]))
        train(loops)
        for loop in loops:
            with noting_failure([loop.run], store):
                session.finish(loop)


@contextmanager
def claimed(runs: Sequence[Run], store: Store) -> Iterator[list[Run]]:
    """Lock runs, in one order for all studies, and yield those that nobody finished meanwhile."""
    with ExitStack() as locks:
        for run in sorted(runs, key=lambda run: run.key):
            locks.enter_context(FileLock(store.lock(run)))
            store.failure(run).unlink(missing_ok=True)
        yield [run for run in runs if not store.find(run)]


@contextmanager
def noting_failure(runs: Sequence[Run], store: Store) -> Iterator[None]:
    try:
        yield
    except OSError:  # a full disk is no fault of the run, and would stop the next one too
        raise
    except Exception as error:
        expected = isinstance(error, LightsegError)
        if not expected:
            log.info("%s", traceback.format_exc())
        for run in runs:
            message = f"{run} failed: {error if expected else repr(error)}"
            log.info("%s", message)
            write_text(store.failure(run), message)
