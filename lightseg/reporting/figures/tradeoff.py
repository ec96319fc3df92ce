"""Accuracy against parameters or latency, with the Pareto front."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lightseg.reporting.comparison import contenders, part_name
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import COLOURS, COLUMN, GREY, PAGE, Picture, canvas, finish, wrapped
from lightseg.reporting.figures.labelling import label_points
from lightseg.reporting.figures.plan import Job, unfinished
from lightseg.reporting.layout import SCORE_TITLES
from lightseg.reporting.names import titles_of

MAX_NARROW, MAX_LABELS = 100, 24  # letters in all labels, and labels
AXES = {
    "parameters": ("params", "Parameters (M)", "parameters"),
    "latency": ("latency_cpu", "CPU latency (ms)", "CPU latency"),
    "gpu-latency": ("latency_gpu", "GPU latency (ms)", "GPU latency"),
}


def pareto_front(points: Sequence[tuple[float, float]]) -> list[int]:
    """The points that nothing as cheap outscores, from the cheapest."""
    front: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: (points[index][0], -points[index][1])):
        if not front or points[index][1] > points[front[-1]][1]:
            front.append(index)
    return front


def tradeoff(job: Job, costs: Costs) -> Picture | None:
    results = costs.results
    cells = contenders(job.cells, results)
    quantity, against, subject = AXES[job.kind]
    hardware, prices = costs.column(cells, quantity)
    rows = [
        (name, price, 100 * score.mean, 100 * (score.std or 0), gmacs)
        for cell, name, price, gmacs in zip(
            cells, titles_of(cells), prices, costs.column(cells, "gmacs")[1], strict=True
        )
        if price and (score := results.score(cell, results.ranking(cell)))
    ]
    if len(rows) < 2 or (len({row[1] for row in rows}) == 1):  # one network with several recipes trades nothing
        return None
    names, x, y, spread, compute = zip(*rows, strict=True)
    view, points = results.ranking(cells[0]), list(zip(x, y, strict=True))
    front = pareto_front(points)
    figure = canvas(*((COLUMN, 2.8) if sum(max(len(name), 10) for name in names) <= MAX_NARROW else (PAGE, 3.6)))
    axes = figure.subplots()
    steps = np.array(points)[front].repeat(2, axis=0)
    steps = np.column_stack([steps[1:, 0], steps[:-1, 1]])
    axes.plot(*steps.T, color=COLOURS[1], linewidth=0.9, linestyle="--", zorder=1)
    axes.errorbar(x, y, spread, fmt="none", ecolor=GREY, elinewidth=0.6, zorder=2)
    look: dict[str, Any] = {"s": 30, "edgecolors": "black", "linewidths": 0.5, "zorder": 3}
    if all(compute) and len(set(compute)) > 1:
        marks = axes.scatter(x, y, c=compute, cmap="viridis_r", norm=LogNorm(), **look)
        _plain_numbers(figure.colorbar(marks, label="GMACs", aspect=30, pad=0.02).long_axis, compute)
    else:
        axes.scatter(x, y, color=COLOURS[0], **look)
    axes.set(xscale="log", xlabel=against)
    axes.set_ylabel(f"{SCORE_TITLES[view.metric]}, {part_name(view.part)} (%)")
    axes.margins(0.12, 0.14)
    axes.grid()
    _plain_numbers(axes.xaxis, axes.get_xlim())
    shown = range(len(rows)) if len(rows) <= MAX_LABELS else front
    label_points(axes, points, [wrapped(name, 24) if index in shown else "" for index, name in enumerate(names)], steps)
    caption = "Strict protocol; bars are one standard deviation over runs. The dashed line is the Pareto front."
    caption += f" Latency is for one input on {hardware}." if hardware else ""
    caption += f" Left out, since not measured so: {len(cells) - len(rows)}." if len(rows) < len(cells) else ""
    caption += unfinished(cells, results)
    caption += " Only the front is named." if shown is front else ""
    return finish(figure, job.name, f"Accuracy against {subject} on {cells[0].dataset.title}", caption)


def _plain_numbers(axis: Axis, values: Sequence[float]) -> None:
    span = max(values) / min(values)
    # Under a factor of ten, 1, 2 and 5 may leave a single tick.
    axis.set_major_locator(MaxNLocator(5) if span < 10 else LogLocator(subs=(1,) if span > 100 else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
