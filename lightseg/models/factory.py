"""The one door through which every network is built."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from torch import nn

from lightseg.errors import LightsegError
from lightseg.models.group_norm import guard_group_norms
from lightseg.models.padding import Padded, padded_size
from lightseg.study.networks import Network, resolve_network
from lightseg.study.user_import import make_importable
from lightseg.study.user_source import find_source

PAPER_SIZE = {2: (256, 256), 3: (128, 128, 128)}


def create_model(name: str, in_channels: int = 3, classes: int = 2, **options: Any) -> Padded:
    """A freshly initialised network with `classes` output channels.

    `size` is the input size of a network that is built for one; it also tells a MONAI network its number of axes.
    """
    size = options.pop("size", None)
    return build(resolve_network(name, options), in_channels, classes, size)


def build(network: Network, in_channels: int, classes: int, size: Sequence[int] | None = None) -> Padded:
    size = padded_size(size or PAPER_SIZE[network.axes or 2], network.stride, network.min_side)
    if network.axes not in (None, len(size)):
        raise LightsegError(f"{network.name} is a {network.axes}D network, but the input has {len(size)} axes.")
    known = {"size": size, "axes": len(size)}
    arguments = network.options | {need: known[need] for need in network.needs}
    create = _callable(network)
    try:
        module = create(in_channels=in_channels, classes=classes, **arguments)
    except (TypeError, ValueError) as error:
        raise LightsegError(f"{network.name} cannot be built with options {network.options}: {error}") from error
    if not isinstance(module, nn.Module):
        raise LightsegError(f"{network.create} returned {type(module).__name__}; it must return a torch.nn.Module.")
    guard_group_norms(module)
    return Padded(module, network.stride, network.min_side, size if "size" in network.needs else None)


def _callable(network: Network) -> Callable[..., Any]:
    module, _, name = network.create.partition(":")
    if network.folder:
        source = find_source(network.create, network.folder)
        if network.source not in (None, source.digest):
            raise LightsegError(f"The source of {network.create} has changed. Restore it, or run the study again.")
        make_importable(source)
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise LightsegError(f"{network.name}: cannot import {network.create}: {error}") from error
