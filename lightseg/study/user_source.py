"""The source files behind a user's `module:callable`, found by reading them and never by running them."""

import ast
import hashlib
import symtable
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, digest
from lightseg.study.user_import import Source, StudyFinder, is_installed

MAX_FILES = 2_000
MAX_FILE_BYTES = 5_000_000


def find_source(create: str, folder: Path) -> Source:
    """The module of `create` and every local module that it imports, directly or not."""
    module, _, name = create.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in [*module.split("."), name]):
        hint = "For `build` in nets/mine.py, write nets.mine:build."
        raise LightsegError(f"'{create}' is no module:callable. {suggestion(module, ['smp']) if '/' in name else hint}")
    locations = _Locations(module, folder)
    files: dict[str, Path] = {}
    hashes, waiting = {}, [module]
    while waiting:
        current = waiting.pop()
        if not current or current in files:
            continue
        waiting.append(current.rpartition(".")[0])  # importing a module runs its packages too
        if path := locations.file(current):
            if len(files) == MAX_FILES or path.stat().st_size > MAX_FILE_BYTES:
                raise LightsegError(f"{create} exceeds {MAX_FILES:,} source files or {MAX_FILE_BYTES:,} bytes in one.")
            files[current], text = path, path.read_bytes().replace(b"\r\n", b"\n")
            hashes[current] = hashlib.sha256(text).hexdigest()
            try:
                waiting += _imports(text, path, current)
                if current == module:
                    _check_defines(text, path, name)
            except (SyntaxError, ValueError, RecursionError) as error:
                raise LightsegError(f"{path} is not valid Python: {error}") from None
    return Source(digest(hashes), {} if locations.packages else files)


class _Locations:
    """Where the local modules of a network lie: in the study's folder, or else around the installed module."""

    def __init__(self, module: str, folder: Path) -> None:
        top = module.partition(".")[0]
        self.root: Path | None = folder
        self.packages: dict[str, list[Path]] = {}
        if top in sys.stdlib_module_names:
            raise LightsegError(f"'{top}' is the name of a module of Python itself. Give your file another name.")
        if not self.file(module) and (places := _installed(top)):
            # In an editable install, lightseg.baselines lies beside the package.
            self.packages = {top: [*places, WORKFLOW.parent] if top == "lightseg" else places}
            self.root = None if is_installed(places[0]) else places[0].parent
        if not self.file(module):
            beside = [path.stem for path in folder.glob("*.py")]
            hint = suggestion(module, [*beside, "smp", "monai"])
            raise LightsegError(f"There is no module '{module}' in {folder}, and none is installed. {hint}")

    def file(self, module: str) -> Path | None:
        top, *inner = module.split(".")
        # lightseg's own networks have revisions, and a file named like a standard module is never the one imported.
        local = self.root and top != "lightseg" and top not in sys.stdlib_module_names
        for place in self.packages.get(top, [self.root / top] if self.root and local else []):
            stem = place.joinpath(*inner)
            for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
                if path.is_file():
                    return path
        return None


def _installed(top: str) -> list[Path]:
    """The folders of an importable package, or a module's path without its suffix."""
    finders = (finder for finder in sys.meta_path if not isinstance(finder, StudyFinder))
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(place) for place in spec.submodule_search_locations]
    return [Path(spec.origin).with_suffix("")] if spec.origin else []


def _imports(text: bytes, path: Path, module: str) -> Iterator[str]:
    """Every name that an import statement anywhere in the file may mean as a module."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(text, path.name)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                base = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # a relative import outside a package, which code often tries before an absolute one
                continue
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _check_defines(text: bytes, path: Path, name: str) -> None:
    symbols = symtable.symtable(text, path.name, "exec").get_symbols()  # type: ignore[arg-type]
    defined = {symbol.get_name() for symbol in symbols if symbol.is_local() or symbol.is_imported()}
    if name not in defined and "__getattr__" not in defined and b"import *" not in text:
        raise LightsegError(f"{path} defines no '{name}'. {suggestion(name, defined) if defined else ''}")
