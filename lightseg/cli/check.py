"""`lightseg check`"""

from pathlib import Path
from typing import Annotated

import typer


def check(
    target: Annotated[
        str, typer.Argument(metavar="STUDY_OR_FOLDER", help="A study, or a folder, archive or manifest.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print cases, splits and duplicates as JSON.")] = False,
    group: Annotated[str | None, typer.Option(help="For a folder: the pattern that finds patients, or `none`.")] = None,
    sheets: Annotated[Path, typer.Option(help="The folder for the contact sheets.")] = Path("reports/check"),
    nnunet_splits: Annotated[
        Path | None, typer.Option(help="Write DATASET/splits_final.json in this folder, for nnU-Net.")
    ] = None,
) -> None:
    """Validate data, show its splits and leaks, and list every problem. Trains nothing."""
    import json

    from lightseg.data.inspection import inspect
    from lightseg.data.splits import write_for_nnunet
    from lightseg.errors import LightsegError
    from lightseg.study.base import slug
    from lightseg.study.data_of import datasets_of
    from lightseg.study.datasets import problem_report
    from lightseg.study.storage import cores

    results, facts, reports = Path("results"), {}, []
    for dataset in datasets_of(target, results, group):
        seen = inspect(dataset, results, cores(), sheets / f"{slug(dataset.name)}-{dataset.key[:6]}.png")
        facts[dataset.name], lines = seen.as_json(), list(seen.lines())
        if seen.problems:
            reports.append(problem_report(dataset.name, seen.problems, shown=None))
        elif nnunet_splits:
            path = nnunet_splits / slug(dataset.name) / "splits_final.json"
            write_for_nnunet(seen.splits, path)
            lines.append(("For nnU-Net", str(path)))
        if not as_json:
            print(dataset.name if dataset.title == dataset.name else f"{dataset.name}: {dataset.title}")
            for heading, text in [*lines, ("Problems", len(seen.problems) or "none")]:
                print(f"  {heading:<15}{text}", flush=True)
    if as_json:
        print(json.dumps({"datasets": facts}))
    if reports:
        raise LightsegError("\n".join(reports))
