import torch
import torch.nn.functional as F
from torch import nn

from lightseg import create_model


@torch.no_grad()
def test_group_norm_stays_exact_on_a_channels_last_volume_with_a_constant_background():
    torch.manual_seed(0)
    model = create_model("unet-3d", 4, 2, widths=[16, 16, 16, 16])
    norm = next(layer for layer in model.modules() if isinstance(layer, nn.GroupNorm) and layer.num_groups == 8)
    volume = F.pad(torch.randn(1, 8, 48, 48, 48), (8,) * 6) + 3.1
    result = norm(volume.contiguous(memory_format=torch.channels_last_3d))
    assert (result - F.group_norm(volume.double(), 8)).abs().max() < 1e-4
