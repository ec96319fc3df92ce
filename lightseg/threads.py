"""Overlapping file and metric work with the network's."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` in a pool. Unlike the pool's own, it draws only a few items ahead, so memory does not grow with the job."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(max(workers, 1)) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
