"""The trained network in a weights file, which may be a stranger's.

The file chooses among networks that lightseg knows, and gives sizes. It never chooses what is imported, opened or
downloaded.
"""

import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from lightseg.errors import LightsegError
from lightseg.evaluation.weights import Description, read_weights, without_pretraining
from lightseg.models.factory import build
from lightseg.models.padding import Padded, padded_size
from lightseg.study.base import validate
from lightseg.study.networks import Network, catalogue, resolve_network
from lightseg.study.sources import Reading

MAX_VOXELS = 2**25  # of a padded image or patch
MAX_CHANNELS = 256  # and classes
MAX_OPTION = 2**14
MAX_OPTION_VALUES = 500

_WORD = re.compile(r"[\w.+-]{1,80}")
# The options of smp and MONAI that may hold text name a kind of layer. Others may name a file or a server.
_LAYER_CHOICE = re.compile(
    r"architecture|encoder_name|network|backbone|decoder_\w+|(\w+_)?(act|acti|norm|mode|type|ordering)(_name|_layer)?"
    r"|(up|down)sample|pre_conv"
)


class Trained(NamedTuple):
    model: Padded  # on the CPU, in evaluation mode
    description: Description

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.description.preprocessing.channels, *self.description.size


def rebuild(path: Path, create: str | None = None) -> Trained:
    """`create` names the `module:callable` of a user's network, looked for in the working folder."""
    description, tensors = read_weights(path)
    preprocessing = description.preprocessing
    try:
        _check_sizes(description)
        network = _trusted(description.network, create)
        model = _build_within(network, description, sum(tensor.numel() for tensor in tensors.values()), len(tensors))
    except LightsegError as error:
        raise LightsegError(f"{path}: {error}") from None
    except Exception as error:  # libraries answer an impossible option with any kind of error
        raise LightsegError(f"{path} describes a network that cannot be built: {error!r}") from error
    try:
        model.network.load_state_dict(tensors)
    except RuntimeError as error:
        problem = str(error).splitlines()[-1].strip()[:300]
        shape = f"{preprocessing.channels} channels and {len(preprocessing.classes)} classes"
        raise LightsegError(f"{path} does not fit {network.name} with {shape}: {problem}") from None
    if any(tensor.isnan().any() for tensor in tensors.values()):
        raise LightsegError(f"{path} holds NaN weights, which would give empty masks. Train the run again.")
    return Trained(model.eval(), description)


def _check_sizes(description: Description) -> None:
    network, preprocessing, size = description.network, description.preprocessing, description.size
    if len(size) != preprocessing.axes or (preprocessing.axes == 2 and preprocessing.size != size):
        raise LightsegError(f"its input size {size} contradicts its preprocessing.")
    spacing = preprocessing.spacing
    if spacing is not None and (len(spacing) != preprocessing.axes or min(spacing) <= 0):
        raise LightsegError(f"its spacing {spacing} is impossible.")
    if network.stride < 1 or math.prod(padded_size(size, network.stride, network.min_side)) > MAX_VOXELS:
        raise LightsegError(f"its input, once padded, must have at most {MAX_VOXELS:,} pixels or voxels.")
    if not (1 <= preprocessing.channels <= MAX_CHANNELS and 2 <= len(preprocessing.classes) <= MAX_CHANNELS):
        raise LightsegError(f"it must have 1 to {MAX_CHANNELS} channels, and 2 to {MAX_CHANNELS} classes.")
    if len(preprocessing.values) not in (0, len(preprocessing.classes)):
        raise LightsegError("it must give one mask value for each class.")
    # The rules by which a study's labels and window were accepted.
    labels = {f"class {index}" if index else "background": value for index, value in enumerate(preprocessing.values)}
    validate(Reading, {"window": preprocessing.window, "labels": labels or None}, "its data")


def _trusted(claimed: Network, create: str | None) -> Network:
    """The network from lightseg's own facts or the user's word, with the file's options and padding."""
    padding = {"stride": claimed.stride, "min_side": claimed.min_side}
    if claimed.source is not None:
        return _named_by_user(claimed, create).model_copy(update=padding | {"needs": claimed.needs})
    options = without_pretraining(claimed).options
    _check_options(options, stock=":" in claimed.family)
    if claimed.family.startswith("smp:"):
        known = resolve_network(f"{claimed.family}/{options.get('encoder_name', '')}", options)
    elif claimed.family.startswith("monai:"):
        known = resolve_network(claimed.family, options)
    else:
        relative = next((network for network in catalogue().values() if network.family == claimed.family), None)
        if relative is None:
            raise LightsegError(f"this lightseg knows no network {claimed.family!r}. A newer one may.")
        known = relative.model_copy(update={"options": relative.defaults}).with_options(options)
    if known.revision != claimed.revision:
        raise LightsegError(
            f"it holds revision {claimed.revision} of {known.family}, but this lightseg has revision {known.revision}."
        )
    return known.model_copy(update=padding | {"name": known.family})


def _named_by_user(claimed: Network, create: str | None) -> Network:
    if create is None:
        raise LightsegError(
            f"its network is built by {claimed.create!r}, and a weights file alone never imports code. If you trust "
            "that module, name it yourself: --create MODULE:CALLABLE, or `create=` in Python."
        )
    network = resolve_network(create, claimed.options)
    if network.source is None:
        raise LightsegError(f"--create takes the module:callable that built this network, not '{create}'.")
    if network.source != claimed.source:
        warnings.warn(f"The source of {create} is not the one that these weights were trained with.", stacklevel=2)
    return network


def _check_options(options: dict[str, Any], stock: bool) -> None:
    for key, option in options.items():
        for count, value in enumerate(_values(option)):
            if isinstance(value, str):
                allowed = bool(_WORD.fullmatch(value) and (not stock or _LAYER_CHOICE.fullmatch(key)))
            else:
                allowed = value is None or abs(value) <= MAX_OPTION
            if not allowed or count > MAX_OPTION_VALUES:
                raise LightsegError(
                    f"its option {key!r} is not accepted from a file. Options are limited to {MAX_OPTION_VALUES} "
                    f"numbers up to {MAX_OPTION:,}, and to names of layers."
                )


def _values(option: Any) -> Iterator[Any]:
    if isinstance(option, list | dict):
        for inner in option.values() if isinstance(option, dict) else option:
            yield from _values(inner)
    else:
        yield option


def _build_within(network: Network, description: Description, values: int, tensors: int) -> Padded:
    """Stops as soon as the network outgrows its file, before a huge parameter is filled."""
    # Generous, since some networks build layers that they then discard, such as an encoder's classifier.
    values_left, tensors_left = 2 * values + 200_000_000, 4 * tensors + 2_000

    def spend(_module: nn.Module, _name: str, parameter: Tensor) -> None:
        nonlocal values_left, tensors_left
        if not isinstance(parameter, nn.UninitializedParameter):
            values_left, tensors_left = values_left - parameter.numel(), tensors_left - 1
        if min(values_left, tensors_left) < 0:
            raise LightsegError("it describes a far larger network than it holds.")

    preprocessing = description.preprocessing
    with register_module_parameter_registration_hook(spend):
        return build(network, preprocessing.channels, len(preprocessing.classes), description.size)
