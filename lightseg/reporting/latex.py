"""A sheet as LaTeX that needs only booktabs and graphicx. Whatever a user named something, it stays text."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from lightseg.reporting.formats import marked, one_line
from lightseg.reporting.sheet import Entry, Sheet

LINES_A_PAGE = 46
LETTERS_A_LINE = 42  # of a column of prose, which is PROSE wide
PROSE = "22em"
SIGNS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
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
    "²": "$^2$",
    "³": "$^3$",
}
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
BUILT_IN = "ßæÆøØœŒłŁı“”‘’…—°µ"
OGONEK = "\u0328"  # the one accent that LaTeX's default fonts lack


def latex_text(text: str) -> str:
    # Two hyphens would become a dash.
    pieces = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", one_line(text)))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


@cache
def _character(character: str) -> str:
    if character in SIGNS:
        return SIGNS[character]
    if character in GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if character.isupper() else name}$"
    parts = unicodedata.normalize("NFD", character)
    if character in BUILT_IN or (parts[0].isascii() and character < "\u0180" and OGONEK not in parts):
        return character
    # pdfLaTeX stops at any other script, so it gets the code point; XeLaTeX and LuaLaTeX get the character.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def document(sheets: Sequence[Sheet]) -> str:
    lines = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\usepackage{booktabs,graphicx}"]
    # LaTeX holds only so many floats at once.
    body = (rf"\input{{{sheet.name}.tex}}\clearpage" for sheet in sheets)
    return "\n".join([*lines, r"\begin{document}", *body, "\\end{document}\n"])


def as_latex(sheet: Sheet) -> str:
    """A float for each page of rows. Notes and published values go in rows of their own, below ours."""
    prose = [any(row[index].is_prose for row in sheet.rows) for index in range(len(sheet.headers))]
    columns = "".join(
        f"p{{{PROSE}}}" if long else "r" if header.numeric else "l"
        for header, long in zip(sheet.headers, prose, strict=True)
    )
    lines, pages = [], list(_pages(sheet))
    for page in pages:
        title = latex_text(sheet.title)
        lines += [
            r"\begin{table*}",
            r"\centering\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{title}}}\label{{tab:{sheet.name}}}" if page is pages[0] else rf"{title} (continued)\par",
            r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *_head(sheet),
        ]
        for index in page:
            lines += [r"\midrule"] if index == page[0] or index in sheet.breaks else []
            lines += _row(sheet.rows[index])
        lines += [r"\bottomrule", r"\end{tabular}}"]
        if page is pages[-1] and sheet.notes:
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {latex_text(' '.join(sheet.notes))}}}")
        lines.append("\\end{table*}\n")
    return "\n".join(lines)


def _pages(sheet: Sheet) -> Iterator[list[int]]:
    page: list[int] = []
    used = 0
    for index, row in enumerate(sheet.rows):
        height = max(math.ceil(len(entry.text) / LETTERS_A_LINE) for entry in row)
        height += len(_row(row)) - 1
        if page and used + height > LINES_A_PAGE:
            yield page
            page, used = [], 0
        page.append(index)
        used += height
    yield page


def _head(sheet: Sheet) -> list[str]:
    spans, rules, column = [], [], 1
    for group, width in sheet.groups:
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(group)}}}")
        rules += [rf"\cmidrule(lr){{{column}-{column + width - 1}}}"] if group else []
        column += width
    titles = _line([latex_text(header.title) for header in sheet.headers])
    return [_line(spans), " ".join(rules), titles] if spans else [titles]


def _row(row: list[Entry]) -> list[str]:
    lines = [_line([marked(entry, latex_text, r"\textbf{%s}", r"\underline{%s}") for entry in row])]
    for first, texts in (("", [entry.note for entry in row]), (r"\quad published", [entry.published for entry in row])):
        if any(texts):
            small = [first, *map(latex_text, texts[1:])]
            lines.append(_line([rf"{{\footnotesize\itshape {text}}}" if text else "" for text in small]))
    return lines


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
