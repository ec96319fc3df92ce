"""Weights files for tests, without training."""

import torch

from lightseg.data.cache import Preprocessing
from lightseg.evaluation.weights import save_weights
from lightseg.models.factory import build
from lightseg.study.networks import resolve_network


def preprocessing_for(size, channels=3, **facts):
    geometry = {"size": size} if len(size) == 2 else {"spacing": (1, 1, 1)}
    names = {"classes": ("background", "lesion"), "regions": {"lesion": (1,)}}
    return Preprocessing(axes=len(size), channels=channels, **geometry | names | facts)


def write_weights(path, name="simpleunet-16", size=(32, 32), preprocessing=None, seed=0, options=None):
    """Returns the network, in evaluation mode. A user's module is looked for beside `path`."""
    preprocessing = preprocessing or preprocessing_for(size)
    network = resolve_network(name, options, path.parent)
    torch.manual_seed(seed)
    model = build(network, preprocessing.channels, len(preprocessing.classes), size)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = None
    if len(size) == 2:
        with torch.no_grad():  # gives batch norms statistics under which every class is predicted
            model(torch.randn(2, preprocessing.channels, *size))
    save_weights(path, model.eval(), network, preprocessing, size, "softmax", "key")
    return model


COPYING_NETWORK = """
import torch

class Bright(torch.nn.Module):
    def __init__(self, in_channels, classes, level=0.0, shift=0):
        super().__init__()
        self.level, self.shift = level, shift

    def forward(self, image):
        return torch.cat([torch.full_like(image[:, :1], self.level), image[:, :1].roll(self.shift, -1)], 1)
"""
BRIGHT = "copying_network:Bright"


def write_copying_weights(path, size=(32, 32), channels=3, options=None, **facts):
    """A network whose margin is its first channel, less `level`. Load it from its folder, with `create=BRIGHT`."""
    path.with_name("copying_network.py").write_text(COPYING_NETWORK)
    write_weights(path, BRIGHT, size, preprocessing_for(size, channels, **facts), options=options)
    return path
