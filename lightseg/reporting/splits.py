"""Tables about splits: how many cases each part has, and how far the split moves a score."""

from lightseg.reporting import published
from lightseg.reporting.names import names_of
from lightseg.reporting.results import Results, View
from lightseg.reporting.scores import STRICT, Rules
from lightseg.reporting.sheet import NOT_RUN, Entry, Header, Sheet, labels
from lightseg.reporting.tables import score_entry
from lightseg.study.datasets import Dataset
from lightseg.study.runs import Table
from lightseg.study.sources import catalogue

PARTS = {"train": "Train", "val": "Validation", "test": "Test"}


def splits_sheet(table: Table, results: Results) -> Sheet:
    printed = published.paper(table.published.partition("/")[0]).splits if table.published else {}
    rows, totals = [], []
    for dataset in {cell.dataset.name: cell.dataset for cell in table.cells}.values():
        records = [record for cell in results.by_dataset.get(dataset.name, []) for record in results.finished(cell)]
        counts = records[0].counts if records else {}
        theirs = printed if dataset.published_as else {}
        sources = {source.name for source in dataset.sources} if len(dataset.sources) > 1 else set()
        for source in (name for name in catalogue() if name in sources):
            ours = {part: counts.get(f"{part}/{source}", 0) for part in PARTS}
            rows.append(_row(catalogue()[source].title, ours, theirs.get(source, {})))
        totals.append(({part: counts.get(part, 0) for part in PARTS}, theirs.get(dataset.published_as or "", {})))
        rows.append(_row(dataset.title, *totals[-1]))
    if len(totals) > 1:
        rows.append(_row("Total", *(_summed(list(side)) for side in zip(*totals, strict=True))))
    headers = labels("Dataset") + [Header(title) for title in (*PARTS.values(), "Total")]
    notes = ["Cases in each part, from the records of finished runs; with folds, of the first."]
    return Sheet(table.name, table.title, headers, rows, notes, {len(rows) - 1} - {0})


def resplit_sheet(name: str, dataset: Dataset, results: Results) -> Sheet | None:
    """For the first of several datasets that are the same cases, split differently."""
    splits = [
        results.chosen(cells) for cells in results.by_dataset.values() if cells[0].dataset.content == dataset.content
    ]
    splits = [cells for cells in splits if any("test" in results.parts(cell) for cell in cells)]
    if len({cells[0].dataset.key for cells in splits}) < 2 or splits[0][0].dataset.name != dataset.name:
        return None
    rivals = {(cell.model, cell.recipe_name): cell for cells in splits for cell in cells}
    headers, rows = labels("Network"), [[Entry(label)] for label in names_of(list(rivals.values()))]
    for cells in splits:
        by_label = {(cell.model, cell.recipe_name): cell for cell in cells}
        for title, rules in (("All test cases", Rules(keep_related=True)), ("Without relatives", STRICT)):
            headers.append(Header(title, cells[0].dataset.title))
            view = View(results.ranking(cells[0]).metric, "test", rules)
            for row, label in zip(rows, rivals, strict=True):
                row.append(score_entry(results.score(by_label[label], view) if label in by_label else None, "dice"))
    notes = [
        "Test Dice in percent, with masks scored whole. Without relatives: test cases that have a relative in training "
        "are left out. Each split tests other cases, so a gap between two splits includes the luck of the draw, "
        "which the ± over runs does not show."
    ]
    return Sheet(name, "The same data under several splits", headers, rows, notes)


def _summed(counts: list[dict[str, int]]) -> dict[str, int]:
    complete = all(any(each.values()) for each in counts)
    return {part: sum(each.get(part, 0) for each in counts) for part in PARTS} if complete else {}


def _row(title: str, ours: dict[str, int], theirs: dict[str, int]) -> list[Entry]:
    entries = [Entry(title)]
    for parts in (*([part] for part in PARTS), PARTS):
        count, printed = (sum(side.get(part, 0) for part in parts) for side in (ours, theirs))
        entries.append(Entry(str(count), count) if any(ours.values()) else Entry(NOT_RUN))
        entries[-1].published = str(printed or "")
    return entries
