"""The reconstructions of the SuperLightNet paper's Tables 4 and 5."""

import numpy as np
import pytest
import torch
from models.fingerprints import count_parameters
from scipy.interpolate import BSpline

from lightseg import create_model
from lightseg.errors import LightsegError
from lightseg.models.slice_attention import MixingBlock
from lightseg.models.superlight_blocks import KAN
from lightseg.study.networks import catalogue

PARAMETERS = {
    "superlightnet-thpa-unetr-768": 16_434_028,
    "superlightnet-thpafr-unetr-768": 16_434_028,
    "superlightnet-thpafr2-unetr-768": 16_434_028,
    "superlightnet-thpafr2-unetr": 8_596_972,
    "superlightnet-unetr": 7_555_648,
    "superlightnet-lrsup": 2_865_216,
    "superlightnet-lrsup2": 4_187_136,
    "superlightnet-lrsup3": 3_965_340,
    "superlightnet-mednext-kan-e2": 5_271_964,
    "superlightnet-mednext-kan-e3": 7_258_444,
    "superlightnet-mednext-kan-both": 7_843_804,
    "superlightnet-mamba-kan": 9_110_188,
    "superlightnet-kan": 5_857_324,
    "superlightnet-parallel-kan": 4_934_020,
    "superlightnet-parallel-no-kan": 2_334_340,
    "superlightnet-parallel-mednext": 2_334_340,
    "superlightnet-parallel-thpa": 4_553_348,
}


@pytest.mark.parametrize(("name", "parameters"), PARAMETERS.items())
def test_variant_has_the_parameters_of_its_layout(name, parameters):
    assert count_parameters(create_model(name, 4, 4)) == parameters


def test_every_variant_but_the_published_one_is_marked_and_counted():
    family = [network for network in catalogue().values() if network.family == "superlightnet"]
    assert {network.name for network in family if network.reconstruction} == set(PARAMETERS)
    assert [network.name for network in family if not network.reconstruction] == ["superlightnet"]
    assert len({str(network.identity) for network in family}) == len(family)


def test_kan_uses_cubic_b_splines_on_five_intervals():
    layer, values = KAN(1), torch.linspace(-3, 3, 61)
    with torch.no_grad():
        layer.base.weight.fill_(0.5)
        layer.spline_scale.fill_(2)
        layer.coefficients.copy_(torch.arange(1.0, 9) ** 2)
        result = layer(values.view(1, 1, 1, -1, 1)).flatten()
    knots = np.linspace(-2.2, 2.2, 12)
    bumps = [np.nan_to_num(BSpline.basis_element(knots[k : k + 5], extrapolate=False)(values)) for k in range(8)]
    expected = 0.5 * (values * values.sigmoid()).numpy() + 2 * np.arange(1, 9) ** 2 @ np.array(bumps)
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("as_routes", [list, torch.tensor])
@pytest.mark.parametrize(("view", "axis"), [(0, 2), (1, 1), (2, 3)])
def test_thpafr_mirrors_only_on_a_reverse_route(view, axis, as_routes):
    torch.manual_seed(0)
    block, volume = MixingBlock(8, scan="either", bypass=False).double(), torch.randn(1, 3, 4, 5, 8).double()
    forward, reverse = block(volume, as_routes([view])), block(volume, as_routes([view + 3]))
    block.scan = "forward"
    torch.testing.assert_close(forward, block(volume, [view + 3]))
    torch.testing.assert_close(reverse, forward.flip(axis))
    assert not torch.allclose(reverse, forward)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "swin"}, "not one of the blocks thpa, "),
        ({"decoder": "lrsup5"}, "not one of the decoders lrsup, "),
        ({"widths": [24, 48, 96]}, "widths must list 5"),
        ({"widths": [16, 32, 64, 128, 256]}, "cannot be cut into groups of 12"),
        ({"widths": [12, 24, 48, 96, 192]}, "cannot cut 6 channels into quarters"),
        ({"depths": [1, 1]}, "depths needs five entries"),
        ({"views": [3]}, "views must list some of 0, 1 and 2"),
    ],
)
def test_impossible_options_name_their_cause(options, message):
    with pytest.raises(LightsegError, match=message):
        create_model("superlightnet", 4, 4, **options)
