import json
import time

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from typer.testing import CliRunner

from lightseg.cli.main import app
from lightseg.errors import LightsegError
from lightseg.evaluation import cost as cost_module
from lightseg.evaluation.cost import CPU, measure_cost
from lightseg.evaluation.counting import count_stages, countable
from lightseg.evaluation.folding import for_inference
from lightseg.evaluation.memory import working_bytes
from lightseg.evaluation.timing import TooSlowError, time_calls
from lightseg.models.padding import Padded
from lightseg.records.cost import Cost
from lightseg.study.networks import resolve_network


class Calls(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleDict(layers)

    def forward(self, image):
        return self.function(image, *self.layers.values())


def macs(network, shape, device):
    return sum(stage.macs for stage in count_stages(Padded(network.to(device), 1, 1, None), shape, device))


@pytest.fixture
def brief_timing(monkeypatch):
    monkeypatch.setattr(cost_module, "time_calls", lambda call, **limit: time_calls(call, 0.01, **limit))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_macs_of_a_convolution_and_of_attention_fused_or_not(device):
    assert macs(nn.Conv2d(3, 8, 3, padding=1, bias=False), (3, 32, 32), device) == 221_184
    assert macs(Calls(lambda x: F.scaled_dot_product_attention(x, x, x)), (1, 64, 32), device) == 262_144
    assert macs(Calls(lambda x: (x @ x.mT).softmax(-1) @ x), (1, 64, 32), device) == 262_144
    stock = Calls(lambda x, layer: layer(x[0]), layer=nn.TransformerEncoderLayer(32, 4, 16, batch_first=True))
    assert macs(stock, (1, 64, 32), device) == 262_144 + 64 * (4 * 32 * 32 + 2 * 32 * 16)
    assert macs(Calls(lambda x: x[0, 0] @ x[0, 0, 0]), (1, 64, 32), device) == 64 * 32


def test_stages_come_in_running_order_and_count_a_shared_layer_once():
    def forward(image, last, first, unused):
        return last(last(first(image))) @ image * image.sum().item()  # needs values

    def create():
        layers = {"last": nn.Conv2d(2, 2, 1), "first": nn.Conv2d(1, 2, 1), "unused": nn.Conv2d(1, 1, 1)}
        return Padded(Calls(forward, **layers), 1, 1, None)

    stages = [tuple(stage.model_dump().values()) for stage in countable(create, (1, 4, 4))[1]]
    assert stages == [("layers.first", 4, 32), ("layers.last", 6, 128), ("layers.unused", 2, 0), ("other", 0, 128)]


def test_memory_counts_what_is_alive_at_once_and_no_views():
    def call():
        first = torch.ones(1000)
        second = first.view(10, 100).add_(1) * 2
        del first
        return second + 1

    assert working_bytes(call, CPU) == 8000


def test_folding_removes_batch_norms_unless_the_output_would_change():
    def chain():
        norm = nn.BatchNorm2d(2)
        norm.running_mean += 1
        return nn.Sequential(nn.Conv2d(1, 2, 3), norm)

    image = torch.randn(1, 1, 8, 8)
    for function, norms in (lambda x, layers: layers(x), 0), (lambda x, layers: layers[0](x) + layers(x), 1):
        model = Calls(function, layers=chain()).eval()
        expected = model(image)
        torch.testing.assert_close(for_inference(model, (1, 8, 8), CPU)(image), expected)
        assert sum(isinstance(module, nn.BatchNorm2d) for module in model.modules()) == norms


def test_a_slow_call_is_given_up_after_one_pass():
    calls = []
    with pytest.raises(TooSlowError):
        time_calls(lambda: calls.append(time.sleep(0.002)), slowest=0.001)
    assert len(calls) == 1


def test_profile_prints_the_counts_of_the_original(tmp_path, brief_timing):
    arguments = ["profile", "simpleunet-16", "--input", "3x256x256", "--json", "--out", str(tmp_path / "cost.json")]
    printed = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert list(printed) == ["params", "macs", "macs_ptflops", "latency_ms", "peak_memory_mb"]
    assert printed["params"] == 16_244
    assert printed["macs_ptflops"] in (None, pytest.approx(0.207e9, rel=0.01))
    assert printed["peak_memory_mb"] > 4  # the first level's 16 channels
    cost = Cost.model_validate_json((tmp_path / "cost.json").read_text())
    assert cost.stages[0].macs == 256 * 256 * 9 * 3 * 16
    assert printed["latency_ms"] in [timing.median for timing in cost.latency_ms.values()]


@pytest.mark.parametrize(
    "given", [["--input", "256"], ["--input", "3x0x4"], ["--input", "3x99999x99999"], ["--option", "k"]]
)
def test_profile_refuses_what_is_no_shape_or_option(given):
    with pytest.raises(LightsegError, match=given[0]):
        CliRunner().invoke(app, ["profile", "simpleunet-16", *given], catch_exceptions=False)


def test_a_giant_is_counted_but_not_run_on_a_cpu():
    cost = measure_cost(resolve_network("unet-3d"), (4, 128, 128, 128), 4, CPU)
    assert (cost.params, round(cost.macs / 1e6)) == (16_321_484, 1_899_449)
    assert cost.latency_ms == {}
    assert cost.not_measured.keys() == {"cpu", "gpu", "onnx", "peak_memory_mb"}


def test_missing_libraries_are_reasons_not_errors(monkeypatch, brief_timing):
    monkeypatch.setattr(cost_module, "find_spec", lambda name: None)
    cost = measure_cost(resolve_network("simpleunet-16"), (3, 32, 32), 2, CPU, ["cpu", "onnx"])
    assert cost.not_measured == {"macs_ptflops": "ptflops is not installed", "onnx": "onnx is not installed"}
    assert cost.macs_ptflops is None and list(cost.latency_ms) == ["cpu"]


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "shape"), [("simpleunet-16", (3, 256, 256)), ("superlightnet", (4, 64, 64, 64))])
def test_cost_on_a_gpu(name, shape, brief_timing):
    cost = measure_cost(resolve_network(name), shape, 2, torch.device("cuda"), ["gpu"])
    assert cost.hardware == {"gpu": torch.cuda.get_device_name()}
    assert cost.latency_ms["gpu"].repeats >= 3 and cost.peak_memory_mb > 4
