"""Which data a study means: what a user writes, and what it resolves to."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, field_validator

from lightseg.errors import LightsegError
from lightseg.study.base import Settings, digest, validate
from lightseg.study.cases import is_volume
from lightseg.study.layouts import find_cases, matching, source_files
from lightseg.study.sources import MAX_CASES, Entry, Reading, Source, catalogue, catalogue_entry
from lightseg.study.split_rules import resolve_split
from lightseg.study.storage import file_hashes
from lightseg.study.variants import ORIGINAL, Copy, data_folder, locate, recognise

# Raise it when a change alters the cases, images or labels that the same files give.
READING_REVISION = 1

PHANTOMS = ("phantoms", "phantoms-3d")


class Dataset(Settings):
    """A resolved dataset with its split."""

    name: str  # in the study and its tables
    title: str  # for readers; says so where this is a derived or partial copy
    axes: Literal[2, 3]
    content: dict[str, Any]  # identifies the cases and how they are read, wherever they lie
    split: dict[str, Any]  # identifies the split, folds included
    folds: int | None = None
    public: bool = False  # its records may be committed
    published_as: str | None = None  # its name in the papers' tables; None for any other variant or split
    published_dice: Literal["mean", "pooled"] = "mean"
    published_checkpoint: Literal["val", "test"] = "val"
    channels: int | None = None  # known without the data for catalogue datasets
    classes: int | None = None  # background included
    test_on: tuple["Dataset", ...] = ()
    downloadable: bool = False  # absent, but `lightseg.data.download.download` can fetch it
    missing: str | None = None  # absent and not downloadable: where to get it and where to put it
    sources: tuple[Source, ...] = ()
    reading: Reading = Reading()
    given_parts: tuple[dict[str, list[str]], ...] = ()  # of a split file: for each fold, the ids of each part

    @property
    def identity(self) -> dict[str, Any]:
        external = {"test_on": {site.name: site.content for site in self.test_on}} if self.test_on else {}
        return {"content": self.content, "split": self.split} | external

    @property
    def key(self) -> str:
        return digest(self.identity)


class Given(Reading):
    """An entry of a study's `datasets`."""

    catalogue: str | None = None
    title: str | None = None
    path: str | None = None
    images: str | None = None
    masks: str | None = None
    manifest: str | None = None
    variant: str | None = None
    sources: dict[str, Any] | None = None  # of a merged dataset
    normal: bool = False  # keep the breast datasets' scans without a lesion
    group: str | None = None  # a pattern that finds the patient in a case's id, `folder` or `none`
    duplicates: bool = True  # near-duplicates count as relatives
    split: Any = None
    test_on: dict[str, Any] = {}
    cases: Annotated[int, Field(ge=1, le=MAX_CASES)] | None = None  # phantoms
    kind: Literal["brats"] | None = None  # phantoms-3d
    seed: NonNegativeInt | None = None  # phantoms

    @field_validator("sources", "test_on", mode="before")
    @classmethod
    def _names_alone(cls, given: Any) -> Any:
        given = [given] if isinstance(given, str) else given
        return dict.fromkeys(map(str, given)) if isinstance(given, list) else given

    @field_validator("group", mode="before")
    @classmethod
    def _compiles(cls, pattern: Any) -> Any:
        try:
            return pattern if pattern is None else "none" if pattern is False else re.compile(str(pattern)).pattern
        except re.error as error:
            raise ValueError(f"this is not a regular expression: {error}.") from None


def resolve_dataset(name: str, given: Any, folder: Path, folds: int | None, results: Path) -> Dataset:
    """Resolve one entry of a study's `datasets`, whose paths are relative to `folder`.

    `folds` is the study's; `results` is where digests of content are cached.
    """
    where = f"datasets.{name}"
    asked = validate(Given, {"path": given} if isinstance(given, str) else given or {}, where)
    kind = _catalogue_name(name, asked, folder)
    entry = catalogue_entry(kind, where) if kind and kind not in PHANTOMS else None
    _refuse_unused(asked, kind, entry, where)
    if entry:
        facts = _from_catalogue(str(kind), entry, asked, folder, results)
    else:
        facts = _phantoms(kind, asked) if kind else _own(name, asked, folder, results)
    if facts["axes"] == 2 and (asked.window or asked.spacing):
        raise LightsegError(f"{where}: `window` and `spacing` are for volumes, and these are 2D images.")

    inherited = facts.pop("reading", {})
    if asked.labels:  # The layout's regions still hold where only the values of its classes change.
        kept = {"regions"} if set(inherited.get("labels", ())) == set(asked.labels) else set()
        inherited = {key: value for key, value in inherited.items() if key not in {"threshold", "regions"} - kept}
    reading = validate(Reading, inherited | asked.declared, where)
    changes = asked.model_dump(mode="json", include=set(asked.declared))
    if asked.labels:  # A digest ignores the order of keys, and the order of classes matters.
        changes["labels"] = [[label, list(values)] for label, values in asked.labels.items()]
    facts["content"] |= {"revision": READING_REVISION} | ({"reading": changes} if changes else {})

    split, given_parts = resolve_split(asked.split, entry, folds, folder, where)
    split |= {"group": asked.group} if asked.group else {}
    split |= {} if asked.duplicates else {"duplicates": False}
    if entry and facts.pop("original") and asked.split == "paper" and not changes and not asked.normal:
        facts["published_as"] = entry.published_as
    facts["title"] = asked.title or facts["title"]
    facts["channels"] = reading.channels or facts.get("channels")
    facts["classes"] = len(reading.labels) if reading.labels else None
    sites = tuple(_site(site, spec, facts["axes"], folder, results) for site, spec in asked.test_on.items())
    for site in sites:
        other = catalogue().get(site.content.get("catalogue", ""))
        if entry and other and entry.modalities and other.modalities not in ((), entry.modalities):
            raise LightsegError(f"{where}: {site.name} has its modalities in another order. Remove it from `test_on`.")
        facts["public"] = facts.get("public", False) and site.public
        facts["downloadable"] = facts.get("downloadable") or site.downloadable
        facts["missing"] = "\n".join(filter(None, [facts.get("missing"), site.missing])) or None
    facts["downloadable"] = bool(facts.get("downloadable")) and not facts.get("missing")
    return Dataset(
        name=name,
        reading=reading,
        split=split,
        folds=split.get("folds"),
        given_parts=given_parts,
        test_on=sites,
        **facts,
    )


def _site(name: str, given: Any, axes: int, folder: Path, results: Path) -> Dataset:
    if isinstance(given, dict) and given.keys() & {"test_on", "split"}:
        raise LightsegError(f"test_on.{name}: an external site is tested whole, so it takes no `split` or `test_on`.")
    site = resolve_dataset(name, given, folder, None, results)
    if site.axes != axes:
        raise LightsegError(f"test_on.{name} is {site.axes}D, but the training data is {axes}D.")
    # Its groups decide which of its cases count, so they belong to the identity.
    relatives = {key: site.split[key] for key in ("group", "duplicates") if key in site.split}
    return site.model_copy(update={"content": site.content | relatives})


def _place(folder: Path, path: str) -> Path:
    return (folder / Path(path).expanduser()).resolve()


def _catalogue_name(name: str, asked: Given, folder: Path) -> str | None:
    """None for a user's own data, which may well share its name with a dataset of the catalogue."""
    if asked.catalogue:
        return asked.catalogue
    if asked.images or asked.masks or asked.manifest:
        return None
    if not asked.path:
        return name
    path, entry = _place(folder, asked.path), catalogue().get(name)
    if entry and (not entry.patterns or not path.exists()):
        return name
    files = source_files([path])
    if entry and entry.patterns and matching(files, entry.patterns.images):
        return name
    return recognise(files)


def _refuse_unused(asked: Given, kind: str | None, entry: Entry | None, where: str) -> None:
    merged = bool(entry and entry.sources)
    applies = {
        "variant": bool(entry) and not merged,
        "sources": merged,
        "normal": merged or bool(entry and entry.patterns and entry.patterns.normal),
        "kind": kind == "phantoms-3d",
        "path": kind not in PHANTOMS,
    }
    applies |= dict.fromkeys(["cases", "seed"], kind in PHANTOMS)
    applies |= dict.fromkeys(["images", "masks", "manifest"], kind is None)
    applies |= dict.fromkeys(["labels", "channels", "threshold"], kind not in PHANTOMS)
    for key in sorted(asked.model_fields_set):
        if not applies.get(key, True):
            raise LightsegError(f"{where}: `{key}` does not apply to {kind or 'your own data'}.")


def _from_catalogue(name: str, entry: Entry, asked: Given, folder: Path, results: Path) -> dict[str, Any]:
    path = _place(folder, asked.path) if asked.path else None
    if entry.sources:
        copies = [
            _merged_copy(*item, entry, path, folder, results)
            for item in sorted((asked.sources or dict.fromkeys(entry.sources)).items())
        ]
        variant: Any = {copy.source.name: copy.variant for copy in copies}
        absent = [catalogue()[source].title for source in entry.sources if source not in variant]
        changes = [f"without {title}" for title in absent] + [c.title for c in copies if c.variant != ORIGINAL]
        title = f"{entry.title} ({'; '.join(changes)})" if changes else entry.title
    else:
        copies = [locate(name, path, asked.variant, data_folder(), results)]
        variant, title = copies[0].variant, copies[0].title
    missing = [copy.missing for copy in copies if copy.missing]
    if missing and entry.sources:
        rest = ", ".join(copy.source.name for copy in copies if not copy.missing)
        missing += [f"Or merge the others with `sources: [{rest}]`, which is a different dataset."] if rest else []
    normal = {"normal": True} if asked.normal else {}
    return {
        "title": f"{title}, with normal scans" if normal else title,
        "original": title == entry.title,
        "axes": entry.axes,
        "content": {"catalogue": name, "variant": variant} | normal,
        "public": all(copy.known for copy in copies),
        "published_dice": entry.published_dice,
        "published_checkpoint": entry.published_checkpoint,
        "channels": entry.channels,
        "downloadable": any(copy.source.archives for copy in copies),
        "missing": "\n".join(missing) or None,
        "sources": [copy.source.model_copy(update={"options": normal}) for copy in copies],
        "reading": entry.reading.declared,
    }


class _MergedSource(Settings):
    path: str | None = None
    variant: str | None = None


def _merged_copy(name: str, given: Any, merge: Entry, home: Path | None, folder: Path, results: Path) -> Copy:
    if name not in merge.sources:
        raise LightsegError(f"{merge.title} has no source '{name}'. Choose from: {', '.join(merge.sources)}.")
    asked = validate(_MergedSource, {"path": given} if isinstance(given, str) else given or {}, f"sources.{name}")
    return locate(
        name, _place(folder, asked.path) if asked.path else None, asked.variant, home or data_folder(), results
    )


def _phantoms(name: str, asked: Given) -> dict[str, Any]:
    axes = 2 if name == "phantoms" else 3
    options = {"cases": asked.cases or (120 if axes == 2 else 20), "seed": asked.seed or 0, "kind": asked.kind}
    reading: dict[str, Any] = {"labels": {"lesion": 255} if axes == 2 else {"shell": 1, "core": 2}}
    return {
        "title": f"Generated {axes}D phantoms",
        "axes": axes,
        "content": {"catalogue": name} | options,
        "channels": 3 if axes == 2 else 4 if asked.kind else 1,
        "sources": [Source(name=name, layout="phantoms", options=options)],
        "reading": catalogue()["brats2021"].reading.declared if asked.kind else reading,
    }


def _own(name: str, asked: Given, folder: Path, results: Path) -> dict[str, Any]:
    home = _place(folder, asked.path) if asked.path else folder
    if asked.manifest and not (asked.images or asked.masks):
        source = Source(name=name, layout="manifest", paths=(_place(home, asked.manifest),))
    elif asked.images and asked.masks and not asked.manifest:
        source = Source(name=name, layout="folders", paths=(_place(home, asked.images), _place(home, asked.masks)))
    elif not (asked.images or asked.masks):
        source = Source(name=name, layout="detect", paths=(home,))
    else:
        raise LightsegError(f"datasets.{name}: give both `images` and `masks`, or a `manifest`, or a `path`.")
    listing = find_cases(source)
    if not listing.cases:
        raise LightsegError(problem_report(name, listing.problems))
    files = [file for case in listing.cases for file in case.images + case.masks]
    hashes = dict(zip(files, file_hashes(files, str(source.paths), results), strict=True))
    rows = [
        [
            case.id,
            case.group,
            case.part,
            [hashes[file] for file in case.images],
            sorted(map(hashes.__getitem__, case.masks)),
        ]
        for case in listing.cases
    ]
    described = validate(Reading, listing.reading, f"datasets.{name}: dataset.json")
    volumes = sum(is_volume(case.images[0].name) for case in listing.cases)
    return {
        "title": name,
        "axes": 3 if 2 * volumes > len(rows) else 2,
        "content": {"digest": digest([rows, described.model_dump_json(exclude_defaults=True), len(listing.problems)])},
        "sources": [source],
        "reading": described.declared,
    }


def problem_report(name: str, problems: list[str], shown: int | None = 50) -> str:
    lines = [f"{name}: {problem}" for problem in problems[:shown]]
    if len(problems) > len(lines):
        lines.append(f"{name}: and {len(problems) - len(lines):,} more problems, which `lightseg check` lists.")
    return "\n".join(lines)


def cache_folder(dataset: Dataset, size: tuple[int, ...] | None, results: Path, site: Dataset | None = None) -> Path:
    """An external site is cached with the training data's preprocessing, so its folder depends on both."""
    return results / "cache" / digest([dataset.content, size if dataset.axes == 2 else None, site and site.content])


def split_file(dataset: Dataset, fold: int | None, results: Path) -> Path:
    return results / "splits" / f"{dataset.key}{'' if fold is None else f'-fold{fold}'}.json"


def fold_numbers(dataset: Dataset) -> list[int | None]:
    return [*range(dataset.folds)] if dataset.folds else [None]


def is_prepared(dataset: Dataset, size: tuple[int, ...] | None, results: Path) -> bool:
    indices = [cache_folder(dataset, size, results, site) / "index.json" for site in (None, *dataset.test_on)]
    return all(
        path.exists() for path in indices + [split_file(dataset, fold, results) for fold in fold_numbers(dataset)]
    )
