"""Each 3D network computes what its original computes: outputs, inner stages, parameters and operations."""

import pytest
import torch
from models.fingerprints import LIMIT, centred, count_parameters, distance, fill, noise, records, sample
from torch.utils.flop_counter import FlopCounterMode

from lightseg import create_model
from lightseg.models.outputs import Outputs

NAMES = {
    "superlightnet": "superlightnet",
    "unet3d": "unet-3d",
    "transbts": "transbts",
    "nnunet": "nnunet-3d",
    "transunet3d": "transunet-3d",
    "swinunetr": "swinunetr",
    "mednext_m": "mednext-m",
}
RECORDS = [record for record in records("fingerprints-3d.json") if record["name"] in NAMES]
FIXED = {"groups": 8, "transformer": False}  # settings of the originals that are no option here
PROBES = {"transformer layer 4": "transformer", "encoder level 5": "encoder.5", "level 4": "bottleneck"}


def options_of(record):
    options = {key: value for key, value in record["config"].items() if (key, value) not in FIXED.items()}
    if "image_size" in options:
        options["size"] = options.pop("image_size")
    if record["name"] == "mednext_m":
        options["width"] = options.pop("widths")[0]
    return options


def without_storage(name, **options):
    with torch.device("meta"):
        return create_model(name, 4, 4, **options)


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["name"])
@torch.no_grad()
def test_network_equals_its_original(record):
    network, stages = fill(create_model(NAMES[record["name"]], 4, 4, **options_of(record)).network), []
    if "probe" in record:
        stage = network.get_submodule(PROBES[record["probe"]["stage"]])
        stage.register_forward_hook(lambda _, __, output: stages.append(output if output.ndim == 5 else output.mT))

    logits = network(noise(record["input_shape"]).float())

    assert distance(sample(logits), record["logits"]) < LIMIT
    if "probe" in record:
        assert distance(sample(centred(stages[0])), record["probe"]["values"]) < LIMIT
    assert count_parameters(network) == record["params_used"]


@pytest.mark.parametrize(
    ("name", "parameters", "gmacs"),
    [
        ("superlightnet", 2_972_492, 44.680),  # the original's 45.844, less its second pass of the attention
        ("unet-3d", 16_321_484, 1899.449),
        ("transbts", 32_723_908, 325.411),
        ("nnunet-3d", 31_195_904, 482.802),  # the original's 482.890, less its side heads
        ("transunet-3d", 31_195_904, 482.802),
        ("swinunetr", 62_191_990, 771.744),
        ("mednext-m", 17_549_124, 243.886),
    ],
)
def test_defaults_have_the_originals_cost(name, parameters, gmacs):
    model = without_storage(name).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.empty(1, 4, 128, 128, 128, device="meta"))
    assert count_parameters(model) == parameters
    assert counter.get_total_flops() / 2e9 == pytest.approx(gmacs, abs=5e-4)


@pytest.mark.parametrize(("name", "parameters"), [("nnunet-3d", 31_198_976), ("mednext-m", 17_549_124 + 3_856)])
def test_side_heads_halve_in_size_and_weight_and_serve_training_only(name, parameters):
    model, image = without_storage(name, deep_supervision=True), torch.empty(1, 4, 64, 64, 64, device="meta")
    outputs = model(image)
    assert count_parameters(model) == parameters
    assert [(side.logits.shape[-1], side.weight) for side in outputs.auxiliary] == [
        (32, 0.5),
        (16, 0.25),
        (8, 0.125),
        (4, 0.0625),
    ]
    assert not isinstance(model.eval()(image), Outputs)
