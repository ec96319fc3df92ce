"""Pairing images with masks by identifier."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lightseg.study.storage import File

ENDING = re.compile(r"\.(png|jpe?g|tiff?|bmp|nii|nii\.gz)$", re.IGNORECASE)
UNREAD_ENDING = re.compile(r"\.(dcm|nrrd|mha|mhd|hdr|gif|webp|heic|npy|npz|h5|pgm|ppm|jp2)$", re.IGNORECASE)
MASK_WORDS = r"(?:masks?|segmentations?|seg|labels?|gt|annotation|anno|lesion|tumou?r)"
MASK_SUFFIX = re.compile(rf"[_\-. ]{MASK_WORDS}(?:[_\-. ]?\d+)?$", re.IGNORECASE)
_MASK_PREFIX = re.compile(rf"^{MASK_WORDS}[_\-. ]?", re.IGNORECASE)
_IMAGE_WORD = re.compile(r"^(?:image|img|volume|scan)[_\-. ]?|[_\-. ](?:image|img|volume|scan)$", re.IGNORECASE)
_CHANNEL = re.compile(r"(.+)_(\d{4})")


class Case(NamedTuple):
    id: str
    images: tuple[File, ...]  # one, or one for each channel
    masks: tuple[File, ...]  # their union is the reference
    group: str | None = None
    part: str | None = None
    source: str = ""


@dataclass
class Listing:
    cases: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)  # what the layout itself declares
    knows_patients: bool = False


def stem(name: str) -> str:
    return ENDING.sub("", name.replace("\\", "/").rpartition("/")[2])


def is_volume(name: str) -> bool:
    return name.lower().endswith((".nii", ".nii.gz"))


def readable(files: Iterable[File]) -> list[File]:
    return [file for file in files if ENDING.search(file.name)]


def by_stem(files: Iterable[File], problems: list[str]) -> dict[str, File]:
    found: dict[str, File] = {}
    for file in files:
        if (first := found.setdefault(stem(file.name), file)) is not file:
            problems.append(f"{first} and {file} have the same identifier. Rename or remove one.")
    return found


def group_channels(images: dict[str, File]) -> dict[str, tuple[File, ...]] | None:
    """nnU-Net's `case_0000`, `case_0001`, … by case, if all images are named so."""
    channels: dict[str, dict[int, File]] = defaultdict(dict)
    for name, file in images.items():
        if not (match := _CHANNEL.fullmatch(name)):
            return None
        channels[match[1]][int(match[2])] = file
    return {name: tuple(files[number] for number in sorted(files)) for name, files in channels.items()}


def mask_owners(names: Iterable[str], masks: Iterable[str]) -> dict[str, str | None]:
    """For the stem of each mask, the one of `names` that it belongs to."""
    names = list(names)
    exact = set(names)
    loose: dict[str, str | None] = {}
    for name in names:
        for key in {name.casefold(), _IMAGE_WORD.sub("", name).casefold()}:
            loose[key] = None if key in loose else name

    def owner(mask: str) -> str | None:
        for key in (mask, MASK_SUFFIX.sub("", mask), _MASK_PREFIX.sub("", mask)):
            if found := key if key in exact else loose.get(key.casefold()):
                return found
        return None

    return {mask: owner(mask) for mask in masks}


def pair(image_files: Iterable[File], mask_files: Iterable[File], listing: Listing, part: str | None = None) -> None:
    """Add the cases, and a problem for every file that has no partner."""
    image_files, mask_files = list(image_files), list(mask_files)
    for file in image_files + mask_files:
        if UNREAD_ENDING.search(file.name):
            listing.problems.append(f"{file} is in a format that is not read. Save it as PNG, TIFF or NIfTI.")
    singles = by_stem(readable(image_files), listing.problems)
    masks = by_stem(readable(mask_files), listing.problems)
    images: dict[str, tuple[File, ...]] = {name: (file,) for name, file in singles.items()}
    owners = mask_owners(images, masks)
    if not any(owners.values()) and (stacks := group_channels(singles)):
        images, owners = stacks, mask_owners(stacks, masks)
        numbers = [f"{number:04}" for number in range(max(map(len, stacks.values())))]
        for name, files in stacks.items():
            if absent := [number for number in numbers if f"{name}_{number}" not in singles]:
                listing.problems.append(f"{files[0]} lacks its channel {name}_{absent[0]}. Add it, or remove the case.")
    owned = defaultdict(list)
    for name, owner in owners.items():
        if owner is None:
            listing.problems.append(f"{masks[name]} is a mask without an image. Add the image, or remove the mask.")
        owned[owner].append(masks[name])
    for name, files in images.items():
        if name in owned:
            listing.cases.append(Case(name, files, tuple(owned[name]), part=part))
        else:
            listing.problems.append(
                f"{files[0]} is an image without a mask. Add its mask (an empty one, if there is nothing to segment), "
                "or remove the image."
            )
