import subprocess
import sys

import pytest
import torch

from lightseg import create_model
from lightseg.errors import LightsegError
from lightseg.study.networks import resolve_network
from lightseg.study.outside_networks import smp_encoders, stock_networks


def logits_shape(name, size, in_channels=1, **options):
    model = create_model(name, in_channels, 3, size=size, **options).eval()
    with torch.no_grad():
        return model(torch.randn(1, in_channels, *size)).shape


@pytest.mark.parametrize("architecture", stock_networks()["smp"])
def test_every_smp_architecture_takes_an_odd_size(architecture):
    encoder = "tu-vit_tiny_patch16_224" if architecture == "DPT" else "mobilenet_v2"
    assert logits_shape(f"smp:{architecture}/{encoder}", (35, 51)) == (1, 3, 35, 51)


def test_smp_names_are_those_of_the_installed_library():
    import segmentation_models_pytorch as smp

    assert smp_encoders() == set(smp.encoders.get_encoder_names())
    assert {name.lower() for name in stock_networks()["smp"]} == set(smp.MODEL_ARCHITECTURES_MAPPING)


def test_smp_asks_for_no_pretrained_weights_by_default(monkeypatch):
    import segmentation_models_pytorch as smp

    monkeypatch.setattr(smp.encoders, "hf_hub_download", lambda *_, **__: pytest.fail("asked for a download"))
    model = create_model("smp:Unet/resnet18")
    assert sum(parameter.numel() for parameter in model.network.encoder.parameters()) == 11_689_512 - 513_000


def monai_cases():
    for name in stock_networks()["monai"]:
        heavy = name in ("UNETR", "AHNet", "MedNeXtB", "MedNeXtM", "MedNeXtL")
        yield pytest.param(name, (35, 51), id=f"{name}-2d", marks=[pytest.mark.full] * heavy)
        if name != "AHNet":  # its smallest volume, 128³, is too slow for a test
            light = name in ("UNet", "SegResNet")
            yield pytest.param(name, (19, 21, 17), id=f"{name}-3d", marks=[pytest.mark.full] * (not light))


@pytest.mark.parametrize(("name", "size"), list(monai_cases()))
def test_every_monai_network_follows_the_number_of_axes(name, size):
    assert logits_shape(f"monai:{name}", size) == (1, 3, *size)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("UNet", {"channels": [2] * 7, "strides": [2] * 6}),
        ("DynUNet", {"filters": [2] * 4, "strides": [1, [2, 1], 3, 2]}),
        ("SegResNet", {"blocks_down": [1] * 6, "blocks_up": [1] * 5}),
    ],
)
def test_padding_follows_a_monai_networks_depth(name, options):
    assert logits_shape(f"monai:{name}", (67, 131), **options) == (1, 3, 67, 131)


def test_upper_and_lower_case_name_the_same_network():
    assert resolve_network("smp:unet/ResNet18").identity == resolve_network("smp:Unet/resnet18").identity
    assert resolve_network("smp:Unet/resnet18").identity != resolve_network("smp:Unet/resnet34").identity


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("smp:Unett/resnet18", {}, "Did you mean 'Unet'"),
        ("smp:Unet/resnt18", {}, "Did you mean 'resnet18'"),
        ("smp:Unet/tu-resnt18", {}, "resnt18"),
        ("smpp:Unet/resnet18", {}, "Did you mean 'smp'"),
        ("monai:SegResNt", {}, "Did you mean 'SegResNet'"),
        ("mnai:SegResNet", {}, "Did you mean 'monai'"),
        ("smp:Unet/resnet18", {"encoder_weight": None}, "Did you mean 'encoder_weights'"),
        ("monai:SegResNet", {"init_filter": 16}, "Did you mean 'init_filters'"),
        ("monai:UNet", {"strides": 2}, "lists of whole numbers"),
        ("smp:Unet/resnet18", {"activation": "softmax"}, "plain logits"),
        ("monai:DynUNet", {"deep_supervision": True}, "plain logits"),
    ],
)
def test_mistakes_are_named(name, options, message):
    with pytest.raises(LightsegError, match=message):
        create_model(name, **options)


def test_resolving_imports_neither_torch_nor_the_users_module(tmp_path):
    (tmp_path / "mine.py").write_text("import torch\ndef build(): ...")
    script = (
        "import sys; from lightseg.study.networks import resolve_network\n"
        "for name in ['smp:Unet/resnet18', 'monai:SegResNet', 'mine:build', 'transunet']: resolve_network(name)\n"
        "print({'torch', 'mine'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"
