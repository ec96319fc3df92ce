import json
import os
import re
import subprocess
import sys

import pytest

from lightseg.records.store import Store
from lightseg.reporting import published
from lightseg.study.load import load_study
from reporting.invented_records import invent
from reporting.reading import sheets_of

ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi"
TABLES = [*(f"simpleunet_{number}" for number in ROMAN.split()), *(f"superlightnet_{number}" for number in range(1, 6))]


def shrunken_paper(folder):
    """The four 2D datasets are the same phantoms, so that they share their runs."""
    flat = {"catalogue": "phantoms", "cases": 20}
    solid = {"catalogue": "phantoms-3d", "kind": "brats", "cases": 5}
    datasets = dict.fromkeys(["mbd", "kvasir", "isic2017", "isic2018"], flat)
    datasets |= {"brats2019": solid | {"split": {"folds": 4}}, "brats2021": solid}
    settings = {"include": "paper", "datasets": datasets, "recipe": {"epochs": 1, "size": 32, "batch": 2}, "seeds": 1}
    path = folder / "shrunken.yaml"
    path.write_text(json.dumps(settings))
    return path


def lightseg(folder, *words):
    done = subprocess.run([sys.executable, "-m", "lightseg", *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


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
