"""From a record's counts to scores, under a protocol or any step between the two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lightseg.records import overlap
from lightseg.records.run import Part
from lightseg.study.datasets import Dataset
from lightseg.study.runs import Protocol

METRICS = ("dice", "iou", "dice_pooled", "iou_pooled", "hd95", "surface_dice")
# Shown where some references are empty, because there predicting nothing earns a plain Dice of 1.
LESION_METRICS = ("dice_lesion", "false_alarms", "missed")


@dataclass(frozen=True)
class Rules:
    scoring: int = 0  # index into the part's scorings
    keep_related: bool = False
    empty_scores_zero: bool = False


STRICT = Rules()


def rules_of(protocol: Protocol, dataset: Dataset) -> Rules:
    # Of the two papers, only the 3D one gives an empty reference a score of 0.
    return STRICT if protocol == "strict" else Rules(-1, True, dataset.axes == 3)


def papers_metric(metric: str, dataset: Dataset) -> str:
    """What the papers mean by `dice` or `iou` on this dataset."""
    return f"{metric}_pooled" if dataset.published_dice == "pooled" and metric in ("dice", "iou") else metric


class Cases:
    """The scored cases of one part of one run. Arrays are regions × cases."""

    def __init__(self, part: Part, rules: Rules) -> None:
        left_out = set() if rules.keep_related else set(part.related)
        kept = [index for index, case in enumerate(part.cases) if case not in left_out]
        regions = part.scorings[rules.scoring].regions
        self.names = [part.cases[index] for index in kept]
        self.regions = list(regions)
        # Named after its first case, so that every fold and machine gives a group the same name.
        first = {group: case for case, group in sorted(zip(part.cases, part.groups, strict=True), reverse=True)}
        self.groups = [first[part.groups[index]] for index in kept]
        self.elements = np.array(part.elements)[kept]
        self.values: dict[str, np.ndarray] = {}
        for name in ("tp", "fp", "fn", "hd95", "surface_dice"):
            stored = [getattr(scores, name) for scores in regions.values()]
            if None not in stored:
                self.values[name] = np.array(stored)[:, kept]
        tp, fp, fn = self.counts
        self.values |= {"dice": overlap.dice(tp, fp, fn), "iou": overlap.iou(tp, fp, fn)}
        self.has_lesion = tp + fn > 0
        if rules.empty_scores_zero:
            for name in self.values.keys() & {"dice", "iou", "surface_dice"}:
                self.values[name] = self.values[name] * self.has_lesion

    @property
    def counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.values["tp"], self.values["fp"], self.values["fn"]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Of each case's largest region, as a share of its image. Meaningful under the strict rules."""
        tp, _, fn = self.counts
        return (tp + fn).max(axis=0) / self.elements

    def terms(self, metric: str, region: str | None = None) -> tuple[np.ndarray, np.ndarray] | None:
        """Numerators and denominators: a score is the mean over rows of the ratio of their sums over cases."""
        rows = slice(None) if region is None else [self.regions.index(region)]
        tp, fp, fn = (count[rows] for count in self.counts)
        lesion = self.has_lesion[rows]
        if metric == "dice_pooled":
            return 2 * tp, 2 * tp + fp + fn
        if metric == "iou_pooled":
            return tp, tp + fp + fn
        if metric == "false_alarms":
            return (~lesion & (fp > 0)).sum(0, keepdims=True), (~lesion).sum(0, keepdims=True)
        if metric == "missed":
            return (lesion & (tp == 0)).sum(0, keepdims=True), lesion.sum(0, keepdims=True)
        if metric == "dice_lesion":
            return self.values["dice"][rows] * lesion, lesion
        if metric not in self.values:
            return None
        return self.values[metric][rows].mean(0, keepdims=True), np.ones((1, len(self.names)))
