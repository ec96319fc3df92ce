"""The audit of a paper's claims, which are data in `workflow/published`."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BeforeValidator

from lightseg.reporting import published, statistics
from lightseg.reporting.comparison import interval_text
from lightseg.reporting.costs import QUANTITIES, Costs
from lightseg.reporting.published import Paper, Setup, network_key
from lightseg.reporting.results import Results, View
from lightseg.reporting.scores import papers_metric, rules_of
from lightseg.reporting.sheet import NOT_APPLICABLE, Entry, Sheet, labels, number, signed
from lightseg.reporting.statistics import Estimate
from lightseg.study.base import Settings, validate
from lightseg.study.networks import resolve_network
from lightseg.study.runs import Configuration, Protocol

Outcome = Literal["holds", "contradicted", "inconclusive", "not run"]
OUTCOMES: tuple[Outcome, ...] = ("holds", "contradicted", "inconclusive", "not run")
Named = Annotated[Setup, BeforeValidator(lambda given: {"model": given} if isinstance(given, str) else given)]
RULES = (
    "beats: every difference is above zero. matches: none is below zero by more than the margin. reaches: our score "
    "is not below the printed one by more than the margin. Such a claim holds when every test says so at 5%, after "
    "Holm's correction, and is contradicted when any says the opposite. costs: our count or timing meets the stated "
    "limit, which allows for the paper's rounding. Only the paper's own data and recipe can judge a score."
)


class Claim(Settings):
    says: str
    where: str
    rule: Literal["beats", "matches", "reaches", "costs"]
    network: Named | None = None
    others: tuple[Named, ...] = ()
    pairs: tuple[tuple[Named, Named], ...] = ()  # in place of `network` and `others`
    datasets: tuple[str, ...] = ()  # each is judged apart
    table: str | None = None  # whose recipe and fold are meant
    quantity: str | None = None  # Dice, or for `costs` parameters, unless set
    at_most: float | None = None
    times_less: float | None = None

    @property
    def compared(self) -> list[tuple[Setup, Setup | None]]:
        if self.network is None:
            return list(self.pairs)
        return [(self.network, other) for other in self.others or (None,)]


@dataclass(frozen=True)
class Finding:
    claim: Claim
    dataset: str
    outcome: Outcome
    evidence: str = ""
    strict: Outcome | None = None


def claims_of(name: str) -> list[Claim]:
    return [validate(Claim, claim, f"The claims of {name}") for claim in published.paper(name).claims]


class Audit:
    def __init__(self, name: str, costs: Costs) -> None:
        self.name, self.costs = name, costs
        self.paper: Paper = published.paper(name)
        self.results: Results = costs.results
        self._cells: dict[str, list[Configuration]] = {}
        for cell in self.results.study.cells:
            self._cells.setdefault(network_key(cell.network), []).append(cell)
        self.findings = [finding for claim in claims_of(name) for finding in self._judge(claim)]

    def tally(self) -> str:
        counts = Counter(finding.outcome for finding in self.findings)
        return "; ".join(f"{outcome}: {counts[outcome]}" for outcome in OUTCOMES)

    def sheet(self) -> Sheet:
        findings = sorted(self.findings, key=lambda finding: OUTCOMES.index(finding.outcome))
        rows = [
            [
                Entry(f"{finding.claim.says} ({finding.claim.where})"),
                Entry(finding.dataset or NOT_APPLICABLE),
                Entry(finding.outcome),
                Entry(finding.claim.rule),
                Entry(finding.evidence or NOT_APPLICABLE),
                Entry(finding.strict or NOT_APPLICABLE),
            ]
            for finding in findings
        ]
        headers = labels("Claim", "Dataset", "Verdict", "Rule", "Evidence", "If strict")
        breaks = {index for index in range(1, len(rows)) if findings[index].outcome != findings[index - 1].outcome}
        margin = f"{100 * self.results.study.margin:g}"
        intro = (
            f"Judged under the published protocol. Differences are points, with 95% intervals; the margin is {margin}."
        )
        return Sheet(f"claims-{self.name}", f"The claims of {self.paper.title}", headers, rows, [intro, RULES], breaks)

    def _judge(self, claim: Claim) -> list[Finding]:
        if claim.rule == "costs":
            return [self._judge_cost(claim)]
        findings = []
        for dataset in claim.datasets:
            outcome, evidence = self._judge_scores(claim, dataset, "published")
            has_strict_form = outcome != "not run" and claim.rule != "reaches"
            strict = self._judge_scores(claim, dataset, "strict")[0] if has_strict_form else None
            findings.append(Finding(claim, dataset, outcome, evidence, strict))
        return findings

    def _with(self, setup: Setup) -> list[Configuration]:
        return self._cells.get(network_key(resolve_network(str(setup.model), setup.options)), [])

    def _as_in_paper(self, setup: Setup, claim: Claim, dataset: str) -> Configuration | None:
        """A stand-in for the data, a changed recipe or a subset of the folds judges nothing."""
        table = self.paper.tables.get(claim.table or "", Setup())
        recipe = self.paper.recipe_with(table.recipe | setup.recipe)
        cells = [
            cell
            for cell in self._with(setup)
            if cell.dataset.published_as == dataset
            and cell.recipe == recipe
            and (len(cell.folds) == (cell.dataset.folds or 1) if table.fold is None else cell.folds == (table.fold,))
            and {record.fold for record in self.results.finished(cell) if "test" in record.parts} == set(cell.folds)
        ]
        return max(cells, key=lambda cell: len(self.results.finished(cell)), default=None)

    def _judge_scores(self, claim: Claim, dataset: str, protocol: Protocol) -> tuple[Outcome, str]:
        measured = [self._gap(claim, dataset, protocol, *pair) for pair in claim.compared]
        gaps = [found for found in measured if found]
        if not gaps:
            return "not run", ""
        allowance = 0 if claim.rule == "beats" else self.results.study.margin
        shifted = [replace(gap, mean=gap.mean + allowance) for gap, _ in gaps]
        adjusted = statistics.holm([gap.p for gap in shifted], len(measured))
        signs = [gap.mean > 0 for gap, p in zip(shifted, adjusted, strict=True) if p < statistics.ALPHA]
        evidence = "; ".join(text for _, text in gaps) + "."
        if len(gaps) < len(measured):
            evidence += f" {len(measured) - len(gaps)} of {len(measured)} comparisons have not run."
        if not all(gap.repeated for gap in shifted):
            evidence += " One seed gives no verdict."
        if False in signs:
            return "contradicted", evidence
        return "holds" if len(signs) == len(measured) else "inconclusive", evidence

    def _gap(
        self, claim: Claim, dataset: str, protocol: Protocol, first: Setup, second: Setup | None
    ) -> tuple[Estimate, str] | None:
        ours = self._as_in_paper(first, claim, dataset)
        rival = self._as_in_paper(second, claim, dataset) if second else None
        if ours is None or (second and rival is None):
            return None
        metric = papers_metric(claim.quantity or "dice", ours.dataset)
        view = View(metric, "test", rules_of("published", ours.dataset))
        if protocol == "strict":
            view = View(claim.quantity) if claim.quantity else self.results.ranking(ours)
        found = [published.printed_score(cell, metric, "test") for cell in filter(None, [ours, rival])]
        printed = [each.value for each in found if each and each.value is not None]
        runs = [(len(self.results.finished(cell)), len(cell.runs)) for cell in filter(None, [ours, rival])]
        partial = f", from {' and '.join(f'{done} of {planned}' for done, planned in runs)} runs"
        partial = partial if any(done < planned for done, planned in runs) else ""
        if rival is None:
            estimate = self.results.estimate(ours, view)
            if estimate is None or not printed:
                return None
            gap = replace(estimate, mean=estimate.mean - printed[0] / 100)
            if not (ours.dataset.folds or ours.dataset.split.get("given")):
                # The paper drew other test cases, so its value is as uncertain as ours.
                gap = replace(gap, error=gap.error * math.sqrt(2))
            return gap, f"{100 * estimate.mean:.2f} against the printed {printed[0]:.2f}: {_spelt(gap)}{partial}"
        difference = self.results.difference(ours, rival, view)
        theirs = f", paper {signed(printed[0] - printed[1])}" if len(printed) == 2 else ""
        return (difference, f"{rival.model}: {_spelt(difference)}{partial}{theirs}") if difference else None

    def _judge_cost(self, claim: Claim) -> Finding:
        quantity = claim.quantity or "params"
        cells = []
        for setup in filter(None, claim.compared[0]):
            shaped = [cell for cell in self._with(setup) if self._has_papers_input(cell)]
            cells += [cell for cell in shaped if self.costs.column([cell], quantity)[1][0]][:1]
        hardware, values = self.costs.column(cells, quantity)
        known = [value for value in values if value]
        if len(known) < 1 + len(claim.others):
            return Finding(claim, "", "not run")
        evidence = f"{QUANTITIES[quantity].title}: {' against '.join(number(value).text for value in known)}"
        evidence += f" on {hardware}" if hardware else ""
        if claim.times_less:
            holds = known[1] / known[0] >= claim.times_less
            evidence += f", {number(known[1] / known[0]).text} times less; the claim needs {claim.times_less:g}."
        else:
            holds = known[0] <= (claim.at_most or 0)
            evidence += f"; the limit is {claim.at_most:g}."
        return Finding(claim, "", "holds" if holds else "contradicted", evidence)

    def _has_papers_input(self, cell: Configuration) -> bool:
        return self.costs.input_of(cell) == (self.paper.input_shape, self.paper.classes)


def _spelt(gap: Estimate) -> str:
    return signed(100 * gap.mean) + (f" ({interval_text(gap)})" if gap.testable else "")
