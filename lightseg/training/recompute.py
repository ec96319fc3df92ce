"""Activation checkpointing for any network, stage by stage."""

from collections.abc import Iterator
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint


def recompute_stages(network: nn.Module) -> None:
    """Make each stage keep only its input for the backward pass. Names in the state dict stay as they are."""
    for stage in _stages(network):
        if not isinstance(stage, _Recomputed):
            stage.__class__ = _recomputed(type(stage))


class _Recomputed(nn.Module):
    def forward(self, *inputs: Any, **options: Any) -> Any:
        if not self.training:
            return super().forward(*inputs, **options)
        return checkpoint(super().forward, *inputs, use_reentrant=False, **options)


_classes: dict[type, type] = {}


def _recomputed(kind: type) -> type:
    # One class for all seeds, or each would be compiled anew.
    return _classes.setdefault(kind, type(kind.__name__, (_Recomputed, kind), {}))


def _stages(module: nn.Module) -> Iterator[nn.Module]:
    children = list(module.children())
    for child in children:
        if isinstance(child, nn.ModuleList | nn.ModuleDict) or len(children) == 1:
            yield from _stages(child)
        elif any(child.children()):
            yield child
