import pytest


@pytest.fixture(autouse=True)
def _without_shipped_records_or_data(monkeypatch, tmp_path):
    monkeypatch.setattr("lightseg.records.store.SHIPPED", tmp_path / "nothing-shipped")
    monkeypatch.setenv("LIGHTSEG_DATA", str(tmp_path / "no-data"))
