from pathlib import Path

import numpy as np
import pytest
import torch
from evaluation.weights_files import write_weights
from typer.testing import CliRunner

import lightseg
from lightseg.cli.main import app
from lightseg.errors import LightsegError
from lightseg.evaluation.onnx_export import export_onnx

onnxruntime = pytest.importorskip("onnxruntime")

OTHERS = ["simpleunet-48x4-aff", "simpleesknet-16-aff", "superlightnet", "unet-32", "malunet", "ege-unet", "unext"]
OTHERS += ["unext-s", "lf-unet", "lb-unet", "tinyu-net"]


def export(weights, out):
    return CliRunner().invoke(app, ["export", str(weights), "--out", str(out)], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["simpleunet-16", *(pytest.param(name, marks=pytest.mark.full) for name in OTHERS)])
def test_the_onnx_file_agrees_with_pytorch_on_two_inputs(name, tmp_path):
    size = (32, 32, 48) if name == "superlightnet" else (70, 90)
    model = write_weights(tmp_path / "weights.safetensors", name, size)
    printed = export(tmp_path / "weights.safetensors", tmp_path / "network.onnx")
    assert "Latency" in printed
    session = onnxruntime.InferenceSession(tmp_path / "network.onnx")
    assert "×".join(map(str, (1, 3, *size))) in session.get_modelmeta().custom_metadata_map["input"]
    for image in torch.randn(1, 3, *size), torch.rand(1, 3, *size):
        (logits,) = session.run(None, {"image": image.numpy()})
        assert np.abs(logits - model(image).detach().numpy()).max() < 1e-3
    assert str(Path(lightseg.__file__).parents[1]).encode() not in (tmp_path / "network.onnx").read_bytes()


def test_a_network_that_cannot_export_says_why():
    class Branches(torch.nn.Module):
        def forward(self, image):
            return image if image.sum() > 0 else -image

    with pytest.raises(LightsegError, match=r"cannot be exported to ONNX: .*data-dependent"):
        export_onnx(Branches(), (1, 8, 8), {})


def test_a_graph_that_computes_something_else_is_refused():
    class Differs(torch.nn.Module):
        def forward(self, image):
            return image + (0.5 if torch.compiler.is_exporting() else 0.25)

    with pytest.raises(LightsegError, match=r"differ from PyTorch's by up to 0\.25"):
        export_onnx(Differs(), (1, 8, 8), {})


def test_export_never_overwrites_the_weights(tmp_path):
    with pytest.raises(LightsegError, match="not the weights"):
        export(tmp_path / "weights.onnx", tmp_path / "weights.onnx")
