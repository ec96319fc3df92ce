"""What the hardware offers, and the settings that make it fast."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def memory_format(axes: int) -> torch.memory_format:
    return torch.channels_last if axes == 2 else torch.channels_last_3d


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name(device: torch.device) -> str:
    """The GPU's name or the CPU's model."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return _cpu_fact("model name") or platform.machine()


def supports_bf16(device: torch.device) -> bool:
    """Natively: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(_cpu_fact("flags").split())


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def keep_freed_memory() -> None:
    """Make glibc reuse freed blocks: page faults on fresh activations cost nearly as much as the arithmetic."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@cache
def _cpu_fact(name: str) -> str:
    facts = Path("/proc/cpuinfo")
    found = re.search(rf"^{name}\s*: (.+)$", facts.read_text(), re.MULTILINE) if facts.exists() else None
    return " ".join(found[1].split()) if found else ""
