"""Learning curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import COLOURS, DASHES, PAGE, Picture, canvas, finish, line_style, wrapped
from lightseg.reporting.figures.plan import Job, unfinished
from lightseg.reporting.names import titles_of

MAX_CURVES = len(COLOURS) * len(DASHES)


def learning_curves(job: Job, costs: Costs) -> Picture | None:
    results = costs.results
    trained = [cell for cell in job.cells if any(record.curves.loss for record in results.finished(cell))]
    cells = trained[:MAX_CURVES]
    if not cells:
        return None
    names = [wrapped(label, 38) for label in titles_of(cells)]
    legend_rows = -(-len(cells) // 3) * (1 + max(label.count("\n") for label in names))
    figure = canvas(PAGE, 2.4 + 0.15 * legend_rows)
    left, right = figure.subplots(1, 2)
    for index, cell in enumerate(cells):
        curves = [record.curves for record in results.finished(cell)]
        _band(left, np.arange(len(curves[0].loss)) + 1, [curve.loss for curve in curves], 1, index)
        _band(right, np.array(curves[0].val_epochs), [curve.val_dice for curve in curves], 100, index)
    for axes, label in ((left, "Training loss"), (right, "Validation Dice (%)")):
        axes.set(xlabel="Epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid()
    if not right.lines:
        right.set_axis_off()
    figure.legend(left.lines, names, loc="outside lower center", ncols=3)
    caption = "Lines are means over runs; bands span the lowest to the highest run." + unfinished(cells, results)
    caption += f" The first {MAX_CURVES} networks are shown." if len(trained) > len(cells) else ""
    return finish(figure, job.name, f"Learning curves on {cells[0].dataset.title}", caption)


def _band(axes: Axes, epochs: np.ndarray, runs: list[list[float]], scale: int, index: int) -> None:
    if len(epochs):
        values = scale * np.array([run for run in runs if len(run) == len(epochs)])
        look = line_style(index)
        axes.plot(epochs, values.mean(0), marker="o" if len(epochs) < 4 else None, markersize=3, **look)
        axes.fill_between(epochs, values.min(0), values.max(0), color=look["color"], alpha=0.15, linewidth=0)
