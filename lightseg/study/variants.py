"""Which copy of a catalogue dataset is at hand: the original, a known derived copy, or other content."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from lightseg.atomic import write_text
from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import digest
from lightseg.study.layouts import by_patterns, matching, source_files
from lightseg.study.sources import Archive, Entry, Source, catalogue
from lightseg.study.storage import File, checksum_matches, file_hashes, on_disk

ORIGINAL = "original"


@dataclass(frozen=True)
class Copy:
    source: Source
    variant: str
    title: str
    known: bool = True  # the catalogue names this variant
    missing: str | None = None


def data_folder() -> Path:
    return Path(os.environ.get("LIGHTSEG_DATA") or "data").expanduser().absolute()


def recognise(files: list[File]) -> str | None:
    """The catalogue dataset whose peculiar layout these files have."""
    return next(
        (name for name, entry in catalogue().items() if entry.recognise and matching(files, entry.recognise)), None
    )


def locate(name: str, path: Path | None, variant: str | None, folder: Path, results: Path) -> Copy:
    """The copy at `path`, or else in `folder`, where it may still have to be downloaded or put by hand."""
    entry = catalogue()[name]
    titles = {ORIGINAL: entry.title} | {key: known.title for key, known in entry.variants.items()}
    wanted = variant or ORIGINAL
    if wanted not in titles:
        raise LightsegError(f"{name} has no variant '{wanted}'. {suggestion(wanted, titles)}")
    archives = entry.archives if wanted == ORIGINAL else ()
    names = [archive.file for archive in archives] if wanted == ORIGINAL else [entry.variants[wanted].file]
    packed = tuple(folder / file for file in names)
    places = [(path,)] if path else [packed, (folder / name,)] if wanted == ORIGINAL else [packed]
    paths = next((place for place in places if place and all(one.exists() for one in place)), None)
    if paths is None:
        if archives and not path:
            return Copy(Source(name=name, layout="catalogue", paths=packed, archives=archives), wanted, entry.title)
        missing = _manual_route(entry, wanted, path or (packed[0] if packed else folder / name), bool(path))
        return Copy(Source(name=name, layout="catalogue"), wanted, titles[wanted], missing=missing)
    source = Source(name=name, layout="catalogue", paths=paths)
    found, cases = _identify(name, paths, results)
    if variant and found != variant:
        raise LightsegError(f"{paths[0]} does not hold the variant '{variant}' of {name}. Remove `variant` to use it.")
    if found in titles:
        return Copy(source, found, titles[found])
    return Copy(source, found, f"{entry.title}, a different copy ({cases:,} of {entry.cases:,} cases)", known=False)


def _manual_route(entry: Entry, variant: str, place: Path, given: bool) -> str:
    if variant != ORIGINAL:
        return f"{entry.variants[variant].title} is missing, and has no download. Put it at {place}."
    if entry.archives and given:
        return f"{place} does not exist. Correct `path`, or remove it to download {entry.title} from {entry.page}."
    return f"{entry.title} is missing. {entry.access} Put its folder at {place}, or give its `path` in the study."


def _identify(name: str, paths: tuple[Path, ...], results: Path) -> tuple[str, int]:
    """The variant and, where the catalogue does not know it, its number of cases."""
    entry = catalogue()[name]
    assert entry.patterns
    if len(paths) == len(entry.archives) and all(
        _is_publishers(path, archive, results) for path, archive in zip(paths, entry.archives, strict=True)
    ):
        return ORIGINAL, entry.cases
    files = source_files(paths)
    matches = matching(files, entry.patterns.images) + matching(files, entry.patterns.masks)
    if not matches:
        raise LightsegError(f"{paths[0]} does not hold {entry.title} in its publisher's layout (see docs/datasets.md).")
    hashes = file_hashes([file for file, _ in matches], str((name, paths)), results)
    lines = sorted((match[0], sha) for (_, match), sha in zip(matches, hashes, strict=True))
    content = hashlib.sha256("".join(f"{sha}  {path}\n" for path, sha in lines).encode()).hexdigest()
    known = {entry.digest: ORIGINAL} | {variant.digest: key for key, variant in entry.variants.items()}
    if content in known:
        return known[content], entry.cases
    listing = by_patterns(files, entry.patterns, normal=True)
    complete = len(listing.cases) == entry.cases and sum(file.size for file, _ in matches) >= entry.min_bytes
    if entry.digest is None and complete and not listing.problems and "unreadable" not in hashes:
        # With no digest to compare, the first complete copy counts as the original, so that an edit is noticed.
        first = results / "digests" / f"{name}.txt"
        if not first.exists():
            write_text(first, content)
        if first.read_text() == content:
            return ORIGINAL, entry.cases
    return content[:16], len(listing.cases)


def _is_publishers(path: Path, archive: Archive, results: Path) -> bool:
    if not path.is_file():
        return False
    verdict = results / "digests" / f"{digest([on_disk(path), archive.mirrors])}.txt"
    if not verdict.exists():
        write_text(verdict, str(any(checksum_matches(path, checksum) for checksum in set(archive.mirrors.values()))))
    return verdict.read_text() == "True"
