"""Scores for files of masks against files of references. Never imports torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lightseg.data.classes import Labels, infer_labels, lookup, regions_of
from lightseg.data.files import pair_masks, read_pair
from lightseg.data.masks import Shade, run_lengths
from lightseg.errors import LightsegError
from lightseg.evaluation.metrics import Match, compare
from lightseg.records.overlap import dice, iou
from lightseg.study.datasets import problem_report
from lightseg.study.sources import Reading
from lightseg.threads import in_threads

R = TypeVar("R")
Matches = dict[str, dict[str, Match]]  # by case, then by region


class _Held(NamedTuple):
    """A mask as runs, kept until all are read and their classes are known."""

    name: str
    shades: tuple[Shade, ...]
    shape: tuple[int, ...]
    indices: np.ndarray
    lengths: np.ndarray


def score_masks(
    predictions: Path, references: Path, reading: Reading, tolerance: float, subset: bool, workers: int
) -> Matches:
    """With `subset`, references without a prediction are left out. All bad files are named at once."""
    pairs = pair_masks(predictions, references, subset)

    def each_case(work: Callable[[str], R]) -> dict[str, R]:
        def attempt(case: str) -> R | LightsegError:
            try:
                return work(case)
            except LightsegError as error:
                return error

        results: dict[str, Any] = dict(zip(pairs, in_threads(attempt, pairs, workers), strict=True))
        if problems := [str(result) for result in results.values() if isinstance(result, LightsegError)]:
            raise LightsegError(problem_report(str(predictions), problems, shown=None))
        return results

    def read(case: str) -> tuple[list[_Held], tuple[float, ...]]:
        *masks, spacing = read_pair(pairs[case], reading)
        names = str(pairs[case].prediction), " with ".join(map(str, pairs[case].references))
        both = zip(names, masks, strict=True)
        return [
            _Held(name, mask.shades, mask.indices.shape, *run_lengths(mask.indices)) for name, mask in both
        ], spacing

    held = each_case(read)
    labels = reading.labels or _labels([mask for masks, _ in held.values() for mask in masks])
    regions = regions_of(labels, reading.regions)

    def match(case: str) -> dict[str, Match]:
        masks, spacing = held[case]
        prediction, reference = (
            lookup(mask.shades, labels, mask.name)[mask.indices].repeat(mask.lengths).reshape(mask.shape)
            for mask in masks
        )
        return compare(prediction, reference, regions, spacing, tolerance)

    return each_case(match)


def _labels(masks: list[_Held]) -> Labels:
    kinds = {mask.shades for mask in masks}
    if not any(shade.value for shades in kinds for shade in shades):
        return {"background": (0,), "foreground": (1,)}
    try:
        return infer_labels(kinds, len(masks[0].shape))
    except LightsegError as error:
        raise LightsegError(f"In all, {error} Here those settings are --labels '{{…}}' and --threshold.") from None


def as_table(matches: Matches) -> dict[str, Any]:
    """What `lightseg score --json` prints. As in a report, the summary is the mean over the regions' own."""
    regions = list(next(iter(matches.values())))
    values = np.array([list(own.values()) for own in matches.values()], float)  # cases × regions × a match's fields
    tp, fp, fn, hd95, surface_dice = np.moveaxis(values, -1, 0)
    scores = {"dice": dice(tp, fp, fn), "iou": iou(tp, fp, fn), "hd95": hd95, "surface_dice": surface_dice}
    rows = [
        {"case": case, "region": region} | {metric: float(own[row, column]) for metric, own in scores.items()}
        for row, case in enumerate(matches)
        for column, region in enumerate(regions)
    ]
    totals = tp.sum(0), fp.sum(0), fn.sum(0)
    means = {metric: own.mean(0) for metric, own in scores.items()}
    means |= {"dice_pooled": dice(*totals), "iou_pooled": iou(*totals)}
    empty = tp + fn == 0
    counts = {"empty_references": empty, "false_alarms": empty & (fp > 0), "missed": ~empty & (tp == 0)}
    by_region = {
        region: {metric: float(own[column]) for metric, own in means.items()}
        | {name: int(own[:, column].sum()) for name, own in counts.items()}
        for column, region in enumerate(regions)
    }
    summary = {metric: float(own.mean()) for metric, own in means.items()}
    return {"cases": rows, "summary": summary | {"cases": len(matches), "regions": by_region}}
