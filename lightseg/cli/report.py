"""`lightseg report`"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    study: Annotated[str, typer.Argument(help="A study's name or file.")],
    share: Annotated[bool, typer.Option("--share", help="Render a copy with no scans and no case names.")] = False,
    retrain: Annotated[bool, typer.Option("--retrain", help="Show retrained runs beside the first ones.")] = False,
) -> None:
    """Render a study's report from whatever records exist. Trains nothing."""
    from lightseg.records.store import Store
    from lightseg.reporting.render import render
    from lightseg.study.load import load_study

    loaded = load_study(study)
    name = f"{loaded.name}-share" if share else loaded.name
    print(render(loaded, Store(retrain=retrain), Path("reports") / name, share))
