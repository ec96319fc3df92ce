"""Copies of the project, and data as a user has it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def call(*words, **options):
    """All that a command printed; it must succeed."""
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(list(map(str, words)), **merged, **options)
    assert done.returncode == 0, f"{words}\n{done.stdout[-6000:]}"
    return done.stdout


def copy_checkout(folder):
    """A repository of the working tree as it stands, so that uncommitted changes are tested too."""
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    call("git", "init", cwd=folder)
    return folder


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def write_scans(images, masks, patients=20):
    """Bright discs on noise, as patient01_1.png, patient01_2.png and so on."""
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:48, :64]
    for name in (f"patient{patient:02}_{visit}.png" for patient in range(1, patients + 1) for visit in (1, 2)):
        row, column, radius = random.integers((10, 10, 5), (38, 54, 13))
        disc = np.hypot(rows - row, columns - column) < radius
        scan = random.integers(0, 120, (6, 8, 3)).repeat(8, 0).repeat(8, 1) + 130 * disc[..., None]
        for folder, pixels in ((images, scan), (masks, 255 * disc)):
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
