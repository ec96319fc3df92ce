"""The best off-the-shelf peer: MONAI's fast recipe, plus channels-last and, on a GPU, torch.compile.

From MONAI's guide: the data is cached on the device and transformed there, without copies of the cache or tracking of
metadata, by a threaded loader, for mixed precision. Beyond it: the loss is compiled with the network, into CUDA graphs;
bfloat16 needs no loss scaling; AdamW is fused; and nothing in an epoch waits for the device.
"""

import traceback
from typing import Any

import numpy as np
import torch
from monai import transforms
from monai.data import CacheDataset, ThreadDataLoader, set_track_meta
from torch import Tensor

from benchmarks.training.peer import COLOUR, Batches, Peer, endless_draws, read_case
from benchmarks.training.work import Work
from lightseg.evaluation.device import supports_bf16
from lightseg.evaluation.inference import MEAN, STD
from lightseg.study.recipes import Recipe
from lightseg.training.draws import CONTRAST
from lightseg.training.samplers import equalise

KEYS = ("image", "label")
BUFFERED_BATCHES = 4
RECORDING_STEPS = 3

Sample = dict[str, Any]


class Load(transforms.Transform):
    """MONAI has no CLAHE, so an equalised copy is cached, as in lightseg."""

    def __init__(self, work: Work, with_equalised: bool) -> None:
        self._folder, self._size, self._device = work.data, work.size, work.device
        self._with_equalised = with_equalised

    def __call__(self, case: str) -> Sample:
        image, mask = read_case(self._folder, case, self._size)
        arrays = {"image": image.transpose(2, 0, 1), "label": mask[None]}
        if self._with_equalised:
            arrays["equalised"] = equalise(arrays["image"])
        return {key: torch.from_numpy(array).to(self._device).float() for key, array in arrays.items()}


class RandEqualise(transforms.RandomizableTransform):
    def __call__(self, sample: Sample) -> Sample:
        self.randomize(None)
        return {"image": sample["equalised" if self._do_transform else "image"], "label": sample["label"]}


class RandJitter(transforms.RandomizableTransform):
    """In four kernels. MONAI's own way, torchvision's ColorJitter, goes through HSV and takes dozens."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._draws = endless_draws(recipe, np.random.default_rng(0))

    def __call__(self, sample: Sample) -> Sample:
        return sample | {"image": jittered(sample["image"], next(self._draws))}


def jittered(image: Tensor, draw: np.ndarray) -> Tensor:
    colour = torch.from_numpy(draw[COLOUR]).view(3, 3).to(image.device, non_blocking=True)
    image = (colour @ image.flatten(1)).view(image.shape)
    return torch.lerp(image.mean(), image, float(draw[CONTRAST])).clamp_(0, 255)


def random_transforms(recipe: Recipe) -> list[transforms.Transform]:
    strengths = recipe.augment
    # RandAffined takes as long on the host, and waits for the device to send it each matrix.
    zoom = {"min_zoom": 1 - strengths.scale, "max_zoom": 1 + strengths.scale, "padding_mode": "constant"}
    return [
        RandEqualise(strengths.clahe),
        *(transforms.RandFlipd(KEYS, 0.5, axis) for axis in strengths.flip),
        transforms.RandZoomd(KEYS, 1.0, mode=("bilinear", "nearest-exact"), **zoom),
        RandJitter(recipe),
    ]


class MonaiFast(Peer):
    layout = torch.channels_last
    fused = True

    def __init__(self, work: Work) -> None:
        super().__init__(work)
        set_track_meta(False)
        # On a CPU, PyTorch's own bfloat16 gradients of dilated convolutions are wrong.
        dilated = any(max(layer.dilation) > 1 for layer in self.model.modules() if isinstance(layer, torch.nn.Conv2d))
        mixed = supports_bf16(self.device) and not (dilated and work.device == "cpu")
        self.precision = torch.bfloat16 if mixed else torch.float32
        self._loaders = {part: self._loader(work, part) for part in ("train", "val")}
        self.facts["bf16"] = mixed
        if work.device == "cpu":  # where compiling only slows these networks down
            return
        try:
            self._compile("reduce-overhead")
        except RuntimeError:
            traceback.print_exc()
            torch.compiler.reset()
            self._compile("default")

    def batches(self, part: str) -> Batches:
        return map(self._as_input, self._loaders[part])

    def _as_input(self, batch: Sample) -> tuple[Tensor, Tensor]:
        images = batch["image"].sub_(255 * MEAN).div_(255 * STD)
        return images.contiguous(memory_format=self.layout), batch["label"][:, 0].to(torch.uint8)

    def _loader(self, work: Work, part: str) -> ThreadDataLoader:
        train = part == "train"
        chain = transforms.Compose([Load(work, train), *(random_transforms(self.recipe) if train else ())])
        cached = CacheDataset(work.split()[part], chain, num_workers=None, progress=False, copy_cache=False)
        order = {"sampler": self.sampler(cached)} if train else {}
        return ThreadDataLoader(cached, BUFFERED_BATCHES, batch_size=self.recipe.batch, num_workers=0, **order)

    def _compile(self, mode: str) -> None:
        """On a batch made without the loader, whose thread must not use the device while a graph is recorded."""
        loader = self._loaders["train"]
        batch = self._as_input(loader.collate_fn([loader.dataset[index] for index in range(self.recipe.batch)]))
        self.objective = torch.compile(self.loss, mode=mode, dynamic=False)
        for _ in range(RECORDING_STEPS if mode == "reduce-overhead" else 1):
            self.step(*batch)
        self.restart(0)
        graphed = mode == "reduce-overhead" and not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
        self.facts |= {"compiled": True, "graphed": graphed}
