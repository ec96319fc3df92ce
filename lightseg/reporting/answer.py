"""The top of the page: which network, how sure, at what cost."""

from collections import defaultdict

from lightseg.records.run import Record
from lightseg.reporting import statistics
from lightseg.reporting.comparison import Comparison, affordable, among_repeated, interval_text, latencies, part_name
from lightseg.reporting.costs import Costs
from lightseg.reporting.names import is_trained, names_of
from lightseg.reporting.page import Answer
from lightseg.reporting.results import Results, View
from lightseg.reporting.sheet import counted, number, signed
from lightseg.study.base import digest
from lightseg.study.runs import Configuration

MAX_NAMES = 4
# By the leader's verdict against the smaller network.
ADEQUACY = {
    "better": "But on {} it is behind, perhaps by more.",
    "worse": "On {} it is even ahead.",
    "within the margin": "The interval on {} confirms that.",
    "inconclusive": "The interval on {} is too wide to confirm that.",
    "no verdict": "There are too few trainings or cases to confirm that.",
}


def variants_by_test_set(results: Results) -> dict[str, set[str]]:
    """Every configuration that any study has scored on each set of test cases."""
    variants = defaultdict(set)
    for record in results.store.records():
        if "test" in record.parts:
            variants[_test_set(record)].add(digest(record.settings))
    return variants


def _test_set(record: Record) -> str:
    return digest([record.settings["dataset"]["content"], record.parts["test"].cases])


def answer(comparison: Comparison, costs: Costs, variants: dict[str, set[str]]) -> Answer:
    results, leader = costs.results, comparison.leader
    names = dict(zip(comparison.cells, names_of(comparison.cells), strict=True))
    fitting = affordable(comparison.cells, costs)
    planned = [cell for cell in results.cells if cell.dataset.name == leader.dataset.name]
    absent = sum(not results.finished(cell) for cell in planned)
    details = [
        ("Score", _score(comparison, results)),
        ("How sure", _certainty(comparison, names, results)),
        ("With several runs", _repeated(comparison, names, costs)),
        ("Cost", _cost(leader, comparison.cells, costs)),
        ("Budget", _budget(comparison, fitting, names, results)),
        ("Smallest adequate", _smallest(comparison, fitting, names, costs)),
        ("False alarms", _empty_references(comparison, results)),
        ("Method", _method(comparison, results, variants)),
        ("Not run", f"{absent} of this study's {len(planned)} configurations on this data." if absent else ""),
    ]
    headline = _headline(comparison, fitting, names, absent) if fitting else "No network is known to fit the budget"
    if not fitting:
        details.insert(0, ("Without it", f"{names[leader]} scores highest."))
    return Answer(leader.dataset.title, headline, [(question, text) for question, text in details if text])


def _headline(
    comparison: Comparison, fitting: list[Configuration], names: dict[Configuration, str], absent: int
) -> str:
    name = names[comparison.leader]
    leads = [lead for lead in comparison.leads if lead.rival in fitting]
    verdicts = {lead.verdict for lead in leads}
    scope = " within the budget" if len(leads) < len(comparison.leads) else ""
    if not leads:
        return f"{name} is the only network{scope or ' with results'}"
    scope += " among those that have run" if absent else ""
    if verdicts == {"better"}:
        return f"{name} is the best{scope or ' network'}{' on validation' * (comparison.part == 'val')}"
    if "worse" in verdicts:
        return f"{name} is the choice on validation{scope}, but the test set does not confirm it"
    behind = any(lead.gap and lead.gap.mean < 0 for lead in leads)
    scope += " on validation" if comparison.chosen_on == "val" and (behind or comparison.part == "val") else ""
    if verdicts <= {"better", "within the margin"}:
        return f"{name} scores highest{scope}, with others within the margin"
    return f"{name} scores highest{scope}, but its lead is not proven"


def _score(comparison: Comparison, results: Results) -> str:
    view = results.ranking(comparison.leader, comparison.part)
    score, estimate = results.score(comparison.leader, view), results.estimate(comparison.leader, view)
    if score is None or estimate is None:
        return f"The {part_name(view.part)} part has no case to score."
    text = f"{part_name(view.part).capitalize()} Dice {100 * score.mean:.1f}"
    text += " on cases with a lesion" if view.metric == "dice_lesion" else ""
    if estimate.testable and estimate.interval:
        low, high = estimate.interval
        text += f" (95% interval {100 * max(low, 0):.1f} to {100 * min(high, 1):.1f})"
    runs = counted(score.planned, "run")
    runs = runs if len(score.values) == score.planned else f"{len(score.values)} of {runs}"
    return f"{text}, from {runs} and {counted(estimate.groups, 'independent case')}."


def _listed(names: list[str]) -> str:
    if len(names) > MAX_NAMES:
        names = [*names[: MAX_NAMES - 1], f"{len(names) - MAX_NAMES + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _certainty(comparison: Comparison, names: dict[Configuration, str], results: Results) -> str:
    margin = f"{100 * results.study.margin:g}"
    phrases = {
        "worse": "Worse than {}.",
        "better": "Better than {}.",
        "within the margin": f"Within the margin (±{margin}) of {{}}.",
        "inconclusive": "Inconclusive against {}.",
        "no verdict": f"No verdict against {{}}: that takes two trainings of each and {statistics.MIN_GROUPS} cases.",
    }
    sentences = []
    for verdict, phrase in phrases.items():
        leads = [lead for lead in comparison.leads if lead.verdict == verdict]
        rivals = [names[lead.rival] for lead in leads]
        for index, lead in enumerate(leads):
            if lead.gap:
                interval = f"; {interval_text(lead.gap)}" if lead.gap.testable else ""
                rivals[index] += f" ({signed(100 * lead.gap.mean)}{interval})"
        sentences += [phrase.format(_listed(rivals))] if rivals else []
    return " ".join(sentences)


def _repeated(comparison: Comparison, names: dict[Configuration, str], costs: Costs) -> str:
    among = among_repeated(comparison, costs)
    return f"{names[among.leader]} is the choice. {_certainty(among, names, costs.results)}" if among else ""


def _parameters(millions: float) -> str:
    return f"{number(millions).text} M" if millions >= 1 else f"{number(1000 * millions).text} K"


def _cost(cell: Configuration, cells: list[Configuration], costs: Costs) -> str:
    index = cells.index(cell)
    millions, gmacs = (costs.column(cells, quantity)[1][index] for quantity in ("params", "gmacs"))
    hardware, times = latencies(cells, costs)
    device, minutes = costs.column([cell], "train_minutes")
    facts = [
        millions and f"{_parameters(millions)} parameters",
        gmacs and f"{number(gmacs).text} GMACs",
        times[index] and f"{number(times[index]).text} ms an input on {hardware}",
        minutes[0] and f"{number(minutes[0]).text} min to train on {device}",
    ]
    return f"{'; '.join(map(str, filter(None, facts)))}." if any(facts) else ""


def _budget(
    comparison: Comparison, fitting: list[Configuration], names: dict[Configuration, str], results: Results
) -> str:
    budget = results.study.budget
    limits = [f"{budget.params:,.0f} parameters"] if budget.params else []
    limits += [f"{budget.latency_ms:g} ms"] if budget.latency_ms else []
    outside = [names[cell] for cell in comparison.cells if cell not in fitting]
    verdict = f"Over it, or not measured: {_listed(outside)}." if outside else "Every network fits."
    return f"At most {' and '.join(limits)}. {verdict}" if limits else ""


def _smallest(
    comparison: Comparison, fitting: list[Configuration], names: dict[Configuration, str], costs: Costs
) -> str:
    """Chosen on the same scores as the leader; the verdict is the test set's."""
    results, leader = costs.results, comparison.leader
    sizes = dict(zip(comparison.cells, costs.column(comparison.cells, "params")[1], strict=True))
    view = results.ranking(leader, comparison.chosen_on)
    smaller = [
        (size, lead)
        for lead in comparison.leads
        if lead.rival in fitting
        and is_trained(lead.rival)
        and (size := sizes[lead.rival])
        and size < (sizes[leader] or 0)
    ]
    for size, lead in sorted(smaller, key=lambda pair: pair[0]):
        gap = results.difference(leader, lead.rival, view)
        if gap and gap.mean <= results.study.margin:
            return (
                f"{names[lead.rival]}, with {_parameters(size)} parameters, is at most the margin behind on "
                f"{part_name(view.part)}. {ADEQUACY[lead.verdict].format(part_name(comparison.part))}"
            )
    return ""


def _empty_references(comparison: Comparison, results: Results) -> str:
    alarms, missed = (
        results.score(comparison.leader, View(name, comparison.part)) for name in ("false_alarms", "missed")
    )
    if alarms is None or missed is None:
        return ""
    return (
        f"It marks a lesion in {alarms.mean:.1%} of the empty references, and misses {missed.mean:.1%} of the lesions."
    )


def _method(comparison: Comparison, results: Results, variants: dict[str, set[str]]) -> str:
    cells = comparison.cells
    recipes = "; ".join(dict.fromkeys(cell.recipe_name for cell in cells if is_trained(cell)))
    text = f"Strict protocol{f', recipe {recipes}' if recipes and ';' not in recipes else ''}. "
    if comparison.chosen_on != comparison.part:
        text += "Chosen on validation; the test set only checks the choice."
    elif comparison.part == "val":
        text += "Chosen on validation; the test set was not scored."
    else:
        text += "There is no validation part, so the held-out scores both choose and test; all pairs are corrected for."
    tests = {_test_set(record) for record in results.finished(comparison.leader) if "test" in record.parts}
    if tests:
        count = max(len(variants[test]) for test in tests)
        text += f" {counted(count, 'variant')} {'has' if count == 1 else 'have'} been scored on this test set."
    return text
