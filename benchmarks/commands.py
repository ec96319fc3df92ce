"""The whole-process time of every command on few and on many generated pictures: python -m benchmarks.commands."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.predict import seconds_of, write_pictures

STUDY = """
datasets:
  own: {images: images, masks: masks, labels: {polyp: 255}, threshold: true, group: none}
models: [unext-s]
recipe: {epochs: 1, size: 128}
seeds: 1
"""
IN_PYTHON = "import lightseg, sys; lightseg.load(sys.argv[1]).predict_files('images', 'from-python')"
COMMANDS = {
    "--help": "--help",
    "check": "check study.yaml",
    "run -n": "run study.yaml -n",
    "run: one epoch, cost and report": "run study.yaml",
    "run, again": "run study.yaml",
    "report": "report study.yaml",
    "predict": "predict WEIGHTS images --out predicted",
    "load and predict_files, in Python": None,
    "score": "score predicted masks --threshold",
    "profile": "profile unext-s --input 3x128x128",
    "export": "export WEIGHTS --out network.onnx",
}


def time_commands(folder: Path, count: int) -> dict[str, float]:
    write_pictures(folder, count)
    (folder / "study.yaml").write_text(STUDY)
    seconds = {}
    for name, command in COMMANDS.items():
        weights = next(folder.glob("results/weights/*"), "")
        words = ["-m", "lightseg", *command.split()] if command else ["-c", IN_PYTHON, "WEIGHTS"]
        program = [sys.executable, *(weights if word == "WEIGHTS" else word for word in words)]
        seconds[name] = seconds_of(partial(subprocess.run, program, cwd=folder, check=True, capture_output=True))
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[40, 1000], help="numbers of pictures")
    counts, columns = parser.parse_args().counts, []
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(time_commands(Path(scratch), count))
    print("| Command |", *(f"{count:,} pictures, s |" for count in counts))
    print("|---|" + "--:|" * len(counts))
    for name in COMMANDS:
        print(f"| {name} |", *(f"{column[name]:.1f} |" for column in columns))
