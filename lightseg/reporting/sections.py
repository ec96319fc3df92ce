"""What the page says, in the order in which a reader needs it."""

from collections.abc import Callable, Iterable, Iterator

from lightseg.reporting import methods
from lightseg.reporting.answer import answer, variants_by_test_set
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.ablation import ablation
from lightseg.reporting.figures.canvas import Picture, style
from lightseg.reporting.figures.curves import learning_curves
from lightseg.reporting.figures.differences import differences
from lightseg.reporting.figures.plan import WITH_IMAGES, Job, plan
from lightseg.reporting.figures.stages import stages
from lightseg.reporting.figures.tradeoff import tradeoff
from lightseg.reporting.page import IMAGES, Answer, Section
from lightseg.reporting.results import Results
from lightseg.reporting.sheets import Sheets, present
from lightseg.study.datasets import is_prepared

DRAW: dict[str, Callable[[Job, Costs], Picture | None]] = {
    "parameters": tradeoff,
    "latency": tradeoff,
    "gpu-latency": tradeoff,
    "differences": differences,
    "curves": learning_curves,
    "stages": stages,
    "ablation": ablation,
}


def sections(sheets: Sheets) -> list[Section]:
    results = sheets.results
    jobs = plan(results)
    with style():
        figures = present(*(DRAW[job.kind](job, sheets.costs) for job in jobs if job.kind in DRAW))
        images = [] if sheets.share else list(_images(jobs, results))
    return [
        Section("answer", "Answer", _answers(sheets), _not_run(results), sheets.urgent),
        Section("claims", "Claims", sheets=sheets.claims),
        Section("tables", "Tables", sheets=sheets.declared),
        Section("differences", "Differences", sheets=sheets.differences),
        Section("figures", "Figures", pictures=figures),
        Section("images", "Images", pictures=images, folder=IMAGES),
        Section("details", "Details", sheets=sheets.details),
        Section("methods", "Methods", paragraphs=methods.methods(results)),
        Section("provenance", "Provenance", sheets=sheets.provenance),
    ]


def _answers(sheets: Sheets) -> list[Answer]:
    variants = variants_by_test_set(sheets.results) if sheets.comparisons else {}
    answers = [answer(comparison, sheets.costs, variants) for comparison in sheets.comparisons]
    tallies = [(audit.paper.title, audit.tally()) for audit in sheets.audits]
    return answers + ([Answer("Under the published protocol", "The papers' claims", tallies)] if tallies else [])


def _not_run(results: Results) -> list[str]:
    titles = dict.fromkeys(cell.dataset.title for cell in results.cells if cell.dataset.name not in results.by_dataset)
    return [f"Not run, so without an answer or figures of scores: {'; '.join(titles)}."] if titles else []


def _images(jobs: Iterable[Job], results: Results) -> Iterator[Picture]:
    for job in jobs:
        cell = job.cells[0]
        if job.kind in WITH_IMAGES and is_prepared(cell.dataset, cell.recipe.size, results.store.root):
            # Only now, so that a report from records alone needs neither the data layer nor torch.
            from lightseg.reporting.images.draw import draw

            yield from draw(job, results)
