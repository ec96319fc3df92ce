"""The weights file: tensors, and a description of all that is needed to use them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

import lightseg
from lightseg.atomic import replacing
from lightseg.data.cache import Preprocessing
from lightseg.errors import LightsegError
from lightseg.evaluation.inference import Decoding
from lightseg.models.padding import Padded
from lightseg.records.run import Stored
from lightseg.study.networks import Network
from lightseg.study.recipes import Side

WEIGHTS_FORMAT = 1

_PRETRAINING = re.compile("pretrain|weights|checkpoint_path|cache_dir")


class Description(Stored):
    """Stored as JSON under the file's metadata key `lightseg`."""

    format: Literal[1]
    version: str  # of the lightseg that wrote it
    run: str  # the key of its record
    network: Network
    preprocessing: Preprocessing
    size: Annotated[tuple[Side, ...], Field(min_length=2, max_length=3)]  # the image in 2D, the patch in 3D
    decoding: Decoding


def save_weights(
    path: Path,
    model: Padded,
    network: Network,
    preprocessing: Preprocessing,
    size: Sequence[int],
    decoding: Decoding,
    run_key: str,
) -> None:
    description = Description(
        format=1,
        version=lightseg.__version__,
        run=run_key,
        network=without_pretraining(network).model_copy(update={"folder": None}),
        preprocessing=preprocessing,
        size=tuple(size),
        decoding=decoding,
    )
    # Copies, since safetensors refuses tied and channels-last tensors.
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in model.network.state_dict().items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"lightseg": description.model_dump_json()}))


def without_pretraining(network: Network) -> Network:
    """Without the options that fetch first weights, which trained ones replace. A user's options are theirs to read."""
    if network.source is not None:
        return network
    options = {key: value for key, value in network.options.items() if not _PRETRAINING.search(key)}
    return network.model_copy(update={"options": options})


def read_weights(path: Path) -> tuple[Description, dict[str, Tensor]]:
    """Only reads: nothing is unpickled, imported or built."""
    if not path.is_file():
        raise LightsegError(f"There is no weights file {path}. A report's runs.csv lists each run's.")
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get("lightseg")
            if text is None:
                raise LightsegError(f"{path} was not written by lightseg: it does not describe its network.")
            return Description.model_validate_json(text), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise LightsegError(f"{path} is not a whole safetensors file ({error}). Pickles are never opened.") from None
    except ValidationError as error:
        if any(problem["loc"] == ("format",) and problem["type"] == "literal_error" for problem in error.errors()):
            raise LightsegError(f"{path} was written by a newer lightseg. Upgrade to read it.") from None
        problem = error.errors()[0]
        raise LightsegError(f"{path} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
