"""The one piece of code that turns a declared table into a sheet."""

from dataclasses import dataclass
from itertools import groupby

from lightseg.errors import LightsegError, suggestion
from lightseg.reporting import published
from lightseg.reporting.costs import QUANTITIES, Costs
from lightseg.reporting.layout import SCORE_TITLES, TITLES, Column, fill, layout_of
from lightseg.reporting.names import is_trained, recipe_of
from lightseg.reporting.results import Results, Score, View
from lightseg.reporting.scores import LESION_METRICS, papers_metric, rules_of
from lightseg.reporting.sheet import NOT_APPLICABLE, NOT_RUN, Entry, Header, Sheet, labels, mark_best, number, signed
from lightseg.study.runs import Configuration, Protocol, Table

LOWER_IS_BETTER = {"hd95", "false_alarms", "missed", *QUANTITIES}
# Where some references are empty, these reward predicting nothing.
FOOLED_BY_EMPTY = {"dice", "iou", "hd95", "surface_dice"}
PROTOCOL_NOTES = {
    "strict": "Strict protocol: no test case has a relative in training, and masks are scored whole.",
    "published": "Published protocol: scored as the paper did, leaks included.",
}
VALIDATION_NOTE = "These are validation scores: the test set was not scored."
CHANGES = {
    "shortened": "Shortened: trained for fewer epochs than the paper's, so this does not test its value.",
    "other recipe": "Other recipe: not trained as in the paper, so this does not test its value.",
}


@dataclass(frozen=True)
class Slot:
    """A column for one dataset or fold."""

    column: Column
    group: str
    dataset: str | None = None
    fold: int | None = None


def score_entry(score: Score | None, metric: str, missing: str = NOT_RUN) -> Entry:
    if score is None:
        return Entry(missing)
    scale = 1 if metric == "hd95" else 100
    std = None if score.std is None else scale * score.std
    text = f"{scale * score.mean:.2f}" + ("" if std is None else f" ± {std:.2f}")
    runs = len(score.values)
    return Entry(text, scale * score.mean, std, note=f"{runs} of {score.planned} runs" if runs < score.planned else "")


class TableBuilder:
    def __init__(self, table: Table, results: Results, costs: Costs) -> None:
        self.table, self.results, self.costs = table, results, costs
        self.layout = layout_of(table)
        self.cells = results.chosen(table.cells)
        self.notes: dict[str, None] = {}  # in order, each once
        self.timed: dict[str, dict[str, None]] = {}  # the columns of each kind of hardware
        as_paper = table.published and "published" in results.study.protocols
        self.protocol: Protocol = self.layout.protocol or ("published" if as_paper else "strict")
        rows: dict[object, list[Configuration]] = {}
        for index, cell in enumerate(self.cells):
            shared = (cell.model, cell.sweep or cell.recipe_name)
            rows.setdefault(shared if self.layout.across == "dataset" else index, []).append(cell)
        self.rows = list(rows.values())
        if self.layout.across != "dataset":
            order = list(dict.fromkeys(cell.dataset.name for cell in self.cells))
            self.rows.sort(key=lambda row: order.index(row[0].dataset.name))

    def sheet(self) -> Sheet:
        slots = self._slots()
        if any(slot.column.show in SCORE_TITLES for slot in slots):
            single = all(len(cell.runs) == 1 for cell in self.cells)
            basis = "from one run each" if single else "mean ± standard deviation over runs"
            self._note(f"Scores are percentages: {basis}.")
        columns = [self._column(slot) for slot in slots]
        if self.layout.versus:
            self._subtract(slots, columns)
        blocks = [list(rows) for _, rows in groupby(range(len(self.rows)), self._block)]
        for slot, entries in zip(slots, columns, strict=True):
            for block in blocks:
                if self._is_ranked(slot, self.rows[block[0]]):
                    mark_best([entries[index] for index in block], slot.column.show not in LOWER_IS_BETTER)
        if any(entry.rank for entries in columns for entry in entries):
            self._note("Bold is best and underlined second best, whether or not the gap is real.")
        titles, names = self._labels()
        protocols = {slot.column.protocol or self.protocol for slot in slots if slot.column.show in SCORE_TITLES}
        headers = [
            Header(self._title(slot.column, len(protocols) > 1), slot.group, slot.column.show != "label")
            for slot in slots
        ]
        rows = [[*map(Entry, name), *entries] for name, *entries in zip(names, *columns, strict=True)]
        timed = [f"{', '.join(shown)}: on {hardware}." for hardware, shown in self.timed.items()]
        notes = [*self.notes, *timed, *filter(None, [self.layout.note])]
        breaks = {block[0] for block in blocks[1:]}
        return Sheet(self.table.name, self.table.title, labels(*titles) + headers, rows, notes, breaks)

    def _title(self, column: Column, mixes_protocols: bool) -> str:
        """Unless the study words it itself, it says what a reader could not tell from the numbers."""
        title = column.title or TITLES.get(column.show, "")
        if column.title or column.group or column.show not in SCORE_TITLES:
            return title
        marks = ["validation"] * (column.part == "val") + [column.protocol or self.protocol] * mixes_protocols
        return f"{title} ({', '.join(marks)})" if marks else title

    def _note(self, text: str) -> None:
        self.notes[text] = None

    def _block(self, index: int) -> object:
        cell = self.rows[index][0]
        return cell.row.get("block"), None if self.layout.across == "dataset" else cell.dataset.name

    def _labels(self) -> tuple[list[str], list[list[str]]]:
        texts = dict(self.layout.labels) or {"Network": "$model"}
        datasets = {cell.dataset.title for cell in self.cells}
        if self.layout.across != "dataset" and "$dataset" not in texts.values():
            if len({cell.dataset.name for cell in self.cells}) > 1:
                texts = {"Dataset": "$dataset"} | texts
            else:
                self._note(f"Data: {datasets.pop()}.")
        names = [[fill(text, row[0]) for text in texts.values()] for row in self.rows]
        recipes = list(dict.fromkeys(filter(None, map(recipe_of, self.cells))))
        if len(recipes) > 1 and (not self.layout.labels or any(cell.sweep for cell in self.cells)):
            texts["Recipe"] = ""
            for name, row in zip(names, self.rows, strict=True):
                name.append("; ".join(dict.fromkeys(map(recipe_of, row))) or NOT_APPLICABLE)
        elif recipes and "$recipe" not in texts.values():
            self._note(f"Recipe: {'; '.join(recipes)}.")
        if any(cell.sweep for cell in self.cells):
            self._note("Each network has the setting of the sweep that scored best on validation.")
        marked = int("Dataset" in texts and next(iter(texts)) == "Dataset" and len(texts) > 1)
        for name, row in zip(names, self.rows, strict=True):
            if row[0].network.reconstruction:
                name[marked] += "†"
                self._note("† A reconstruction: no published code proves this network equal to the paper's.")
        return list(texts), names

    def _default_columns(self) -> list[Column]:
        counted = [name for name in ("gmacs", "latency_cpu") if any(self.costs.column(self.cells, name)[1])]
        columns = [Column(show=name) for name in ("params", *counted)]
        empty = any(self.results.has_empty_references(cell.dataset) for cell in self.cells)
        strict = [*(LESION_METRICS if empty else ()), "dice", "dice_pooled", "iou", "hd95", "surface_dice"]
        shown: dict[Protocol, list[str]] = {"strict": strict}
        if "published" in self.results.study.protocols:
            datasets = [cell.dataset for cell in self.cells]
            second = ("surface_dice" if dataset.axes == 3 else papers_metric("iou", dataset) for dataset in datasets)
            shown["published"] = ["dice", "dice_pooled", *dict.fromkeys(second)]
        for protocol in [self.layout.protocol] if self.layout.protocol in shown else shown:
            group = f"{protocol.title()} protocol" if len(shown) > 1 else ""
            columns += [Column(show=name, protocol=protocol, group=group) for name in shown[protocol]]
        return columns

    def _slots(self) -> list[Slot]:
        columns = self.layout.columns or self._default_columns()
        if self.layout.across is None:
            return [Slot(column, column.group) for column in columns]
        repeats: list[tuple[str, str | None, int | None]]
        if self.layout.across == "dataset":
            repeats = list(dict.fromkeys((cell.dataset.title, cell.dataset.name, None) for cell in self.cells))
        else:
            folds = sorted({fold for cell in self.cells for fold in cell.folds if fold is not None})
            repeats = [*((f"Fold {fold + 1}", None, fold) for fold in folds), ("Mean", None, None)]
        once = [Slot(column, column.group) for column in columns if column.show not in SCORE_TITLES]
        return once + [
            Slot(column, ", ".join(filter(None, [group, column.group])), dataset, fold)
            for group, dataset, fold in repeats
            for column in columns
            if column.show in SCORE_TITLES
        ]

    def _is_ranked(self, slot: Slot, row: list[Configuration]) -> bool:
        cell = next((cell for cell in row if slot.dataset in (None, cell.dataset.name)), row[0])
        strict = (slot.column.protocol or self.protocol) == "strict"
        if strict and slot.column.show.removeprefix("paper_") in FOOLED_BY_EMPTY | {"false_alarms"}:
            return not self.results.has_empty_references(cell.dataset)
        return slot.column.show not in ("input", "label", "soft_dice")

    def _column(self, slot: Slot) -> list[Entry]:
        cells = [next((cell for cell in row if slot.dataset in (None, cell.dataset.name)), None) for row in self.rows]
        firsts, show = [row[0] for row in self.rows], slot.column.show
        if show == "label":
            return [Entry(fill(slot.column.label or "", cell)) for cell in firsts]
        if show == "input":
            shapes = map(self.costs.input_of, firsts)
            return [Entry("×".join(map(str, shape[0])) if shape else NOT_APPLICABLE) for shape in shapes]
        if show in QUANTITIES:
            return self._costs(firsts, slot.column)
        return [self._score(cell, slot) if cell else Entry(NOT_APPLICABLE) for cell in cells]

    def _costs(self, cells: list[Configuration], column: Column) -> list[Entry]:
        hardware, values = self.costs.column(cells, column.show)
        if hardware:
            self.timed.setdefault(hardware, {})[column.title or TITLES[column.show]] = None
        entries = []
        for cell, value in zip(cells, values, strict=True):
            entries.append(number(value, self._lacking(cell, column.show) if value is None else ""))
            given = self.costs.input_of(cell)
            if printed := published.printed_cost(cell, column.show, given, self.table.published):
                entries[-1].published = printed.text
        return entries

    def _lacking(self, cell: Configuration, quantity: str) -> str:
        if not is_trained(cell):
            return NOT_APPLICABLE
        if self.costs.column([cell], quantity)[1] != [None]:
            return "other hardware"
        if quantity == "train_minutes" and self.results.finished(cell):
            self._note("Shared: every run had other jobs on its device, so its time cannot be compared.")
            return "shared"
        return NOT_RUN

    def _score(self, cell: Configuration, slot: Slot) -> Entry:
        column, dataset = slot.column, cell.dataset
        protocol, metric = column.protocol or self.protocol, column.show.removeprefix("paper_")
        if protocol not in self.results.study.protocols:
            raise LightsegError(f"Table {self.table.name} shows the {protocol} protocol. Add it to `protocols`.")
        if metric != column.show and protocol == "published":
            metric = papers_metric(metric, dataset)
            if metric.endswith("_pooled"):
                self._note(f"On {dataset.title}, the paper's scores pool the pixels of all cases, and so do ours here.")
        part = "train" if metric == "soft_dice" else column.part or ("test" if cell.test else "val")
        records = self.results.finished(cell)
        if metric == "soft_dice":
            values = [record.training.soft_dice for record in records if record.training]
            score = Score(values, len(cell.runs)) if values else None
        else:
            regions = self.results.regions(cell)
            if regions and column.region not in (None, *regions):
                hint = suggestion(str(column.region), regions)
                raise LightsegError(f"Table {self.table.name}: {dataset.name} has no region '{column.region}'. {hint}")
            folds = None if slot.fold is None else frozenset([slot.fold])
            score = self.results.score(cell, View(metric, part, rules_of(protocol, dataset), column.region, folds))
        ran = any(slot.fold in (None, record.fold) for record in records)
        entry = score_entry(score, metric, NOT_APPLICABLE if ran else NOT_RUN)
        self._explain(cell, metric, protocol, part if column.part is None else "")
        if protocol == "published" and column.region is None:
            self._attach(entry, cell, published.printed_score(cell, metric, part, slot.fold, self.table.published))
        return entry

    def _explain(self, cell: Configuration, metric: str, protocol: Protocol, part: str) -> None:
        self._note(PROTOCOL_NOTES[protocol])
        if part == "val":
            self._note(VALIDATION_NOTE)
        if metric == "hd95":
            self._note("HD95 is in millimetres or pixels.")
        if protocol == "strict" and self.results.has_empty_references(cell.dataset):
            self._note(
                f"{cell.dataset.title} has empty references, which score 100 when nothing is predicted, so networks "
                "are ranked on the cases with a lesion."
            )

    def _attach(self, entry: Entry, cell: Configuration, printed: published.Printed | None) -> None:
        if printed is None:
            return
        entry.published = printed.text
        if printed.recipe != cell.recipe:
            change = published.change_of(cell, printed)
            entry.note = ", ".join(filter(None, [entry.note, change]))
            self._note(CHANGES[change])

    def _subtract(self, slots: list[Slot], columns: list[list[Entry]]) -> None:
        tables = {table.name: table for table in self.results.study.tables}
        name = str(self.layout.versus)
        if name not in tables:
            raise LightsegError(f"Table {self.table.name}: there is no table '{name}'. {suggestion(name, tables)}")
        other = TableBuilder(tables[name], self.results, self.costs)
        other.protocol = self.protocol
        if len(other.rows) != len(self.rows):
            raise LightsegError(f"Table {self.table.name}: `versus` needs as many rows as {name} has.")
        self._note(f"In brackets: the change from the same row of “{other.table.title}”.")
        for slot, entries in zip(slots, columns, strict=True):
            if slot.column.show in SCORE_TITLES:
                for entry, base in zip(entries, other._column(slot), strict=True):
                    if entry.value is not None and base.value is not None:
                        entry.change = entry.value - base.value
                    if entry.published and base.published:
                        gain = float(entry.published.split()[0]) - float(base.published.split()[0])
                        entry.published += f" ({signed(gain)})"
