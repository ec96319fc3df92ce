"""Compares a network with numbers recorded from its original, without needing the original's weights.

Each parameter gets values that follow from its shape alone, so layer names and their order do not matter.
The fingerprint is 64 values of the output on a fixed input. Import it as `models.fingerprints`.
"""

import json
import math
import zlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

LIMIT = 1e-4


def records(name):
    return json.loads(Path(__file__).with_name(name).read_text())


@lru_cache(maxsize=32)
def _normal(sides):
    return np.random.RandomState(zlib.crc32(str(list(sides)).encode())).standard_normal(sides or 1)


def _long_sides(shape):
    return tuple(side for side in shape if side != 1)


def noise(shape):
    """Float64 normal values, seeded by the sides of `shape` that are not 1."""
    return torch.tensor(_normal(_long_sides(shape))).view(tuple(shape))


@torch.no_grad()
def fill(model):
    """Sets the parameters, and switches to evaluation, except that BatchNorm keeps using the batch's statistics."""
    for parameter in model.parameters():
        _, *fan_in = _long_sides(parameter.shape) or (1,)
        parameter.copy_(noise(parameter.shape).mul_(1 / math.sqrt(math.prod(fan_in)) if fan_in else 0.5))
    for module in model.modules():
        module.training = isinstance(module, nn.modules.batchnorm._BatchNorm)
    return model


def sample(output):
    """The 64 values of `output` that a record holds."""
    return output.detach().flatten()[np.random.RandomState(0).randint(output.numel(), size=64)].tolist()


def centred(features):
    """What a record's probe samples: a stage's output less each sample's and channel's mean."""
    pixels = features.flatten(2)
    return pixels - pixels.mean(2, keepdim=True)


@torch.no_grad()
def fingerprint(model, input_shape, logits_of=None):
    """Fills `model`, and samples `logits_of(image)`, or else the model's own output."""
    image = noise(input_shape).to(next(fill(model).parameters()).dtype)
    return sample((logits_of or model)(image))


def distance(got, expected):
    """The size of the difference, in units of the recorded values' spread."""
    return math.dist(got, expected) / (np.std(expected) * math.sqrt(len(expected)))


def count_parameters(model):
    return sum(parameter.numel() for parameter in model.parameters())
