"""Users' tables: a manifest of cases, and a file that gives a split."""

import csv
import io
import json
import re
import unicodedata
from pathlib import Path

from lightseg.errors import LightsegError, suggestion
from lightseg.study.cases import ENDING, Case, Listing, by_stem, group_channels, stem
from lightseg.study.sources import PART_NAMES, PARTS
from lightseg.study.storage import File, on_disk

MAX_TABLE_BYTES = 200_000_000
_MAX_TITLE_LINES = 10
_SYNONYMS = {  # as they read without spaces and punctuation
    "image": r"(image|img)s?(path|file|filename|name)?|filename",
    "mask": r"(mask|label|segmentation)s?(path|file|filename|name)?",
    "group": r"(group|patient|subject|participant)s?(id|no|number|name)?|pid",
    "split": r"split|part|partition|subset|set",
    "case": r"case|caseid|id",
}


def _text(path: Path) -> str:
    if not path.is_file():
        raise LightsegError(f"{path} does not exist. Paths in a study are relative to the study's file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise LightsegError(f"{path} is larger than {MAX_TABLE_BYTES:,} bytes, the limit for a table.")
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise LightsegError(f"{path} is not in UTF-8. Save it as 'CSV UTF-8'.") from None


def _rows(path: Path, required: str) -> list[tuple[int, dict[str, str]]]:
    """Each row below the header that is not blank, with its line number. Many spreadsheets separate by semicolons."""
    text = _text(path)
    for start, line in enumerate(text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES]):
        reader = csv.reader(io.StringIO(text.split("\n", start)[-1]), delimiter=max(",;\t", key=line.count))
        try:
            header = _columns(next(reader, []))
            if required in header:
                cells = ((start + reader.line_num, [cell.strip() for cell in row]) for row in reader)
                return [
                    (at, dict(zip(header, row + [""] * len(header), strict=False))) for at, row in cells if any(row)
                ]
        except csv.Error as error:
            raise LightsegError(f"{path}, line {start + reader.line_num}: {error}.") from None
    first = text.partition("\n")[0][:200]
    raise LightsegError(f"{path} needs a header with a column '{required}'. Its first line is: {first}")


def _columns(header: list[str]) -> list[str]:
    """A synonym stands for a column unless the table has that one, or an earlier synonym."""
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    for column, synonyms in _SYNONYMS.items():
        if column not in names and (found := [name for name in names if re.fullmatch(synonyms, name)]):
            names[names.index(found[0])] = column
    return names


def _part(name: str, where: str) -> str:
    if name.lower() not in PART_NAMES:
        raise LightsegError(f"{where}: '{name}' is not a part of a split. {suggestion(name, PARTS)}")
    return PART_NAMES[name.lower()]


def manifest_cases(path: Path) -> Listing:
    """Columns image and mask, and optionally group, split and case. `|` separates channels, or several masks."""
    rows = _rows(path, "mask")
    if rows and "image" not in rows[0][1]:
        raise LightsegError(f"{path} needs a column 'image' beside 'mask'.")
    filled = {column for column in ("group", "split") if any(row.get(column) for _, row in rows)}
    listing = Listing(knows_patients="group" in filled)
    cases: dict[tuple[File, ...], Case] = {}
    for line, row in rows:
        where = f"{path.name}, line {line}"
        try:
            if blank := [column for column in ("image", "mask", *sorted(filled)) if not row[column]]:
                raise LightsegError(f"{where}: the column '{blank[0]}' is empty. Fill it in.")
            images, masks = (_files(row[column], path.parent, where) for column in ("image", "mask"))
            stacks = group_channels(by_stem(images, [])) if len(images) > 1 else None
            name = row.get("case") or next(iter(stacks or [stem(images[0].name)]))
            part = _part(row["split"], where) if "split" in filled else None
            case = Case(name, images, masks, row.get("group", "").removesuffix(".0") or None, part)
            first = cases.setdefault(images, case)
            if first._replace(masks=masks) != case:
                raise LightsegError(f"{where}: {images[0]} was listed before with another group or split.")
            cases[images] = case._replace(masks=tuple(sorted({*first.masks, *masks})))
        except LightsegError as error:
            listing.problems.append(str(error))
    listing.cases = list(cases.values())
    return listing


def _files(cell: str, folder: Path, where: str) -> tuple[File, ...]:
    names = [name.strip().replace("\\", "/") for name in cell.split("|")]
    files = []
    for name in names:
        # macOS stores an accent apart from its letter.
        spellings = (folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        if not (path := next(filter(Path.is_file, spellings), None)):
            raise LightsegError(f"{where}: {name} does not exist. Paths are relative to the manifest.")
        if not ENDING.search(name):
            raise LightsegError(f"{where}: {name} is in a format that is not read. Save it as PNG, TIFF or NIfTI.")
        files.append(on_disk(path, name))
    return tuple(files)


def read_split_file(path: Path) -> list[dict[str, list[str]]]:
    """For each fold, the sorted ids of each part.

    A CSV has the columns case and split. JSON has lists named train, val and test, or is nnU-Net's
    `splits_final.json`, whose `val` lists are the folds' test cases.
    """
    if path.suffix.lower() != ".json":
        parts: dict[str, list[str]] = {part: [] for part in PARTS}
        for line, row in _rows(path, "split"):
            if not (case := row.get("case") or row.get("image")):
                raise LightsegError(f"{path}, line {line}: there is no 'case'. Name one in a column of that name.")
            parts[_part(row["split"], f"{path}, line {line}")].append(case)
        folds = [parts]
    else:
        try:
            content = json.loads(_text(path))
            folds = [
                {PART_NAMES[part]: [*map(str, names)] for part, names in fold.items() if part in PART_NAMES}
                for fold in (content if isinstance(content, list) else [content])
            ]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise LightsegError(f"{path} is not JSON with lists named train, val and test ({error}).") from None
        if isinstance(content, list):
            folds = [f if "test" in f else {"train": f.get("train", []), "test": f.get("val", [])} for f in folds]
    if not folds or not all(fold.get("train") and fold.get("test") for fold in folds):
        raise LightsegError(f"{path} must name cases for both train and test.")
    return [{part: sorted({*map(stem, fold.get(part, []))}) for part in PARTS} for fold in folds]
