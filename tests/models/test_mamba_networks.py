"""The 3D Mamba networks compute what their originals compute. UltraLight VM-UNet is with the 2D fingerprints."""

import pytest
import torch
from models.fingerprints import LIMIT, centred, count_parameters, distance, fingerprint, records, sample

from lightseg import create_model
from lightseg.errors import LightsegError

RECORDS = {record["name"]: record for record in records("fingerprints-3d.json")}


def test_segmamba_equals_its_original():
    record = RECORDS["segmamba"]
    network = create_model("segmamba", 4, 4, **record["config"]).network
    assert count_parameters(network) == record["params_total"]
    assert distance(fingerprint(network, record["input_shape"]), record["logits"]) < LIMIT


def test_lightm_unet_equals_its_original():
    record, deepest = RECORDS["lightm_unet"], []
    network = create_model("lightm-unet", 4, 4, **record["config"]).network
    network.encoder[3].register_forward_hook(lambda _, __, output: deepest.append(output))
    assert count_parameters(network) == record["params_total"]
    assert distance(fingerprint(network, record["input_shape"]), record["logits"]) < LIMIT
    assert distance(sample(centred(deepest[0])), record["probe"]["values"]) < LIMIT


def test_segmamba_takes_a_size_that_does_not_divide_into_its_slices():
    model = create_model("segmamba", 1, 2, widths=[2, 2, 2, 2], depths=[0, 0, 0, 1], bottleneck=2)
    assert model(torch.randn(1, 1, 32, 32, 48)).shape == (1, 2, 32, 32, 48)  # 12 tokens for 8 slices


@pytest.mark.parametrize("name", ["segmamba", "lightm-unet"])
def test_a_wrong_number_of_depths_is_named(name):
    with pytest.raises(LightsegError, match=r"depths.* list 4 numbers"):
        create_model(name, depths=[2, 2])
