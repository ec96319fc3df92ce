"""Writes the installed versions to constraints.txt and environment.yml. Run by `make pins`."""

import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def replace_after(path: Path, marker: str, lines: list[str]) -> None:
    head = path.read_text(encoding="utf-8").partition(marker)[0]
    path.write_text(head + marker + "".join(f"{line}\n" for line in lines), encoding="utf-8")


frozen = subprocess.check_output([sys.executable, "-m", "pip", "freeze", "--exclude-editable"], text=True)
replace_after(ROOT / "constraints.txt", "\n", frozen.splitlines())

project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
names = (Requirement(line).name for line in project["dependencies"])
replace_after(ROOT / "environment.yml", "  - pip:\n", [f"      - {name}=={version(name)}" for name in names])
