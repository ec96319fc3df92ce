"""Intervals and tests over both trainings and cases. docs/report.md derives them.

Cases are resampled by group. A handful of trainings is too few to resample (five seeds would cover the truth about
85% of the time), so their spread enters through Student's t.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import special

ALPHA = 0.05
RESAMPLES = 1000
MAX_BLOCKS = 2000  # more groups than this are resampled in blocks, so that memory stays bounded
MIN_GROUPS = 5  # for any verdict
MIN_GROUPS_FOR_TIE = 30  # fewer can all miss the one case in ten on which two networks differ
# A variance from few values is mostly too small. Weighing it by this quantile keeps two or three seeds honest.
CAUTION = 0.25

Verdict = Literal["better", "worse", "within the margin", "inconclusive", "no verdict"]


@dataclass(frozen=True)
class Sample:
    """A score for each independent training (a seed, or a fold with its seeds averaged), as observed and resampled."""

    observed: np.ndarray  # trainings
    resampled: np.ndarray  # resamples × trainings
    groups: int
    by_fold: bool = False


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # standard error
    freedom: float
    groups: int
    repeated: bool  # False: some network was trained once, so the error covers cases only

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.groups < 2:
            return None
        reach = self.error * float(special.stdtrit(self.freedom, 1 - ALPHA / 2))
        return self.mean - reach, self.mean + reach

    @property
    def testable(self) -> bool:
        return self.repeated and self.groups >= MIN_GROUPS

    @property
    def p(self) -> float:
        """Two-sided, against a true value of zero."""
        if not self.testable or self.mean == 0:
            return 1.0
        return 2 * float(special.stdtr(self.freedom, -abs(self.mean) / self.error)) if self.error else 0.0


def settled(value: float | np.floating) -> float:
    """Without the last bits, which differ between machines and would tip the rounding of a value such as 0.12345."""
    return round(float(value), 11)


def ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """The mean ratio over the last axis, leaving out a region that no case has."""
    present = denominators > 0
    shares = np.divide(numerators, denominators, out=np.zeros(numerators.shape), where=present)
    return shares.sum(axis=-1) / np.maximum(present.sum(axis=-1), 1)


def resample(numerators: np.ndarray, denominators: np.ndarray, folds: Sequence[int | None]) -> Sample:
    """Both arrays are groups × runs × terms, with zeros where a run did not score a group."""
    groups, runs, _ = numerators.shape
    terms = np.stack([numerators, denominators], axis=1).reshape(groups, -1).astype(float)
    if groups > MAX_BLOCKS:
        terms = np.add.reduceat(terms, np.arange(MAX_BLOCKS) * groups // MAX_BLOCKS)
    sums = (_draws(len(terms)) @ terms).reshape(RESAMPLES, 2, runs, -1)
    observed = ratio(numerators.sum(0), denominators.sum(0))
    # A resample can miss every case of a small fold.
    resampled = np.where(sums[:, 1].any(axis=-1), ratio(sums[:, 0], sums[:, 1]), observed)
    if len(set(folds)) == 1:
        return Sample(observed, resampled, groups)
    members = np.array(folds)[:, None] == np.unique(np.array(folds))
    averaging = members / members.sum(0)
    return Sample(observed @ averaging, resampled @ averaging, groups, by_fold=True)


@lru_cache(maxsize=8)
def _draws(groups: int) -> np.ndarray:
    """How often each resample holds each group. The same for every network, which is what pairs them."""
    # RandomState, because NumPy promises never to change its stream.
    picks = np.random.RandomState(0).randint(groups, size=(RESAMPLES, groups), dtype=np.int64)
    picks += groups * np.arange(RESAMPLES)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)


def estimate(sample: Sample) -> Estimate:
    return _combine([sample])


def difference(first: Sample, second: Sample) -> Estimate:
    """First minus second, on the same cases. Folds are paired; the seeds of two networks are independent."""
    if first.by_fold:
        return _combine([Sample(first.observed - second.observed, first.resampled - second.resampled, first.groups)])
    return _combine([first, Sample(-second.observed, -second.resampled, second.groups)])


def _combine(samples: list[Sample]) -> Estimate:
    groups = samples[0].groups
    parts, counted_twice = [], 0.0
    for sample in samples:
        trainings = len(sample.observed)
        if trainings > 1:
            parts.append((sample.observed.var(ddof=1) / trainings, trainings - 1))
            # Part of the spread between trainings is the luck of the cases, which resampling counts too.
            counted_twice += (sample.resampled - sample.observed).var(axis=1, ddof=1).mean() / trainings
    repeated = len(parts) == len(samples)
    if groups > 1:
        over_cases = np.sum([sample.resampled.mean(axis=1) for sample in samples], axis=0).var(ddof=1)
        parts.append((max(over_cases - counted_twice, 0) * groups / (groups - 1), groups - 1))
    variance = sum(part for part, _ in parts)
    mean = settled(sum(sample.observed.mean() for sample in samples))
    return Estimate(mean, settled(np.sqrt(variance)), _freedom(parts), groups, repeated)


def _freedom(parts: list[tuple[float, int]]) -> float:
    """Welch and Satterthwaite's degrees of freedom for a sum of variances."""
    weights = [(part * freedom / special.chdtri(freedom, 1 - CAUTION), freedom) for part, freedom in parts]
    spread = sum(weight**2 / freedom for weight, freedom in weights)
    return float(sum(weight for weight, _ in weights) ** 2 / spread) if spread else 1.0


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Adjusted p-values. `family` counts tests that were implied as well as those that were made."""
    order = np.argsort(p_values, kind="stable")
    factors = max(family, len(order)) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * factors)
    return adjusted.clip(max=1).tolist()


def verdict(gap: Estimate, adjusted_p: float, margin: float) -> Verdict:
    if not gap.testable or gap.interval is None:
        return "no verdict"
    low, high = gap.interval
    if -margin < low and high < margin:
        return "within the margin" if gap.groups >= MIN_GROUPS_FOR_TIE else "inconclusive"
    if adjusted_p < ALPHA:
        return "better" if gap.mean > 0 else "worse"
    return "inconclusive"


def rank_shares(samples: Sequence[Sample]) -> np.ndarray:
    """Networks × ranks: how often each takes each rank when cases and trainings are both resampled."""
    random = np.random.RandomState(1)
    shared = random.random_sample((RESAMPLES, max(len(sample.observed) for sample in samples)))
    scores = []
    for sample in samples:
        trainings = len(sample.observed)
        chance = shared[:, :trainings] if sample.by_fold else random.random_sample((RESAMPLES, trainings))
        scores.append(np.take_along_axis(sample.resampled, (chance * trainings).astype(int), axis=1).mean(axis=1))
    # Ties are broken by lot, so that the order of a study's networks favours none.
    order = np.lexsort((random.random_sample((len(samples), RESAMPLES)), -np.round(scores, 12)), axis=0)
    return np.array([np.bincount(ranks, minlength=len(samples)) for ranks in order.argsort(axis=0)]) / RESAMPLES
