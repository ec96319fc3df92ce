"""A sheet as LaTeX, Markdown, CSV and HTML. Whatever a user named something, it stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import jinja2

from lightseg.reporting.sheet import Entry, Sheet

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after \\ it would start an optional argument
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "²": "$^2$",
    "³": "$^3$",
}
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
for _letter in GREEK:
    _name = unicodedata.name(_letter).split()[-1].lower().replace("lamda", "lambda")
    LATEX[_letter] = f"$\\{_name.title() if _letter.isupper() else _name}$"


def latex_text(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in unicodedata.normalize("NFC", _one_line(text)))


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", _one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(_csv_value, row) for row in rows)
    return stream.getvalue()


def _csv_value(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 6) + 0
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _marked(entry: Entry, escape: Callable[[str], str], best: str, second: str) -> str:
    text = ["%s", best, second][entry.rank] % escape(entry.text)
    return f"{text} ({escape(entry.remarks)})" if entry.remarks else text


def as_latex(sheet: Sheet) -> str:
    """A float that needs booktabs and graphicx. A published value goes in a row of its own, below ours."""
    lines = []
    if any(header.group for header in sheet.headers):
        spans, rules, column = [], [], 1
        for group, members in groupby(header.group for header in sheet.headers):
            width = len(list(members))
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(group)}}}")
            rules += [rf"\cmidrule(lr){{{column}-{column + width - 1}}}"] if group else []
            column += width
        lines += [" & ".join(spans) + r" \\", " ".join(rules)]
    lines.append(" & ".join(latex_text(header.title) for header in sheet.headers) + r" \\")
    for index, row in enumerate(sheet.rows):
        lines += [r"\midrule"] if index == 0 or index in sheet.breaks else []
        lines.append(
            " & ".join(_marked(entry, latex_text, r"\textbf{%s}", r"\underline{%s}") for entry in row) + r" \\"
        )
        if any(entry.published for entry in row):
            printed = [r"\quad published", *(latex_text(entry.published) for entry in row[1:])]
            lines.append(" & ".join(rf"{{\footnotesize\itshape {text}}}" if text else "" for text in printed) + r" \\")
    columns = "".join("r" if header.numeric else "l" for header in sheet.headers)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{latex_text(sheet.title)}}}",
            rf"\label{{tab:{sheet.name}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {latex_text(' '.join(sheet.notes))}}}",
            "\\end{table*}\n",
        ]
    )


def as_markdown(sheet: Sheet) -> str:
    def shown(entry: Entry) -> str:
        text = _marked(entry, markdown_text, "**%s**", "<u>%s</u>")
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
    spans = [(group, len(list(members))) for group, members in groupby(header.group for header in sheet.headers)]
    return template("table.html").render(sheet=sheet, spans=spans if any(group for group, _ in spans) else [])


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("lightseg.reporting")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, **options)
    return environment.get_template(name)


FORMATS = {"tex": as_latex, "md": as_markdown, "csv": as_csv, "html": as_html}
