"""A study through a real SLURM, whose only network is loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from small_studies import command, outcome, own_network, plan_of, write_study
from system.checkouts import call

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs slurm-wlm, and root"),
]

# Stands in for a pretrained encoder, and trains slowly for as long as a file asks it to.
PREAMBLE = """
import os, pathlib, time, torch
torch.set_num_threads(1)
if "SLURM_JOB_ID" in os.environ:
    assert os.environ["HF_HUB_OFFLINE"] == "1" and pathlib.Path("downloaded").exists()
else:
    pathlib.Path("downloaded").touch()
"""
SLOW = "time.sleep(1 if os.path.exists('slow') and self.training else 0)"


@pytest.fixture
def on_cluster():
    """The words that run a command on a new cluster."""
    with tempfile.TemporaryDirectory() as folder:  # short, as it holds sockets
        script = ["bash", Path(__file__).with_name("slurm.sh"), folder]
        with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
            assert cluster.stdout.readline() == "ready\n"
            yield ["nsenter", "--net", "--uts", "--target", str(cluster.pid), "env", f"SLURM_CONF={folder}/slurm.conf"]


def small_study(folder):
    network = own_network(folder, "mine", SLOW)
    (folder / "mine.py").write_text(PREAMBLE + (folder / "mine.py").read_text())
    return write_study(folder, {"epochs": 60}, models=[network])


def test_a_study_survives_a_cancelled_a_timed_out_and_a_requeued_job(on_cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTSEG_CHECKPOINT_SECONDS", "0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    folder, log = tmp_path / "my $study", tmp_path / "snakemake.log"
    study = small_study(folder)
    (folder / "slow").touch()
    # As docs/clusters.md does it: the other requests must stay.
    flags = ["--set-resources", "train:runtime=90", "--slurm-init-seconds-before-status-checks", 2]
    with log.open("w") as output:
        words = [*on_cluster, *command("run", study.name, "--profile", "slurm", *flags)]
        snakemake = subprocess.Popen(words, cwd=folder, stdout=output, stderr=subprocess.STDOUT)

    def jobs(rule, fields, states="all"):
        lines = call(*on_cluster, "squeue", "--noheader", "--sort=i", f"--states={states}", f"--format=%k {fields}")
        return [line.partition(" ")[2] for line in lines.splitlines() if line.startswith(f"rule_{rule}_")]

    def training_log():
        return "".join(path.read_text() for path in folder.glob("logs/train/*.log"))

    def wait_for(condition):
        deadline = time.monotonic() + 900
        while not (found := condition()):
            assert snakemake.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        return found

    def resumed_after(*endings):
        wait_for(lambda: jobs("train", "%T") == [*endings, "RUNNING"] and "resuming after epoch" in training_log())
        return jobs("train", "%i")[-1]

    try:
        wait_for(lambda: list(folder.glob("results/unfinished/[!.]*.safetensors")))
        call(*on_cluster, "scancel", *jobs("train", "%i", "running"))
        call(*on_cluster, "scontrol", "update", f"JobId={resumed_after('CANCELLED')}", "EndTime=now+1")
        last = resumed_after("CANCELLED", "TIMEOUT")
        call(*on_cluster, "scontrol", "requeue", last)  # what a pre-emption does
        wait_for(lambda: jobs("train", "%T")[-1] != "RUNNING")
        (folder / "slow").unlink()
        assert snakemake.wait(900) == 0, log.read_text()
    finally:
        snakemake.kill()

    assert "resuming after epoch" in training_log()
    assert "Restarts=1" in call(*on_cluster, "scontrol", "show", "job", last)
    assert jobs("train", "%T %c %m %l")[-1] == "COMPLETED 8 32000M 1:30:00"
    for rule, gpus in {"prepare": False, "train": True, "cost": True}.items():
        assert ("gres:gpu:1" in call(*on_cluster, "scontrol", "show", "job", jobs(rule, "%i")[-1])) == gpus
    assert (folder / "reports" / "study" / "index.html").is_file()

    undisturbed = small_study(tmp_path / "local")
    call(*command("run", undisturbed), cwd=undisturbed.parent)
    records = [plan.store.read(plan.study.runs[0]) for plan in map(plan_of, (study, undisturbed))]
    assert outcome(records[0]) == outcome(records[1])
