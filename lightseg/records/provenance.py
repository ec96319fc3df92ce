"""Where and with what a record was made. None of it identifies a run."""

import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

import lightseg
from lightseg.records.run import Provenance

PACKAGES = ("torch", "triton", "numpy", "scipy", "monai", "timm", "pillow", "opencv-python-headless")


def provenance(device: str) -> Provenance:
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    return Provenance(device=device, versions=versions(), commit=commit(), finished=finished)


@cache
def versions() -> dict[str, str]:
    # The first on the path is the one that is imported.
    installed = {name: found.version for name in PACKAGES for found in [*metadata.distributions(name=name)][:1]}
    return {"lightseg": lightseg.__version__, "python": platform.python_version()} | installed


@cache
def commit() -> str | None:
    """Of the checkout that this code runs from. A copy without its history can name it in LIGHTSEG_COMMIT."""
    checkout = Path(lightseg.__file__).parents[1]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return os.environ.get("LIGHTSEG_COMMIT")
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
