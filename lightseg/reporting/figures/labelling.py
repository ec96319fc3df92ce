"""Puts a label beside each point of a scatter plot, clear of the others."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from lightseg.reporting.figures.canvas import GREY

# In points. A label at any but the first distance gets a line to its point.
DISTANCES = (6, 14, 24, 36, 50, 66)
DIRECTIONS = [(np.cos(angle), np.sin(angle)) for angle in np.radians([0, 180, 90, 270, 45, 135, 315, 225])]
MARKER_RADIUS = 4


def label_points(axes: Axes, points: list[tuple[float, float]], labels: list[str], path: np.ndarray) -> None:
    """Call it last: it fixes the figure's layout. An empty label leaves its point bare; `path` is a line to avoid."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    unit = figure.dpi / 72
    centres = axes.transData.transform(points)
    markers = [Bbox([centre, centre]).padded(MARKER_RADIUS * unit) for centre in centres]
    boxes: list[Bbox] = []
    leaders = [np.linspace(start, end, 100) for start, end in pairwise(axes.transData.transform(path))]
    crowding = [np.sort(np.hypot(*(centres - centre).T))[:3].sum() for centre in centres]
    for index in np.argsort(crowding, kind="stable"):
        if not labels[index]:
            continue
        text = axes.text(0, 0, labels[index], fontsize=6.5, ha="center", va="center", zorder=4)
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.4})
        half = np.divide(text.get_window_extent().size, 2)
        others = [marker for other, marker in enumerate(markers) if other != index]
        options = []
        for distance in DISTANCES:
            for direction in DIRECTIONS:
                anchor = centres[index] + np.multiply(direction, distance * unit)
                middle = anchor + np.sign(np.round(direction, 3)) * half
                box = Bbox([middle - half, middle + half]).padded(0.7 * unit)
                line = np.linspace(centres[index], anchor, 12)[2:]
                inside = axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max)
                crossed = 5 * sum(each.count_contains(line) > 0 for each in boxes)
                crossed += sum(box.count_contains(each) > 0 for each in leaders)
                # Next to another point, a label would read as that one's.
                near = box.padded(2 * unit).count_overlaps(others)
                clashes = box.count_overlaps(boxes + others) + 3 * (not inside)
                cost = 1000 * clashes + 15 * crossed + 12 * near + distance
                options.append((cost, distance, anchor, middle, box, line))
            if min(option[0] for option in options) <= distance:
                break
        _, distance, anchor, middle, box, line = min(options, key=lambda option: option[0])
        text.set_position(tuple(axes.transData.inverted().transform(middle)))
        boxes.append(box)
        if distance > DISTANCES[0]:
            leaders.append(line)
            ends = axes.transData.inverted().transform([centres[index], anchor])
            axes.plot(*ends.T, color=GREY, linewidth=0.4, zorder=1, scalex=False, scaley=False)
