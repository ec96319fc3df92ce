"""Gives each job a GPU of its own. Snakemake counts GPUs, but assigns none."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout


@cache
def gpus() -> dict[str, str]:
    """The GPUs that CUDA_VISIBLE_DEVICES allows: how it would name each, and that one's UUID."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    uuids = {index: uuid for index, _, uuid in (line.partition(", ") for line in lines) if index.isdigit()}
    names = [name.strip() for name in visible.split(",")] if visible and uuids else uuids.values()
    return {name: uuids.get(name, name) for name in names}


def jobs_per_gpu() -> int:
    """Above 1, one job can compile while another trains, but their times are marked as not comparable."""
    return max(int(os.environ.get("LIGHTSEG_JOBS_PER_GPU", "1")), 1)


@contextmanager
def device_slot() -> Iterator[bool]:
    """Wait for a free GPU and make it the only visible one; call it before torch starts CUDA.

    Yields whether the job has its device to itself. The locks vanish with a killed job.
    """
    if not gpus():
        cores = os.cpu_count() or 1
        yield int(os.environ.get("OMP_NUM_THREADS", cores)) >= cores
        return
    folder = Path(tempfile.gettempdir()) / f"lightseg-{os.getuid()}"
    while True:
        for slot, (name, uuid) in product(range(jobs_per_gpu()), gpus().items()):
            lock = FileLock(folder / f"{uuid.replace('/', '-')}-{slot}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                os.environ["CUDA_VISIBLE_DEVICES"] = name
                yield jobs_per_gpu() == 1
            finally:
                lock.release()
            return
        time.sleep(0.5)
