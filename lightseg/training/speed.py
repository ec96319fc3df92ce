"""Which parts of the fast path a machine offers and a run repays."""

import logging
import math
import os
import shutil
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

import torch
from torch import nn

from lightseg.evaluation.device import keep_freed_memory, memory_format, supports_bf16
from lightseg.models.cpu_convolutions import guard_convolutions
from lightseg.study.recipes import Recipe

log = logging.getLogger("lightseg")

# Pixels or voxels of training beyond which a GPU's faster steps have paid for a minute of compiling.
# On a CPU, the compiled step of a narrow network is slower than the eager one.
COMPILING_PAYS = {"cuda": 4e9, "cpu": math.inf}


@dataclass(frozen=True)
class Speed:
    device: torch.device
    bf16: bool = False
    compiled: bool = False
    graphed: bool = False
    accumulate: int = 1
    recompute: bool = False

    def autocast(self) -> torch.autocast:
        # A cached cast of the weights would be frozen into a CUDA graph.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False)


def fastest(device: torch.device, recipe: Recipe, work: float) -> Speed:
    """The fast path for `work` pixels or voxels of training. LIGHTSEG_COMPILE=0 or 1 overrides the estimate."""
    if device.type == "cuda":
        torch.backends.cudnn.benchmark = True
    else:
        keep_freed_memory()
    bf16 = recipe.precision == "mixed" and supports_bf16(device)
    if recipe.precision == "mixed" and not bf16:
        _say_once("This device has no bfloat16, so training runs in float32, more slowly.")
    compiled = {"0": False, "1": True}.get(os.environ.get("LIGHTSEG_COMPILE", ""), work > COMPILING_PAYS[device.type])
    if compiled and (lacking := _lacking_to_compile(device)):
        _say_once(f"There is no {lacking}, so training runs without compiling, more slowly.")
        compiled = False
    return Speed(device, bf16, compiled, device.type == "cuda", recipe.accumulate, recipe.recompute)


def place(model: nn.Module, axes: int, speed: Speed) -> None:
    """Move a network to the device, channels last."""
    model.to(speed.device)
    for parameter in model.parameters():
        if parameter.dim() == axes + 2:
            parameter.data = parameter.data.contiguous(memory_format=memory_format(axes))
    if speed.device.type == "cpu" and speed.bf16:
        guard_convolutions(model)


@cache
def _say_once(message: str) -> None:
    log.info("%s", message)


def _lacking_to_compile(device: torch.device) -> str | None:
    if device.type == "cpu":
        return None if shutil.which(os.environ.get("CXX", "g++")) else "C++ compiler"
    if not find_spec("triton"):
        return "Triton"
    return None if shutil.which(os.environ.get("CC", "gcc")) else "C compiler"
