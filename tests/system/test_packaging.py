"""What enters the package and the repository, and that the lists of dependencies agree."""

import ast
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from system.checkouts import ROOT, call, copy_checkout, files_in

import lightseg

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NEVER_IMPORTED = {"einops", "onnx", "snakemake", "snakemake-executor-plugin-slurm"}
COMES_WITH_TORCH = {"triton"}

SHARED = ["results/public/runs/a.json", "results/public/cost/a.json"]
REAL_STUDIES = {path.stem for path in ROOT.glob("workflow/studies/*.yaml")} - {"smoke"}
SUMMARIES = [f"reports/{study}/{name}" for study in REAL_STUDIES for name in ("summary.csv", "tables/iii.md")]
PRIVATE = [
    "results/private/runs/a.json",
    "results/retrained/public/runs/a.json",
    "results/weights/a.safetensors",
    "results/cache/a/images.bin",
    "reports/smoke/summary.csv",
    "reports/clinic/summary.csv",
    "reports/clinic/tables/comparison.md",
    "reports/kvasir/index.html",
    "reports/kvasir/cases.csv",
    "reports/kvasir/figures/masks.png",
    "reports/kvasir/tables/iii.tex",
    "logs/train/a.log",
    "data/kvasir-seg.zip",
]


@pytest.fixture(scope="module")
def used_checkout(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("checkout"))
    for path in (folder / name for name in SHARED + SUMMARIES + PRIVATE):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return folder


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def test_git_takes_public_records_and_summaries_and_nothing_private(used_checkout):
    taken = set(call("git", "ls-files", "--others", "--exclude-standard", cwd=used_checkout).splitlines())
    assert taken & {*SHARED, *SUMMARIES, *PRIVATE} == {*SHARED, *SUMMARIES}


def test_the_wheel_holds_the_workflow_and_the_public_records_and_nothing_else(used_checkout, tmp_path):
    expected = {f"lightseg/{name}" for name in files_in(used_checkout / "lightseg")}
    for folder in ("baselines", "workflow", "results/public"):
        expected |= {f"lightseg/{folder}/{name}" for name in files_in(used_checkout / folder)}
    # By way of the source distribution, which must therefore be whole too.
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, used_checkout)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        assert wheel.read("lightseg/environment.yml") == (ROOT / "environment.yml").read_bytes()


def test_plain_snakemake_in_a_checkout_plans_the_smoke_study(used_checkout, tmp_path):
    words = ("--snakefile", used_checkout / "Snakefile", "--dry-run", "--cores", 2)
    output = call(sys.executable, "-B", "-m", "snakemake", *words, cwd=tmp_path)
    assert "rule train:" in output and "reports/smoke/index.html" in output


def test_the_dependencies_are_what_the_source_imports():
    imported = set()
    for path in (*ROOT.glob("lightseg/**/*.py"), *ROOT.glob("baselines/**/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(aliases):
                    imported |= {alias.name.partition(".")[0] for alias in aliases}
                case ast.ImportFrom(str(module), level=0):
                    imported.add(module.partition(".")[0])
    owners = packages_distributions()
    libraries = imported - sys.stdlib_module_names - COMES_WITH_TORCH - {"lightseg"}
    assert names(owners.get(name, [name])[0] for name in libraries) | NEVER_IMPORTED == names(PROJECT["dependencies"])


def test_pip_and_conda_pin_the_same_versions():
    """`make pins` mends a failure."""
    pins = map(Requirement, (ROOT / "constraints.txt").read_text().splitlines()[1:])
    pinned = {canonicalize_name(pin.name): pin.specifier for pin in pins}
    conda = map(Requirement, yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][-1]["pip"])
    expected = {name: pinned[name] for name in names(PROJECT["dependencies"])}
    assert {canonicalize_name(pin.name): pin.specifier for pin in conda} == expected


def test_the_version_is_the_same_everywhere():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"] == lightseg.__version__
