"""A study's whole report, from whatever records exist."""

from pathlib import Path

from lightseg.records.store import Store
from lightseg.reporting import tidy
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import style
from lightseg.reporting.figures.curves import learning_curves
from lightseg.reporting.folder import write_folder
from lightseg.reporting.formats import FORMATS, csv_text
from lightseg.reporting.page import Section, page
from lightseg.reporting.results import Results
from lightseg.reporting.tables import TableBuilder
from lightseg.study.base import slug
from lightseg.study.runs import Study


def render(study: Study, store: Store, out: Path, share: bool = False) -> Path:
    """Write the report into `out` and return its page. With `share`, it holds no scans and no case names."""
    results = Results(study, store)
    costs = Costs(results)
    with style():
        curves = [learning_curves(f"curves-{slug(name)}", cells, results) for name, cells in results.by_dataset.items()]
    sections = [
        Section("tables", "Tables", sheets=[TableBuilder(table, results, costs).sheet() for table in study.tables]),
        Section("figures", "Figures", pictures=list(filter(None, curves))),
    ]
    files: dict[str, str | bytes] = {
        "summary.csv": csv_text(tidy.summary(results)),
        "runs.csv": csv_text(tidy.runs(results)),
        "cases.csv": csv_text(tidy.cases(results, anonymous=share)),
    }
    for section in sections:
        for sheet in section.sheets:
            files |= {f"tables/{sheet.name}.{ending}": write(sheet) for ending, write in FORMATS.items()}
        for picture in section.pictures:
            files[f"{section.folder}/{picture.name}.png"] = picture.png
            files[f"{section.folder}/{picture.name}.pdf"] = picture.pdf
    done = sum(results.record(run) is not None for run in study.runs)
    files["index.html"] = page(study.title, f"{done} of {len(study.runs)} runs are finished.", sections)
    write_folder(out, files)
    return out / "index.html"
