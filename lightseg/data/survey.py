"""Reading every case of a dataset once, on all cores, and collecting all that is wrong with it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from lightseg.data import phantoms, pictures, volumes
from lightseg.data.cache import Index, Placement, Preprocessing, Row
from lightseg.data.classes import Labels, infer_labels, is_lateral, lookup, regions_of
from lightseg.data.duplicates import signature
from lightseg.data.masks import Mask, Shade, distinct, encode, nearest, union
from lightseg.data.normalising import normalise
from lightseg.errors import LightsegError
from lightseg.study.cases import Case, Listing, is_volume
from lightseg.study.datasets import Dataset
from lightseg.study.layouts import find_cases
from lightseg.study.sources import Reading, catalogue
from lightseg.study.storage import File
from lightseg.threads import in_threads


class Sample(NamedTuple):
    image: np.ndarray
    label: np.ndarray  # indices into `shades`, as are the values of `runs`
    runs: np.ndarray
    shades: tuple[Shade, ...]
    placement: Placement
    signature: np.ndarray


@dataclass
class Survey:
    index: Index  # of the cases that could be read
    signatures: np.ndarray
    problems: list[str]
    notes: list[str]
    lookups: dict[str, np.ndarray] = field(default_factory=dict)  # the class of each shade
    sizes: dict[str, np.ndarray] = field(default_factory=dict)  # the pixels of each class


def survey(
    dataset: Dataset,
    size: tuple[int, ...] | None,
    workers: int,
    keep: Callable[[str, Sample], None],
    like: Preprocessing | None = None,
) -> Survey:
    """`keep` gets each case in the order of the ids. An external site is read `like` the training data."""
    listing = _list(dataset)
    data = (
        like.model_copy(update={"exif": dataset.reading.exif})
        if like
        else _geometry(dataset, listing.cases, size, workers)
    )

    def attempt(case: Case) -> Sample | str:
        try:
            return _sample(case, dataset, data)
        except LightsegError as error:
            return str(error)

    rows, signatures, masks, start, run = {}, [], {}, 0, 0
    for case, sample in zip(listing.cases, in_threads(attempt, listing.cases, workers), strict=True):
        if isinstance(sample, str):
            listing.problems.append(sample)
            continue
        keep(case.id, sample)
        rows[case.id] = Row(sample.placement, start, (run, run + len(sample.runs)), case.source, case.group, case.part)
        start, run = start + math.prod(sample.placement.shape), run + len(sample.runs)
        signatures.append(sample.signature)
        areas = np.bincount(sample.runs["value"], sample.runs["length"], len(sample.shades))
        masks[case.id] = _Seen(" with ".join(map(str, case.masks)), sample.shades, areas)
    index = Index(preprocessing=data, rows=rows, knows_patients=listing.knows_patients)
    found = Survey(index, np.array(signatures, np.float16), listing.problems, listing.notes)
    try:
        if masks:
            _classify(found, masks, dataset.reading, like)
    except LightsegError as error:
        found.problems.append(str(error))
    return found


def _list(dataset: Dataset) -> Listing:
    if any(source.layout == "catalogue" and not source.paths for source in dataset.sources):
        raise LightsegError(dataset.missing)
    if absent := [path for source in dataset.sources if source.archives for path in source.paths if not path.exists()]:
        raise LightsegError(f"{absent[0]} is not downloaded yet. Run the study, or give the `path` of your copy.")
    whole = Listing(knows_patients=True)
    for source in dataset.sources:
        own = find_cases(source)
        prefix = f"{source.name}-" if len(dataset.sources) > 1 else ""
        for case in own.cases:
            whole.cases.append(
                case._replace(id=prefix + case.id, group=case.group and prefix + case.group, source=source.name)
            )
        whole.problems += own.problems
        whole.notes += [f"{source.name}: {note}" if prefix else note for note in own.notes]
        whole.knows_patients &= own.knows_patients
    whole.cases.sort(key=lambda case: case.id)
    return whole


def _geometry(dataset: Dataset, cases: list[Case], size: tuple[int, ...] | None, workers: int) -> Preprocessing:
    """All of the preprocessing but the classes. It reads headers, never pixels, so no test image shapes it."""
    reading, spacing = dataset.reading, None
    if dataset.axes == 2:
        counts = [len(case.images) if len(case.images) > 1 else 3 for case in cases]
    else:
        headers = list(filter(None, in_threads(_header, cases, workers)))
        counts = [count for count, _ in headers]
        spacings = np.sort([own for _, own in headers] or [phantoms.SPACING], axis=0)
        spacing = reading.spacing or tuple(spacings[(len(spacings) - 1) // 2].tolist())
    return Preprocessing(
        axes=dataset.axes,
        channels=dataset.channels or Counter(counts or [1]).most_common(1)[0][0],
        size=size if dataset.axes == 2 else None,
        spacing=spacing,
        classes=(),
        regions={},
        window=reading.window,
        ct=reading.ct,
        exif=reading.exif,
        modalities=entry.modalities if (entry := catalogue().get(dataset.content.get("catalogue", ""))) else (),
    )


def _header(case: Case) -> tuple[int, tuple[float, ...]] | None:
    try:
        grids = [volumes.read_grid(file) for file in case.images]
    except LightsegError:  # Reading the case reports it.
        return None
    return (sum(grid.channels for grid in grids), grids[0].spacing) if grids else None


def _sample(case: Case, dataset: Dataset, data: Preprocessing) -> Sample:
    for file in case.images + case.masks:
        if is_volume(file.name) != (data.axes == 3):
            raise LightsegError(f"{file} is {5 - data.axes}D, but the dataset is {data.axes}D. Keep the two apart.")
    if not case.images:
        image, placement, thumbnail, mask = _phantom(case, dataset, data)
    elif data.axes == 2:
        assert data.size
        picture = pictures.read_picture(case.images, data.channels, data.size, data.exif)
        image, placement, thumbnail = picture.image, flat_placement(picture.shape, data.size), picture.thumbnail
        mask = _flat_mask(case, picture, dataset.reading)
    else:
        channels, grid = volumes.read_volume(case.images)
        mask = solid_mask(case.masks, grid, case.images[0], dataset.reading)
        image, placement = normalise(channels, grid.spacing, data, case.images[0])
        thumbnail = image[0]
    label = nearest(mask.indices[tuple(slice(*sides) for sides in placement.box)], placement.shape)
    return Sample(image, label, encode(mask.indices), mask.shades, placement, signature(thumbnail))


def flat_placement(shape: tuple[int, ...], size: tuple[int, ...]) -> Placement:
    return Placement(original_shape=shape, original_spacing=(1, 1), box=tuple((0, side) for side in shape), shape=size)


def _flat_mask(case: Case, picture: pictures.Picture, reading: Reading) -> Mask:
    masks = [pictures.read_picture_mask(file, reading) for file in case.masks]
    for file, mask in zip(case.masks, masks, strict=True):
        if mask.indices.shape != picture.shape:
            own, other = (f"{width}×{height}" for height, width in (mask.indices.shape, picture.shape))
            advice = ". Save both at one size."
            if picture.turned:
                advice = " after its EXIF rotation. Save both in the same orientation, or set `exif: false`."
            raise LightsegError(f"{file} is {own}, but {case.images[0]} is {other}{advice}")
    return union(masks or [Mask(np.zeros(picture.shape, np.uint8), (Shade(0),))])


def solid_mask(files: Sequence[File], grid: volumes.Grid, owner: File, reading: Reading) -> Mask:
    """The union of masks that must lie on the grid of `owner`."""
    masks = []
    for file in files:
        mask, own = volumes.read_volume_mask(file, reading.threshold)
        volumes.require_same_grid(own, file, grid, owner)
        masks.append(mask)
    return union(masks)


def _phantom(case: Case, dataset: Dataset, data: Preprocessing) -> tuple[np.ndarray, Placement, np.ndarray, Mask]:
    options, number = dataset.sources[0].options, int(case.id.rpartition("-")[2])
    if data.size:
        pixels, labels = phantoms.flat_phantom(options["seed"], number)
        picture = pictures.to_picture(Image.fromarray(pixels), case.id, data.channels, data.size, exif=False)
        image, placement, thumbnail = picture.image, flat_placement(picture.shape, data.size), picture.thumbnail
    else:
        channels, labels = phantoms.solid_phantom(options["seed"], number, options["kind"] == "brats")
        image, placement = normalise(channels, phantoms.SPACING, data, case.id)
        thumbnail = image[0]
    indices, values = distinct(labels, case.id)
    return image, placement, thumbnail, Mask(indices, tuple(map(Shade, values)))


class _Seen(NamedTuple):
    name: str
    shades: tuple[Shade, ...]
    areas: np.ndarray


def _classify(found: Survey, masks: dict[str, _Seen], reading: Reading, like: Preprocessing | None) -> None:
    data, kinds = found.index.preprocessing, {mask.shades for mask in masks.values()}
    labels = site_labels(reading, kinds, like) if like else reading.labels or infer_labels(kinds, data.axes)
    for case, mask in masks.items():
        try:
            found.lookups[case] = lookup(mask.shades, labels, mask.name)
            found.sizes[case] = np.bincount(found.lookups[case], mask.areas, len(labels))
        except LightsegError as error:
            found.problems.append(str(error))
    if not like:
        classes = {"classes": tuple(labels), "values": tuple(values[0] for values in labels.values())}
        facts = classes | {"regions": regions_of(labels, reading.regions), "lateral": is_lateral(labels, reading)}
        found.index = found.index.model_copy(update={"preprocessing": data.model_copy(update=facts)})


def site_labels(reading: Reading, kinds: set[tuple[Shade, ...]], like: Preprocessing) -> Labels:
    """The values that other masks use for the training data's classes."""
    own = reading.labels
    if len(like.classes) == 2 and not own and any(shade.value for shades in kinds for shade in shades):
        own = infer_labels(kinds, like.axes)
    if not own:
        return {name: (value,) for name, value in zip(like.classes, like.values, strict=True)}
    if len(own) == len(like.classes) == 2:
        return own
    background, *names = own
    if set(names) != set(like.classes[1:]):
        raise LightsegError(
            f"its classes are {', '.join(names)}, but the training data's are {', '.join(like.classes[1:])}. "
            "Give it `labels` with those names."
        )
    return {name: own[name] for name in (background, *like.classes[1:])}
