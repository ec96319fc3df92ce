"""How long a call takes."""

import statistics
import time
from collections.abc import Callable

from lightseg.records.cost import Timing

MIN_REPEATS, MAX_REPEATS = 3, 200


class TooSlowError(Exception):
    """Timing it would take minutes."""


def time_calls(call: Callable[[], object], seconds: float = 1.0, slowest: float = float("inf")) -> Timing:
    """Warm up, then repeat for about `seconds`. `call` must wait for its device.

    Gives up if the first call takes longer than `slowest` seconds.
    """

    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    first = once()
    if first > slowest:
        raise TooSlowError(f"one pass took {first:.0f} s, over the limit of {slowest:g} s")
    for _ in range(min(int(seconds / 4 / first), 10)):
        once()
    times: list[float] = []
    while len(times) < MIN_REPEATS or (sum(times) < seconds and len(times) < MAX_REPEATS):
        times.append(once())
    low, median, high = (round(1000 * value, 4) for value in statistics.quantiles(times, method="inclusive"))
    return Timing(median=median, low=low, high=high, repeats=len(times))
