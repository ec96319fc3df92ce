import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from reporting.invented_records import invent
from reporting.reading import lightseg, rows_of, sheets_of

from lightseg.records.store import Store
from lightseg.reporting import published
from lightseg.study.load import load_study

ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi"
TABLES = [*(f"simpleunet_{number}" for number in ROMAN.split()), *(f"superlightnet_{number}" for number in range(1, 6))]


def shrunken_paper(folder):
    """The four 2D datasets are the same phantoms, so that they share their runs. A volume fits in one patch."""
    flat = {"catalogue": "phantoms", "cases": 6}
    solid = {"catalogue": "phantoms-3d", "kind": "brats", "cases": 5, "spacing": [2.5] * 3}
    datasets = dict.fromkeys(["mbd", "kvasir", "isic2017", "isic2018"], flat)
    datasets |= {"brats2019": solid | {"split": {"folds": 2, "validation": False}}, "brats2021": solid}
    recipe = {"epochs": 1, "size": 16, "batch": 2, "precision": "float32"}
    path = folder / "shrunken.yaml"
    path.write_text(json.dumps({"include": "paper", "datasets": datasets, "recipe": recipe, "seeds": 1}))
    return path


def test_without_records_every_score_is_not_run_and_every_printed_one_has_its_place(tmp_path):
    study = load_study("paper", tmp_path)
    sheets = sheets_of(study, Store(tmp_path))
    assert [sheet.name for sheet in sheets.declared] == TABLES
    assert {finding.outcome for audit in sheets.audits for finding in audit.findings} == {"not run"}
    for table, sheet in zip(study.tables, sheets.declared, strict=True):
        entries = [entry for row in sheet.rows for entry in row]
        assert not any(entry.value is not None or entry.note for entry in entries), sheet.name
        shown = [entry.published.partition(" (")[0] for entry in entries if entry.text == "not run"]
        printed = [each for each in published.numbers(table.published.split("/")[0]) if each.table == table.published]
        for number in printed:
            assert number.text in shown, (sheet.name, number.quantity, number.text)
        scores = [number.text for number in printed if number.quantity == "dice"]
        if table.published != "simpleunet/XVI":  # in the paper's order of rows
            rest = iter(shown)
            assert all(text in rest for text in scores), sheet.name


def test_with_all_records_every_score_and_claim_about_scores_is_filled(tmp_path, monkeypatch):
    records = {}
    monkeypatch.setattr(Store, "write", lambda _, run, record: records.update({run.key: record}))
    monkeypatch.setattr(Store, "read", lambda _, run: records.get(run.key))
    study, store = load_study("paper", tmp_path), Store(tmp_path)
    invent(study, store, cases=12)
    sheets = sheets_of(study, store)
    lacking = {
        sheet.name for sheet in sheets.declared for row in sheet.rows for entry in row if entry.text == "not run"
    }
    assert lacking == {"superlightnet_3"}  # its training steps are timed on a GPU
    findings = [finding for audit in sheets.audits for finding in audit.findings]
    assert {finding.claim.quantity for finding in findings if finding.outcome == "not run"} == {
        "train_memory",
        "train_step",
    }
    assert not any("have not run" in finding.evidence for finding in findings)


def test_the_tables_need_no_torch_and_are_the_same_in_any_folder(tmp_path):
    script = """
import sys
from pathlib import Path
from lightseg.records.store import Store
from lightseg.reporting.render import write_tables
from lightseg.study.load import load_study
from reporting.invented_records import invent

study = load_study("kvasir")
invent(study, Store())
write_tables(study, Store(), Path("out"))
assert not {"torch", "matplotlib"} & set(sys.modules)
"""
    written = []
    for seed in "12":
        (folder := tmp_path / seed).mkdir()
        settings = {"PYTHONHASHSEED": seed, "OMP_NUM_THREADS": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([sys.executable, "-c", script], cwd=folder, env=os.environ | settings, check=True)
        written.append({path.name: path.read_bytes() for path in (folder / "out").rglob("*.*")})
    assert written[0] == written[1]
    assert "comparison.md" in written[0]


def planned_runs(folder, *targets):
    listing = lightseg(folder, "run", str(shrunken_paper(folder)), *targets, "--dry-run", "--printshellcmds")
    jobs = re.findall(r"job train \S+_(\w{16})\.(\S+)", listing)
    return [f"{key}-{ending}" for key, endings in jobs for ending in endings.split("+")]


def test_a_dry_run_lists_a_run_once_however_many_tables_show_it(tmp_path):
    planned = planned_runs(tmp_path)
    study = load_study(shrunken_paper(tmp_path), tmp_path)
    assert sorted(planned) == sorted(run.key for run in study.runs)
    assert len(planned) < sum(len(cell.runs) for cell in study.cells)


def test_a_tables_target_trains_only_its_runs(tmp_path):
    (table,) = (
        each for each in load_study(shrunken_paper(tmp_path), tmp_path).tables if each.name == "simpleunet_viii"
    )
    expected = [run.key for cell in table.cells for run in cell.runs]
    assert sorted(planned_runs(tmp_path, "table_simpleunet_viii")) == sorted(expected)


@pytest.mark.full
def test_a_shrunken_paper_study_gives_every_table_and_figure_from_trained_runs(tmp_path, monkeypatch):
    # As on a machine without the exporter: exporting 80 networks to time them would take longer than all the rest.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxscript'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    lightseg(tmp_path, "run", str(shrunken_paper(tmp_path)), "--set-threads", "train=1", "cost=1")
    report = tmp_path / "reports" / "shrunken"
    for name in TABLES:
        assert {path.suffix for path in report.glob(f"tables/{name}.*")} == {".tex", ".md", ".csv", ".html"}
        rows = rows_of(report / "tables" / f"{name}.csv")
        lacking = {column for row in rows for column, value in row.items() if value == "not run"}
        assert rows
        assert lacking == ({"Training (MB)", "Step (ms)"} if name == "superlightnet_3" else set())  # need a GPU
    datasets = ["mbd", "kvasir", "isic2017", "isic2018", "brats2019", "brats2021"]
    kinds = ["parameters", "latency", "curves", "samples", "examples"]
    figures = [f"{kind}-{dataset}" for kind in kinds for dataset in datasets]
    figures += ["stages-mbd", "stages-brats2019", "ablation-simpleunet", "ablation-superlightnet"]
    figures += ["features-mbd", "features-kvasir", "differences-brats2019"]  # only the folds repeat a training
    drawn = {path.name for path in (report / "figures").rglob("*.*")}
    assert {f"{name}.{ending}" for name in figures for ending in ("png", "pdf")} <= drawn
    assert all(float(row["train_seconds"]) > 0 and row["weights"] for row in rows_of(report / "runs.csv"))
    shutil.rmtree(tmp_path / "results" / "weights")  # gigabytes, and pytest keeps its folders
