"""Where a network's parameters and products lie, counted from its modules."""

from dataclasses import replace

import numpy as np

from lightseg.records.cost import Stage
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import COLOURS, COLUMN, PAGE, Picture, canvas, finish, wrapped
from lightseg.reporting.figures.plan import Job
from lightseg.reporting.names import titles_of
from lightseg.reporting.sheet import number

MAX_NETWORKS, PER_ROW, MAX_STAGES = 8, 4, 16


def stages(job: Job, costs: Costs) -> Picture | None:
    cells = list({cell.model: cell for cell in job.cells if costs.stored(cell)}.values())
    titles = titles_of([replace(cell, recipe_name="") for cell in cells])
    counted = {title: costs.stored(cell)[0] for title, cell in zip(titles, cells, strict=True)}
    shown = list(counted.items())[:MAX_NETWORKS]
    if not shown:
        return None
    columns = min(len(shown), PER_ROW)
    rows = -(-len(shown) // columns)
    listed = [_largest(cost.stages) for _, cost in shown]
    figure = canvas(COLUMN if columns == 1 else PAGE, rows * (1.1 + 0.14 * max(map(len, listed))) + 0.2)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes, (name, cost), parts in zip(panels, shown, listed, strict=False):
        positions = np.arange(len(parts))
        for offset, field, colour in ((-0.2, "params", COLOURS[0]), (0.2, "macs", COLOURS[4])):
            shares = [100 * getattr(stage, field) / max(getattr(cost, field), 1) for stage in parts]
            axes.barh(positions + offset, shares, 0.4, color=colour)
        axes.set_yticks(positions, _short([stage.name for stage in parts]), fontsize=6.5)
        totals = f"{number(cost.params / 1e6).text} M, {number(cost.macs / 1e9).text} GMACs"
        axes.set_title(f"{wrapped(name, 96 // columns if columns > 1 else 48)}\n{totals}", fontsize=7, loc="right")
        axes.set(xlabel="Share (%)", ylim=(len(parts) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    for axes in panels[len(shown) :]:
        axes.set_axis_off()
    figure.legend(panels[0].containers, ["Parameters", "Compute"], loc="outside lower center", ncols=2)
    size = "×".join(map(str, shown[0][1].input_shape))
    caption = f"Counted from the modules for an input of {size}, in the order in which they run."
    caption += f" The first {MAX_NETWORKS} networks are shown." if len(counted) > len(shown) else ""
    return finish(figure, job.name, "Parameters and compute by stage", caption)


def _short(names: list[str]) -> list[str]:
    """Without the path that the nested ones share, such as `body.0.`."""
    paths = {name.rsplit(".", 2)[0] for name in names if name.count(".") > 2}
    shared = f"{paths.pop()}." if len(paths) == 1 else ""
    return [name.removeprefix(shared)[-18:] for name in names]


def _largest(parts: list[Stage]) -> list[Stage]:
    """Where there are too many to read, the smallest are summed."""
    if len(parts) <= MAX_STAGES:
        return parts
    params, macs = (max(sum(getattr(stage, field) for stage in parts), 1) for field in ("params", "macs"))
    rest = sorted(parts, key=lambda stage: -max(stage.params / params, stage.macs / macs))[MAX_STAGES - 1 :]
    summed = Stage(name="the rest", params=sum(each.params for each in rest), macs=sum(each.macs for each in rest))
    return [*(stage for stage in parts if stage not in rest), summed]
