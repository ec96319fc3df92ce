import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty folder for a dataset. Nothing is written to, or looked for in, the checkout."""
    monkeypatch.setenv("LIGHTSEG_DATA", str(tmp_path / "downloads"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data set (é)").mkdir()
    return tmp_path / "data set (é)"
