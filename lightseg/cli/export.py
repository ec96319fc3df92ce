"""`lightseg export`"""

from pathlib import Path
from typing import Annotated

import typer


def export(
    weights: Annotated[Path, typer.Argument(help="A run's weights file.")],
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")],
    create: Annotated[str | None, typer.Option(help="For a network of your own: its module:callable.")] = None,
) -> None:
    """Write an ONNX file, checked against PyTorch in ONNX Runtime."""
    from lightseg.evaluation.deployment import export_weights

    print(*export_weights(weights, out, create), sep="\n")
