import torch
import torch.nn.functional as F
from torch import nn

from lightseg import create_model
from lightseg.models.group_norm import guard_group_norms


@torch.no_grad()
def test_group_norm_stays_exact_on_a_channels_last_volume_with_a_constant_background():
    torch.manual_seed(0)
    model = create_model("unet-3d", 4, 2, widths=[16, 16, 16, 16])
    norm = next(layer for layer in model.modules() if isinstance(layer, nn.GroupNorm) and layer.num_groups == 8)
    volume = F.pad(torch.randn(1, 8, 48, 48, 48), (8,) * 6) + 3.1
    result = norm(volume.contiguous(memory_format=torch.channels_last_3d))
    assert (result - F.group_norm(volume.double(), 8)).abs().max() < 1e-4


def test_the_guard_keeps_the_layout_and_is_compiled_once_for_all_seeds():
    graphs = []

    def count(graph, _):
        graphs.append(graph)
        return graph

    call = torch.compile(lambda norm, features: norm(features), backend=count, fullgraph=True)
    for _ in range(3):
        guard_group_norms(norm := nn.GroupNorm(2, 8))
        nn.init.normal_(norm.weight)
        features = torch.randn(2, 8, 6, 6).contiguous(memory_format=torch.channels_last)
        assert norm(features).stride() == features.stride()
        assert torch.allclose(call(norm, features), norm(features), atol=1e-5)
    assert len(graphs) == 1
