"""Finding the cases of a source: in a publisher's layout, nnU-Net's, the Decathlon's, or plain folders."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from lightseg.errors import LightsegError
from lightseg.study.base import slug
from lightseg.study.cases import MASK_SUFFIX, Case, Listing, pair, readable, stem
from lightseg.study.manifest import manifest_cases
from lightseg.study.sources import MAX_CASES, PART_NAMES, Patterns, Source, catalogue
from lightseg.study.storage import ARCHIVES, File, list_files

CT_WINDOW = (-1000, 1000)
_IMAGE_FOLDER = re.compile(r"(?:.*[_\- ])?(?:images?|imgs?|scans?|volumes?)(?:tr|ts)?", re.IGNORECASE)
_MASK_FOLDER = re.compile(
    r"(?:.*[_\- ])?(?:masks?|labels?|segmentations?|segs?|annotations?|gt|ground[_\- ]?truths?)(?:tr|ts)?",
    re.IGNORECASE,
)


def find_cases(source: Source) -> Listing:
    """The cases in the order of their ids, and everything that is wrong with the names of their files."""
    listing = Listing()
    if source.layout == "phantoms":
        listing = Listing(
            [Case(f"phantom-{n:04}", (), ()) for n in range(source.options["cases"])], knows_patients=True
        )
    elif source.layout == "manifest":
        listing = manifest_cases(source.paths[0])
    elif source.layout == "catalogue":
        patterns = catalogue()[source.name].patterns
        assert patterns
        listing = by_patterns(source_files(source.paths), patterns, source.options.get("normal", False))
    elif source.layout == "folders":
        _pair_folders(source.paths[0], source.paths[1], listing)
    else:
        listing = _detect(list_files(source.paths[0]))
    if not listing.cases and not listing.problems:
        raise LightsegError(
            f"No images with masks were found in {', '.join(map(str, source.paths))}. lightseg reads PNG, JPEG, TIFF, "
            "BMP and NIfTI in images/ beside masks/, or in the layout of nnU-Net, the Decathlon or BraTS. "
            "For other folders, give `images` and `masks`, or a `manifest`, in a study."
        )
    if len(listing.cases) > MAX_CASES:
        raise LightsegError(f"{source.name} has {len(listing.cases):,} cases, and the limit is {MAX_CASES:,}.")
    unique: dict[str, Case] = {}
    for case in listing.cases:
        if (first := unique.setdefault(case.id, case)) is not case:
            listing.problems.append(f"{first.images[0]} and {case.images[0]} have the same identifier. Rename one.")
    listing.cases = [unique[name] for name in sorted(unique)]
    return listing


def source_files(paths: Iterable[Path]) -> list[File]:
    """A folder that holds no images stands for the archives in it."""
    files = [file for path in paths for file in list_files(path)]
    if readable(files):
        return files
    inner = [file for file in files if file.name.lower().endswith(ARCHIVES) and not (file.member or file.offset)]
    return [file for archive in inner for file in list_files(Path(archive.path))]


def matching(files: Iterable[File], pattern: str) -> list[tuple[File, re.Match[str]]]:
    """The files whose path ends in `pattern`, whatever folders lie above."""
    search = re.compile(rf"(?<![^/])(?:{pattern})$", re.IGNORECASE).search
    return [(file, match) for file in files if (match := search(file.name))]


def by_patterns(files: list[File], patterns: Patterns, normal: bool, safe_ids: bool = True) -> Listing:
    listing = Listing(knows_patients=True)
    images: dict[str, dict[str, File]] = defaultdict(dict)
    masks: dict[str, dict[str, File]] = defaultdict(dict)
    parts = {}
    for pattern, found in (patterns.images, images), (patterns.masks, masks):
        for file, match in matching(files, pattern):
            fields = match.groupdict("")
            if fields.get("skip"):
                continue
            name = slug(fields["id"]) if safe_ids and re.search(r"[^\w-]", fields["id"]) else fields["id"]
            name = patterns.prefix + name
            slot = fields.get("channel", "").lower() if found is images else stem(file.name)
            if (first := found[name].setdefault(slot, file)) is not file:
                listing.problems.append(f"{first} and {file} have the same identifier. Remove one.")
            if fields.get("part"):
                parts[name] = PART_NAMES[fields["part"].lower()]

    def collection(name: str) -> str:
        return next(iter(images[name].values())).name.rsplit("/", 2)[0]

    labelled = {collection(name) for name in images if name in masks}
    left_out: Counter[str] = Counter()
    for name, channels in images.items():
        is_normal = bool(patterns.normal and re.fullmatch(patterns.normal, name))
        first = next(iter(channels.values()))
        if is_normal and not normal:
            left_out["normal scans are left out; `normal: true` keeps them."] += 1
        elif name not in masks and patterns.unlabelled and labelled and collection(name) not in labelled:
            left_out["cases lie in folders without any labels, and are left out."] += 1
        elif name not in masks and not is_normal:
            listing.problems.append(f"{first} is an image without a mask. Add its mask, or remove the case.")
        elif absent := [channel for channel in patterns.channels if channel not in channels]:
            listing.problems.append(f"{first} lacks its channel {absent[0]}. Add it, or remove the case.")
        else:
            stack = tuple(channels[channel] for channel in patterns.channels or [""])
            union = tuple(masks.get(name, {}).values())
            listing.cases.append(Case(name, stack, union, _patient(name, patterns), parts.get(name)))
    for name in sorted(masks.keys() - images.keys()):
        mask = next(iter(masks[name].values()))
        listing.problems.append(f"{mask} is a mask without an image. Add the image, or remove the mask.")
    listing.notes = [f"{count} {reason}" for reason, count in left_out.items()]
    return listing


def _patient(case: str, patterns: Patterns) -> str | None:
    if not patterns.group or not (match := re.search(patterns.group, case)):
        return None
    return str((int(match[1]) + 1) // 2) if patterns.paired else match[1]


def _detect(files: list[File]) -> Listing:
    listing = Listing()
    for name in "brats2021", "brats2023":
        entry = catalogue()[name]
        assert entry.patterns
        if len({match["channel"].lower() for _, match in matching(files, entry.patterns.images)}) == entry.channels:
            listing = by_patterns(files, entry.patterns, normal=False, safe_ids=False)
            listing.reading = entry.reading.declared
            return listing
    training = {match.string[: match.start()] for _, match in matching(files, r"imagesTr/[^/]+")}
    if len(training) > 1:
        raise LightsegError(f"There are several datasets here: {', '.join(sorted(training))}. Name one as `path`.")
    if training:
        _nnunet(files, training.pop(), listing)
        return listing
    images, masks = [], []
    for file in files:
        for folder in reversed(file.name.split("/")[1:-1]):
            if _MASK_FOLDER.fullmatch(folder):
                masks.append(file)
                break
            if _IMAGE_FOLDER.fullmatch(folder):
                images.append(file)
                break
    if readable(images) and readable(masks):
        _pair_parts(images, masks, listing)
    else:
        _pair_mixed(files, listing)
    return listing


def _pair_folders(images: Path, masks: Path, listing: Listing) -> None:
    if images == masks:
        _pair_mixed(list_files(images), listing)
        return

    def outside(folder: Path, other: Path) -> list[File]:
        files = list_files(folder)
        return (
            [file for file in files if not Path(file.path).is_relative_to(other)] if folder in other.parents else files
        )

    _pair_parts(outside(images, masks), outside(masks, images), listing)


def _pair_mixed(files: list[File], listing: Listing) -> None:
    """Images and masks side by side, told apart by a suffix such as `_mask`."""
    masks = [file for file in readable(files) if MASK_SUFFIX.search(stem(file.name))]
    if masks:
        _pair_parts([file for file in readable(files) if not MASK_SUFFIX.search(stem(file.name))], masks, listing)


def _pair_parts(images: list[File], masks: list[File], listing: Listing) -> None:
    """Folders named train, val and test are the publisher's split, and numbered ones may be patients."""

    def part(file: File) -> str | None:
        words = re.split(r"[/_\- ]", "/".join(file.name.lower().split("/")[1:-1]))
        return next((PART_NAMES[word] for word in reversed(words) if word in PART_NAMES), None)

    pair(images, masks, listing)
    folders = [case.images[0].name.split("/")[1:-1] for case in listing.cases]
    everywhere = set.intersection(*map(set, folders)) if folders else set()
    for index, (case, own) in enumerate(zip(listing.cases, folders, strict=True)):
        numbered = (name for name in own if name not in everywhere and re.search(r"\d", name))
        patient = next((name for name in numbered if not PART_NAMES.keys() & re.split(r"[_\- ]", name.lower())), None)
        listing.cases[index] = case._replace(part=part(case.images[0]), group=patient)


def _nnunet(files: list[File], root: str, listing: Listing) -> None:
    """nnU-Net's raw layout and the Decathlon's, from which it descends."""

    def inside(folder: str) -> list[File]:
        return [file for file in files if file.name.startswith(f"{root}{folder}/")]

    tested = bool(readable(inside("labelsTs")))
    pair(inside("imagesTr"), inside("labelsTr"), listing, "train" if tested else None)
    if tested:
        pair(inside("imagesTs"), inside("labelsTs"), listing, "test")
    for file in files:
        if file.name == f"{root}dataset.json":
            try:
                listing.reading = _described(json.loads(file.read()))
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                listing.problems.append(f"{file} is not JSON with `labels` as nnU-Net describes it ({error!r}).")


def _described(description: dict) -> dict:
    labels = description["labels"]
    if "ignore" in labels:
        raise ValueError("an `ignore` label is not supported")
    reading: dict = {"labels": labels}
    if any(isinstance(value, list) for value in labels.values()):
        unions = {name: value if isinstance(value, list) else [value] for name, value in labels.items() if value != 0}
        values = sorted({int(value) for union in unions.values() for value in union})
        reading = {"labels": {value: value for value in values}, "regions": unions}
    channels = description.get("channel_names") or description.get("modality") or {}
    if ct := sorted(int(index) for index, name in channels.items() if name.upper() == "CT"):
        reading |= {"window": CT_WINDOW, "ct": ct}
    return reading
