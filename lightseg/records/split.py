"""What a stored split holds."""

from typing import Literal

from lightseg.records.run import Stored
from lightseg.study.base import digest

SPLIT_FORMAT = 1


class Split(Stored):
    """Sorted case ids. `val` is empty where there is no validation part."""

    format: Literal[1]
    train: list[str]
    val: list[str]
    test: list[str]
    external: dict[str, list[str]] = {}  # by site
    groups: dict[str, int]  # for each case of train, val and test; equal for relatives
    related: list[str] = []  # cases of val and test that have a relative in an earlier part
    external_groups: dict[str, dict[str, int]] = {}  # by site
    external_related: dict[str, list[str]] = {}  # by site: cases that have a relative in train or val

    @property
    def digest(self) -> str:
        return digest([self.train, self.val, self.test])
