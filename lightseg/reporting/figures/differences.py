"""The leader's lead over each rival, with its interval and the margin."""

from lightseg.reporting.comparison import among_repeated, compare, part_name
from lightseg.reporting.costs import Costs
from lightseg.reporting.figures.canvas import COLOURS, COLUMN, GREY, Picture, canvas, finish, wrapped
from lightseg.reporting.figures.plan import Job, unfinished
from lightseg.reporting.names import titles_of

MAX_RIVALS = 30
# Shape as well as colour, so that it survives a grey print.
LOOKS = {
    "better": (COLOURS[0], "o"),
    "worse": (COLOURS[1], "v"),
    "within the margin": (COLOURS[2], "s"),
    "inconclusive": (GREY, "D"),
}


def differences(job: Job, costs: Costs) -> Picture | None:
    comparison = compare(job.cells, costs)
    if comparison is None:
        return None
    comparison = among_repeated(comparison, costs) or comparison
    leader, *names = titles_of(comparison.cells)
    rows = [
        (wrapped(name, 24), lead.verdict, lead.gap.mean, lead.gap.interval)
        for name, lead in zip(names, comparison.leads, strict=True)
        if lead.gap and lead.gap.interval and lead.verdict in LOOKS
    ][:MAX_RIVALS]
    if not rows:
        return None
    lines = 1 + max(name.count("\n") for name, *_ in rows)
    figure = canvas(COLUMN, 1.15 + (0.06 + 0.12 * lines) * len(rows))
    axes = figure.subplots()
    margin = 100 * costs.results.study.margin
    axes.axvspan(-margin, margin, color="#E8E8E8", linewidth=0, zorder=0)
    axes.axvline(0, color="black", linewidth=0.6)
    marks = {}
    for position, (_, verdict, mean, interval) in enumerate(rows):
        colour, shape = LOOKS[verdict]
        axes.plot([100 * min(max(end, -1), 1) for end in interval], [position] * 2, color=colour)
        (marks[verdict],) = axes.plot(100 * mean, position, shape, color=colour, markersize=3.5)
    axes.set_yticks(range(len(rows)), [name for name, *_ in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=wrapped(f"Lead of {leader} (Dice points)", 32))
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=3, columnspacing=0.6, handletextpad=0)
    caption = f"Strict protocol, {part_name(comparison.part)} cases, networks with several runs."
    caption += " Lines are 95% intervals; the band is the margin."
    caption += unfinished(comparison.cells, costs.results)
    caption += " Verdicts have Holm's correction for the rivals shown; intervals have none."
    caption += f" The nearest {len(rows)} rivals are shown." if len(rows) == MAX_RIVALS else ""
    return finish(figure, job.name, f"Differences on {comparison.leader.dataset.title}", caption)
