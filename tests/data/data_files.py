"""Generated datasets for the tests, and the shortest way from their files to a cache."""

import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from lightseg.data.prepare import prepare
from lightseg.errors import LightsegError
from lightseg.study.datasets import resolve_dataset

HEIGHT, WIDTH = 40, 56
SHAPE = (12, 14, 10)


def texture(seed, shape=(HEIGHT, WIDTH)):
    coarse = np.random.default_rng(seed).integers(0, 256, (20, 20), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BICUBIC))


def lesion(shape=(HEIGHT, WIDTH)):
    """A disc that is off centre on both axes, so that a flip or a turn shows."""
    rows, columns = np.indices(shape)
    return ((rows - 14) ** 2 + (columns - 18) ** 2 < 100).astype(np.uint8)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def pictures(root, names="abc", mask=None, first=0):
    for seed, name in enumerate(names, first):
        save(root / "images" / f"{name}.png", texture(seed))
        save(root / "masks" / f"{name}.png", lesion() * 255 if mask is None else mask)
    return root


def voxels(seed, shape=SHAPE):
    return np.random.default_rng(seed).uniform(50, 150, shape).astype(np.float32)


def organ(values=(1, 2), shape=SHAPE):
    label = np.zeros(shape, np.uint8)
    for index, value in enumerate(values):
        label[2 + 2 * index : 4 + 2 * index, 2:8, 2:6] = value
    return label


def save_volume(path, array, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(array, np.eye(4) if affine is None else affine), path)
    return path


def volumes(root, names="abc"):
    for seed, name in enumerate(names):
        save_volume(root / "images" / f"{name}.nii.gz", voxels(seed))
        save_volume(root / "masks" / f"{name}.nii.gz", organ())
    return root


def zipped(root, path, top=""):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(root.rglob("*.*"), reverse=True):
            archive.write(file, top + str(file.relative_to(root)))
    return path


def results_beside(root):
    return Path(root).with_name("results")


def resolved(root, name="own", folds=None, **given):
    if not given.keys() & {"images", "manifest"}:
        given["path"] = str(root)
    return resolve_dataset(name, given, root, folds, results_beside(root))


def prepared(root, size=(HEIGHT, WIDTH), **given):
    return prepare(resolved(root, **given), size, results_beside(root), 2)


def refusal(root, **given):
    with pytest.raises(LightsegError) as caught:
        prepared(root, **given)
    return str(caught.value)
