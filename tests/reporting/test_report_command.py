"""`lightseg report` and `snakemake --report`, on runs that were really trained."""

import base64
import shutil

import pytest
from reporting.invented_records import invent, study_from
from reporting.reading import lightseg, rows_of

from lightseg.jobs.plan import Plan
from lightseg.jobs.work import WORK

TINY = {"datasets": {"phantoms": {"cases": 30}}, "recipe": {"epochs": 1, "size": 32}, "seeds": 1}


def test_scans_are_shown_beside_the_page_and_never_in_a_shared_copy(tmp_path):
    study, store = study_from(tmp_path, models=["simpleunet-16"], **TINY)
    plan = Plan(study, store)
    for job in plan.jobs():
        if job.kind != "cost":
            WORK[job.kind](plan, job.name)
    lightseg(tmp_path, "report", "study.yaml")
    lightseg(tmp_path, "report", "study.yaml", "--share")
    whole, shared = tmp_path / "reports" / "study", tmp_path / "reports" / "study-share"
    scans = list(whole.glob("figures/images/*.png"))
    assert {path.stem for path in scans} == {"samples-phantoms", "examples-phantoms", "features-phantoms"}
    page = (whole / "index.html").read_bytes()
    assert all(path.name.encode() in page and base64.b64encode(path.read_bytes()) not in page for path in scans)

    assert not (shared / "figures" / "images").exists()
    names = {row["case"].encode() for row in rows_of(whole / "cases.csv")}
    assert not [path for path in shared.rglob("*.*") for name in names if name in path.read_bytes()]
    assert (shared / "summary.csv").read_bytes() == (whole / "summary.csv").read_bytes()

    tables = {path: path.read_bytes() for path in whole.glob("tables/*")}
    for folder in ("cache", "weights", "splits"):
        shutil.rmtree(store.root / folder)
    lightseg(tmp_path, "report", "study.yaml")
    assert {path: path.read_bytes() for path in whole.glob("tables/*")} == tables


@pytest.mark.full
def test_snakemakes_own_report_holds_the_page(tmp_path):
    invent(*study_from(tmp_path, models=["simpleunet-16", "unet-32"], **TINY))
    lightseg(tmp_path, "run", "study.yaml")
    lightseg(tmp_path, "run", "study.yaml", "--report", "snakemake.html")
    page = (tmp_path / "reports" / "study" / "index.html").read_bytes()
    assert base64.b64encode(page) in (tmp_path / "snakemake.html").read_bytes()
