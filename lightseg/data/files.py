"""Files outside a prepared dataset: new inputs for a network, and masks that any tool has made."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lightseg.data import pictures, volumes
from lightseg.data.cache import Cache, Placement, Preprocessing
from lightseg.data.classes import Labels, lookup
from lightseg.data.masks import Mask, union
from lightseg.data.normalising import normalise
from lightseg.data.survey import flat_placement, solid_mask
from lightseg.errors import LightsegError
from lightseg.study.base import slug
from lightseg.study.cases import (
    MASK_SUFFIX,
    UNREAD_ENDING,
    by_stem,
    group_channels,
    is_volume,
    mask_owners,
    readable,
    stem,
)
from lightseg.study.datasets import problem_report
from lightseg.study.layouts import matching
from lightseg.study.sources import Reading, catalogue
from lightseg.study.storage import ARCHIVES, File, list_files, on_disk

OVERLAYS, PROBABILITIES = "overlays", "probabilities"  # the folders that `lightseg predict` puts beside its masks


def _files_at(path: Path, skip: Iterable[Path] = (), unread: list[str] | None = None) -> list[File]:
    """Without the folders `skip`. Images in other formats are noted in `unread`."""
    advice = "is in a format that is not read. Save it as PNG, JPEG, TIFF, BMP or NIfTI."
    if path.is_file() and path.suffix.lower() not in ARCHIVES:
        if not (files := readable([on_disk(path)])):
            raise LightsegError(f"{path} {advice}")
        return files
    if not path.exists():
        raise LightsegError(f"{path} does not exist.")
    home = path.resolve()
    inner = (path / other.relative_to(home) for other in map(Path.resolve, skip) if home in other.parents)
    skipped = tuple(os.path.normpath(folder) + os.sep for folder in inner)
    listed = [file for file in list_files(path) if not os.path.normpath(file.path).startswith(skipped)]
    if not (files := readable(listed)):
        raise LightsegError(f"{path} holds no PNG, JPEG, TIFF, BMP or NIfTI files.")
    if unread is not None:
        unread += [f"{file} {advice}" for file in listed if UNREAD_ENDING.search(file.name)]
    return files


def _masks_at(path: Path, skip: Iterable[Path] = ()) -> list[File]:
    return _files_at(path, [*skip, path / OVERLAYS, path / PROBABILITIES])


def _refuse(where: object, problems: list[str]) -> None:
    if problems:
        raise LightsegError(problem_report(str(where), problems))


def find_inputs(
    paths: Iterable[Path], data: Preprocessing, problems: list[str] | None = None, skip: Iterable[Path] = ()
) -> dict[str, tuple[File, ...]]:
    """The cases in these files, folders and archives, by sorted name: one file each, or one for each channel.

    A case is named by its stem, without the channel endings of nnU-Net (`_0000`) and BraTS (`_flair`). In a
    folder, a mask beside its image (`a_mask.png`, `a_seg.nii.gz`) is no input, nor are the folders `skip`.
    What cannot be a case, such as two files with one name, is noted in `problems`, or without that list refused.
    """
    wrong = [] if problems is None else problems
    files: dict[tuple[object, ...], File] = {}
    for path in paths:
        try:
            own = _files_at(path, skip, wrong)
        except LightsegError as error:
            wrong.append(str(error))
            continue
        names = {stem(file.name) for file in own}
        for file in own:
            if is_volume(file.name) != (data.axes == 3):
                wrong.append(f"{file} is {5 - data.axes}D, but the network is {data.axes}D. Leave it out.")
            elif not (MASK_SUFFIX.search(name := stem(file.name)) and MASK_SUFFIX.sub("", name) in names):
                files.setdefault((Path(file.path).absolute(), file.member, file.offset), file)
    uses = Counter(stem(file.name) for file in files.values())
    singles = {name: file for name, file in by_stem(files.values(), wrong).items() if uses[name] == 1}
    lacking: dict[str, str] = {}  # a case's missing channel
    stacks = _brats_channels(singles.values(), data, lacking) or _numbered_channels(singles, data, lacking)
    wrong += [f"{name} lacks its channel {channel}. Add it." for name, channel in lacking.items()]
    stacked = {file for own in stacks.values() for file in own}
    cases = {name: own for name, own in stacks.items() if name not in lacking}
    for name, file in singles.items():
        if name in stacks:
            wrong.append(f"{file} and {stacks[name][0]} have the same identifier. Rename or remove one.")
        elif file not in stacked and MASK_SUFFIX.sub("", name) not in stacks:
            cases[name] = (file,)
    if problems is None:
        _refuse("inputs", wrong)
    return dict(sorted(cases.items()))


def _brats_channels(
    files: Collection[File], data: Preprocessing, lacking: dict[str, str]
) -> dict[str, tuple[File, ...]]:
    for entry in catalogue()["brats2021"], catalogue()["brats2023"]:
        patterns = entry.patterns
        assert patterns
        ending = dict(zip(entry.modalities, patterns.channels, strict=True))
        order = [ending[one] for one in data.modalities] if set(data.modalities) == set(ending) else patterns.channels
        found: dict[str, dict[str, File]] = defaultdict(dict)
        for file, match in matching(files, patterns.images):
            found[match["id"]][match["channel"].lower()] = file
        if found and data.channels == len(patterns.channels):
            lacking |= {name: channel for name in found for channel in patterns.channels if channel not in found[name]}
            return {name: tuple(own[key] for key in order if key in own) for name, own in found.items()}
    return {}


def _numbered_channels(
    files: dict[str, File], data: Preprocessing, lacking: dict[str, str]
) -> dict[str, tuple[File, ...]]:
    """Frames numbered 0000, 0001, … are not channels, and a lone `_0000` is."""
    stacks = group_channels({name: file for name, file in files.items() if group_channels({name: file})}) or {}
    if len(stacks) == len(files) and all(f"{name}_0000" in files for name in stacks):
        return stacks
    numbers = [f"{number:04}" for number in range(data.channels)]
    absent = {name: f"{name}_{number}" for name in stacks for number in numbers if f"{name}_{number}" not in files}
    whole = [name for name in stacks if name not in absent]
    if not whole or data.channels == 1 or max(map(len, stacks.values())) > data.channels:
        return {}
    with suppress(LightsegError):  # reading the case reports it
        if data.axes == 2 and data.channels == 3 and not pictures.is_grey(stacks[whole[0]][0]):
            return {}
    lacking |= absent
    return stacks


@dataclass(frozen=True)
class Input:
    image: np.ndarray  # as `Cache.image` would give it
    placement: Placement
    data: Preprocessing
    grid: volumes.Grid | None

    @property
    def suffix(self) -> str:
        """Of the file that `write_mask` writes."""
        return ".nii.gz" if self.grid else ".png"

    def write_mask(self, classes: np.ndarray, path: Path) -> None:
        """Save class indices of `placement.original_shape` atomically, with the values that the training masks had.

        A volume gets the input's own axes and affine.
        """
        values = self.data.values or range(len(self.data.classes))
        if self.grid:
            volumes.write_volume_mask(path, classes, values, self.grid)
        else:
            pictures.write_picture_mask(path, classes, values)


def load_input(files: Sequence[File], data: Preprocessing) -> Input:
    """One case of `find_inputs`, treated exactly as the training data was. Safe in threads."""
    if data.axes == 2:
        assert data.size
        picture = pictures.read_picture(files, data.channels, data.size, data.exif)
        return Input(picture.image, flat_placement(picture.shape, data.size), data, None)
    channels, grid = volumes.read_volume(files)
    return Input(*normalise(channels, grid.spacing, data, files[0]), data, grid)


class MaskPair(NamedTuple):
    prediction: File
    references: tuple[File, ...]  # their union counts


def pair_masks(predictions: Path, references: Path, subset: bool = False) -> dict[str, MaskPair]:
    """By the sorted stems of the predictions; each path is a folder, an archive or one file.

    `a.png` pairs with `a.png`, `a_mask.png` or `a_seg.nii.gz`, either way round. Where references lie among their
    images, those with such an ending count. A file without a partner is refused, and all are named at once.
    With `subset`, references may lack a prediction.
    """
    problems: list[str] = []
    made, true = (by_stem(_masks_at(path), problems) for path in (predictions, references))
    if len(made) == len(true) == 1 and predictions.is_file() and references.is_file():
        return {name: MaskPair(file, tuple(true.values())) for name, file in made.items()}
    marked = {name: file for name, file in true.items() if MASK_SUFFIX.search(name)}
    bare = {MASK_SUFFIX.sub("", name) for name in marked}
    if marked and all(name in bare or name[: max(map(name.rfind, "_-"))] in bare for name in true.keys() - marked):
        true = marked
    owners = mask_owners(made, true)
    owners |= {own: name for name, own in mask_owners(true, made).items() if own and not owners[own]}
    cores = {MASK_SUFFIX.sub("", name): name for name in made}
    owned = defaultdict(list)
    for name, file in true.items():
        owner = owners[name] or cores.get(MASK_SUFFIX.sub("", name))
        owned[owner].append(file)
    advice = "Add one (an empty mask, if nothing was found), or use --subset."
    problems += [f"{file} has no prediction. {advice}" for file in owned[None] if not subset]
    problems += [f"{file} has no reference. Add one, or remove it." for name, file in made.items() if name not in owned]
    _refuse(predictions, problems)
    return {name: MaskPair(made[name], tuple(owned[name])) for name in sorted(made)}


def read_pair(pair: MaskPair, reading: Reading | None = None) -> tuple[Mask, Mask, tuple[float, ...]]:
    """The prediction, the reference and their spacing (1 for pictures). Unequal sizes or affines are refused.

    A `Mask` still has its file's values. `lightseg.data.classes.infer_labels` finds the classes of many masks'
    `shades`, and `lookup(mask.shades, labels, name)[mask.indices]` gives class indices.
    """
    reading = reading or Reading()
    for file in pair.references:
        if is_volume(file.name) != is_volume(pair.prediction.name):
            raise LightsegError(f"One of {pair.prediction} and {file} is a picture, and the other a volume.")
    if is_volume(pair.prediction.name):
        prediction, grid = volumes.read_volume_mask(pair.prediction, reading.threshold)
        return prediction, solid_mask(pair.references, grid, pair.prediction, reading), grid.spacing
    prediction, *references = (
        pictures.read_picture_mask(file, reading) for file in (pair.prediction, *pair.references)
    )
    for file, reference in zip(pair.references, references, strict=True):
        _require_shape(prediction, pair.prediction, reference.indices.shape, file)
    return prediction, union(references), (1.0, 1.0)


def _require_shape(mask: Mask, file: File, shape: tuple[int, ...], other: object) -> None:
    if mask.indices.shape != shape:
        own, wanted = (
            "×".join(map(str, sides[::-1] if len(sides) == 2 else sides)) for sides in (mask.indices.shape, shape)
        )
        raise LightsegError(f"{file} is {own}, but {other} is {wanted}. Save predictions at the original size.")


def read_predictions(
    folder: Path, cache: Cache, cases: Sequence[str], skip: Iterable[Path] = ()
) -> Callable[[str], np.ndarray]:
    """A thread-safe function from each of `cases` to another tool's mask, shaped and numbered as `cache.reference`.

    Cases without a file are refused at once; files of other cases are ignored. A mask may hold the dataset's own
    values or class indices (BraTS's 4, or nnU-Net's 3), and a binary one any single value.
    """
    problems: list[str] = []
    files = by_stem(_masks_at(folder, skip), problems)
    owners = mask_owners(cache.placements, files)
    slugs = mask_owners(cache.placements, [slug(name) for name, owner in owners.items() if not owner])
    found: dict[str | None, list[File]] = defaultdict(list)
    for name, file in files.items():
        found[owners[name] or slugs[slug(name)]].append(file)
    problems += [f"there is no prediction for {case}." for case in cases if not found[case]]
    problems += [
        f"{' and '.join(map(str, found[case]))} are both for {case}. Keep one."
        for case in cases
        if len(found[case]) > 1
    ]
    _refuse(folder, problems)
    data = cache.preprocessing
    values = data.values or range(len(data.classes))
    labels: Labels = {
        name: (value,) if index in values else (value, index)
        for index, (name, value) in enumerate(zip(data.classes, values, strict=True))
    }

    def read(case: str) -> np.ndarray:
        (file,), placement = found[case], cache.placements[case]
        if is_volume(file.name):
            mask = volumes.read_volume_mask(file)[0]
        else:
            mask = pictures.read_picture_mask(file, Reading(exif=data.exif))
        _require_shape(mask, file, placement.original_shape, f"the case {case}")
        single = len({shade.value for shade in mask.shades} - {0}) == 1
        shades = [shade._replace(binary=shade.binary or (single and shade.value != 0)) for shade in mask.shades]
        return lookup(shades, labels, file)[mask.indices]

    return read
