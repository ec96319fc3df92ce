"""What the page says, in the order in which a reader needs it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from lightseg.records.store import Store
from lightseg.reporting import details, methods
from lightseg.reporting.answer import answer, variants_by_test_set
from lightseg.reporting.claims import Audit
from lightseg.reporting.comparison import Comparison, against, compare, comparison_sheet
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.ablation import ablation
from lightseg.reporting.figures.canvas import Picture, style
from lightseg.reporting.figures.curves import learning_curves
from lightseg.reporting.figures.differences import differences
from lightseg.reporting.figures.plan import WITH_IMAGES, Job, dataset_slugs, plan, unique_slugs
from lightseg.reporting.figures.stages import stages
from lightseg.reporting.figures.tradeoff import tradeoff
from lightseg.reporting.layout import layout_of
from lightseg.reporting.page import IMAGES, Answer, Section
from lightseg.reporting.results import Results
from lightseg.reporting.sheet import Sheet
from lightseg.reporting.splits import splits_sheet
from lightseg.reporting.tables import TableBuilder
from lightseg.study.datasets import is_prepared

DRAW: dict[str, Callable[[Job, Costs], Picture | None]] = {
    "parameters": tradeoff,
    "latency": tradeoff,
    "differences": differences,
    "curves": learning_curves,
    "stages": stages,
    "ablation": ablation,
}
T = TypeVar("T")


def _present(*items: T | None) -> list[T]:
    return [item for item in items if item is not None]


def sections(results: Results, share: bool) -> list[Section]:
    study, costs = results.study, Costs(results)
    jobs = plan(results)
    comparisons = _present(*(compare(cells, costs) for cells in results.by_dataset.values()))
    audits = [Audit(name, costs) for name in study.claims]
    declared = [
        splits_sheet(table, results)
        if layout_of(table).kind == "splits"
        else TableBuilder(table, results, costs).sheet()
        for table in study.tables
    ]
    first = Results(study, Store(results.store.root)) if results.store.retrain else None
    urgent = _present(methods.failure_sheet(results, share), first and details.retrained_sheet(results, first))
    with style():
        figures = _present(*(DRAW[job.kind](job, costs) for job in jobs if job.kind in DRAW))
        images = [] if share else list(_images(jobs, results))
    return [
        Section("answer", "Answer", _answers(comparisons, audits, costs), _not_run(results), urgent),
        Section("claims", "Claims", sheets=[audit.sheet() for audit in audits]),
        Section("tables", "Tables", sheets=declared),
        Section("differences", "Differences", sheets=list(_differences(comparisons, results))),
        Section("figures", "Figures", pictures=figures),
        Section("images", "Images", pictures=images, folder=IMAGES),
        Section("details", "Details", sheets=_details(costs)),
        Section("methods", "Methods", paragraphs=methods.methods(results)),
        Section(
            "provenance",
            "Provenance",
            sheets=_present(methods.provenance_sheet(results), methods.network_sheet(results)),
        ),
    ]


def _answers(comparisons: list[Comparison], audits: list[Audit], costs: Costs) -> list[Answer]:
    variants = variants_by_test_set(costs.results) if comparisons else {}
    answers = [answer(comparison, costs, variants) for comparison in comparisons]
    tallies = [(audit.paper.title, audit.tally()) for audit in audits]
    return answers + ([Answer("Under the published protocol", "The papers' claims", tallies)] if tallies else [])


def _not_run(results: Results) -> list[str]:
    titles = dict.fromkeys(cell.dataset.title for cell in results.cells if cell.dataset.name not in results.by_dataset)
    return [f"Not run, so without an answer or figures of scores: {'; '.join(titles)}."] if titles else []


def _differences(comparisons: list[Comparison], results: Results) -> Iterator[Sheet]:
    slugs = dataset_slugs(results.study)
    for comparison in comparisons:
        leader, name = comparison.leader, slugs[comparison.leader.dataset.name]
        if comparison.leads:
            yield comparison_sheet(f"differences-{name}", comparison, results)
        for part, site in unique_slugs([part for part in results.parts(leader) if ":" in part]).items():
            abroad = against(leader, comparison.cells, results, comparison.chosen_on, part)
            yield comparison_sheet(f"differences-{name}-{site}", abroad, results)


def _details(costs: Costs) -> list[Sheet]:
    results, sheets, costed = costs.results, [], set()
    for name, slug in dataset_slugs(results.study).items():
        planned = [cell for cell in results.cells if cell.dataset.name == name]
        if cells := results.chosen(results.by_dataset.get(name, [])):
            sheets += [
                details.protocol_sheet(f"protocols-{slug}", cells, results),
                details.size_sheet(f"sizes-{slug}", cells, results),
                details.region_sheet(f"regions-{slug}", cells, costs),
                details.sweep_sheet(f"sweep-{slug}", planned, costs),
            ]
        # Without runs, a dataset's costs are those of any other with the same networks and input.
        keys = {cost.key for cell in planned for cost in costs.stored(cell)}
        if cells or keys - costed:
            sheets.append(details.cost_sheet(f"cost-{slug}", planned, costs))
        costed |= keys
    return _present(*sheets)


def _images(jobs: Iterable[Job], results: Results) -> Iterator[Picture]:
    for job in jobs:
        cell = job.cells[0]
        if job.kind in WITH_IMAGES and is_prepared(cell.dataset, cell.recipe.size, results.store.root):
            # Only now, so that a report from records alone needs neither the data layer nor torch.
            from lightseg.reporting.images.draw import draw

            yield from draw(job, results)
