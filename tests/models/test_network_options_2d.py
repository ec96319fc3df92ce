"""Options of the 2D networks, and behaviour that no fingerprint shows."""

import inspect
import math
from pkgutil import resolve_name

import pytest
import torch
from models.fingerprints import count_parameters

from lightseg import create_model
from lightseg.baselines.two_d.region_head import RegionHead, foreground
from lightseg.errors import LightsegError
from lightseg.study.networks import catalogue

IMAGE = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", [name for name, network in catalogue().items() if network.axes == 2])
def test_the_catalogue_spells_out_every_option(name):
    network = catalogue()[name]
    arguments = inspect.signature(resolve_name(network.create)).parameters.keys() - {"in_channels", "classes"}
    fixed_by_the_block = {"kernel", "dilation"} if network.family == "simpleesknet" else set()
    assert arguments == {*network.options, *network.needs, *fixed_by_the_block}


def test_an_additive_skip_halves_the_input_of_each_decoder_stage():
    model = create_model("simpleunet-16", skip="add")
    assert count_parameters(model) == 16_244 - 4 * (8 * 8 * 9)
    assert model(IMAGE).shape == (2, 2, 64, 64)


def test_only_the_linear_head_gives_negative_logits():
    torch.manual_seed(0)
    assert create_model("simpleunet-16")(IMAGE).min() == 0
    assert create_model("simpleunet-16", head="linear")(IMAGE).min() < 0


def test_simpleunet_has_side_heads_on_request_and_in_training_only():
    model = create_model("simpleunet-16", deep_supervision=True)
    assert [(head.logits.shape[-1], head.weight) for head in model(IMAGE).auxiliary] == [
        (32, 0.5),
        (16, 0.25),
        (8, 0.125),
    ]
    assert model.eval()(IMAGE).shape == (2, 2, 64, 64)


@pytest.mark.parametrize("name", ["ege-unet", "lb-unet", "esknet", "unet-v2"])
def test_deep_supervision_can_be_turned_off(name):
    with torch.device("meta"):
        assert create_model(name, deep_supervision=False)(IMAGE.to("meta")).shape == (2, 2, 64, 64)


def test_fusion_starts_as_the_plain_unet():
    plain, fused = (create_model("unet-32", widths=[8, 16, 32, 64, 128], aff=aff) for aff in (False, True))
    fused.load_state_dict(plain.state_dict(), strict=False)
    assert count_parameters(fused) == 542_178
    assert torch.equal(fused(IMAGE), plain(IMAGE))


@pytest.mark.parametrize("classes", [2, 5])
def test_a_region_head_steers_by_the_chance_of_not_being_background(classes):
    head = RegionHead(3, classes)
    odds = head(IMAGE)
    background = head.class_logits(odds, (64, 64)).softmax(1)[:, :1]
    torch.testing.assert_close(foreground(odds).sigmoid(), 1 - background)


@pytest.mark.parametrize(
    ("name", "parameter", "spread"),
    [
        ("malunet", "encoder.2.0.weight", math.sqrt(2 / (9 * 24))),
        ("malunet", "encoder.5.0.0.keys.weight", math.sqrt(2 / 48)),
        ("malunet", "bridge.channel_gates.4.weight", 0.02),
        ("lb-unet", "encoder.2.1.weight", math.sqrt(2) / 7),
        ("ege-unet", "decoder.0.0.mix.1.weight", math.sqrt(2) / 3),
        ("unext", "encoder.4.0.weight", math.sqrt(2 / (9 * 256))),
        ("unext", "mixers.0.first.weight", 0.02),
        ("transunet", "encoder.resnet.stem.conv.weight", 0.048),
    ],
)
def test_initial_weights_have_the_originals_spread(name, parameter, spread):
    torch.manual_seed(0)
    assert create_model(name).network.get_parameter(parameter).std().item() == pytest.approx(spread, rel=0.08)


def test_malunets_memory_starts_as_its_own_transpose():
    attention = create_model("malunet").network.get_submodule("encoder.3.0.0")
    assert torch.equal(attention.values.weight, attention.keys.weight.transpose(0, 1))


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        ("transunet", "patch_embed.backbone.stem.conv.weight", "encoder.resnet.stem.conv.weight"),
        ("unet-v2", "patch_embed.proj.weight", "encoder.patch_embed.proj.weight"),
    ],
)
def test_pretrained_encoders_take_timms_weights(name, theirs, ours, monkeypatch):
    import timm

    create, asked = timm.create_model, []

    def without_download(tag, pretrained, **options):
        source = create(tag, **options)
        source.get_parameter(theirs).data.fill_(7)
        asked.append((timm.is_model_pretrained(tag), pretrained))
        return source

    monkeypatch.setattr(timm, "create_model", without_download)
    model = create_model(name, pretrained=True, size=(64, 96))
    assert asked == [(True, True)]
    assert (model.network.get_parameter(ours) == 7).all()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("simpleunet-16", {"widths": 16}, "must list 5"),
        ("simpleunet-16", {"widths": [8, 8, 8]}, "must list 5"),
        ("simpleunet-16", {"kernel": 4}, "odd"),
        ("simpleunet-16", {"rate": 0.01}, "at least 1"),
        ("simpleunet-16", {"skip": "sum"}, "'concat' or 'add'"),
        ("simpleunet-16", {"skip": "add", "widths": [8, 16, 32, 64, 128]}, "same width"),
        ("simpleunet-16", {"block": "esk", "kernel": 5}, "its own kernels"),
        ("malunet", {"widths": [6, 16, 24, 32, 48, 64]}, "multiples of 4"),
        ("tinyu-net", {"widths": [8, 16, 32, 64]}, "multiples of 16"),
    ],
)
def test_impossible_options_are_refused(name, options, message):
    with pytest.raises(LightsegError, match=message):
        create_model(name, **options)
