"""Which data a study means: what a user writes, and what it resolves to."""

from pathlib import Path
from typing import Any, Literal

from lightseg.study.base import Settings, digest


class Dataset(Settings):
    """A resolved dataset with its split. The data layer adds the fields that say where and how to read it."""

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

    @property
    def identity(self) -> dict[str, Any]:
        external = {"test_on": {site.name: site.content for site in self.test_on}} if self.test_on else {}
        return {"content": self.content, "split": self.split} | external

    @property
    def key(self) -> str:
        return digest(self.identity)


def resolve_dataset(name: str, given: Any, folder: Path, folds: int | None, results: Path) -> Dataset:
    """Resolve one entry of a study's `datasets`, whose paths are relative to `folder`.

    `folds` is the study's; `results` is where digests of content are cached.
    """
    raise NotImplementedError
