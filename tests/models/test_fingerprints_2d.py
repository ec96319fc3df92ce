"""Each 2D network computes what its original computes: outputs, inner stages, side heads and parameter counts."""

import pytest
import torch
import torch.nn.functional as F
from models.fingerprints import LIMIT, centred, count_parameters, distance, fill, noise, records, sample
from models.paper_names import CATALOGUE_NAMES
from torch import nn

from lightseg import create_model
from lightseg.study.networks import catalogue

RECORDS = records("fingerprints-2d.json")
# Settings of the originals that have one value only, and so are no option here.
FIXED = {"bridge": True, "encoder": "pvt_v2_b2", "variant": "R50-ViT-B/16", "skips": 3}
PROBES = {
    "decoder level 0": "decoder.3",
    "e5": "encoder.4",
    "e6": "encoder.5",
    "attention of block 1": "encoder.blocks.0.attn",
}


def filled(record):
    options = {key: value for key, value in record["config"].items() if (key, value) not in FIXED.items()}
    if "image_size" in options:
        options["size"] = (options.pop("image_size"),) * 2
    model = create_model(CATALOGUE_NAMES[record["name"]], 3, record["classes"], **options)
    network = fill(model.network.double()).requires_grad_(False)
    if record["name"] == "transunet":
        for block in network.encoder.blocks:  # timm fuses the original's three separate layers
            separate = fill(nn.Linear(768, 768).double()).requires_grad_(False)
            block.attn.qkv.load_state_dict({"weight": separate.weight.repeat(3, 1), "bias": separate.bias.repeat(3)})
    return network


def record_named(name):
    return min((record for record in RECORDS if record["name"] == name), key=lambda record: record["params_total"])


def training_outputs(name):
    record = record_named(name)
    image = noise(record["input_shape"])
    return record, image, filled(record).train()(image)


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["name"])
def test_network_equals_its_original(record):
    network, stages = filled(record), []
    if "probe" in record:
        stage = network.get_submodule(PROBES[record["probe"]["stage"]])
        stage.register_forward_hook(lambda _, __, output: stages.append(output if output.ndim == 4 else output.mT))

    logits = network(noise(record["input_shape"]))

    assert distance(sample(logits), record["logits"]) < LIMIT
    if "probe" in record:
        assert distance(sample(centred(stages[0])), record["probe"]["values"]) < LIMIT
    # The originals also store frozen factors and a layer that is never called; ESKNet's side heads are not "used".
    assert count_parameters(network) == record["params_total" if "aux_logits" in record else "params_used"]


def test_every_2d_family_has_a_record():
    recorded = {catalogue()[CATALOGUE_NAMES[record["name"]]].family for record in RECORDS}
    assert recorded == {network.family for network in catalogue().values() if network.axes == 2}


@pytest.mark.parametrize("record", [record for record in RECORDS if "aux_logits" in record], ids=["32", "8"])
def test_esknet_side_heads_equal_the_original(record):
    outputs = filled(record).train()(noise(record["input_shape"]))
    for head, expected in zip(outputs.auxiliary, record["aux_logits"], strict=True):
        assert distance(sample(head.logits), expected) < LIMIT


@pytest.mark.parametrize("name", ["egeunet", "lbunet"])
def test_mask_and_boundary_heads_equal_the_original(name):
    record, _, outputs = training_outputs(name)
    regions = [head.logits for head in outputs.auxiliary if head.target == "region"]
    boundaries = [head.logits.sigmoid() for head in outputs.auxiliary if head.target == "boundary"]
    assert distance(sample(torch.cat(regions + boundaries, dim=1)), record["auxiliary"]) < LIMIT


@pytest.mark.parametrize(
    ("name", "bce_weight", "main_weight", "expected"), [("egeunet", 1, 1, 8.34557), ("lbunet", 0.5, 2, 12.93190)]
)
def test_side_weights_give_the_originals_loss(name, bce_weight, main_weight, expected):
    _, image, outputs = training_outputs(name)
    targets = {"region": (image[:, :1] > 0).double(), "boundary": (image[:, 1:2] > 1).double()}

    def loss(logits, target):
        chance = logits.double().sigmoid()
        dice = (2 * (chance * target).sum((1, 2, 3)) + 1) / ((chance + target).sum((1, 2, 3)) + 1)
        return bce_weight * F.binary_cross_entropy(chance, target) + 1 - dice.mean()

    sides = sum(head.weight * loss(head.logits, targets[head.target]) for head in outputs.auxiliary)
    assert main_weight * (loss(outputs.logits, targets["region"]) + sides).item() == pytest.approx(expected, abs=1e-4)


def test_lf_unet_sends_each_input_through_the_right_adapter():
    record = record_named("lfunet")
    network = filled(record)
    for adapter in network.extra_adapters:
        adapter.weight.neg_()
    assert distance(sample(network(noise(record["input_shape"]))), record["logits_z_negated"]) < LIMIT


def test_a_wrong_dilation_is_noticed():
    record = RECORDS[0]
    network = filled(record | {"config": record["config"] | {"dilation": 1}})
    assert distance(sample(network(noise(record["input_shape"]))), record["logits"]) == pytest.approx(0.93, abs=0.01)
