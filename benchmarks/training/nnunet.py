"""nnU-Net's own trainer, from the package `nnunetv2`, which lightseg does not install.

It keeps its defaults: float16, compiling, twelve loader processes, and its augmentation, which is richer than ours.
Only its planning is replaced, by the network, patch and batch that lightseg trains.
"""

import json
import multiprocessing
import os
import signal
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from benchmarks.training.ours import prepared_study
from benchmarks.training.work import Work
from lightseg.data.cache import Cache
from lightseg.study.runs import Configuration
from lightseg.training.schedule import Schedule

DATASET = "Dataset001_Benchmark"
CONFIGURATION = "3d_fullres"
# nnU-Net imports these for image files and for its cascade. They are large, and may be left uninstalled.
NEVER_CALLED = ("SimpleITK", "cc3d")


class NnUNet:
    def __init__(self, work: Work) -> None:
        self.facts: dict[str, Any] = {"nnunetv2": metadata.version("nnunetv2")}
        os.environ |= {f"nnUNet_{kind}": str(work.home / kind) for kind in ("raw", "preprocessed", "results")}
        sys.modules.update({name: ModuleType(name) for name in NEVER_CALLED if not find_spec(name)})
        from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

        cell, prepared, _ = prepared_study(work)
        cases, data = prepared.split(None).train, prepared.cache.preprocessing
        _convert(prepared.cache, cases, work.size, work.home / "preprocessed" / DATASET)
        described = {
            "labels": {name: index for index, name in enumerate(("background", *data.classes[1:]))},
            "channel_names": dict.fromkeys(map(str, range(data.channels)), "MRI"),
        }
        multiprocessing.set_start_method("fork", force=True)
        torch.backends.cudnn.benchmark = True
        if work.device == "cuda":  # as nnUNetv2_train does
            torch.set_num_threads(1)
        self._steps_per_epoch = Schedule(cell.recipe, len(cases)).steps_per_epoch
        plans = _plans(cell, data.channels)
        self._trainer = nnUNetTrainer(plans, CONFIGURATION, "all", described, torch.device(work.device))
        self._trainer.on_train_start()
        self._trainer.on_train_epoch_start()
        self.facts["params"] = sum(parameter.numel() for parameter in self._trainer.network.parameters())

    def train(self, epochs: int) -> int:
        trainer = self._trainer
        # Between rounds its loaders are paused, or they would get ahead on the next contender's cores.
        _signal_loaders(signal.SIGCONT)
        steps = range(epochs * self._steps_per_epoch)
        losses = [trainer.train_step(next(trainer.dataloader_train))["loss"] for _ in steps]
        _signal_loaders(signal.SIGSTOP)
        self.facts["loss"] = float(np.mean(losses))
        return len(losses)


def _signal_loaders(number: int) -> None:
    for loader in multiprocessing.active_children():
        assert loader.pid
        os.kill(loader.pid, number)


def _convert(cache: Cache, cases: list[str], patch: tuple[int, ...], folder: Path) -> None:
    """Our cropped, normalised volumes, stored as nnU-Net's preprocessing stores them."""
    from nnunetv2.training.dataloading.nnunet_dataset import comp_blosc2_params, nnUNetDatasetBlosc2

    (folder / CONFIGURATION).mkdir(parents=True)
    (folder / "dataset_fingerprint.json").write_text(json.dumps({}))
    for case in cases:
        image, labels = cache.image(case).astype(np.float32), cache.label(case)[None].astype(np.int16)
        labels[0, ~image.any(0)] = -1
        voxels = {index: np.pad(found, ((0, 0), (1, 0))) for index, found in enumerate(cache.foreground(case), 1)}
        (blocks, chunks), (label_blocks, label_chunks) = (
            comp_blosc2_params(array.shape, patch, array.itemsize) for array in (image, labels)
        )
        path, about = str(folder / CONFIGURATION / case), {"class_locations": voxels}
        nnUNetDatasetBlosc2.save_case(image, labels, about, path, chunks, blocks, label_chunks, label_blocks)


def _plans(cell: Configuration, channels: int) -> dict[str, Any]:
    widths = cell.network.options["widths"]
    levels = len(widths)
    network = {
        "n_stages": levels,
        "features_per_stage": widths,
        "conv_op": "torch.nn.Conv3d",
        "kernel_sizes": [[3] * 3] * levels,
        "strides": [[1] * 3] + [[2] * 3] * (levels - 1),
        "n_conv_per_stage": [2] * levels,
        "n_conv_per_stage_decoder": [2] * (levels - 1),
        "conv_bias": True,
        "norm_op": "torch.nn.InstanceNorm3d",
        "norm_op_kwargs": {"eps": 1e-5, "affine": True},
        "nonlin": "torch.nn.LeakyReLU",
        "nonlin_kwargs": {"inplace": True},
    }
    configuration = {
        "data_identifier": CONFIGURATION,
        "batch_size": cell.recipe.batch,
        "patch_size": cell.recipe.size,
        "batch_dice": True,
        "use_mask_for_norm": [True] * channels,
        "architecture": {
            "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
            "arch_kwargs": network,
            "_kw_requires_import": ["conv_op", "norm_op", "nonlin"],
        },
    }
    names = {"dataset_name": DATASET, "plans_name": "plans", "label_manager": "LabelManager"}
    return names | {"continue_training": False, "configurations": {CONFIGURATION: configuration}}
