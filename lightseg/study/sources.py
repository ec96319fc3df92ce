"""Where a dataset's files lie and how they are read, as users and the catalogue declare it."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, Settings, read_yaml, validate

MAX_CASES = 200_000
MAX_CLASSES = 255
PARTS = ("train", "val", "test")
PART_NAMES = {part: part for part in PARTS} | {"training": "train", "valid": "val", "validation": "val"}
PART_NAMES |= {"testing": "test"}

Value = int | str  # in a mask: a grey level, a palette index, or a colour as #rrggbb


class Reading(Settings):
    """What the values in the files mean."""

    labels: dict[str, tuple[Value, ...]] | None = None  # class → its values; the background first
    regions: dict[str, tuple[Value, ...]] | None = None  # region → names or values of classes
    threshold: bool = False  # masks are binary with soft edges
    channels: Annotated[int, Field(ge=1, le=256)] | None = None
    window: tuple[float, float] | None = None  # 3D: intensities are on a fixed scale, as in CT
    ct: tuple[NonNegativeInt, ...] | None = None  # the channels that `window` applies to; all by default
    spacing: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    lateral: bool | None = None
    exif: bool = True

    @field_validator("labels", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        """Users write `{liver: 128}`, `{128: liver}`, `{128: 1}` or `[background, liver]`."""
        if isinstance(given, list):
            given = dict(enumerate(given))
        if not isinstance(given, dict):
            return given
        if all(map(_is_value, given)) and not any(isinstance(value, tuple | list) for value in given.values()):
            pairs = [(name, value) for value, name in given.items()]
            if all(isinstance(name, int) for name, _ in pairs):
                pairs = [(name or "background", value) for name, value in sorted(pairs, key=lambda pair: pair[0])]
        else:  # A tuple is an earlier result of this method; YAML and JSON give lists.
            pairs = [(name, one) for name, v in given.items() for one in (v if isinstance(v, tuple) else [v])]
        labels: dict[str, tuple[Value, ...]] = {}
        for name, value in pairs:
            labels[str(name)] = (*labels.get(str(name), ()), parse_value(value))
        values = [value for group in labels.values() for value in group]
        if len(set(values)) < len(values):
            raise ValueError("two classes have the same value. Declare overlapping structures as `regions`.")
        named = [name for name in labels if name.lower() == "background"]
        background = next(iter(named or [name for name in labels if 0 in labels[name]]), "background")
        labels = {background: labels.get(background, (0,))} | labels
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise ValueError(f"name between 1 and {MAX_CLASSES - 1} classes besides the background.")
        return labels

    @field_validator("regions", mode="before")
    @classmethod
    def _as_unions(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: parts if isinstance(parts, list | tuple) else [parts] for name, parts in given.items()}
        return given

    @field_validator("window")
    @classmethod
    def _rising(cls, window: tuple[float, float] | None) -> tuple[float, float] | None:
        if window and window[0] >= window[1]:
            raise ValueError("give the lowest and then the highest intensity, such as [-200, 300].")
        return window

    @property
    def declared(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Reading.model_fields if key in self.model_fields_set}


def _is_value(given: Any) -> bool:
    return isinstance(given, int) or bool(re.fullmatch(r"-?\d+|#[0-9a-fA-F]{6}", str(given)))


def parse_value(given: Any) -> Value:
    """A grey colour is the same value as its grey level."""
    if isinstance(given, list) and len(given) == 3 and all(part in range(256) for part in given):
        given = "#" + bytes(map(int, given)).hex()
    if not _is_value(given):
        raise ValueError(f"{given!r} is not a whole number, or a colour as [255, 0, 0] or '#ff0000' (in quotes).")
    if not str(given).startswith("#"):
        return int(given)
    red, green, blue = bytes.fromhex(given[1:])
    return red if red == green == blue else given.lower()


class Patterns(Settings):
    """A publisher's layout, as regular expressions with the groups id, and optionally part, channel and skip."""

    images: str
    masks: str
    channels: tuple[str, ...] = ()  # the values of the group `channel`, in order
    prefix: str = ""  # of every id
    normal: str | None = None  # ids of scans without a lesion, which need no mask
    unlabelled: bool = False  # whole folders of images may lack masks
    group: str | None = None  # finds the patient in an id
    paired: bool = False  # `group` finds a number, and 1 and 2, 3 and 4, … are one patient


class Archive(Settings):
    file: str
    mirrors: dict[str, str]  # address → checksum; mirrors pack the same content differently


class Variant(Settings):
    title: str
    file: str
    digest: str


class SplitRule(Settings):
    ratio: tuple[PositiveFloat, NonNegativeFloat, PositiveFloat] = (7, 1, 2)
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    seed: NonNegativeInt = 0
    by: Literal["group", "image"] = "group"
    given: bool = False  # keep the parts that come with the data
    validation: bool = True  # folds set aside a validation part
    file: str | None = None


class Entry(Settings):
    """A dataset of the catalogue."""

    title: str
    axes: Literal[2, 3]
    cases: PositiveInt  # of the complete dataset, normal scans included
    page: str
    terms: str
    citation: str
    channels: int = 3
    modalities: tuple[str, ...] = ()  # of the channels, where datasets of one kind order them differently
    sources: tuple[str, ...] = ()  # a merge of other entries
    patterns: Patterns | None = None
    recognise: str | None = None  # a file name that only this dataset has
    reading: Reading = Reading()
    archives: tuple[Archive, ...] = ()
    access: str | None = None  # how to get it by hand
    digest: str | None = None  # of the content, where known
    min_bytes: int = 0  # of a copy at full resolution, where no digest is known
    variants: dict[str, Variant] = {}
    paper: SplitRule | None = None
    published_as: str | None = None
    published_dice: Literal["mean", "pooled"] = "mean"
    published_checkpoint: Literal["val", "test"] = "val"


class Source(Settings):
    """Files that are read together. A merged dataset has several."""

    name: str
    layout: Literal["catalogue", "detect", "folders", "manifest", "phantoms"]
    paths: tuple[Path, ...] = ()  # for `folders`: the images, then the masks
    options: dict[str, Any] = {}
    archives: tuple[Archive, ...] = ()  # to download to `paths`


@cache
def catalogue() -> dict[str, Entry]:
    files = sorted((WORKFLOW / "catalogue" / "datasets").glob("*.yaml"))
    return {name: validate(Entry, facts, str(file)) for file in files for name, facts in read_yaml(file).items()}


def catalogue_entry(name: str, where: str) -> Entry:
    if name not in catalogue():
        known = suggestion(name, [*catalogue(), "phantoms", "phantoms-3d"])
        raise LightsegError(
            f"{where}: the catalogue has no dataset '{name}'. {known} "
            "For your own data, give `path`, `images` and `masks`, or `manifest`."
        )
    return catalogue()[name]
