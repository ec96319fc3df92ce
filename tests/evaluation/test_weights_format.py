"""Weights of every released format must keep opening, and keep their meaning.

A stored file is its description, and each tensor's name, type and shape. The values follow a formula, so that no
weights lie in git. Never change a stored file; add one for a new format.
"""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import lightseg
from lightseg.evaluation.weights import WEIGHTS_FORMAT, read_weights

STORED = sorted(Path(__file__).with_name("stored_weights").glob("*.json"))


def wave(shape, phase):
    return np.sin(np.arange(math.prod(shape)) ** 2 * 0.37 + phase).reshape(shape)


def filled(name, kind, shape):
    values = wave(shape, sum(name.encode()))
    positive = len(shape) == 1 and not name.endswith(("bias", "mean"))
    return np.asarray(1 + values / 4 if positive else values * 1.5 / math.prod(shape[1:] or [99]) ** 0.5, kind)


def write(stored, path):
    tensors = {name: filled(name, kind, shape) for name, (kind, *shape) in stored["tensors"].items()}
    save_file(tensors, path, {"lightseg": json.dumps(stored["description"])})
    return path


def probes(path):
    """Probabilities along the diagonal of an input that needs resizing."""
    if read_weights(path)[0].preprocessing.axes == 2:
        shares = lightseg.load(path, "cpu").probabilities((127 + 127 * wave((50, 41, 3), 0)).astype(np.uint8))
    else:
        volume = np.pad(100 + 90 * wave((24, 21, 22, 2), 0), [(2, 2)] * 3 + [(0, 0)])
        shares = lightseg.load(path, "cpu").probabilities(volume, (1.5, 1, 2))
    return [shares[(place,) * (shares.ndim - 1)][-1].item() for place in range(3, 23, 2)]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_weights_open_whole_and_predict_as_they_did(path, tmp_path):
    stored = json.loads(path.read_bytes())
    weights = write(stored, tmp_path / "weights.safetensors")
    opened = read_weights(weights)[0].model_dump(mode="json")
    assert opened["preprocessing"].items() >= stored["description"]["preprocessing"].items()
    assert probes(weights) == pytest.approx(stored["probes"], abs=1e-4)
    assert np.ptp(stored["probes"]) > 0.01


def test_the_current_format_has_stored_files():
    assert WEIGHTS_FORMAT in {json.loads(path.read_bytes())["description"]["format"] for path in STORED}
