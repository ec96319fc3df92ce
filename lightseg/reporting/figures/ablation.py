"""A panel for each ablation table: its rows' scores, with the paper's beside them."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import COLOURS, COLUMN, GREY, PAGE, Picture, canvas, finish, wrapped
from lightseg.reporting.figures.plan import Job, unfinished
from lightseg.reporting.layout import fill
from lightseg.reporting.names import titles_of
from lightseg.reporting.published import printed_score
from lightseg.reporting.results import View
from lightseg.reporting.scores import papers_metric, rules_of
from lightseg.reporting.tables import TableBuilder
from lightseg.study.recipes import spell
from lightseg.study.runs import Configuration

PER_ROW, MAX_PANELS, MAX_ROWS = 3, 12, 16


def ablation(job: Job, costs: Costs) -> Picture | None:
    wanted = {cell.key for cell in job.cells}
    panels = []
    for builder in (TableBuilder(table, costs.results, costs) for table in job.tables):
        cells = [row[0] for row in builder.rows if row[0].key in wanted]
        cells = [cell for cell in cells if cell.varied or builder.layout.labels]
        for _, group in groupby(cells, key=lambda cell: cell.dataset.name):
            rows = list(group)[:MAX_ROWS]
            panels += [(builder, rows)] if any(map(costs.results.finished, rows)) else []
    panels = panels[:MAX_PANELS]
    if not panels:
        return None
    datasets = list(dict.fromkeys(rows[0].dataset.title for _, rows in panels))
    columns = min(len(panels), PER_ROW)
    lines = -(-len(panels) // columns)
    figure = canvas(COLUMN if columns == 1 else PAGE, 0.7 + 1.9 * lines)
    grid = figure.subplots(lines, columns, squeeze=False).ravel()
    for axes, (builder, rows) in zip(grid, panels, strict=False):
        room = 40 if columns == 1 else 78 // columns
        _panel(axes, builder, rows, room)
        axes.set_title(wrapped(rows[0].dataset.title, room + 6) if len(datasets) > 1 else "")
    for axes in grid[len(panels) :]:
        axes.set_axis_off()
    legend = {label: mark for axes in grid for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if len(legend) > 1:
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=2)
    protocols = " and ".join(dict.fromkeys(builder.protocol for builder, _ in panels))
    caption = f"Mean and one standard deviation over runs, under the {protocols} protocol."
    caption += unfinished([cell for _, rows in panels for cell in rows], costs.results)
    return finish(figure, job.name, f"Ablations on {' and '.join(datasets)}", caption)


def _panel(axes: Axes, builder: TableBuilder, cells: list[Configuration], room: int) -> None:
    results, dataset = builder.results, cells[0].dataset
    view = results.ranking(cells[0])
    theirs = np.full(len(cells), np.nan)
    if builder.protocol == "published":
        view = View(papers_metric("dice", dataset), view.part, rules_of("published", dataset))
        printed = [printed_score(cell, view.metric, view.part, table=builder.table.published) for cell in cells]
        comparable = [
            each if each and each.recipe == cell.recipe else None for each, cell in zip(printed, cells, strict=True)
        ]
        theirs = np.array([each and each.value for each in comparable], dtype=float)
    scores = [results.score(cell, view) for cell in cells]
    means, spreads = 100 * np.array([(score.mean, score.std or 0) if score else (np.nan, 0) for score in scores]).T
    positions = np.arange(len(cells))
    axes.errorbar(positions, means, spreads, fmt="o-", color=COLOURS[0], markersize=3, elinewidth=0.7, label="Measured")
    if not np.isnan(theirs).all():
        axes.plot(positions, theirs, "s--", color=GREY, markerfacecolor="white", markersize=3, label="Published")
    texts = builder.layout.labels
    if texts:
        ticks, title = [" / ".join(fill(text, cell) for text in texts.values()) for cell in cells], " / ".join(texts)
        ticks = ticks if len(set(ticks)) == len(ticks) else titles_of(cells)
    else:
        several = len({cell.network.name for cell in cells}) > 1
        ticks = [cell.model if several else ", ".join(map(spell, cell.varied.values())) for cell in cells]
        title = "" if several else ", ".join(cells[0].varied)
    if len(cells) * (max(map(len, ticks)) + 0.2) > room:
        axes.set_xticks(positions, [tick[:28] for tick in ticks], rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(positions, ticks)
    axes.set(xlabel=wrapped(title, room), ylabel="Dice (%)", xlim=(-0.4, len(cells) - 0.6))
    axes.grid(axis="y")
