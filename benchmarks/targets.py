"""The speed targets, and how each is read from the stored results. Nothing is ever estimated."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from scipy.stats import ttest_ind

from benchmarks.training.work import LARGER_NETWORKS, LIGHT_NETWORKS

Result = dict[str, Any]
Stored = dict[
    str, Result
]  # by a training row's name, such as gpu-light/simpleunet-16, or a script's, such as predict-cpu


class Figure(NamedTuple):
    value: float
    spread: Sequence[float]  # the rounds, shapes or networks behind it
    result: Result


@dataclass(frozen=True)
class Target:
    work: str
    wording: str
    read: Callable[[Stored], Figure]  # raises LookupError for what was not measured
    at_least: float = 0
    at_most: float = math.inf
    unit: str = "×"


def rounds(result: Result, contender: str) -> list[Result]:
    found = result["contenders"][contender]
    if "error" in found:
        raise LookupError(contender)
    return found["rounds"]


def step_ms(result: Result, contender: str) -> list[float]:
    return [1000 * one["seconds"] / one["steps"] for one in rounds(result, contender)]


def process_seconds(result: Result, contender: str) -> float:
    return sum(one["seconds"] for one in rounds(result, contender)) + result["contenders"][contender]["set_up_s"]


def best_dice(result: Result, contender: str) -> list[float]:
    """Of each seed on validation, in percent."""
    return [100 * dice for dice in rounds(result, contender)[-1]["dice"]]


def welch(result: Result) -> Any:
    return ttest_ind(best_dice(result, "lightseg"), best_dice(result, "plain"), equal_var=False)


def _median(values: Sequence[float], result: Result) -> Figure:
    return Figure(statistics.median(values), values, result)


def _speedup(name: str, peer: str, stored: Stored) -> Figure:
    pairs = zip(step_ms(stored[name], peer), step_ms(stored[name], "lightseg"), strict=True)
    return _median([theirs / ours for theirs, ours in pairs], stored[name])


def _larger(combine: Callable[[Iterable[float]], float], stored: Stored) -> Figure:
    figures = [_speedup(f"gpu-larger/{network}", "monai", stored) for network in LARGER_NETWORKS]
    values = [figure.value for figure in figures]
    return Figure(combine(values), values, figures[0].result)


def _waiting(name: str, stored: Stored) -> Figure:
    return _median([100 * one["waited_s"] / one["seconds"] for one in rounds(stored[name], "lightseg")], stored[name])


def _start_up(name: str, stored: Stored) -> Figure:
    return _median([one["seconds"] for one in rounds(stored[name], "job")], stored[name])


def _same_dice(name: str, stored: Stored) -> Figure:
    return Figure(welch(stored[name]).pvalue, (), stored[name])


def _superlightnet(key: str, stored: Stored) -> Figure:
    result = stored["superlightnet_step-gpu"]
    return Figure(result[key], (), result)


def _mamba(key: str, worst: Callable[[Iterable[float]], float], stored: Stored) -> Figure:
    values = [row[key] for row in stored["mamba_scan-gpu"]["rows"]]
    return Figure(worst(values), values, stored["mamba_scan-gpu"])


def _predicting(kind: str, stored: Stored) -> Figure:
    return _median(stored[f"predict-{kind}"]["speedups"], stored[f"predict-{kind}"])


def _targets() -> Iterable[Target]:
    work = "Five seeds of SimpleUNet-16, GPU"
    yield Target(work, "10× plain", partial(_speedup, "gpu-light/simpleunet-16", "plain"), 10)
    yield Target(work, "3× off the shelf", partial(_speedup, "gpu-light/simpleunet-16", "monai"), 3)
    work = "SimpleESKNet-32x2, UNeXt-S, U-Net-32 and TransUNet, GPU"
    yield Target(work, "2× off the shelf, geometric mean", partial(_larger, statistics.geometric_mean), 2)
    yield Target(work, "none slower", partial(_larger, min), 1)
    work = "SuperLightNet step, GPU"
    yield Target(work, "3× the published way", partial(_superlightnet, "speedup"), 3)
    yield Target(work, "half its memory", partial(_superlightnet, "memory_share"), at_most=0.5)
    for title, name in ("nnU-Net's network", "gpu-3d/nnunet-3d"), ("SuperLightNet", "gpu-stream/superlightnet"):
        waiting = partial(_waiting, name)
        yield Target(f"3D training of {title}, GPU", "under 5% waiting for data", waiting, at_most=5, unit="%")
    work = "3D training of nnU-Net's network, GPU"
    yield Target(work, "1.3× nnU-Net's trainer", partial(_speedup, "gpu-3d/nnunet-3d", "nnunet"), 1.3)
    work = "Mamba scan, GPU, worst shape"
    yield Target(work, "10× compiled PyTorch", partial(_mamba, "speedup", min), 10)
    yield Target(work, "within 3× of moving its tensors", partial(_mamba, "times_copy", max), at_most=3)
    for network in LIGHT_NETWORKS:
        work = f"Training {network} on two CPU cores"
        yield Target(work, "3× plain", partial(_speedup, f"cpu-light/{network}", "plain"), 3)
        yield Target(work, "1.5× off the shelf", partial(_speedup, f"cpu-light/{network}", "monai"), 1.5)
    for kind in "gpu", "cpu":
        yield Target(f"Predicting a folder, {kind.upper()}", "2× a MONAI pipeline", partial(_predicting, kind), 2)
    for kind in "gpu", "cpu":
        read = partial(_start_up, f"{kind}-startup/simpleunet-16")
        yield Target(f"Start-up of a job, warm caches, {kind.upper()}", "under 10 s", read, at_most=10, unit=" s")
    for kind in "gpu", "cpu":
        read = partial(_same_dice, f"{kind}-learning/simpleunet-16")
        yield Target(f"Five seeds' Dice against plain, {kind.upper()}", "within noise: p ≥ 0.05", read, 0.05, unit="")


TARGETS = list(_targets())
