"""Users' tables: a manifest of cases, and a file that gives a split."""

import csv
import io
import json
from pathlib import Path

from lightseg.errors import LightsegError, suggestion
from lightseg.study.cases import ENDING, Case, Listing, by_stem, group_channels, stem
from lightseg.study.sources import PART_NAMES, PARTS
from lightseg.study.storage import File, on_disk

MAX_TABLE_BYTES = 200_000_000
_SYNONYMS = {"images": "image", "masks": "mask", "label": "mask", "patient": "group", "patient_id": "group"}
_SYNONYMS |= {"part": "split", "id": "case"}


def _text(path: Path) -> str:
    if not path.is_file():
        raise LightsegError(f"{path} does not exist. Paths in a study are relative to the study's file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise LightsegError(f"{path} is larger than {MAX_TABLE_BYTES:,} bytes, the limit for a table.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LightsegError(f"{path} is not in UTF-8. Save it as 'CSV UTF-8'.") from None


def _rows(path: Path, required: tuple[str, ...]) -> list[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its line number. Spreadsheets in many countries separate by semicolons."""
    text = _text(path)
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        header = [name if _SYNONYMS.get(name) in header else _SYNONYMS.get(name, name) for name in header]
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise LightsegError(f"{path}, line {reader.line_num}: {error}.") from None
    for name in required:
        if name not in header:
            raise LightsegError(f"{path} needs a column '{name}'. Its first line has: {', '.join(header)}.")
    return [(line, dict(zip(header, row + [""] * len(header), strict=False))) for line, row in rows if any(row)]


def _part(name: str, where: str) -> str:
    if name.lower() not in PART_NAMES:
        raise LightsegError(f"{where}: '{name}' is not a part of a split. {suggestion(name, PARTS)}")
    return PART_NAMES[name.lower()]


def manifest_cases(path: Path) -> Listing:
    """Columns image and mask, and optionally group, split and case. `|` separates channels, or several masks."""
    rows = _rows(path, ("image", "mask"))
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
            case = Case(name, images, masks, row.get("group") or None, part)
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
    for name in names:
        if not (folder / name).is_file():
            raise LightsegError(f"{where}: {name} does not exist. Paths are relative to the manifest.")
        if not ENDING.search(name):
            raise LightsegError(f"{where}: {name} is in a format that is not read. Save it as PNG, TIFF or NIfTI.")
    return tuple(on_disk(folder / name, name) for name in names)


def read_split_file(path: Path) -> list[dict[str, list[str]]]:
    """For each fold, the sorted ids of each part.

    A CSV has the columns case and split. JSON has lists named train, val and test, or is nnU-Net's
    `splits_final.json`, whose `val` lists are the folds' test cases.
    """
    if path.suffix.lower() != ".json":
        rows = _rows(path, ("split",))
        column = "case" if rows and "case" in rows[0][1] else "image"
        parts: dict[str, list[str]] = {part: [] for part in PARTS}
        for line, row in _rows(path, (column, "split")):
            parts[_part(row["split"], f"{path}, line {line}")].append(row[column])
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
