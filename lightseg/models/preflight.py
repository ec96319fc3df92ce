"""Tries a network once, so that a mistake in it shows before any training."""

import traceback

import torch

from lightseg.errors import LightsegError
from lightseg.models.factory import build
from lightseg.models.outputs import Outputs
from lightseg.models.padding import padded_size
from lightseg.study.networks import Network, catalogue


def try_network(label: str, network: Network, input_shape: tuple[int, ...], classes: int) -> None:
    channels, size = input_shape[0], padded_size(input_shape[1:], network.stride, network.min_side)
    expected = (2, classes, *size)
    try:
        model = build(network, channels, classes, input_shape[1:]).network
        if network.name in catalogue():  # it took its options, and its shapes are tested
            return
        with torch.no_grad():
            outputs = {mode: model.train(mode)(torch.randn(2, channels, *size)) for mode in (True, False)}
    except LightsegError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if network.folder and frame.filename.startswith(str(network.folder))]
        own = [frame for frame in own if "site-packages" not in frame.filename]
        place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise LightsegError(f"{label} fails on an input of {_spell((2, channels, *size))}: {error!r}{place}") from None
    for training, output in outputs.items():
        logits = output.logits if training and isinstance(output, Outputs) else output
        if not isinstance(logits, torch.Tensor):
            raise LightsegError(
                f"{label} returns a {type(output).__name__}. Return a tensor of logits; "
                "in training mode, lightseg.models.outputs.Outputs can add auxiliary ones."
            )
        if logits.shape != expected:
            raise LightsegError(
                f"{label} returns {_spell(logits.shape)} for an input of {_spell((2, channels, *size))}. It must "
                f"return {_spell(expected)}: a channel for each class, background included, at the input's size."
            )


def _spell(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
