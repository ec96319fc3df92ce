"""How long the `paper` report takes with all its records, and with ten times as many.

    python benchmarks/report.py [--times 0 1 10]

The records are invented. Ten times as many come from ten times the seeds.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from lightseg.records import store as shelves
from lightseg.reporting.render import render
from lightseg.study.load import load_study
from lightseg.study.runs import Study

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reporting.invented_records import invent

CASES = 200  # in each test part, as in Kvasir-SEG's


def multiplied(study: Study, times: int) -> Study:
    tables = (
        replace(table, cells=tuple(replace(cell, seeds=tuple(range(times * len(cell.seeds)))) for cell in table.cells))
        for table in study.tables
    )
    return replace(study, tables=tuple(tables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    for times in parser.parse_args().times:
        with tempfile.TemporaryDirectory() as folder:
            shelves.SHIPPED = Path(folder, "none")
            store = shelves.Store(Path(folder))
            study = multiplied(load_study("paper", store.root), max(times, 1))
            if times:
                invent(study, store, cases=CASES)
            wall, cpu = time.perf_counter(), time.process_time()
            render(study, store, store.root / "report")
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{len(study.runs) if times else 0:,} records: {wall:.1f} s, {cpu:.1f} s of CPU time", flush=True)


if __name__ == "__main__":
    main()
