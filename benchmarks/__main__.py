"""Run the benchmarks that this machine can, and print the table of targets: python -m benchmarks [ROW ...].

Results are stored in a folder as they come. The table shows all that the folder holds, from whatever machine.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from benchmarks.setting import setting, wait_for
from benchmarks.table import report
from benchmarks.training.files import write_files
from benchmarks.training.race import race
from benchmarks.training.work import WORK, Work
from lightseg.atomic import write_text
from lightseg.errors import LightsegError

HERE = Path(__file__).parent

# Benchmarks with a command of their own, and whether they need a GPU.
SCRIPTS = {"superlightnet_step": True, "mamba_scan": True, "predict": False, "steps": False}
ROWS = {work.row: work.device == "cuda" for work in WORK} | SCRIPTS


def run_training(works: list[Work], arguments: argparse.Namespace, results: Path, scratch: Path) -> None:
    works = [replace(work, folder=scratch) for work in works]
    for work in works:
        write_files(work, arguments.data)
    for work, contenders in race(works, arguments.set_up_seconds, partial(wait_for, arguments.wait_for)):
        row = setting(work.device) | {
            "data": "Kvasir-SEG" if arguments.data and work.axes == 2 else "generated",
            "cases": work.cases[:2],
            "input": [work.recipe.batch, *work.size],
            "seeds": work.seeds,
            "epochs": work.rounds * work.epochs,
            "alone": work.alone,
            "contenders": contenders,
        }
        path = results / f"training-{work.row.partition('-')[0]}.json"
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        write_text(path, json.dumps(stored | {work.name: row}, indent=1))
        print(f"{work.name}: finished", flush=True)


def run_script(name: str, results: Path) -> None:
    path = results / f"{name}-{'gpu' if torch.cuda.is_available() else 'cpu'}.json"
    paths = os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, str(HERE / f"{name}.py"), "--json", str(path)]
    if subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=False).returncode:
        print(f"{name} failed.", flush=True)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or one network of a row, as gpu-larger/unet-32")
    add("--results", type=Path, default=HERE / "results", metavar="FOLDER", help="default: benchmarks/results")
    add("--show", action="store_true", help="run nothing, and print the table of the stored results")
    add("--data", type=Path, metavar="KVASIR", help="Kvasir-SEG's archive or folder, in place of generated pictures")
    add("--wait-for", type=Path, metavar="FILE", help="set up, create FILE.ready, and time nothing until FILE exists")
    add("--set-up-seconds", type=float, default=1800, metavar="N", help="drop contenders that are not ready by then")
    add("--trial", action="store_true", help="try the training rows at tiny sizes, on any device, and store nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*ROWS, *(work.name for work in WORK)}:
        parser.error(f"there is no row {', '.join(sorted(unknown))}. Choose from {', '.join(ROWS)}.")
    return arguments


def main() -> None:
    arguments = parse()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the contenders are stopped too
    gpu = torch.cuda.is_available()

    def wanted(row: str, *other_names: str) -> bool:
        asked = not arguments.rows or not {row, *other_names}.isdisjoint(arguments.rows)
        return asked and not arguments.show and (gpu or arguments.trial or not ROWS[row])

    works = [work for work in WORK if wanted(work.row, work.name)]
    with tempfile.TemporaryDirectory(prefix="lightseg-benchmark-") as scratch:
        results = Path(scratch) if arguments.trial else arguments.results
        results.mkdir(parents=True, exist_ok=True)
        if arguments.trial:
            works = [work.shrunk(work.device if gpu else "cpu") for work in works]
        run_training(works, arguments, results, Path(scratch))
        for name in () if arguments.trial else filter(wanted, SCRIPTS):
            run_script(name, results)
        print("\nA trial at tiny sizes: these figures measure nothing.\n" if arguments.trial else "")
        print(report(results))


if __name__ == "__main__":
    try:
        main()
    except LightsegError as error:
        sys.exit(str(error))
