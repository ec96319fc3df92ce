"""`lightseg score`"""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lightseg.errors import LightsegError

if TYPE_CHECKING:
    from lightseg.study.sources import Reading

TITLES = {"dice": "Dice", "dice_pooled": "Pooled", "iou": "IoU", "surface_dice": "Surface Dice", "hd95": "HD95"}


def score(
    predictions: Annotated[Path, typer.Argument(help="Any tool's masks: a folder, an archive or one file.")],
    references: Annotated[Path, typer.Argument(help="The true masks, under the same names.")],
    regions: Annotated[
        str | None, typer.Option(help="brats (labels 1, 2, 4), or unions of classes such as '{organ: [1, 2]}'.")
    ] = None,
    labels: Annotated[str | None, typer.Option(help="What the values mean, such as '{liver: 128}'.")] = None,
    threshold: Annotated[bool, typer.Option("--threshold", help="The masks are one class with soft edges.")] = False,
    tolerance: Annotated[float, typer.Option(help="Of surface Dice, in millimetres or pixels.")] = 1.0,
    subset: Annotated[bool, typer.Option("--subset", help="Leave out references without a prediction.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every case's scores, as JSON.")] = False,
) -> None:
    """Score any tool's masks: Dice, IoU, HD95 and surface Dice."""
    from lightseg.evaluation.mask_scores import as_table, score_masks
    from lightseg.study.storage import cores

    if not 0 <= tolerance < math.inf:
        raise LightsegError(f"--tolerance {tolerance} must be a length of 0 or more.")
    reading = _reading(regions, labels, threshold)
    table = as_table(score_masks(predictions, references, reading, tolerance, subset, cores()))
    if as_json:
        print(json.dumps(table))
    else:
        _show(table["summary"])


def _reading(regions: str | None, labels: str | None, threshold: bool) -> "Reading":
    import yaml

    from lightseg.study.base import validate
    from lightseg.study.sources import Reading, catalogue

    brats = regions is not None and regions.lower() == "brats"
    given = catalogue()["brats2021"].reading.declared if brats else {}
    for name, text in ("regions", None if brats else regions), ("labels", labels):
        if text is None:
            continue
        try:
            given[name] = yaml.safe_load(text)
        except (yaml.YAMLError, RecursionError):
            given[name] = None
        if not isinstance(given[name], dict | list):
            example = "brats or '{organ: [1, 2]}'" if name == "regions" else "'{liver: 1, tumour: 2}'"
            raise LightsegError(f"--{name} {text} is not understood. Write it as in {example}.")
    return validate(Reading, given | {"threshold": threshold}, "score")


def _show(summary: dict[str, Any]) -> None:
    regions = summary["regions"]
    rows = [*regions.items(), *[("Mean", summary)] * (len(regions) > 1)]
    width = max(len(name) for name in ["Region", *regions])
    print(f"{'Region':{width}}", *(f"{title:>13}" for title in TITLES.values()))
    for name, scores in rows:
        print(f"{name:{width}}", *(f"{scores[metric]:13.{2 if metric == 'hd95' else 4}f}" for metric in TITLES))
    print(f"\nCases: {summary['cases']:,}. Pooled is the Dice of all cases at once; HD95 is in millimetres or pixels.")
    for name, own in regions.items():
        if own["empty_references"] or own["missed"]:
            empty = f"empty references: {own['empty_references']}, of which false alarms: {own['false_alarms']}"
            print(f"{name}: {empty}; missed: {own['missed']}.")
