"""A fair comparison on one dataset: chosen on validation, then confirmed on the test set."""

from dataclasses import dataclass, replace

from lightseg.reporting import statistics
from lightseg.reporting.costs import Costs
from lightseg.reporting.layout import SCORE_TITLES
from lightseg.reporting.names import is_trained, names_of
from lightseg.reporting.results import Results
from lightseg.reporting.sheet import NOT_APPLICABLE, Entry, Header, Sheet, labels, signed
from lightseg.reporting.statistics import Estimate, Verdict
from lightseg.reporting.tables import score_entry
from lightseg.study.runs import Configuration

PART_NAMES = {"val": "validation", "test": "test"}


@dataclass(frozen=True)
class Lead:
    """Of the leader over one rival."""

    rival: Configuration
    gap: Estimate | None
    p: float  # after Holm's correction
    verdict: Verdict


@dataclass(frozen=True)
class Comparison:
    leader: Configuration
    chosen_on: str
    part: str
    leads: list[Lead]

    @property
    def cells(self) -> list[Configuration]:
        return [self.leader, *(lead.rival for lead in self.leads)]


def contenders(cells: list[Configuration], results: Results) -> list[Configuration]:
    """An ablation on one fold does not compete with networks that were given all folds."""
    cells = [cell for cell in results.chosen(cells) if results.finished(cell)]
    most = max((len(cell.folds) for cell in cells), default=0)
    # Two labels for one configuration are one contender.
    return list({cell.key: cell for cell in reversed(cells) if len(cell.folds) == most}.values())[::-1]


def latencies(cells: list[Configuration], costs: Costs) -> tuple[str, list[float | None]]:
    """What a budget means by latency: its hardware and its values."""
    quantity = "latency_cpu" if any(costs.column(cells, "latency_cpu")[1]) else "latency_gpu"
    return costs.column(cells, quantity)


def affordable(cells: list[Configuration], costs: Costs) -> list[Configuration]:
    """What has not been measured cannot be shown to fit a budget."""
    budget = costs.results.study.budget
    params, times = costs.column(cells, "params")[1], latencies(cells, costs)[1]
    return [
        cell
        for cell, millions, time in zip(cells, params, times, strict=True)
        if (budget.params is None or (millions is not None and round(millions * 1e6) <= budget.params))
        and (budget.latency_ms is None or (time is not None and time <= budget.latency_ms))
    ]


def compare(cells: list[Configuration], costs: Costs, part: str | None = None) -> Comparison | None:
    results = costs.results
    cells = contenders(cells, results)
    candidates = affordable(cells, costs) or cells
    # Another tool's masks may have been trained on our validation cases, so they are only ever rivals.
    candidates = list(filter(is_trained, candidates)) or candidates
    for chosen_on in ("val", "test"):
        if leader := results.best(candidates, chosen_on):
            return against(leader, cells, results, chosen_on, part or results.ranking(leader).part)
    return None


def among_repeated(comparison: Comparison, costs: Costs) -> Comparison | None:
    """A leader that was trained once gets no verdict, which need not silence those that were trained more often."""
    cells = [cell for cell in comparison.cells if len(costs.results.finished(cell)) > 1]
    return compare(cells, costs) if comparison.leader not in cells and len(cells) > 1 else None


def against(leader: Configuration, cells: list[Configuration], results: Results, chosen: str, part: str) -> Comparison:
    rivals = [cell for cell in cells if cell is not leader]
    gaps = [results.difference(leader, rival, results.ranking(leader, part)) for rival in rivals]
    # A leader picked on the very scores that are tested was, in effect, the winner of a test of every pair.
    family = len(cells) * len(rivals) // 2 if chosen == part else 0
    adjusted = statistics.holm([gap.p if gap else 1.0 for gap in gaps], family)
    leads = [
        Lead(rival, gap, p, statistics.verdict(gap, p, results.study.margin) if gap else "no verdict")
        for rival, gap, p in zip(rivals, gaps, adjusted, strict=True)
    ]
    leads.sort(key=lambda lead: lead.gap.mean if lead.gap else float("inf"))
    return Comparison(leader, chosen, part, leads)


def interval_text(estimate: Estimate | None) -> str:
    if estimate is None or estimate.interval is None or not estimate.testable:
        return NOT_APPLICABLE
    low, high = (signed(100 * min(max(end, -1), 1)) for end in estimate.interval)
    return f"{low} to {high}"


def part_name(part: str) -> str:
    return PART_NAMES.get(part) or f"external site {part.partition(':')[2]}"


def comparison_sheet(name: str, comparison: Comparison, results: Results) -> Sheet:
    cells, leader = comparison.cells, comparison.leader
    view = results.ranking(leader, comparison.part)
    parts = list(dict.fromkeys([comparison.chosen_on, comparison.part]))
    ranks = _rank_entries(comparison, results)
    rows = []
    for cell, label, lead, rank in zip(cells, names_of(cells), [None, *comparison.leads], ranks, strict=True):
        scores = [results.score(cell, replace(view, part=part)) for part in parts]
        row = [Entry(label), *(score_entry(score, view.metric, NOT_APPLICABLE) for score in scores)]
        rows.append(row + _lead_entries(lead) + rank)
    headers = [
        *labels("Network"),
        *(Header(part_name(part).capitalize(), SCORE_TITLES[view.metric]) for part in parts),
        *(Header(title, "Lead of the first row") for title in ("Points", "95% interval", "Holm p")),
        Header("The first row is", "Lead of the first row", numeric=False),
        *(Header(title, "Rank stability") for title in ("First (%)", "Ranks")),
    ]
    notes = [
        f"Strict protocol. The first row was chosen on {part_name(comparison.chosen_on)} scores.",
        f"Intervals are paired by case and cover trainings and cases. The margin is {100 * results.study.margin:g}.",
        "Rank stability: how often a network comes first in resamples, and the ranks that hold 95% of them.",
    ]
    if any(lead.verdict == "no verdict" for lead in comparison.leads):
        notes.append(f"A verdict needs two trainings of each network and {statistics.MIN_GROUPS} independent cases.")
    title = f"Differences on {leader.dataset.title}, {part_name(comparison.part)}"
    return Sheet(name, title, headers, rows, notes, {1})


def _lead_entries(lead: Lead | None) -> list[Entry]:
    if lead is None or lead.gap is None:
        return [Entry(NOT_APPLICABLE) for _ in range(3)] + [Entry(lead.verdict if lead else NOT_APPLICABLE)]
    p = Entry("<0.001" if lead.p < 0.001 else f"{lead.p:.3f}", lead.p) if lead.gap.testable else Entry(NOT_APPLICABLE)
    points = 100 * lead.gap.mean
    return [Entry(signed(points), points), Entry(interval_text(lead.gap)), p, Entry(lead.verdict)]


def _rank_entries(comparison: Comparison, results: Results) -> list[list[Entry]]:
    """Among the networks that were trained more than once; one run shows no stability."""
    repeated = [comparison.leader, *(lead.rival for lead in comparison.leads if lead.gap and lead.gap.testable)]
    samples = results.samples(repeated, results.ranking(comparison.leader, comparison.part))
    entries = {cell: [Entry(NOT_APPLICABLE), Entry(NOT_APPLICABLE)] for cell in comparison.cells}
    if samples and len(samples) > 1:
        for cell, shares in zip(repeated, statistics.rank_shares(samples), strict=True):
            low, high = shares.cumsum().searchsorted([0.025, 0.975]) + 1
            ranks = f"{low}" if low == high else f"{low} to {high}"
            entries[cell] = [Entry(f"{100 * shares[0]:.0f}", 100 * float(shares[0])), Entry(ranks)]
    return list(entries.values())
