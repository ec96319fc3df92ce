"""A study's report, from whatever records exist."""

from collections.abc import Sequence
from pathlib import Path

from lightseg.records.store import Store
from lightseg.reporting import latex, tidy
from lightseg.reporting.costs import Costs
from lightseg.reporting.folder import Content, write_folder
from lightseg.reporting.formats import as_csv, as_html, as_markdown, csv_text
from lightseg.reporting.results import Results
from lightseg.reporting.sheet import Sheet, counted
from lightseg.reporting.sheets import Sheets
from lightseg.study.runs import Study

FORMATS = {"tex": latex.as_latex, "md": as_markdown, "csv": as_csv, "html": as_html}


def render(study: Study, store: Store, out: Path, share: bool = False) -> Path:
    """Write the whole report into `out` and return its page. With `share`, it holds no scans and no case names."""
    # Only now, so that the tables alone need no matplotlib.
    from lightseg.reporting.page import page
    from lightseg.reporting.sections import sections

    results = Results(study, store)
    sheets = Sheets(Costs(results), share)
    content = sections(sheets)
    files = _table_files(results, sheets.all, share)
    for section in content:
        for picture in section.pictures:
            files[f"{section.folder}/{picture.name}.png"] = picture.png
            files[f"{section.folder}/{picture.name}.pdf"] = picture.pdf
    done = sum(results.record(run) is not None for run in study.runs)
    files["index.html"] = page(study.title, f"Finished: {done:,} of {counted(len(study.runs), 'run')}.", content)
    write_folder(out, files)
    return out / "index.html"


def write_tables(study: Study, store: Store, out: Path) -> None:
    """Write `tables/` and the tidy files as `render` does, and leave the page and the figures as they are."""
    results = Results(study, store)
    write_folder(out, _table_files(results, Sheets(Costs(results), False).all, False), within="tables/")


def _table_files(results: Results, sheets: Sequence[Sheet], share: bool) -> dict[str, Content]:
    return {
        "summary.csv": csv_text(tidy.summary(results)),
        "runs.csv": csv_text(tidy.runs(results)),
        "cases.csv": tidy.cases(results, anonymous=share),
        "tables/all-tables.tex": latex.document(sheets),
        **{f"tables/{sheet.name}.{ending}": write(sheet) for sheet in sheets for ending, write in FORMATS.items()},
    }
