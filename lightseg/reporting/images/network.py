"""Runs a trained network on a few cached cases. The only part of the report that imports torch."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lightseg.evaluation.counting import OTHER, count_stages
from lightseg.evaluation.device import default_device
from lightseg.evaluation.inference import batch_logits, decode, exactly, volume_logits
from lightseg.evaluation.weights import Description, read_weights, without_pretraining
from lightseg.models.factory import build
from lightseg.models.padding import Padded
from lightseg.study.networks import Network


def _load(network: Network, weights: Path) -> tuple[Padded, Description]:
    """From the study's own description of the network, which also knows where a user's code lies."""
    description, tensors = read_weights(weights)
    data = description.preprocessing
    model = build(without_pretraining(network), data.channels, len(data.classes), description.size)
    model.network.load_state_dict(tensors)
    return model.eval(), description


def masks(network: Network, weights: Path, images: list[np.ndarray]) -> list[np.ndarray]:
    model, description = _load(network, weights)
    flat = len(description.size) == 2
    # A few images are done on a CPU before CUDA has started.
    device = torch.device("cpu") if flat else default_device()
    model.to(device)
    found = []
    with exactly(device):
        for array in images:
            image = torch.tensor(array, device=device)
            logits = batch_logits(model, image[None]) if flat else volume_logits(model, image, description.size)[None]
            found.append(decode(logits, description.decoding)[0].cpu().numpy())
    return found


def activations(network: Network, weights: Path, image: np.ndarray) -> dict[str, np.ndarray]:
    """The mean magnitude over channels of each stage whose output is a feature map, for one 2D image."""
    model, _ = _load(network, weights)
    names = [stage.name for stage in count_stages(model, image.shape, "cpu") if stage.name != OTHER]
    maps = {}

    def keep(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        if isinstance(output, torch.Tensor) and output.ndim == 4 and min(output.shape[2:]) > 1:
            height, width = output.shape[2:]
            if abs(height * image.shape[2] / (width * image.shape[1]) - 1) < 0.3:  # else channels come last
                maps[name] = output[0].abs().mean(0).numpy()

    for name in names:
        model.network.get_submodule(name).register_forward_hook(partial(keep, name))
    with exactly(torch.device("cpu")):
        batch_logits(model, torch.tensor(image)[None])
    return maps
