"""Gives each job a GPU of its own. Snakemake counts GPUs, but assigns none."""

import fcntl
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count, product
from pathlib import Path

from lightseg.errors import LightsegError
from lightseg.study.storage import cores

log = logging.getLogger("lightseg")


@cache
def gpus() -> dict[str, str]:
    """The GPUs that CUDA_VISIBLE_DEVICES allows: how it would name each, and that one's UUID."""
    uuids = _query("index", "uuid")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not uuids:
        return {uuid: uuid for uuid in uuids.values()}
    allowed = {}
    for name in map(str.strip, visible.split(",")):
        matches = [uuid for index, uuid in uuids.items() if name == index or (name and uuid.startswith(name))]
        if len(matches) != 1 and not name.startswith("MIG-"):
            break  # CUDA, too, ignores everything from the first name that is not one device's
        allowed[name] = matches[0] if matches else name
    return allowed


def threads() -> int:
    """What Snakemake gave this job, or else every core that the process may use."""
    return int(os.environ.get("OMP_NUM_THREADS") or cores())


def jobs_per_gpu() -> int:
    """Above 1, one job can compile while another trains, but their times are marked as not comparable."""
    setting = os.environ.get("LIGHTSEG_JOBS_PER_GPU") or "1"
    if not setting.isdecimal() or int(setting) < 1:
        raise LightsegError(f"LIGHTSEG_JOBS_PER_GPU must be a whole number from 1, not '{setting}'.")
    return int(setting)


@contextmanager
def device_slot(alone: bool = False) -> Iterator[bool]:
    """Wait for a free GPU and make it the only visible one; call it before torch starts CUDA.

    With `alone`, the GPU is not shared even where jobs may share. Yields whether the job has its device to itself.
    The locks are the kernel's, so they vanish with a killed job.
    """
    if not gpus():
        yield threads() >= (os.cpu_count() or 1)
        return
    slots = 1 if alone else jobs_per_gpu()
    folder = Path(tempfile.gettempdir()) / f"lightseg-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    # Other programs take no lock, so the emptiest GPU is tried first.
    used = {uuid: int(megabytes) for uuid, megabytes in _query("uuid", "memory.used").items() if megabytes.isdigit()}
    devices = sorted(gpus().items(), key=lambda device: used.get(device[1], 0))
    for attempt in count():
        for slot, (name, uuid) in product(range(slots), devices):
            stem = folder / uuid.replace("/", "-")
            with ExitStack() as locks:
                if _lock(locks, f"{stem}.lock", shared=slots > 1) and _lock(locks, f"{stem}-{slot}.lock"):
                    os.environ["CUDA_VISIBLE_DEVICES"] = name
                    yield slots == 1
                    return
        if attempt == 0:
            log.info("Waiting for a free GPU.")
        time.sleep(0.5)


def _lock(locks: ExitStack, path: str, shared: bool = False) -> bool:
    file = locks.enter_context(Path(path).open("a+b"))  # noqa: SIM115
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    # A worker that the job forked may outlive it, and would keep a lock that is only closed.
    locks.callback(fcntl.flock, file, fcntl.LOCK_UN)
    return True


def _query(key: str, value: str) -> dict[str, str]:
    """Two of nvidia-smi's fields for each GPU; nothing without a working driver."""
    if not shutil.which("nvidia-smi"):
        return {}
    command = ["nvidia-smi", f"--query-gpu={key},{value}", "--format=csv,noheader,nounits"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    rows = (line.split(", ") for line in lines)
    return {row[0]: row[1] for row in rows if len(row) == 2 and any(field.startswith("GPU-") for field in row)}
