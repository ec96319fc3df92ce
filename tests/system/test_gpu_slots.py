"""Handing out GPUs, against a pretend nvidia-smi."""

import os
import subprocess
import sys

import pytest

from lightseg.errors import LightsegError
from lightseg.jobs import slots
from lightseg.jobs.wiring import training_threads

NVIDIA_SMI = """#!/bin/sh
case "$1" in
  --query-gpu=index,uuid) printf '0, GPU-aa00\\n1, GPU-ab11\\n2, GPU-cc22\\n' ;;
  --query-gpu=uuid,memory.used) printf 'GPU-aa00, 9000\\nGPU-ab11, 4\\nGPU-cc22, [N/A]\\n' ;;
esac
"""

JOB = """
import logging, os, sys
from lightseg.jobs.slots import device_slot
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(message)s")
with device_slot(alone=sys.argv[1] == "True") as alone:
    print(os.environ["CUDA_VISIBLE_DEVICES"], "alone" if alone else "shared", flush=True)
    sys.stdin.read()
"""

WAITING = "Waiting for a free GPU."


@pytest.fixture(autouse=True)
def nvidia_smi(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text(NVIDIA_SMI)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("LIGHTSEG_JOBS_PER_GPU", raising=False)
    slots.gpus.cache_clear()
    yield program
    slots.gpus.cache_clear()


@pytest.fixture
def start():
    """Starts a job that holds its slot until its input is closed."""
    jobs = []

    def start(alone=False, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs.append(subprocess.Popen([sys.executable, "-c", JOB, str(alone)], env=os.environ | env, **pipes))
        return jobs[-1]

    yield start
    for job in jobs:
        with job:
            job.kill()


def says(job):
    return job.stdout.readline().strip()


def test_each_job_gets_its_own_gpu_and_the_one_in_use_by_others_goes_last(start):
    assert [says(start()) for _ in range(4)] == ["GPU-cc22 alone", "GPU-ab11 alone", "GPU-aa00 alone", WAITING]


def test_a_killed_job_frees_its_gpu_for_a_study_that_names_it_differently(start):
    first = start(CUDA_VISIBLE_DEVICES="1")
    assert says(first) == "1 alone"
    second = start(CUDA_VISIBLE_DEVICES="GPU-ab")
    assert says(second) == WAITING
    first.kill()
    assert says(second) == "GPU-ab alone"


def test_sharing_jobs_spread_before_they_double_up(start):
    jobs = (start(CUDA_VISIBLE_DEVICES="1,0", LIGHTSEG_JOBS_PER_GPU="2") for _ in range(5))
    assert list(map(says, jobs)) == ["1 shared", "0 shared", "1 shared", "0 shared", WAITING]


def test_a_timing_waits_for_sharing_jobs_and_then_keeps_them_out(start):
    env = {"CUDA_VISIBLE_DEVICES": "0", "LIGHTSEG_JOBS_PER_GPU": "2"}
    training = start(**env)
    assert says(training) == "0 shared"
    timing = start(alone=True, **env)
    assert says(timing) == WAITING
    training.stdin.close()
    assert says(timing) == "0 alone"
    assert says(start(**env)) == WAITING


@pytest.mark.parametrize(
    ("visible", "names"),
    [
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
        ("GPU-a", []),
        ("2, 0", ["2", "0"]),
        ("0,7,1", ["0"]),
        ("0,", ["0"]),
        ("MIG-1,MIG-GPU-aa00/2/0", ["MIG-1", "MIG-GPU-aa00/2/0"]),
    ],
)
def test_only_the_gpus_that_cuda_would_show_are_used(monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert list(slots.gpus()) == names


def test_a_broken_driver_means_no_gpu(nvidia_smi):
    nvidia_smi.write_text("#!/bin/sh\necho 'NVIDIA-SMI has failed, because it has no driver.'\nexit 9\n")
    assert slots.gpus() == {}


def test_the_cores_are_shared_so_that_every_gpu_is_busy():
    assert [training_threads(cores) for cores in (2, 12, 32)] == [1, 4, 10]


@pytest.mark.parametrize("setting", ["two", "0", "1.5"])
def test_a_wrong_number_of_jobs_is_named(monkeypatch, setting):
    monkeypatch.setenv("LIGHTSEG_JOBS_PER_GPU", setting)
    with pytest.raises(LightsegError, match=f"LIGHTSEG_JOBS_PER_GPU .* not '{setting}'"):
        slots.jobs_per_gpu()
