"""Applies the draws to a whole batch on its device: one warp and one change of tone for each image."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lightseg.evaluation.device import memory_format
from lightseg.evaluation.inference import MEAN, STD
from lightseg.training.draws import CONTRAST, IMAGE, LABEL, NOISE, WARP


def augment(images: Tensor, labels: Tensor, draws: Tensor, noisy: bool, stripes: float) -> tuple[Tensor, Tensor]:
    """The network's input and its labels, for the rows of `images` and `labels` that `draws` names."""
    axes, batch = labels.dim() - 1, len(draws)
    per_image = (batch, -1) + (1,) * axes
    tone_start = WARP + axes * (axes + 1)
    grid = _grid(draws[:, WARP:tone_start].view(batch, axes, axes + 1), labels.shape[1:])
    image = F.grid_sample(images.index_select(0, draws[:, IMAGE].long()).float(), grid, align_corners=False)
    label = labels.index_select(0, draws[:, LABEL].long()).unsqueeze(1).float()
    label = F.grid_sample(label, grid, mode="nearest", align_corners=False)

    contrast, tone = draws[:, CONTRAST].view(per_image), draws[:, tone_start:]
    if images.dtype == torch.uint8:
        image = _recolour(image, tone / 255, per_image)
        mean = image.mean(dim=(1, 2, 3), keepdim=True)
        image = (((image - mean) * contrast + mean).clamp(0, 1) - MEAN) / STD
    else:
        image = image * contrast + tone.view(per_image)
    if stripes:
        spread = stripes * (2 * torch.rand((2, *image.shape[:2], 1, image.shape[3]), device=image.device) - 1)
        gain, offset = spread.view(*spread.shape, *(1,) * (axes - 2))
        image = image * (1 + gain) + offset
    if noisy:
        image = image + draws[:, NOISE].view(per_image) * torch.randn_like(image)
    return image.contiguous(memory_format=memory_format(axes)), label.squeeze(1).to(torch.uint8)


def _grid(warp: Tensor, size: torch.Size) -> Tensor:
    # Not affine_grid: its matrix product may run in TF32, which misplaces pixels by a tenth of their width.
    axes = len(size)
    coordinates = []
    for row in warp.flip(1).unbind(1):  # grid_sample wants the last axis first
        terms = row.view(-1, axes + 1, *(1,) * axes).unbind(1)
        coordinate = terms[-1]
        for axis, side in enumerate(size):
            centres = (2 * torch.arange(side, device=warp.device) + 1) / side - 1
            coordinate = coordinate + terms[axis] * centres.view(side, *(1,) * (axes - axis - 1))
        coordinates.append(coordinate)
    return torch.stack(coordinates, dim=-1)


def _recolour(image: Tensor, tone: Tensor, per_image: tuple[int, ...]) -> Tensor:
    if tone.shape[1] == 1:
        return image * tone.view(per_image)
    red, green, blue = (tone[:, source::3].reshape(per_image) * image[:, source, None] for source in range(3))
    return red + green + blue
