"""Start-up: `lightseg job train`, from the start of its process to the end of its first step."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.training.ours import prepared_study
from benchmarks.training.work import Work
from lightseg.jobs.plan import Plan
from lightseg.study.load import load_study

STEPPED = 42

# The command line's own entry point, which leaves as soon as the device has finished a step.
UNTIL_FIRST_STEP = f"""
import os
from lightseg.cli.main import main
from lightseg.training.step import Step

def first_step(self, batch, step=Step.__call__):
    step(self, batch)
    self.totals.tolist()
    os._exit({STEPPED})

Step.__call__ = first_step
main()
"""


class Job:
    """The warm-up round fills the compiler's caches."""

    def __init__(self, work: Work) -> None:
        self._home, study = work.home, work.write_study()
        store = prepared_study(work)[2]
        name = next(job.name for job in Plan(load_study(study, store.root), store).jobs() if job.kind == "train")
        self._command = [sys.executable, "-c", UNTIL_FIRST_STEP, "job", "train", name, str(study)]
        paths = [str(Path(path).absolute()) for path in sys.path]
        # Never queue behind another study's job for the GPU.
        self._environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "LIGHTSEG_JOBS_PER_GPU": "64"}
        self.facts: dict[str, Any] = {}

    def train(self, epochs: int) -> int:
        if subprocess.run(self._command, cwd=self._home, env=self._environment, check=False).returncode != STEPPED:
            raise RuntimeError("the job ended before its first step")
        return 1
