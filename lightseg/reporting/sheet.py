"""A finished table, before it is written in any format. All its text is plain."""

import math
from dataclasses import dataclass, field
from itertools import groupby

NOT_RUN = "not run"
NOT_APPLICABLE = "–"


@dataclass
class Entry:
    text: str
    value: float | None = None  # for sorting and CSV, in the units shown
    std: float | None = None
    change: float | None = None  # from the same row of another table
    note: str = ""  # such as "3 of 5 runs"
    published: str = ""
    rank: int = 0  # 1 is best, 2 second best

    @property
    def is_prose(self) -> bool:
        return len(self.text) > 40

    @property
    def gain(self) -> str:
        return "" if self.change is None else signed(self.change)


@dataclass(frozen=True)
class Header:
    title: str
    group: str = ""
    numeric: bool = True

    @property
    def full(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title


@dataclass
class Sheet:
    name: str  # of its files
    title: str
    headers: list[Header]
    rows: list[list[Entry]]
    notes: list[str] = field(default_factory=list)
    breaks: set[int] = field(default_factory=set)  # rows that start a new block

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The row above the titles, if there is one: each text, and how many columns it spans."""
        spans = [(group, len(list(members))) for group, members in groupby(header.group for header in self.headers)]
        return spans if any(group for group, _ in spans) else []


def labels(*titles: str) -> list[Header]:
    return [Header(title, numeric=False) for title in titles]


def number(value: float | None, missing: str = NOT_APPLICABLE) -> Entry:
    """Three significant digits, and never an exponent."""
    if value is None:
        return Entry(missing)
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value and not isinstance(value, int) else 0
    return Entry(f"{value:.{decimals}f}", value)


def signed(points: float) -> str:
    return f"{round(points, 2) + 0:+.2f}".replace("-", "−")


def mark_best(entries: list[Entry], highest: bool) -> None:
    """Equal values, as shown, share a rank."""
    shown = [(float(entry.text.split()[0]), entry) for entry in entries if entry.value is not None]
    places = sorted({value for value, _ in shown}, reverse=highest)[: min(2, len(shown) - 1)]
    if len({value for value, _ in shown}) > 1:
        for value, entry in shown:
            entry.rank = places.index(value) + 1 if value in places else 0


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
