"""A plan in Snakemake's terms: marker files for targets and inputs, commands, and threads."""

import os
import shlex
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightseg.errors import LightsegError, suggestion
from lightseg.jobs.plan import Job, Plan
from lightseg.jobs.slots import gpus, jobs_per_gpu
from lightseg.records.store import Store, cost_key
from lightseg.study.base import WORKFLOW, digest
from lightseg.study.load import find_study, load_study

MAX_CPU_THREADS = 8  # more gain little for one run
REPORTING = Path(__file__).parents[1] / "reporting"


class Wiring:
    """Jobs leave records, which are not declared, and an empty marker, which is.

    A marker's name is new at each call, so a stale one never hides work, and two calls never share one.
    """

    def __init__(self, config: Mapping[str, Any], conda: bool) -> None:
        for key in config.keys() - {"study", "retrain"}:
            raise LightsegError(f"--config has no setting '{key}'. {suggestion(key, ['study', 'retrain'])}")
        retrain = str(config.get("retrain", False)).lower()
        if retrain not in ("true", "false"):
            raise LightsegError(f"--config retrain must be true or false, not '{retrain}'.")
        path = find_study(str(config.get("study", "smoke")))
        self.study = load_study(path)
        self.plan = Plan(self.study, Store(retrain=retrain == "true"))
        self.folder = f"reports/{self.study.name}"
        self.lightseg = ["python" if conda else sys.executable, "-P", "-m", "lightseg"]
        self.arguments = [str(path), *["--retrain"] * self.plan.store.retrain]
        self.targets = {"all": self.plan.jobs()}
        self.targets |= {f"table_{table.name}": self.plan.jobs(table.cells) for table in self.study.tables}
        self._call = uuid.uuid4().hex[:8]
        self._jobs = {
            (self._call_for(to), job.kind, job.name): job for to, jobs in self.targets.items() for job in jobs
        }

    def command(self, *words: str) -> str:
        return shlex.join([*self.lightseg, *words, *self.arguments])

    def needs(self, kind: str, call: str, name: str) -> list[str]:
        """A cluster node reads the Snakefile again, under another call; what its job needed is done by then."""
        job = self._jobs.get((call, kind, name))
        return [self._marker(need, call) for need in job.needs] if job else []

    def work(self, target: str) -> list[str]:
        """What the report waits for: everything that can be done."""
        return [self._marker(job, self._call_for(target)) for job in self.targets[target] if job.kind != "missing"]

    def goals(self, target: str) -> list[str]:
        """What a target asks for beside its report. Asked for directly, or Snakemake would find the report enough."""
        jobs = self.targets[target]
        verify = [Job("verify", target)] if any(job.kind == "train" for job in jobs) else []
        return [self._marker(job, self._call_for(target)) for job in jobs + verify]

    def page(self, target: str) -> str:
        return f"{self.folder}/index.html" if target == "all" else self._marker(Job("report", target), self._call)

    def report_sources(self) -> list[Path]:
        """Files whose change makes the report stale."""
        store = self.plan.store
        records = filter(None, map(store.find, self.study.runs))
        inputs = ((cell.network, store.input_of(cell)) for cell in self.study.cells)
        costs = {path for network, known in inputs if known for path in store.cost_paths(cost_key(network, *known))}
        code = (path for folder in (REPORTING, WORKFLOW / "published") for path in folder.rglob("*.*"))
        stored, page = [*records, *costs], Path(self.page("all"))
        # Snakemake compares times of modification, and a copied record may have kept an old one.
        if page.exists() and any(path.stat().st_ctime > page.stat().st_mtime for path in stored):
            os.utime(page, (1, 1))  # Snakemake takes 0 for no time at all
        return [*stored, *(path for path in code if path.suffix != ".pyc")]

    def report_settings(self) -> str:
        """Changes with anything that the study says, and with the runs that cannot be had."""
        study = self.study
        cells = [
            (cell.key, cell.dataset.name, cell.model, cell.recipe_name, cell.seeds, cell.folds, cell.row)
            for cell in study.cells
        ]
        tables = [(table.name, table.title, table.published, table.layout) for table in study.tables]
        about = (study.title, study.protocols, study.margin, study.budget, study.claims, study.figures)
        blocked = len(self.plan.pending) - len(self.plan.trainable)
        return digest(repr((cells, tables, about, blocked, self.plan.store.retrain)))

    def _call_for(self, target: str) -> str:
        return self._call + digest(target)[:4]

    @staticmethod
    def _marker(job: Job, call: str) -> str:
        return marker(job.kind).format(name=job.name, call=call)


def marker(kind: str) -> str:
    return f"results/markers/{kind}/{{name}}.{{call}}"


def training_threads(cores: int) -> int:
    """Shares the cores so that one job runs on each GPU."""
    slots = len(gpus()) * jobs_per_gpu()
    return max(cores // slots, 1) if slots else min(cores, MAX_CPU_THREADS)
