"""The DAG as a user drives it."""

import csv
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from small_studies import lightseg, own_network, plan_of, run_jobs, write_study

from lightseg.records.store import cost_key


def jobs_of(output):
    """Rule → number of jobs, from Snakemake's table."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def records_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("results/*/runs/*.json")}


def test_a_study_does_only_what_is_new(tmp_path):
    folder = tmp_path / "my studies; $(true)"
    models = [own_network(folder, "mine") | {"name": "<b>&_% `x` =1+1"}]
    study = write_study(folder, models=models)
    status, output = lightseg("run", study.name, cwd=folder)
    assert status == 0, output
    assert "Reused 0 records; 1 to train" in output and "epoch 3/3" in output
    assert "epoch 3/3" in next(folder.glob("logs/train/*.log")).read_text()
    assert {"index.html", "summary.csv", "runs.csv", "cases.csv"} <= set(os.listdir(folder / "reports" / "study"))  # noqa: PTH208
    first = records_in(folder)

    status, output = lightseg("run", study.name, cwd=folder)
    assert status == 0 and "Reused 1 records; 0 to train" in output and "Nothing to be done" in output

    # As after an edit to a plot: the report is older than the code that draws it.
    for rendered in (folder / "reports" / "study").iterdir():
        os.utime(rendered, (1, 1))
    assert jobs_of(lightseg("run", study.name, "-n", cwd=folder)[1]) == {"all": 1, "render": 1}

    for rendered in (folder / "reports" / "study").iterdir():
        os.utime(rendered)
    time.sleep(0.02)
    os.utime(next(folder.glob("results/*/runs/*.json")), (1, 1))  # as if it had just been copied with its old time
    assert jobs_of(lightseg("run", study.name, "-n", cwd=folder)[1]) == {"all": 1, "render": 1}

    write_study(folder, models=models, seeds=2)
    status, output = lightseg("run", study.name, cwd=folder)
    assert status == 0 and jobs_of(output)["train"] == 1 and "seed 1: epoch" in output and "seed 0:" not in output
    assert len(records_in(folder)) == 2 and records_in(folder).items() > first.items()
    with (folder / "reports" / "study" / "runs.csv").open() as table:
        assert [(folder / row["weights"]).is_file() for row in csv.DictReader(table)] == [True, True]


@pytest.mark.parametrize("program", ["lightseg", "snakemake"])
def test_the_lock_of_a_killed_snakemake_is_no_obstacle(tmp_path, program):
    study = write_study(tmp_path)
    (tmp_path / ".snakemake" / "locks").mkdir(parents=True)
    (tmp_path / ".snakemake" / "locks" / "0.output.lock").write_text("reports/study/index.html\n")
    plain = ["--snakefile", Path(__file__).parents[2] / "Snakefile", "--config", f"study={study}", "--cores", "1"]
    words = [program, *(["run", study] if program == "lightseg" else plain), "--until", "prepare"]
    done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and list(tmp_path.glob("results/splits/*.json")), done.stderr


def test_a_wrong_output_shape_stops_the_study_before_any_training(tmp_path):
    models = ["simpleunet-16", own_network(tmp_path, "halving", "logits = logits[..., ::2, ::2]")]
    status, output = lightseg("run", write_study(tmp_path, models=models), cwd=tmp_path)
    assert status != 0 and "halving" in output and "Traceback" not in output
    assert "epoch" not in output and not records_in(tmp_path)


def test_a_misspelt_setting_is_one_line(tmp_path):
    study = write_study(tmp_path, {"epocs": 3})
    status, output = lightseg("run", study, cwd=tmp_path)
    assert status != 0
    assert output.splitlines()[-1] == f"{study}: recipe: there is no setting 'epocs'. Did you mean 'epochs'?"
    assert "Traceback" not in output


@pytest.mark.parametrize(("content", "cause"), [(None, "does not exist"), (b"PK\x03\x04 cut short", "kvasir-seg.zip")])
def test_a_missing_or_corrupt_archive_is_named_and_left_alone(tmp_path, content, cause):
    archive = tmp_path / "kvasir-seg.zip"
    if content:
        archive.write_bytes(content)
    study = write_study(tmp_path, datasets={"kvasir": {"path": archive.name}})
    status, output = lightseg("run", study, cwd=tmp_path)
    assert status != 0 and cause in output and "Traceback" not in output
    assert not content or archive.read_bytes() == content


def test_data_that_needs_registration_is_listed_by_a_dry_run_and_stops_a_real_one_first(tmp_path):
    study = write_study(tmp_path, datasets={"phantoms": {"cases": 20}, "datasetb": None})
    status, output = lightseg("run", study, "-n", cwd=tmp_path)
    assert status == 0 and "1 runs wait for data" in output and str(tmp_path / "data" / "datasetb") in output
    status, output = lightseg("run", study, cwd=tmp_path)
    assert status != 0 and "--keep-going" in output and not records_in(tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("flag", ["--keep-going", "--profile=local"])
def test_keep_going_finishes_all_that_has_data_and_a_failed_run_fails_the_study_last(tmp_path, flag):
    diverging = own_network(tmp_path, "diverging", "logits = logits * (float('nan') if len(image) == 4 else 1)")
    models = [diverging, own_network(tmp_path, "healthy")]
    study = write_study(tmp_path, datasets={"phantoms": {"cases": 20}, "datasetb": None}, models=models)
    status, output = lightseg("run", study, flag, cwd=tmp_path)
    assert status != 0 and "the loss became nan" in output
    assert len(records_in(tmp_path)) == 1 and (tmp_path / "reports" / "study" / "index.html").is_file()


def test_a_tables_target_trains_its_own_runs_and_a_shared_run_is_trained_once(tmp_path):
    tables = [{"title": "One", "models": ["unext-s"]}, {"title": "Two", "models": ["unext-s", "lb-unet"]}]
    study = write_study(tmp_path, tables=tables)
    assert jobs_of(lightseg("run", study, "-n", "table_one", cwd=tmp_path)[1])["train"] == 1
    assert jobs_of(lightseg("run", study, "-n", cwd=tmp_path)[1])["train"] == 2


def test_records_merge_by_copying_and_then_need_no_data_or_training(tmp_path):
    run_jobs(write_study(tmp_path / "there", {"epochs": 1}))
    shutil.copytree(tmp_path / "there" / "results" / "private", tmp_path / "here" / "results" / "private")
    assert [job.kind for job in plan_of(write_study(tmp_path / "here", {"epochs": 1})).jobs()] == ["cost"]


def test_cost_is_measured_where_training_is_or_else_unless_one_kind_of_hardware_has_timed_every_network(tmp_path):
    models = [own_network(tmp_path, "first"), own_network(tmp_path, "second", "logits = -logits")]
    study, costs = write_study(tmp_path, {"epochs": 1}, models=models), tmp_path / "results" / "private" / "cost"
    run_jobs(study)
    costs.mkdir()
    keys = [cost_key(cell.network, (3, 32, 32), 2) for cell in plan_of(study).study.cells]
    steps = [(0, "none", True), (1, "none", True), (0, "gpu-a", True), (1, "gpu-b", True), (0, "gpu-b", False)]
    for network, hardware, needed in steps:
        (costs / f"{keys[network]}-{hardware}.json").touch()
        assert any(job.kind == "cost" for job in plan_of(study).jobs()) == needed
    assert any(job.kind == "cost" for job in plan_of(study, retrain=True).jobs())
    assert any(job.kind == "cost" for job in plan_of(write_study(tmp_path, {"epochs": 2}, models=models)).jobs())
