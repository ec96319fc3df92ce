"""Imports a user's files without confusing them with another study's files of the same names, or an older edit."""

import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from lightseg.errors import LightsegError


class Source(NamedTuple):
    digest: str  # the same wherever the files lie, and whatever their line endings
    files: dict[str, Path]  # by module name; empty for an installed module, which Python finds by itself


def is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def make_importable(source: Source) -> None:
    """From now on, and for imports inside functions too, the names in `source` mean its files."""
    previous = [finder for finder in sys.meta_path if isinstance(finder, StudyFinder)]
    if [finder.source for finder in previous] == [source]:
        return
    current = StudyFinder(source)
    for name in current.top_names:
        if is_installed(Path(getattr(sys.modules.get(name), "__file__", None) or "")):
            raise LightsegError(f"Your module '{name}' has the name of a library that is in use. Rename it.")
    stale = current.top_names.union(*(finder.top_names for finder in previous))
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]
    sys.meta_path[:] = [current, *(finder for finder in sys.meta_path if not isinstance(finder, StudyFinder))]


class StudyFinder(MetaPathFinder):
    """Serves only the files of the digest. On `sys.path`, a study's stray `profile.py` would hide Python's own."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.top_names = {name.partition(".")[0] for name in source.files}

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if file := self.source.files.get(fullname):
            return spec_from_file_location(fullname, file, loader=_UncachedLoader(fullname, str(file)))
        if any(name.startswith(f"{fullname}.") for name in self.source.files):  # a folder without __init__.py
            return ModuleSpec(fullname, None, is_package=True)
        return None


class _UncachedLoader(SourceFileLoader):
    """Cached bytecode misses an edit that keeps a file's length and is made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
