"""Files in folders, zips and tars, listed and read alike. Nothing is ever unpacked to disk."""

import hashlib
import json
import os
import tarfile
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from lightseg.atomic import write_text
from lightseg.errors import LightsegError
from lightseg.study.base import digest

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 4 * 2**30
MAX_ARCHIVE_BYTES = 2**40
MAX_FOLDER_DEPTH = 20
ARCHIVES = (".zip", ".tar")
ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, NotImplementedError, RuntimeError)

_zip_lock = threading.Lock()


class File(NamedTuple):
    name: str  # from the listed folder or archive, whose own name comes first
    path: str  # on disk: the file itself, or its archive
    size: int
    modified: int
    member: str | None = None  # in a zip
    offset: int | None = None  # in a tar

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A stream at the file's start. In a tar it runs on past the file's end."""
        if self.size > MAX_FILE_BYTES:
            raise LightsegError(f"{self} is larger than {MAX_FILE_BYTES // 2**30} GiB, the limit for one file.")
        try:
            with _zip_lock:
                archive = _zip(self.path, self.modified, os.getpid()) if self.member else None
                stream = archive.open(str(self.member)) if archive else Path(self.path).open("rb")  # noqa: SIM115
            try:
                if self.offset:
                    stream.seek(self.offset)
                yield stream
            finally:
                with _zip_lock:  # ZipFile counts its open members without a lock.
                    stream.close()
        except (OSError, *ARCHIVE_ERRORS) as error:
            raise LightsegError(f"{self} cannot be read ({error}). Replace it with an intact copy.") from None

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)


@lru_cache(maxsize=32)
def _zip(path: str, modified: int, process: int) -> zipfile.ZipFile:
    """The other arguments keep a replaced archive, or a forked process, from using a stale handle."""
    return zipfile.ZipFile(path)


def on_disk(path: Path | str, name: str | None = None) -> File:
    status = os.stat(path)  # noqa: PTH116
    return File(_composed(name or str(path)), str(path), status.st_size, max(status.st_mtime_ns, status.st_ctime_ns))


def list_files(path: Path) -> list[File]:
    """Everything in a folder or an archive but what operating systems leave there, sorted by name."""
    if not path.exists():
        raise LightsegError(f"{path} does not exist. Paths in a study are relative to the study's file.")
    if not path.is_dir() and path.suffix.lower() not in ARCHIVES:
        raise LightsegError(f"{path} is not a folder, a .zip or a .tar. If it is another kind of archive, unpack it.")
    files, total = [], 0
    try:
        for file in _walk(str(path), path.name, ()) if path.is_dir() else _members(path):
            files.append(file)
            total += file.size
            if len(files) > MAX_FILES or (total > MAX_ARCHIVE_BYTES and not path.is_dir()):
                raise LightsegError(f"{path} is past the limits of {MAX_FILES:,} files, and 1 TiB in one archive.")
    except ARCHIVE_ERRORS as error:
        raise LightsegError(
            f"{path} is damaged, cut short or not an archive ({str(error).splitlines()[0]}). "
            "Replace it with an intact copy."
        ) from None
    return sorted(files, key=lambda file: file.name)


def _is_litter(name: str) -> bool:
    return (name.startswith(".") and name != ".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini", "@eadir")


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _walk(folder: str, name: str, parents: tuple[str, ...]) -> Iterator[File]:
    real = os.path.realpath(folder)
    if real in parents:
        return
    if len(parents) > MAX_FOLDER_DEPTH:
        raise LightsegError(f"{folder} lies over {MAX_FOLDER_DEPTH} folders deep, which is the limit.")
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not _is_litter(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, f"{name}/{entry.name}", (*parents, real))
        elif entry.is_file():
            yield on_disk(entry.path, f"{name}/{entry.name}")
        elif entry.is_symlink():  # A broken link is reported when it is read, not skipped.
            yield File(_composed(f"{name}/{entry.name}"), entry.path, 0, 0)


def _members(path: Path) -> Iterator[File]:
    archive = on_disk(path)

    def listed(stored: str, size: int, **where: str | int) -> Iterator[File]:
        parts = stored.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or parts[0].endswith(":"):
            raise LightsegError(f"{path} holds '{stored}', which points outside its folder. Get a clean copy.")
        if not any(map(_is_litter, parts)):
            name = _composed("/".join([path.name, *(part for part in parts if part != ".")]))
            yield archive._replace(name=name, size=size, **where)  # type: ignore[arg-type]

    if path.suffix.lower() == ".zip":
        for info in _zip(archive.path, archive.modified, os.getpid()).infolist():
            if not info.is_dir():
                yield from listed(info.filename, info.file_size, member=info.filename)
        return
    with tarfile.open(path, "r:") as tar:
        for entry in tar:
            if entry.issym() or entry.islnk():
                raise LightsegError(f"{path} holds the link '{entry.name}', which may point outside it. Unpack it.")
            if entry.isfile():
                yield from listed(entry.name, entry.size, offset=entry.offset_data)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def file_hashes(files: Sequence[File], scope: str, results: Path) -> list[str]:
    """The SHA-256 of each file. They are kept under `scope`, and computed anew where size or time has changed."""
    store = results / "digests" / f"{digest(scope)}.json"
    known = json.loads(store.read_bytes()) if store.exists() else {}
    stamps = [f"{file.path}|{file.member or file.offset}|{file.size}|{file.modified}" for file in files]
    new = {stamp: file for stamp, file in zip(stamps, files, strict=True) if stamp not in known}
    if new:
        pending, workers = list(new.items()), cores()
        with ThreadPoolExecutor(workers) as pool:
            for share in pool.map(
                lambda at: {key: _sha256(file) for key, file in pending[at::workers]}, range(workers)
            ):
                known |= share
        write_text(store, json.dumps({stamp: known[stamp] for stamp in stamps}))
    return [known[stamp] for stamp in stamps]


def _sha256(file: File) -> str:
    try:
        return hashlib.sha256(file.read()).hexdigest()
    except LightsegError:  # Preparing reports it, together with every other problem.
        return "unreadable"


def checksum_matches(path: Path, checksum: str) -> bool:
    """`checksum` is `sha256:<hex>` or `md5:<hex>`."""
    algorithm, expected = checksum.split(":")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == expected
