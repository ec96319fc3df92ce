"""All contenders set up and compile at once. Then those of each row take turns, with the machine to themselves."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from benchmarks.training.contender import Contender
from benchmarks.training.work import Work

SECONDS_AN_EPOCH = {"cuda": 60, "cpu": 300}  # at most, so that one that hangs does not hold up the rest

Results = dict[str, dict[str, Any]]


def race(
    works: Sequence[Work], set_up_seconds: float, when_ready: Callable[[], None]
) -> Iterator[tuple[Work, Results]]:
    """Yields the results of each work's contenders as soon as they have finished."""
    with ExitStack() as running:

        def start(work: Work, kind: str) -> Contender:
            contender = Contender(work, kind)
            running.callback(contender.stop)
            return contender

        fields = [[start(work, kind) for kind in work.contenders] for work in works if not work.alone]
        deadline = time.monotonic() + set_up_seconds
        for contender in (contender for field in fields for contender in field):
            contender.wait_until_ready(deadline)
            print(f"{contender.work.name}, {contender.kind}: {contender.result.get('error', 'ready')}", flush=True)
        when_ready()
        for field in fields:
            yield field[0].work, _take_turns(field)
        for work in (work for work in works if work.alone):
            results: Results = {}
            for kind in work.contenders:
                contender = start(work, kind)
                contender.wait_until_ready(time.monotonic() + set_up_seconds)
                results |= _take_turns([contender])
            yield work, results


def _take_turns(field: list[Contender]) -> Results:
    work = field[0].work
    for _ in range(work.rounds):
        for contender in field:
            contender.run_round(time.monotonic() + work.epochs * SECONDS_AN_EPOCH[work.device])
    for contender in field:
        contender.stop()
    return {contender.kind: contender.result for contender in field}
