"""Whole reports: the page, LaTeX, sharing, and names that look like code."""

import csv
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from reporting.browser import chromium
from reporting.invented_records import counted_part, invent, study_from, write_cost, write_record
from reporting.reading import forget, rows_of

from lightseg.records.store import Store
from lightseg.reporting import latex
from lightseg.reporting.formats import csv_text, markdown_text
from lightseg.reporting.render import render, write_tables
from lightseg.reporting.sheet import Entry, Sheet, labels
from lightseg.study.load import load_study

MARKUP, FORMULA, MACRO = "<b>&_%", "=1+1", r"$\input{x}|#~^ <script>alert(1)</script>"


def odd_study(folder):
    models = [{"name": MARKUP, "model": "unet-32"}, {"name": FORMULA, "model": "lb-unet"}]
    models.append({"name": MACRO, "model": "malunet"})
    datasets = {FORMULA: {"catalogue": "phantoms", "title": MARKUP}}
    settings = {"title": MACRO, "recipe": {"name": FORMULA, "epochs": 3}, "seeds": 2, "tables": [{"title": MACRO}]}
    study, store = study_from(folder, datasets=datasets, models=models, **settings)
    names = [MARKUP, FORMULA, "-2", "@a", 'a,"b"\nc', "patient-smith"]
    for index, run in enumerate(study.runs):
        rows = [(50 + 5 * index + case, 9, 9) for case in range(6)]
        part = counted_part(rows, names=names, regions=(MARKUP, FORMULA))
        write_record(store, run, {"val": part, "test": part, f"external:{MACRO}": part})
        write_cost(store, run.configuration, 1000 * (index + 1), index + 1.0)
    return study, store


@pytest.fixture
def odd_report(tmp_path):
    return render(*odd_study(tmp_path), tmp_path / "report").parent


@pytest.fixture
def paper_report(tmp_path):
    study, store = load_study("paper", tmp_path), Store(tmp_path / "results")
    invent(study, store, cases=20)
    forget(store, [run for run in study.runs if run.configuration.dataset.name.startswith("isic")] + [study.runs[0]])
    return render(study, store, tmp_path / "report").parent


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, text):
        self.texts.append(text)


def test_names_stay_text_in_every_file(odd_report):
    page = Parsed(odd_report / "index.html")
    assert page.tags.count("script") == 1
    assert {MARKUP, FORMULA, MACRO} <= set(page.texts)
    assert all(link.startswith(("#", "data:")) or (odd_report / link).is_file() for link in page.links)
    for path in odd_report.rglob("*.*"):
        if path.suffix == ".csv":
            with path.open(encoding="utf-8", newline="") as stream:
                cells = [cell for row in csv.reader(stream) for cell in row]
            assert not [cell for cell in cells if cell.startswith(("=", "+", "@")) or cell == "-2"], path.name
        elif path.suffix in (".html", ".md", ".tex"):
            assert not any(raw in path.read_text(encoding="utf-8") for raw in (MARKUP, MACRO)), path.name
    assert {MARKUP, "'=1+1", 'a,"b"\nc'} <= {row["case"] for row in rows_of(odd_report / "cases.csv")}


def test_escapes():
    assert latex.latex_text(MARKUP) == r"$<$b$>$\&\_\%"
    assert latex.latex_text("a---b\n\nc") == "a-{}-{}-b c"
    assert markdown_text("<b>|*a*") == r"&lt;b&gt;\|\*a\*"
    assert csv_text([[FORMULA, -0.5, "\t=2"]]) == "'=1+1,-0.5,'\t=2\n"


def test_a_shared_copy_has_no_case_names(tmp_path, monkeypatch):
    study, store = odd_study(tmp_path)
    forget(store, study.runs[-1:])
    store.failure(study.runs[-1]).parent.mkdir()
    store.failure(study.runs[-1]).write_text("patient-smith is damaged")
    monkeypatch.setattr("lightseg.reporting.sections.DRAW", {})
    out = render(study, store, tmp_path / "shared", share=True).parent
    assert not [path.name for path in out.rglob("*.*") if b"smith" in path.read_bytes()]
    assert {row["case"] for row in rows_of(out / "cases.csv")} == {f"case-{number}" for number in range(1, 7)}


def test_rendering_again_removes_its_own_stale_files_and_no_others(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=1)
    invent(study, store)
    out = render(study, store, tmp_path / "report").parent
    (out / "tables" / "mine.md").write_text("A user's own.")
    whole = {path: path.read_bytes() for path in out.rglob("*.*")}
    write_tables(study, store, out)
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == whole
    forget(store, study.runs)
    render(study, store, out)
    assert (out / "tables" / "mine.md").exists()
    assert {out / "tables" / "sizes-phantoms.md", out / "figures" / "curves-phantoms.png"} <= {
        path for path in whole if not path.exists()
    }


def compile_latex(folder, name="all-tables"):
    program = shutil.which("pdflatex") or pytest.skip("needs Debian's texlive-latex-recommended")
    command = [program, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", f"{name}.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    assert "Float too large" not in done.stdout


@pytest.mark.full
def test_the_latex_compiles_and_fits_its_pages(paper_report, tmp_path):
    compile_latex(paper_report / "tables")
    write_tables(*odd_study(tmp_path), tmp_path / "odd")
    compile_latex(tmp_path / "odd" / "tables")


@pytest.mark.full
def test_any_character_compiles(tmp_path):
    text = "".join(map(chr, [*range(0x500), *range(0x2000, 0x2070), 0x4E2D, 0x1F600]))
    rows = [[Entry(text[start : start + 8])] for start in range(0, len(text), 8)]
    sheet = Sheet("signs", "Pawłowska’s ąę 中 & β", labels("中"), rows, ["中"])
    (tmp_path / "signs.tex").write_text(latex.as_latex(sheet), encoding="utf-8")
    (tmp_path / "all-tables.tex").write_text(latex.document([sheet]), encoding="utf-8")
    compile_latex(tmp_path)
    compile_latex(tmp_path)  # the second pass reads the caption back


@pytest.mark.full
def test_the_page_works_offline_on_wide_and_narrow_screens(paper_report, tmp_path):
    (tmp_path / "odd").mkdir()
    odd_page = render(*odd_study(tmp_path / "odd"), tmp_path / "odd" / "report")
    with chromium(tmp_path / "profile") as tab:
        for page in (odd_page, paper_report / "index.html"):
            for width in (1400, 360):
                tab.open(page, width)
                requests = {each["request"]["url"] for each in tab.seen("Network.requestWillBeSent")}
                assert {url for url in requests if not url.startswith("data:")} == {page.as_uri()}
                assert tab.seen("Runtime.exceptionThrown") + tab.seen("Log.entryAdded") == []
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
                assert tab.evaluate("document.querySelector('.answer h3').getBoundingClientRect().bottom") < 900
                assert set(tab.evaluate("[...document.images].map((image) => image.naturalWidth > 0)")) == {True}

        def after_a_click():
            return tab.evaluate("""{
                const table = document.querySelector('#table-simpleunet_xvi');
                table.querySelector('.titles').cells[2].click();
                [...table.querySelector('tbody').rows].map((row) => Number(row.cells[2].dataset.value));
            }""")

        up, down, declared = after_a_click(), after_a_click(), after_a_click()
        assert up == sorted(declared) == down[::-1] != declared
