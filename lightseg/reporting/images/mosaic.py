"""Lays out tiles of scans and masks as one picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from lightseg.reporting.figures.canvas import COLOURS, DPI, PAGE, wrapped

SIDE, GAP = 208, 4  # pixels
CLASS_COLOURS = np.array([to_rgb(COLOURS[index]) for index in (5, 4, 2, 3, 0, 1)])


def showing_slice(label: np.ndarray) -> tuple[slice | int, ...]:
    """All of a 2D case; of a volume, the slice across its last axis with the most labelled voxels."""
    if label.ndim == 2:
        return np.s_[:, :]
    areas = np.count_nonzero(label, axis=(0, 1))
    return np.s_[:, :, int(areas.argmax()) if areas.any() else len(areas) // 2]


def upright(plane: np.ndarray, axes: int) -> np.ndarray:
    """A volume's first axis runs across the page, and its slice is padded to keep its shape."""
    if axes == 2:
        return plane
    return np.pad(plane.T, [(gap // 2, gap - gap // 2) for gap in (max(plane.shape) - n for n in plane.T.shape)])


def scan_tile(image: np.ndarray, where: tuple[slice | int, ...]) -> np.ndarray:
    """RGB from 0 to 1. Anything but a colour photo shows its first channel."""
    if image.dtype == np.uint8:
        planes = image if len(image) == 3 else image[[0, 0, 0]]
    else:
        plane = image[0][where].astype(float)
        body = plane != 0
        low, high = np.percentile(plane[body], [0.5, 99.5]) if body.any() else (0, 1)
        grey = 255 * body * ((plane - low) / max(high - low, 1e-6)).clip(0, 1)
        planes = np.stack([upright(grey, image.ndim - 1).astype(np.uint8)] * 3)
    return np.asarray(Image.fromarray(np.moveaxis(planes, 0, -1)).resize((SIDE, SIDE), Image.Resampling.BILINEAR)) / 255


def mask_tile(plane: np.ndarray, axes: int) -> np.ndarray:
    return np.asarray(Image.fromarray(upright(plane, axes)).resize((SIDE, SIDE), Image.Resampling.NEAREST))


def painted(scan: np.ndarray, mask: np.ndarray, outline: np.ndarray | None = None) -> np.ndarray:
    """`mask` in colour on the scan, and the outer edge of `outline` in white."""
    colours = CLASS_COLOURS[(mask.astype(int) - 1) % len(CLASS_COLOURS)]
    tile = np.where(mask[..., None] > 0, 0.3 * scan + 0.7 * colours, scan)
    if outline is not None:
        # Black beside the white, so that the line shows on bright skin too.
        for reach, shade in ((2, 0), (1, 1)):
            padded = np.pad(outline > 0, reach, mode="edge")
            across, along = padded[reach:-reach], padded[:, reach:-reach]
            tile[(along[: -2 * reach] != along[2 * reach :]) | (across[:, : -2 * reach] != across[:, 2 * reach :])] = (
                shade
            )
    return tile


def mosaic(
    tiles: Sequence[Sequence[np.ndarray]],
    columns: Sequence[str] = (),
    rows: Sequence[str] = (),
    corners: Sequence[Sequence[str]] = (),
    classes: Sequence[str] = (),
) -> Figure:
    """`corners` are written on the tiles; `classes` get a legend if there are several."""
    pitch, count = SIDE + GAP, max(map(len, tiles))
    canvas = np.ones((len(tiles) * pitch - GAP, count * pitch - GAP, 3))
    for y, row in enumerate(tiles):
        for x, tile in enumerate(row):
            canvas[y * pitch : y * pitch + SIDE, x * pitch : x * pitch + SIDE] = tile
    left, top = 0.42 if rows else 0.02, 0.32 if columns else 0.02
    bottom = 0.05 + 0.17 * -(-len(classes) // 5) if len(classes) > 1 else 0.02
    width = min(PAGE - left - 0.02, 1.15 * count)
    height = width * canvas.shape[0] / canvas.shape[1]
    figure = Figure(figsize=(PAGE, height + top + bottom), dpi=DPI)
    start = left + (PAGE - left - width) / 2
    total = figure.get_figheight()
    axes = figure.add_axes((start / PAGE, bottom / total, width / PAGE, height / total))
    axes.imshow((255 * canvas).astype(np.uint8))
    axes.set_axis_off()
    for x, title in enumerate(columns):
        axes.text(x * pitch + SIDE / 2, -GAP, title, ha="center", va="bottom", fontsize=6.5)
    for y, title in enumerate(rows):
        place: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor", "ha": "center", "va": "bottom"}
        axes.text(-2 * GAP, y * pitch + SIDE / 2, wrapped(title, 20), fontsize=6.5, **place)
    box = {"facecolor": "black", "alpha": 0.7, "edgecolor": "none", "pad": 1}
    for y, texts in enumerate(corners):
        for x, text in enumerate(texts):
            axes.text(x * pitch + 4, y * pitch + 4, text, color="white", fontsize=6, va="top", bbox=box)
    if len(classes) > 1:
        patches = [Patch(color=CLASS_COLOURS[index % len(CLASS_COLOURS)]) for index in range(len(classes))]
        figure.legend(patches, classes, loc="lower center", ncols=5, borderaxespad=0, labelspacing=0.2)
    return figure


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2 - 1]}…{name[-length // 2 :]}"
