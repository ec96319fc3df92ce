"""A sheet as Markdown, CSV and HTML. Whatever a user named something, it stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import jinja2

from lightseg.reporting.sheet import Entry, Sheet

DECIMALS = 6


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def one_line(text: str) -> str:
    """Line breaks and control characters become spaces."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def csv_text(rows: Iterable[Sequence[Any]], safe: bool = False) -> str:
    """`safe` rows have been through `csv_value`."""
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(rows if safe else (map(csv_value, row) for row in rows))
    return stream.getvalue()


def csv_value(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, float):
        return round(value, DECIMALS) + 0
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def marked(entry: Entry, escape: Callable[[str], str], best: str, second: str) -> str:
    text = ["%s", best, second][entry.rank] % escape(entry.text)
    return f"{text} ({escape(entry.gain)})" if entry.gain else text


def as_markdown(sheet: Sheet) -> str:
    def shown(entry: Entry) -> str:
        text = marked(entry, markdown_text, "**%s**", "<u>%s</u>")
        text += f" ({markdown_text(entry.note)})" if entry.note else ""
        return f"{text} *(paper: {markdown_text(entry.published)})*" if entry.published else text

    rows = [
        [markdown_text(header.full) for header in sheet.headers],
        ["--:" if header.numeric else ":--" for header in sheet.headers],
        *([shown(entry) for entry in row] for row in sheet.rows),
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    notes = markdown_text(" ".join(sheet.notes))
    return "\n\n".join(filter(None, [f"**{markdown_text(sheet.title)}**", table, notes])) + "\n"


def as_csv(sheet: Sheet) -> str:
    """Each column, followed by a column for whatever else its entries hold."""
    columns: list[list[Any]] = []
    for index, header in enumerate(sheet.headers):
        entries = [row[index] for row in sheet.rows]
        columns.append([header.full, *(entry.text if entry.value is None else entry.value for entry in entries)])
        for detail in ("std", "change", "note", "published"):
            values = [getattr(entry, detail) for entry in entries]
            if any(value not in (None, "") for value in values):
                columns.append([f"{header.full} ({detail})", *values])
    return csv_text(zip(*columns, strict=True))


def as_html(sheet: Sheet) -> str:
    return template("table.html").render(sheet=sheet)


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("lightseg.reporting")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, **options)
    return environment.get_template(name)
