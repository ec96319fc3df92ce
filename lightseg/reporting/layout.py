"""How a study declares the look of a table: its `layout`."""

from string import Template
from typing import Any, Literal

from pydantic import field_validator, model_validator

from lightseg.errors import LightsegError, suggestion
from lightseg.reporting.costs import QUANTITIES
from lightseg.study.base import Settings, validate
from lightseg.study.runs import Configuration, Protocol, Table

SCORE_TITLES = {
    "dice": "Dice",
    "iou": "IoU",
    "dice_pooled": "Pooled Dice",
    "iou_pooled": "Pooled IoU",
    "hd95": "HD95",
    "surface_dice": "Surface Dice",
    "dice_lesion": "Dice on lesions",
    "false_alarms": "False alarms",
    "missed": "Missed",
    "paper_dice": "Dice",  # pooled, or the mean over cases, as the paper has it on that dataset
    "paper_iou": "IoU",
    "soft_dice": "Soft Dice",
}
TITLES = SCORE_TITLES | {name: quantity.title for name, quantity in QUANTITIES.items()} | {"input": "Input"}


class Column(Settings):
    show: str
    title: str | None = None
    group: str = ""
    part: Literal["val", "test"] | None = None
    protocol: Protocol | None = None
    region: str | None = None
    label: str | None = None  # with `show: label`: a text column among the numbers

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"show": given} if isinstance(given, str) else given

    @field_validator("show")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in TITLES and name != "label":
            raise ValueError(f"there is no column '{name}'. {suggestion(name, TITLES)}")
        return name


class Layout(Settings):
    kind: Literal["scores", "splits"] = "scores"
    labels: dict[str, str] = {}  # header → text with $placeholders
    columns: tuple[Column, ...] = ()
    across: Literal["dataset", "fold"] | None = None  # score columns repeat for each
    versus: str | None = None  # a table whose rows, in order, give the differences
    protocol: Protocol | None = None
    note: str | None = None


def layout_of(table: Table) -> Layout:
    return validate(Layout, table.layout, f"Table {table.name}: layout")


def fill(text: str, cell: Configuration) -> str:
    """`$model`, `$title`, `$dataset`, `$recipe`, any option of the network, `$width` and the keys of its `row`."""
    options = cell.network.options
    known = options | cell.varied | {"model": cell.model, "title": cell.network.title}
    known |= {"dataset": cell.dataset.title, "recipe": cell.recipe_name}
    if isinstance(options.get("widths"), list):
        known["width"] = options["widths"][0]
    known |= cell.row
    try:
        return Template(text).substitute({key: _spelt(key, value) for key, value in known.items()})
    except (KeyError, ValueError):
        names = ", ".join(f"${name}" for name in known)
        raise LightsegError(f"The label '{text}' does not fit {cell.model}. It may use {names}, and $$.") from None


def _spelt(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return key.upper() if value else "–"
    return f"{value:g}" if isinstance(value, float) else str(value)
