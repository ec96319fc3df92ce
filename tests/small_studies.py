"""Studies that train in a second or two, and ways to run them."""

import os
import subprocess
import sys
from pathlib import Path

import yaml
from safetensors.numpy import load_file

from lightseg.jobs.plan import Plan
from lightseg.jobs.work import WORK
from lightseg.records.store import Store
from lightseg.study.load import load_study

TINY = {"name": "tiny", "model": "simpleunet-16", "options": {"widths": [8, 8, 8, 8, 8]}}
RECIPE = {"base": "simpleunet", "epochs": 3, "batch": 4, "size": 32, "lr": 0.01, "precision": "float32"}

OWN_NETWORK = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, in_channels, classes):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(in_channels, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, classes, 1))

    def forward(self, image):
        logits = self.layers(image)
        {forward}
        return logits
"""


def write_study(folder, recipe=None, file="study.yaml", **settings):
    study = {"datasets": {"phantoms": {"cases": 20}}, "models": [TINY], "recipe": RECIPE | (recipe or {}), "seeds": 1}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(yaml.safe_dump(study | settings, sort_keys=False), encoding="utf-8")
    return folder / file


def own_network(folder, module, forward="pass"):
    """A study's entry for a user's network, whose `forward` also runs this line."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{module}.py").write_text(OWN_NETWORK.format(forward=forward))
    return {"name": module, "create": f"{module}:Net"}


def plan_of(study, retrain=False):
    results = study.parent / "results"
    return Plan(load_study(study, results), Store(results, retrain))


def run_jobs(study, retrain=False):
    """All but the cost jobs, in this process. Returns the record of each run, or None."""
    plan = plan_of(study, retrain)
    for job in plan.jobs():
        if job.kind != "cost":
            WORK[job.kind](plan, job.name)
    return [plan.store.read(run) for run in plan.study.runs]


def weights_of(study):
    plan = plan_of(study)
    files = (load_file(plan.store.weights(run)) for run in plan.study.runs)
    return [{name: value.tobytes() for name, value in file.items()} for file in files]


def outcome(record):
    """All of a record that must not depend on interruptions."""
    return record.curves, record.parts, record.training.chosen_epoch


def command(*words):
    return [sys.executable, "-m", "lightseg", *map(str, words)]


def lightseg(*words, cwd: Path, env=None):
    """Returns the exit status, and all that the command printed."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command(*words), cwd=cwd, env=os.environ | (env or {}), **options)
    return done.returncode, done.stdout
