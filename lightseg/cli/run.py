"""`lightseg run`"""

from typing import Annotated

import typer

SETTINGS = {"context_settings": {"allow_extra_args": True, "ignore_unknown_options": True}}


def run(
    context: typer.Context,
    study: Annotated[str, typer.Argument(help="A study's file, or the name of one that ships.")] = "smoke",
    retrain: Annotated[bool, typer.Option("--retrain", help="Train afresh, beside the existing records.")] = False,
) -> None:
    """Run a study in the current folder, from raw data to its report.

    Further words go to Snakemake: -n for a dry run, --cores 4, --profile slurm, a table's target.
    """
    import os
    import sys

    from lightseg.study.base import WORKFLOW
    from lightseg.study.load import find_study

    profiles = {path.name: str(path) for path in (WORKFLOW / "profiles").iterdir()}
    words = [
        part for word in context.args for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    words = [
        profiles.get(word, word) if before == "--profile" and not os.path.exists(word) else word  # noqa: PTH110
        for before, word in zip(["", *words], words, strict=False)
    ]
    sized = any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in words)
    # --config takes every word up to the next flag, so --snakefile follows it, and then the user's targets.
    command = ["--config", f"study={find_study(study)}", f"retrain={retrain}", *([] if sized else ["--cores", "all"])]
    # A local job's own output reaches the terminal, and Snakemake's account of the job would bury it.
    if not any(
        word.startswith(("-n", "--dry", "-q", "--quiet", "--verbose", "--profile", "--executor")) for word in words
    ):
        command += ["--quiet", "rules", "host"]
    command += ["--workflow-profile", profiles["default"], "--snakefile", str(WORKFLOW / "Snakefile"), *words]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *command])
