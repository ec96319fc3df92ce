"""`lightseg job`"""

from typing import Annotated

import typer


def job(
    kind: Annotated[str, typer.Argument(help="`list`, or a kind that it prints.")],
    words: Annotated[list[str], typer.Argument(metavar="[NAME] STUDY", help="A name that `list` prints; the study.")],
    retrain: Annotated[bool, typer.Option("--retrain", help="Ignore the existing records.")] = False,
) -> None:
    """Do one job of the DAG without Snakemake, as on a bare GPU node.

    `lightseg job list STUDY` prints the commands that are still to be run, in order.
    """
    import logging
    import shlex

    from lightseg.errors import LightsegError, suggestion
    from lightseg.jobs.plan import Plan
    from lightseg.jobs.work import WORK
    from lightseg.records.store import Store
    from lightseg.study.load import load_study

    if kind != "list" and kind not in WORK:
        raise LightsegError(f"There is no kind of job '{kind}'. {suggestion(kind, ['list', *WORK])}")
    if len(words) != (1 if kind == "list" else 2):
        raise LightsegError("Use `lightseg job list STUDY`, or `lightseg job KIND NAME STUDY`.")
    plan = Plan(load_study(words[-1]), Store(retrain=retrain))
    if kind == "list":
        for one in plan.jobs():
            print(shlex.join(["lightseg", "job", one.kind, one.name, words[-1], *["--retrain"] * retrain]))
        return
    log = logging.getLogger("lightseg")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    WORK[kind](plan, words[0])
