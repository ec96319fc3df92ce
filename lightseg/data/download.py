"""Fetching a dataset's archives: resumable, from the first mirror that works, and kept only if the hash is right."""

import logging
import os
import time
from pathlib import Path

import requests
from filelock import FileLock

import lightseg
from lightseg.errors import LightsegError
from lightseg.study.base import digest
from lightseg.study.datasets import Dataset
from lightseg.study.sources import Archive
from lightseg.study.storage import MAX_ARCHIVE_BYTES, checksum_matches

UNVERIFIED = "LIGHTSEG_UNVERIFIED_TLS"
ATTEMPTS = 3  # in a row that add nothing to the file
PAUSE_SECONDS = 2.0
TIMEOUT_SECONDS = 60
REPORT_SECONDS = 15

log = logging.getLogger(__name__)


class _Refused(Exception):
    """Asking this mirror again would not help."""


def download(dataset: Dataset) -> None:
    """Fetch the archives that are absent. One that fails does not stop the others."""
    failures = []
    for source in dataset.sources:
        for archive, path in zip(source.archives, source.paths, strict=False):
            try:
                fetch(archive, path)
            except LightsegError as error:
                failures.append(f"{dataset.name}: {error}")
    if failures:
        raise LightsegError("\n".join(failures))


def fetch(archive: Archive, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        # Mirrors with the same checksum continue each other's transfer.
        partials = {
            checksum: path.with_name(f".{path.name}.{digest(checksum)}.part") for checksum in archive.mirrors.values()
        }
        reasons = []
        for address, checksum in archive.mirrors.items():
            try:
                _from_mirror(address, checksum, partials[checksum])
            except _Refused as error:
                reasons.append(f"  {address}: {error}")
                continue
            partials[checksum].replace(path)
            for partial in partials.values():
                partial.unlink(missing_ok=True)
            return
    route = f"Try again, or download it in a browser and put it at {path}, or give its `path` in the study."
    raise LightsegError("\n".join([f"{archive.file} could not be downloaded.", *reasons, route]))


def _from_mirror(address: str, checksum: str, partial: Path) -> None:
    verify = not (os.environ.get(UNVERIFIED) == "1" and checksum.startswith("sha256:"))
    inherited = _size(partial) > 0
    furthest, idle = _size(partial), 0
    while True:
        try:
            _transfer(address, partial, verify)
            break
        except requests.exceptions.SSLError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = (
                    f" {UNVERIFIED}=1 accepts it, if the file has the right SHA-256." if "sha256" in checksum else ""
                )
                raise _Refused(f"its certificate cannot be verified.{advice}") from None
            reason = "the secure connection failed"
        except requests.HTTPError as error:
            assert error.response is not None
            reason = f"it answered with status {error.response.status_code}"
            if error.response.status_code < 500:
                raise _Refused(f"{reason}.") from None
        except requests.RequestException as error:
            reason = f"the connection failed or was cut short ({type(error).__name__})"
        idle = 0 if _size(partial) > furthest else idle + 1
        furthest = max(furthest, _size(partial))
        if idle >= ATTEMPTS:
            raise _Refused(f"{reason}.")
        time.sleep(PAUSE_SECONDS * idle)
    if not checksum_matches(partial, checksum):
        partial.unlink()
        if not inherited:
            raise _Refused(f"the file does not have the expected checksum, {checksum}.")
        _from_mirror(address, checksum, partial)  # The part from an earlier call may have been the bad one.


def _transfer(address: str, partial: Path, verify: bool) -> None:
    have = _size(partial)
    headers = {"User-Agent": f"lightseg/{lightseg.__version__}", "Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={have}-"} if have else {}
    with requests.get(address, headers=headers, stream=True, timeout=TIMEOUT_SECONDS, verify=verify) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        if "html" in response.headers.get("Content-Type", ""):
            raise _Refused("it sent a web page, perhaps a login, and not the archive.")
        reported = time.monotonic()
        with partial.open("ab" if response.status_code == requests.codes.partial_content else "wb") as stream:
            for chunk in response.iter_content(2**16):
                stream.write(chunk)
                if stream.tell() > MAX_ARCHIVE_BYTES:
                    partial.unlink()
                    raise _Refused("it sent more than the largest archive that is read.")
                if time.monotonic() - reported > REPORT_SECONDS:
                    reported = time.monotonic()
                    log.info("%s: %d MB", address, stream.tell() // 10**6)
            stream.flush()
            os.fsync(stream.fileno())


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
