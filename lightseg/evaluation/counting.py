"""Parameters and multiply-accumulates, for a whole network and by stage."""

import io
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from lightseg.models.padding import Padded
from lightseg.records.cost import Stage

OTHER = "other"
_MAX_STAGE_DEPTH = 4
_DOMINANT = 0.9  # a module with this share of the parameters is a wrapper, not a stage


def _attention(query: torch.Size, key: torch.Size, value: torch.Size, *_: Any, **__: Any) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


# Products for which PyTorch's counter has no formula.
_FLOPS = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention,
    torch.ops.aten.mv: lambda matrix, *_, **__: 2 * math.prod(matrix),
    torch.ops.aten.addmv: lambda _bias, matrix, *_, **__: 2 * math.prod(matrix),
    torch.ops.aten.dot: lambda vector, *_, **__: 2 * math.prod(vector),
}


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def countable(create: Callable[[], Padded], input_shape: Sequence[int]) -> tuple[Padded, list[Stage]]:
    """A network to count on, and its stages.

    It holds shapes without values, so that a giant is counted in moments, unless its code needs values. It is never
    on a GPU, where some layers trade more products for fewer passes over memory.
    """
    shapes_only = create().to("meta")
    with suppress(Exception):  # a fault of the network itself comes up again below
        return shapes_only, count_stages(shapes_only, input_shape, "meta")
    model = create()
    return model, count_stages(model, input_shape, "cpu")


def count_stages(model: Padded, input_shape: Sequence[int], device: str) -> list[Stage]:
    """In the order in which they first run. They sum to the whole network, for one input."""
    network = model.eval().requires_grad_(False).network
    stage_of = {
        module: name
        for name, stage in reversed(list(_stages(network, "", count_parameters(network))))
        for module in stage.modules()
    }
    counter = FlopCounterMode(display=False, custom_mapping=_FLOPS)
    flops: Counter[str] = Counter()
    running = [OTHER]

    def settle() -> None:
        if unassigned := counter.get_total_flops() - flops.total():
            flops[running[-1]] += unassigned

    def enter(stage: str, *_: Any) -> None:
        settle()
        running.append(stage)
        flops[stage] += 0

    def leave(*_: Any) -> None:
        settle()
        running.pop()

    hooks = [module.register_forward_pre_hook(partial(enter, stage)) for module, stage in stage_of.items()]
    hooks += [module.register_forward_hook(leave) for module in stage_of]
    with torch.no_grad(), _visible_attention(), counter:
        model(torch.zeros(1, *input_shape, device=device))
        settle()
    for hook in hooks:
        hook.remove()

    params: Counter[str] = Counter()
    for name, parameter in network.named_parameters():
        params[stage_of.get(network.get_submodule(name.rpartition(".")[0]), OTHER)] += parameter.numel()
    names = sorted(dict.fromkeys([*flops, *params]), key=lambda name: name == OTHER)
    return [
        Stage(name=name, params=params[name], macs=flops[name] // 2) for name in names if params[name] + flops[name]
    ]


def _stages(module: nn.Module, prefix: str, total: int) -> Iterator[tuple[str, nn.Module]]:
    for name, child in module.named_children():
        wrapper = count_parameters(child) > _DOMINANT * total and any(child.children())
        if (wrapper or isinstance(child, nn.ModuleList | nn.ModuleDict)) and prefix.count(".") < _MAX_STAGE_DEPTH:
            yield from _stages(child, f"{prefix}{name}.", total)
        else:
            yield prefix + name, child


@contextmanager
def _visible_attention() -> Iterator[None]:
    """PyTorch's transformer layers otherwise run as one operator, whose products the counter cannot see."""
    enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(enabled)


def count_with_ptflops(model: Padded, input_shape: Sequence[int], backend: str) -> int | None:
    """The kind of count that papers print. Leaves ptflops' attributes on `model`."""
    from ptflops import get_model_complexity_info

    with torch.no_grad(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        macs, _ = get_model_complexity_info(
            model, tuple(input_shape), print_per_layer_stat=False, as_strings=False, backend=backend
        )
    return macs
