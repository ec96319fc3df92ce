"""The three tidy files. Scores run from 0 to 1."""

import os
from collections.abc import Iterable, Iterator
from itertools import product, repeat
from typing import Any

from lightseg.reporting import published
from lightseg.reporting.formats import DECIMALS, csv_text, csv_value
from lightseg.reporting.names import recipe_of
from lightseg.reporting.results import Results, View
from lightseg.reporting.scores import LESION_METRICS, METRICS, rules_of
from lightseg.study.runs import Configuration

LABELS = ("dataset", "model", "recipe")
PER_CASE = ("tp", "fp", "fn", "dice", "iou", "hd95", "surface_dice")
Rows = Iterator[tuple[Any, ...]]


def _labels(cell: Configuration) -> tuple[str, str, str]:
    return cell.dataset.name, cell.model, recipe_of(cell)


def summary(results: Results) -> Rows:
    yield (*LABELS, "protocol", "part", "region", "metric", "mean", "std", "ci_low", "ci_high", "runs", "published")
    for cell in results.cells:
        regions = results.regions(cell)
        # With one region, its rows are the overall ones.
        shown = [(regions[0], None)] if len(regions) == 1 else [*zip(regions, regions, strict=True), ("mean", None)]
        metrics = METRICS + (LESION_METRICS if results.has_empty_references(cell.dataset) else ())
        for protocol, part, (name, region), metric in product(
            results.study.protocols, results.parts(cell), shown, metrics
        ):
            view = View(metric, part, rules_of(protocol, cell.dataset), region)
            score, estimate = results.score(cell, view), results.estimate(cell, view)
            if score is None or estimate is None:
                continue
            top = float("inf") if metric == "hd95" else 1.0
            low, high = [min(max(end, 0.0), top) for end in estimate.interval] if estimate.interval else [None, None]
            comparable = protocol == "published" and region is None
            printed = published.printed_score(cell, metric, part) if comparable else None
            theirs = printed.value / 100 if printed and printed.value is not None else None
            place = (*_labels(cell), protocol, part, name, metric)
            yield *place, score.mean, score.std, low, high, len(score.values), theirs


def runs(results: Results) -> Rows:
    yield (*LABELS, "seed", "fold", "train_seconds", "device", "weights")
    for cell in results.cells:
        for run in cell.runs:
            if record := results.record(run):
                weights = results.store.weights(run)
                path = os.path.relpath(weights) if weights.is_file() else None
                seconds = record.training.seconds if record.training else None
                yield *_labels(cell), run.seed, run.fold, seconds, record.provenance.device, path


def cases(results: Results, anonymous: bool) -> Iterator[str]:
    """As CSV text, a piece at a time: the papers' tables have 700,000 rows."""
    yield csv_text([(*LABELS, "protocol", "seed", "fold", "case", "region", *PER_CASE)])
    shown: dict[tuple[str, str], str] = {}
    for cell in results.cells:
        for protocol, record in product(results.study.protocols, results.finished(cell)):
            if "test" not in record.parts:
                continue
            scored = results.cases(record, "test", rules_of(protocol, cell.dataset))
            keys = [(cell.dataset.name, name) for name in scored.names]
            for key in (key for key in keys if key not in shown):
                shown[key] = f"case-{len(shown) + 1}" if anonymous else csv_value(key[1])
            run = [repeat(csv_value(value)) for value in (*_labels(cell), protocol, record.seed, record.fold)]
            for index, region in enumerate(scored.regions):
                values = {key: rows[index].round(DECIMALS).tolist() for key, rows in scored.values.items()}
                columns: list[Iterable[Any]] = [map(shown.get, keys), repeat(csv_value(region))]
                columns += [values.get(key, repeat(None)) for key in PER_CASE]
                yield csv_text(zip(*run, *columns, strict=False), safe=True)
