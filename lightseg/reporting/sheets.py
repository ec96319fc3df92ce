"""Every table of a report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from lightseg.records.store import Store
from lightseg.reporting import details, methods
from lightseg.reporting.claims import Audit
from lightseg.reporting.comparison import against, among_repeated, compare, comparison_sheet
from lightseg.reporting.costs import Costs
from lightseg.reporting.layout import layout_of
from lightseg.reporting.names import dataset_slugs, unique_slugs
from lightseg.reporting.results import Results
from lightseg.reporting.sheet import Sheet
from lightseg.reporting.splits import resplit_sheet, splits_sheet
from lightseg.reporting.tables import TableBuilder

T = TypeVar("T")


def present(*items: T | None) -> list[T]:
    return [item for item in items if item is not None]


class Sheets:
    def __init__(self, costs: Costs, share: bool) -> None:
        results, study = costs.results, costs.results.study
        self.costs, self.results, self.share = costs, results, share
        self.comparisons = present(*(compare(cells, costs) for cells in results.by_dataset.values()))
        self.audits = [Audit(name, costs) for name in study.claims]
        first = Results(study, Store(results.store.root)) if results.store.retrain else None
        retrained = details.retrained_sheet(results, first) if first else None
        self.urgent = present(methods.failure_sheet(results, share), retrained)
        self.claims = [audit.sheet() for audit in self.audits]
        self.declared = [
            splits_sheet(table, results)
            if layout_of(table).kind == "splits"
            else TableBuilder(table, results, costs).sheet()
            for table in study.tables
        ]
        self.differences = list(self._differences())
        self.details = present(*self._details())
        self.provenance = present(methods.provenance_sheet(results), methods.network_sheet(results))

    @property
    def all(self) -> list[Sheet]:
        return [*self.urgent, *self.claims, *self.declared, *self.differences, *self.details, *self.provenance]

    def _differences(self) -> Iterator[Sheet]:
        results, slugs = self.results, dataset_slugs(self.results.study)
        for comparison in self.comparisons:
            leader, name = comparison.leader, slugs[comparison.leader.dataset.name]
            if comparison.leads:
                yield comparison_sheet(f"differences-{name}", comparison, results)
            if repeated := among_repeated(comparison, self.costs):
                sheet = comparison_sheet(f"repeated-{name}", repeated, results)
                yield replace(sheet, title=f"{sheet.title}, among the networks with several runs")
            for part, site in unique_slugs([part for part in results.parts(leader) if ":" in part]).items():
                abroad = against(leader, comparison.cells, results, comparison.chosen_on, part)
                yield comparison_sheet(f"{site}-from-{name}", abroad, results)

    def _details(self) -> Iterator[Sheet | None]:
        results, costs = self.results, self.costs
        costed: set[str] = set()
        for name, slug in dataset_slugs(results.study).items():
            planned = [cell for cell in results.cells if cell.dataset.name == name]
            if cells := results.chosen(results.by_dataset.get(name, [])):
                yield details.protocol_sheet(f"protocols-{slug}", cells, results)
                yield resplit_sheet(f"splits-{slug}", cells[0].dataset, results)
                yield details.size_sheet(f"sizes-{slug}", cells, results)
                yield details.region_sheet(f"regions-{slug}", cells, costs)
                yield details.sweep_sheet(f"sweep-{slug}", planned, costs)
            # Without runs, a dataset's costs are those of any other with the same networks and input.
            keys = {cost.key for cell in planned for cost in costs.stored(cell)}
            if cells or keys - costed:
                yield details.cost_sheet(f"cost-{slug}", planned, costs)
            costed |= keys
