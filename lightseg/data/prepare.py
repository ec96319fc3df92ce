"""From a dataset's files to its cache and splits, and opening those. Opening imports no reader."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from lightseg.atomic import write_text
from lightseg.data.cache import Cache
from lightseg.errors import LightsegError
from lightseg.records.split import Split
from lightseg.study.datasets import Dataset, cache_folder, fold_numbers, is_prepared, split_file


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    results: Path
    cache: Cache
    external: dict[str, Cache]  # by site

    def split(self, fold: int | None) -> Split:
        return read_split(split_file(self.dataset, fold, self.results))


def read_split(path: Path) -> Split:
    try:
        return Split.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if any(problem["loc"] == ("format",) and problem["type"] == "literal_error" for problem in error.errors()):
            raise LightsegError(f"{path} was written by a newer lightseg. Upgrade to read it.") from None
        raise LightsegError(f"{path} is damaged. Restore it, or remove it to have the split made again.") from None


def open_prepared(dataset: Dataset, size: tuple[int, ...] | None, results: Path) -> Prepared:
    if not is_prepared(dataset, size, results):
        raise LightsegError(f"{dataset.name} is not prepared in {results}. Run the study, or its `prepare` job.")
    external = {site.name: Cache(cache_folder(dataset, size, results, site)) for site in dataset.test_on}
    return Prepared(dataset, results, Cache(cache_folder(dataset, size, results)), external)


def prepare(dataset: Dataset, size: tuple[int, ...] | None, results: Path, workers: int) -> Prepared:
    """Validate, cache and split, unless that is done. A stored split is never replaced."""
    from lightseg.data.cache_writer import write_cache
    from lightseg.data.splits import Known, make_splits, too_few

    def cached(site: Dataset | None, home: Cache | None) -> Cache:
        folder = cache_folder(dataset, size, results, site)
        write_cache(folder, site or dataset, size, workers, home.preprocessing if home else None)
        return Cache(folder)

    cache = cached(None, None)
    external = {site.name: cached(site, cache) for site in dataset.test_on}
    paths = [split_file(dataset, fold, results) for fold in fold_numbers(dataset)]
    if not all(path.exists() for path in paths):
        sites = {name: Known(site.index, site.signatures()) for name, site in external.items()}
        try:
            splits = make_splits(dataset, Known(cache.index, cache.signatures()), sites)
            if reason := too_few(splits):
                raise LightsegError(reason)
        except LightsegError as error:
            raise LightsegError(f"{dataset.name}: {error}") from None
        for path, split in zip(paths, splits, strict=True):
            if not path.exists():
                write_text(path, split.model_dump_json() + "\n")
    return Prepared(dataset, results, cache, external)
