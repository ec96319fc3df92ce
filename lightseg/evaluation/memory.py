"""The most memory that one call holds at once."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def working_bytes(call: Callable[[], object], device: torch.device) -> int:
    """Beyond what was held before. On a CPU, an operator's own scratch space is not seen."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        call()
        return torch.cuda.max_memory_allocated(device) - torch.cuda.memory_allocated(device)
    with _LiveTensors() as tensors:
        call()
    return tensors.peak


class _LiveTensors(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.live = self.peak = 0

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **kwargs or {})
        given = _storages((args, kwargs))
        for address, storage in _storages(result).items():
            if address not in given:  # neither a view nor a change in place
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.live += size
        self.peak = max(self.peak, self.live)


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    tensors = (value for value in tree_leaves(values) if torch.is_tensor(value) and value.layout == torch.strided)
    return {storage.data_ptr(): storage for storage in (tensor.untyped_storage() for tensor in tensors)}
