"""`lightseg models`"""

import json
from typing import Annotated

import typer


def models(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False) -> None:
    """List the networks of the catalogue."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from lightseg.study.networks import catalogue

    networks = catalogue().values()
    if as_json:
        print(json.dumps([network.model_dump(mode="json") for network in networks], indent=2))
        return
    table = Table("Name", "Axes", "Network", "Standing", box=None)
    table.columns[0].no_wrap = True
    for network in networks:
        standing = "reconstruction" if network.reconstruction else ""
        table.add_row(network.name, f"{network.axes}D", Text(network.title), standing)
    Console().print(table)
    print("Also smp:ARCHITECTURE/ENCODER, monai:NETWORK, and your own as module:callable.")
