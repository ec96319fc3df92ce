"""lightseg as users install it: from a wheel, from a git URL, and through conda. Each needs PyPI."""

import csv
import shutil
import sys

import pytest
from small_studies import own_network, write_study
from system.checkouts import ROOT, call, copy_checkout, files_in, write_scans

pytestmark = pytest.mark.full

PINNED = ("--constraint", ROOT / "constraints.txt")


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    """Only a CPU repeats a run bit for bit."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """Removed at once, as pytest would keep several gigabytes."""
    folder = tmp_path_factory.mktemp("installs")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def checkout(scratch):
    folder = copy_checkout(scratch / "checkout")
    call("git", "add", "--all", cwd=folder)
    call("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Test", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def use_installed(scratch, checkout):
    """Installs lightseg, runs smoke and a user's study, and returns smoke's scores. One venv: torch is large."""
    venv, done = scratch / "my venv", {}
    call(sys.executable, "-m", "venv", venv)
    pip = (venv / "bin" / "python", "-m", "pip")

    def use(source):
        if source not in done:
            call(*pip, "uninstall", "--yes", "lightseg")
            call(*pip, "install", *PINNED, f"git+{checkout.as_uri()}" if source == "git" else wheel_of(checkout))
            done[source] = use_in_empty_folder(venv, scratch / f"studies from {source}")
        return done[source]

    return use


def wheel_of(checkout):
    call(sys.executable, "-m", "build", checkout)
    return next(checkout.glob("dist/*.whl"))


def use_in_empty_folder(venv, folder):
    package = next(venv.glob("lib/*/site-packages/lightseg"))
    installed = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
    folder.mkdir()
    call(venv / "bin" / "lightseg", "run", "smoke", "--cores", 2, cwd=folder)

    write_scans(folder / "our scans", folder / "our labels")
    clinic = {"images": "our scans", "masks": "our labels", "group": r"^(patient\d+)"}
    write_study(
        folder, file="clinic.yaml", datasets={"clinic": clinic}, models=["unext-s", own_network(folder, "mine")]
    )
    call(venv / "bin" / "lightseg", "run", "clinic.yaml", cwd=folder)
    assert {model for _, model, *_ in scores(folder, "clinic")} == {"unext-s", "mine"}

    shipped = "from lightseg.records.store import SHIPPED; print(SHIPPED, end='')"
    assert call(venv / "bin" / "python", "-c", shipped, cwd=folder) == str(package / "results" / "public")
    assert files_in(package / "results" / "public") == files_in(ROOT / "results" / "public")
    assert {path: path.stat().st_mtime_ns for path in package.rglob("*")} == installed
    return scores(folder, "smoke")


def scores(folder, study):
    assert (folder / "reports" / study / "index.html").is_file()
    with (folder / "reports" / study / "summary.csv").open(encoding="utf-8-sig") as table:
        names = ("dataset", "model", "recipe", "protocol", "part", "region", "metric")
        return {tuple(map(row.get, names)): row["mean"] for row in csv.DictReader(table)}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_it_runs_smoke_and_own_data_in_an_empty_folder_with_a_space(use_installed, source):
    dice = [
        float(mean)
        for (*_, part, _, metric), mean in use_installed(source).items()
        if (part, metric) == ("test", "dice")
    ]
    assert dice and min(dice) > 0.8


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda 24.7.1 or later")
def test_a_bare_snakemake_with_conda_gives_the_same_report(use_installed, scratch, checkout):
    call(sys.executable, "-m", "venv", scratch / "bare")
    call(scratch / "bare" / "bin" / "pip", "install", *PINNED, "snakemake")
    call(scratch / "bare" / "bin" / "snakemake", "--cores", 2, "--use-conda", cwd=checkout)
    assert scores(checkout, "smoke") == use_installed("wheel")
