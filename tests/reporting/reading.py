"""Reads a report as its user would."""

import csv
import subprocess
import sys

from lightseg.reporting.answer import answer, variants_by_test_set
from lightseg.reporting.costs import Costs
from lightseg.reporting.results import Results
from lightseg.reporting.sheets import Sheets


def sheets_of(study, store):
    return Sheets(Costs(Results(study, store)), share=False)


def table(study, store, name="comparison"):
    """Rows of entries by their column's full title, and the notes as one text."""
    (sheet,) = (sheet for sheet in sheets_of(study, store).all if sheet.name == name)
    titles = [header.full for header in sheet.headers]
    return [dict(zip(titles, row, strict=True)) for row in sheet.rows], " ".join(sheet.notes)


def answer_of(study, store):
    sheets = sheets_of(study, store)
    found = answer(sheets.comparisons[0], sheets.costs, variants_by_test_set(sheets.results))
    return found.headline, dict(found.details)


def rows_of(path, **wanted):
    with path.open(encoding="utf-8", newline="") as stream:
        return [row for row in csv.DictReader(stream) if wanted.items() <= row.items()]


def forget(store, runs):
    for run in runs:
        store.find(run).unlink()


def lightseg(folder, *words):
    done = subprocess.run([sys.executable, "-m", "lightseg", *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout + done.stderr
