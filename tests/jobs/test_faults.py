"""Kills, a full disk and a second study must not change any score."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from small_studies import command, lightseg, outcome, own_network, plan_of, weights_of, write_study

pytestmark = pytest.mark.full

SETTINGS = {"LIGHTSEG_CHECKPOINT_SECONDS": "0", "CUDA_VISIBLE_DEVICES": ""}
RUN = ("run", "study.yaml", "--cores", "1")


def study_in(folder, file="study.yaml", seeds=3):
    return write_study(folder, {"epochs": 150}, file, models=[own_network(folder, "plain")], seeds=seeds)


def results_of(study):
    plan = plan_of(study)
    return [outcome(plan.store.read(run)) for run in plan.study.runs], weights_of(study)


def start(folder, *words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command(*words), cwd=folder, env=os.environ | SETTINGS, start_new_session=True, **quiet)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    study = study_in(tmp_path_factory.mktemp("undisturbed"))
    status, output = lightseg(*RUN, cwd=study.parent, env=SETTINGS)
    assert status == 0, output
    return results_of(study), (study.parent / "reports" / "study" / "cases.csv").read_bytes()


def finishes_like(undisturbed, study):
    status, output = lightseg(*RUN, cwd=study.parent, env=SETTINGS)
    assert status == 0, output
    assert (results_of(study), (study.parent / "reports" / "study" / "cases.csv").read_bytes()) == undisturbed


def test_twenty_kills_at_random_moments(tmp_path, undisturbed):
    study, chance, kept, interrupted = study_in(tmp_path), random.Random(0), {}, 0

    def checkpoints():
        with suppress(FileNotFoundError):
            return {path.stat().st_mtime_ns for path in tmp_path.glob("results/unfinished/[!.]*.safetensors")}
        return set()

    for kill in range(20):
        before, process = checkpoints(), start(tmp_path, *RUN)
        # Start-up takes most of so small a study, so every other kill first waits until training moves.
        while kill % 2 and process.poll() is None and not checkpoints() - before and plan_of(study).pending:
            time.sleep(0.1)
        time.sleep(chance.uniform(0, 0.5 if kill % 2 else 6))
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        interrupted += bool(checkpoints() - before)
        records = {record.key: record for record in plan_of(study).store.records() if record.labels["model"] == "plain"}
        assert kept.items() <= records.items()
        kept = records
    assert interrupted >= 3
    finishes_like(undisturbed, study)


def test_a_full_disk(tmp_path, undisturbed):
    study, disk = study_in(tmp_path), tmp_path / "results"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        process = start(tmp_path, *RUN)
        while process.poll() is None and not list(disk.glob("unfinished/[!.]*.safetensors")):
            time.sleep(0.05)
        with (disk / "ballast").open("wb", buffering=0) as ballast:
            while process.poll() is None:
                with suppress(OSError):
                    ballast.write(bytes(2**20))
                time.sleep(0.001)
        assert process.returncode != 0
        assert "No space left" in "".join(log.read_text() for log in tmp_path.glob("logs/*/*.log"))
        (disk / "ballast").unlink()
        finishes_like(undisturbed, study)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_two_studies_that_share_runs_at_the_same_time(tmp_path, undisturbed):
    studies = [study_in(tmp_path), study_in(tmp_path, "other.yaml", seeds=[2, 1])]
    processes = [start(tmp_path, "run", study.name, "--cores", "1") for study in studies]
    assert [process.wait() for process in processes] == [0, 0]
    logs = "".join(log.read_text() for log in tmp_path.glob("logs/train/*.log"))
    assert logs.count("epoch 150/150") == 3
    finishes_like(undisturbed, studies[0])
