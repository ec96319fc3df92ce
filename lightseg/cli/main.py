"""The `lightseg` program: its commands, and how it reports a user's mistake."""

import os
import sys
from importlib import import_module

import typer

from lightseg.errors import LightsegError

COMMANDS = [
    "run",
    "check",
    "models",
    "job",
    "report",
    "profile",
    "predict",
    "score",
    "export",
]

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def lightseg() -> None:
    """Which small segmentation network is really better on your data, by how much, and at what cost."""


for command in COMMANDS:
    module = import_module(f"lightseg.cli.{command}")
    app.command(command, **getattr(module, "SETTINGS", {}))(getattr(module, command))


def main() -> None:
    # By default PyTorch's idle threads spin for so long that one other busy process slows a step tens of times.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        app(prog_name="lightseg")
    except (LightsegError, OSError) as error:
        sys.exit(str(error))
