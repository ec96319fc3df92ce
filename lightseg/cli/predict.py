"""`lightseg predict`"""

from pathlib import Path
from typing import Annotated

import typer

from lightseg.errors import LightsegError


def predict(
    weights: Annotated[Path, typer.Argument(help="A run's weights file. Several in a row are averaged.")],
    inputs: Annotated[list[Path], typer.Argument(help="Images or NIfTI volumes; or folders, zips or tars of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks.")],
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Also write OUT/probabilities.")] = False,
    overlays: Annotated[bool, typer.Option("--overlays", help="Also write pictures to OUT/overlays.")] = False,
    flips: Annotated[bool, typer.Option("--flips", help="Average over all mirror images.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files in OUT; never inputs.")] = False,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. Default: a GPU, if any.")] = None,
    create: Annotated[str | None, typer.Option(help="For a network of your own: its module:callable.")] = None,
) -> None:
    """Write a mask for each input, in its own size and geometry."""
    more = [path for path in inputs if path.suffix == ".safetensors"]
    if len(more) == len(inputs):
        raise LightsegError("These are all weights. Add the images to predict.")

    from lightseg.evaluation.segmenter import load

    segmenter = load([weights, *more], device, create, flips)
    images = [path for path in inputs if path not in more]
    masks, problems = segmenter.predict_files(images, out, probabilities, overlays, overwrite)
    print(f"Wrote {len(masks):,} mask{'s' * (len(masks) != 1)} to {out}.")
    if problems:
        raise LightsegError("\n".join(["Not predicted:", *problems]))
