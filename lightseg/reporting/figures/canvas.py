"""The look that all figures share, and their files."""

import io
import textwrap
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Inches: one column of a two-column paper, and the whole page.
COLUMN, PAGE = 3.5, 7.2
DPI = 200
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
GREY = "#666666"
STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "font.family": "DejaVu Sans",
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "text.parse_math": False,  # a name with $ in it stays text
    "text.usetex": False,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    caption: str
    png: bytes
    pdf: bytes
    wide: bool


def style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


def canvas(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def finish(figure: Figure, name: str, title: str, caption: str) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        # The tables hold the name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(png, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Producer": None, "Creator": None})
    return Picture(name, title, caption, png.getvalue(), pdf.getvalue(), figure.get_figwidth() > COLUMN)
