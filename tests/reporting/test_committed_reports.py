"""The committed tables must be what the committed records give. `make reports` renders them again."""

from pathlib import Path

import pytest

from lightseg.records.store import Store
from lightseg.reporting.render import write_tables
from lightseg.study.load import STUDIES, load_study

REPORTS = Path(__file__).parents[2] / "reports"
RENDERED = {path.parent.name for path in REPORTS.glob("*/summary.csv")}
COMMITTED = sorted(RENDERED & {path.stem for path in STUDIES.glob("*.yaml")} - {"smoke"})


def kept(folder):
    files = [folder / "summary.csv", *folder.glob("tables/*.md")]
    return {file.relative_to(folder): file.read_text(encoding="utf-8") for file in files}


@pytest.mark.parametrize("name", COMMITTED)
def test_the_committed_tables_are_current(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(load_study(name), Store(), tmp_path / "report")
    assert kept(REPORTS / name) == kept(tmp_path / "report")


def test_every_shipped_record_opens_and_belongs_to_a_committed_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = {record.key for record in Store().records()}
    assert shipped and shipped <= {run.key for name in COMMITTED for run in load_study(name).runs}
