import pytest


@pytest.fixture(autouse=True)
def _without_shipped_records_or_data(request, monkeypatch, tmp_path):
    if request.path.name != "test_committed_reports.py":  # which is about the shipped records
        monkeypatch.setattr("lightseg.records.store.SHIPPED", tmp_path / "nothing-shipped")
    monkeypatch.setenv("LIGHTSEG_DATA", str(tmp_path / "no-data"))
