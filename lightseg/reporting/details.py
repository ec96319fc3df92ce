"""The tables that every dataset gets besides those that its study declares."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lightseg.records.run import Part
from lightseg.reporting.costs import Costs
from lightseg.reporting.names import is_trained, names_of
from lightseg.reporting.results import Results, View
from lightseg.reporting.scores import STRICT, papers_metric, rules_of
from lightseg.reporting.sheet import NOT_APPLICABLE, Entry, Header, Sheet, counted, labels, mark_best, signed
from lightseg.reporting.tables import VALIDATION_NOTE, TableBuilder, score_entry
from lightseg.study.runs import Configuration, Table

SIZE_NAMES = ("Small", "Medium", "Large")
DEPARTURES = {
    "test-checkpoint": "Checkpoint from test",
    "resized": "Scored resized",
    "centre-crop": "Centre crop",
    "untrained-background": "Untrained background",
    "random-views": "Random views",
}
COST_COLUMNS = (
    *("params", "gmacs", "gmacs_ptflops", "latency_cpu", "latency_onnx", "latency_gpu"),
    *("inference_memory", "train_memory", "train_step", "train_minutes"),
)


def _declared(name: str, title: str, cells: list[Configuration], costs: Costs, **layout: Any) -> Sheet:
    return TableBuilder(Table(name, title, None, tuple(cells), layout), costs.results, costs).sheet()


def cost_sheet(name: str, cells: list[Configuration], costs: Costs) -> Sheet | None:
    cells = list(filter(is_trained, costs.results.chosen(cells)))
    measured = [quantity for quantity in COST_COLUMNS if any(costs.column(cells, quantity)[1])]
    if not measured:
        return None
    if "train_minutes" not in measured:  # then a network costs the same with any recipe
        firsts = {(cell.model, costs.input_of(cell)): cell for cell in reversed(cells)}.values()
        cells = [replace(cell, recipe_name="", sweep=None) for cell in cells if cell in firsts]
    note = "GMACs count every product, and ptflops what it sees, for one input. Latency is the median at batch 1."
    if any(record.training and not record.training.alone for cell in cells for record in costs.results.finished(cell)):
        note += " Runs that shared their device are left out of training times."
    stored = [costs.stored(cell) for cell in cells]
    # A GPU machine's record answers for what a CPU machine's lacks.
    reasons = {
        reason.rstrip(".")
        for records in stored
        for what, reason in (records[0].not_measured.items() if records else ())
        if all(what in cost.not_measured for cost in records)
    }
    note = " ".join([note, *([f"Not measured: {'; '.join(sorted(reasons))}."] if reasons else [])])
    title = f"Cost on {cells[0].dataset.title}"
    return _declared(name, title, cells, costs, columns=["input", *measured], note=note)


def region_sheet(name: str, cells: list[Configuration], costs: Costs) -> Sheet | None:
    regions, view = costs.results.regions(cells[0]), costs.results.ranking(cells[0])
    metrics = [view.metric, *(["false_alarms", "missed"] if view.metric == "dice_lesion" else ["hd95"])]
    columns = [{"show": metric, "region": region, "group": region} for region in regions for metric in metrics]
    title = f"Scores by region on {cells[0].dataset.title}"
    return _declared(name, title, cells, costs, columns=columns) if len(regions) > 1 else None


def sweep_sheet(name: str, cells: list[Configuration], costs: Costs) -> Sheet | None:
    """Validation scores only, so that nobody is tempted to choose on the test set."""
    results, swept = costs.results, [cell for cell in cells if cell.sweep]
    if not swept:
        return None
    winners = set(results.chosen(swept))
    rows = []
    for cell in swept:
        score = results.score(cell, results.ranking(cell, "val"))
        chosen = "yes" if cell in winners and score else NOT_APPLICABLE
        rows.append([Entry(cell.model), Entry(cell.recipe_name), score_entry(score, "dice"), Entry(chosen)])
    headers = [*labels("Network", "Recipe"), Header("Validation Dice"), *labels("Chosen")]
    breaks = {index for index in range(1, len(swept)) if swept[index].model != swept[index - 1].model}
    return Sheet(name, f"The sweep on {cells[0].dataset.title}", headers, rows, [], breaks)


def size_edges(cell: Configuration, results: Results) -> list[float]:
    """The bounds of the thirds of the scored lesions, as shares of the image."""
    part = results.ranking(cell).part
    folds = {record.fold: record for record in results.finished(cell) if part in record.parts}
    sizes = [size for record in folds.values() for size in results.cases(record, part).sizes if size]
    return [0.0, *np.quantile(sizes, [1 / 3, 2 / 3]).tolist(), 1.0] if sizes else []


def size_sheet(name: str, cells: list[Configuration], results: Results) -> Sheet | None:
    edges = size_edges(max(cells, key=lambda cell: len(results.finished(cell))), results)
    if not edges:
        return None
    base = results.ranking(cells[0])
    bounds = (f"≤ {edges[1]:.2%}", f"≤ {edges[2]:.2%}", f"> {edges[2]:.2%}")
    views = {
        Header(f"{size} ({bound})", "Dice by share of the image"): replace(base, metric="dice_lesion", sizes=band)
        for size, bound, band in zip(SIZE_NAMES, bounds, pairwise(edges), strict=True)
    }
    views[Header("Missed (%)")] = replace(base, metric="missed")
    if base.metric == "dice_lesion":
        views[Header("False alarms (%)")] = replace(base, metric="false_alarms")
    columns = []
    for view in views.values():
        columns.append([score_entry(results.score(cell, view), view.metric, NOT_APPLICABLE) for cell in cells])
        if view.sizes:
            mark_best(columns[-1], highest=True)
    rows = [[Entry(label), *entries] for label, *entries in zip(names_of(cells), *columns, strict=True)]
    notes = [
        "Strict protocol; each size holds a third of the cases with a lesion.",
        "Missed: lesions with no pixel found. False alarms: empty references with any pixel marked.",
        *[VALIDATION_NOTE] * (base.part == "val"),
    ]
    return Sheet(name, f"Scores by lesion size on {cells[0].dataset.title}", [*labels("Network"), *views], rows, notes)


def protocol_sheet(name: str, cells: list[Configuration], results: Results) -> Sheet | None:
    """The gap between the protocols mixes several causes, so each gets its column."""
    tested = [cell for cell in cells if "test" in results.parts(cell)]
    if "published" not in results.study.protocols or not tested:
        return None
    dataset = tested[0].dataset
    parts = {record.fold: record.parts["test"] for cell in tested for record in results.finished(cell)}
    steps = [_steps(cell, results.finished(cell)[0].parts["test"]) for cell in tested]
    order = ["Related cases kept", *DEPARTURES.values(), "Empty scores 0", "Pooled"]
    titles = [title for title in order if any(title in each for each in steps)]
    rows = []
    for label, cell, views in zip(names_of(tested), tested, steps, strict=True):
        scores = [results.score(cell, view) for view in (View(), *views.values())]
        changes = {
            title: 100 * (after.mean - before.mean)
            for title, (before, after) in zip(views, pairwise(scores), strict=True)
            if before and after
        }
        shown = [Entry(signed(changes[t]), changes[t]) if t in changes else Entry(NOT_APPLICABLE) for t in titles]
        first, last = (score_entry(score, "dice", NOT_APPLICABLE) for score in (scores[0], scores[-1]))
        rows.append([Entry(label), first, *shown, last])
    headers = [*labels("Network"), Header("Strict"), *(Header(title, "Each step adds") for title in titles)]
    related, total = (sum(len(getattr(part, field)) for part in parts.values()) for field in ("related", "cases"))
    notes = [
        "Test Dice in percent; the steps apply from left to right.",
        f"{related} of {counted(total, 'test case')} have a relative in training. Keeping them also changes which "
        "cases are scored, so that step is not leakage alone.",
    ]
    title = f"What the published protocol adds on {dataset.title}"
    return Sheet(name, title, [*headers, Header("Published")], rows, notes)


def _steps(cell: Configuration, part: Part) -> dict[str, View]:
    rules = replace(STRICT, keep_related=True)
    steps = {"Related cases kept": View(rules=rules)}
    for index, scoring in enumerate(part.scorings[1:], 1):
        steps[DEPARTURES[scoring.departures[-1]]] = View(rules=replace(rules, scoring=index))
    final = rules_of("published", cell.dataset)
    if final.empty_scores_zero:
        steps["Empty scores 0"] = View(rules=final)
    if (metric := papers_metric("dice", cell.dataset)) != "dice":
        steps["Pooled"] = View(metric, rules=final)
    return steps


def retrained_sheet(results: Results, first: Results) -> Sheet:
    rows = []
    for cell in results.cells:
        view = first.ranking(cell) if first.finished(cell) else results.ranking(cell)
        scores = [source.score(cell, view) for source in (results, first)]
        change = 100 * (scores[0].mean - scores[1].mean) if scores[0] and scores[1] else None
        names = [Entry(cell.dataset.title), Entry(cell.model), Entry(cell.recipe_name)]
        gap = Entry(NOT_APPLICABLE) if change is None else Entry(signed(change), change)
        rows += [[*names, *(score_entry(score, "dice") for score in scores), gap]] if any(scores) else []
    headers = labels("Dataset", "Network", "Recipe") + [Header(t) for t in ("Retrained", "First records", "Difference")]
    notes = ["Dice under the strict protocol. The rest of this report shows the retrained runs alone."]
    return Sheet("retrained-runs", "Your runs beside the first records", headers, rows, notes)
