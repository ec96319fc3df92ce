import json
import socket
import sys

import pytest
import torch
from evaluation.weights_files import write_weights
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from lightseg.errors import LightsegError
from lightseg.evaluation.rebuild import rebuild

OWN_NETWORK = """
from torch import nn

def build(in_channels, classes, width):
    tied = nn.Conv2d(width, width, 3, padding=1)
    return nn.Sequential(nn.Conv2d(in_channels, width, 1), tied, tied, nn.Conv2d(width, classes, 1))
"""


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("loading weights must not connect"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("loading weights must not look up hosts"))
    return tmp_path / "weights.safetensors"


def edit(path, **changes):
    """Each change replaces a field of the description, or updates it if it is a dict."""
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["lightseg"])
    for field, change in changes.items():
        description[field] = description[field] | change if isinstance(change, dict) else change
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"lightseg": json.dumps(description)})


def assert_same_logits(model, trained):
    image = torch.randn(1, *trained.input_shape)
    assert torch.equal(trained.model(image), model(image))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("simpleunet-16", {"kernel": 5, "skip": "add"}),
        ("monai:SegResNet", {"act": "gelu", "blocks_down": [1, 1], "blocks_up": [1]}),
        pytest.param("smp:FPN/mobilenet_v2", {"decoder_merge_policy": "cat"}, marks=pytest.mark.full),
    ],
)
def test_a_weights_file_alone_gives_the_network_back(weights, name, options):
    assert_same_logits(write_weights(weights, name, options=options), rebuild(weights))


def test_an_own_network_loads_only_when_the_user_names_it(weights):
    weights.with_name("clinic_net.py").write_text(OWN_NETWORK)
    model = write_weights(weights, "clinic_net:build", options={"width": 4})
    assert str(weights.parent).encode() not in weights.read_bytes()
    del sys.modules["clinic_net"]
    with pytest.raises(LightsegError, match=r"clinic_net:build.*--create"):
        rebuild(weights)
    assert "clinic_net" not in sys.modules
    assert_same_logits(model, rebuild(weights, "clinic_net:build"))
    weights.with_name("clinic_net.py").write_text(OWN_NETWORK + "# edited\n")
    with pytest.warns(UserWarning, match="not the one that these weights were trained with"):
        rebuild(weights, "clinic_net:build")


def test_a_module_that_only_the_file_names_is_never_imported(weights, monkeypatch):
    weights.with_name("uninvited.py").write_text("open('imported', 'w').close()\nbuild = None")
    monkeypatch.syspath_prepend(weights.parent)
    model = write_weights(weights)
    edit(weights, network={"create": "uninvited:build", "folder": str(weights.parent)})
    assert_same_logits(model, rebuild(weights))
    for claim in {"family": "uninvited:build", "name": "uninvited:build"}, {"source": "0"}:
        edit(weights, network=claim)
        with pytest.raises(LightsegError):
            rebuild(weights)
    assert not weights.with_name("imported").exists()


def test_a_pickle_is_refused_unopened(weights, monkeypatch):
    torch.save({"weight": torch.zeros(1)}, weights)
    monkeypatch.setattr(torch, "load", None)
    with pytest.raises(LightsegError, match="not a whole safetensors file"):
        rebuild(weights)


def test_options_that_fetch_first_weights_are_dropped(weights):
    options = {"backbone": "efficientnet-b0"}
    model = write_weights(weights, "monai:FlexibleUNet", (64, 64), options=options)
    edit(weights, network={"options": options | {"pretrained": True, "checkpoint_path": "other.pt"}})
    assert_same_logits(model, rebuild(weights))


SMP = {"family": "smp:Unet"}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"format": 2}, "newer lightseg"),
        ({"size": [99999, 32]}, "damaged: size"),
        ({"size": [64, 64]}, "contradicts"),
        ({"size": [4096] * 3, "preprocessing": {"axes": 3}}, "at most"),
        ({"preprocessing": {"channels": 10**9}}, "1 to 256 channels"),
        ({"preprocessing": {"channels": 1}}, "does not fit"),
        ({"network": {"min_side": 10**6}}, "at most"),
        ({"network": {"stride": 0}}, "at most"),
        ({"network": {"revision": 99}}, "revision 99"),
        ({"network": {"options": {"colour": 1}}}, "no option 'colour'"),
        ({"network": {"options": {"blocks": 10**9}}}, "'blocks' is not accepted"),
        ({"network": {"options": {"blocks": 9000, "widths": [2] * 5}}}, "far larger"),
        ({"network": {"options": {"widths": [9000] * 5}}}, "far larger"),
        ({"network": SMP | {"options": {"encoder_name": "tu-local-dir:models"}}}, "'encoder_name' is not accepted"),
        ({"network": SMP | {"options": {"encoder_name": "tu-resnet18", "file": "a"}}}, "'file' is not accepted"),
        ({"network": {"family": "monai:TorchVisionFCModel", "options": {}}}, "knows no MONAI"),
    ],
)
def test_an_impossible_description_is_refused_by_name(weights, changes, complaint):
    write_weights(weights)
    edit(weights, **changes)
    with pytest.raises(LightsegError, match=rf"weights\.safetensors.*{complaint}"):
        rebuild(weights)


def test_a_cut_or_foreign_file_is_refused_by_name(weights):
    write_weights(weights)
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(LightsegError, match="not a whole"):
        rebuild(weights)
    save_file({"weight": torch.zeros(1)}, weights)
    with pytest.raises(LightsegError, match="not written by lightseg"):
        rebuild(weights)
