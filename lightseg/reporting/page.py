"""The one offline page."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from lightseg.reporting.figures.canvas import Picture
from lightseg.reporting.formats import as_html, template
from lightseg.reporting.sheet import Sheet

FIGURES, IMAGES = "figures", "figures/images"


@dataclass(frozen=True)
class Answer:
    dataset: str
    headline: str
    details: list[tuple[str, str]]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    answers: Sequence[Answer] = ()
    paragraphs: Sequence[str] = ()
    sheets: Sequence[Sheet] = ()
    pictures: Sequence[Picture] = ()
    folder: str = FIGURES


def page(title: str, status: str, sections: list[Section]) -> str:
    shown = [each for each in sections if each.answers or each.paragraphs or each.sheets or each.pictures]
    return template("page.html").render(title=title, status=status, sections=shown, as_html=as_html, source=_source)


def _source(section: Section, picture: Picture) -> str:
    # Scans are linked, never embedded, so that passing on the page alone passes on no patient's pixels.
    if section.folder == IMAGES:
        return f"{IMAGES}/{picture.name}.png"
    return f"data:image/png;base64,{b64encode(picture.png).decode()}"
