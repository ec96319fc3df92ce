"""A study's whole report, from whatever records exist."""

from pathlib import Path

from lightseg.records.store import Store
from lightseg.reporting import tidy
from lightseg.reporting.folder import write_folder
from lightseg.reporting.formats import FORMATS, csv_text
from lightseg.reporting.page import page
from lightseg.reporting.results import Results
from lightseg.reporting.sections import sections
from lightseg.reporting.sheet import counted
from lightseg.study.runs import Study


def render(study: Study, store: Store, out: Path, share: bool = False) -> Path:
    """Write the report into `out` and return its page. With `share`, it holds no scans and no case names."""
    results = Results(study, store)
    content = sections(results, share)
    files: dict[str, str | bytes] = {
        "summary.csv": csv_text(tidy.summary(results)),
        "runs.csv": csv_text(tidy.runs(results)),
        "cases.csv": csv_text(tidy.cases(results, anonymous=share)),
    }
    for section in content:
        for sheet in section.sheets:
            files |= {f"tables/{sheet.name}.{ending}": write(sheet) for ending, write in FORMATS.items()}
        for picture in section.pictures:
            files[f"{section.folder}/{picture.name}.png"] = picture.png
            files[f"{section.folder}/{picture.name}.pdf"] = picture.pdf
    done = sum(results.record(run) is not None for run in study.runs)
    files["index.html"] = page(study.title, f"Finished: {done:,} of {counted(len(study.runs), 'run')}.", content)
    write_folder(out, files)
    return out / "index.html"
