"""The files that every contender starts from: JPEGs like Kvasir-SEG's, and volumes of BraTS's size."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import nibabel
import numpy as np

from benchmarks.training.work import Work
from lightseg.errors import LightsegError
from lightseg.study.storage import cores, list_files

# Width × height and share. As in Kvasir-SEG, an image has 0.35 megapixels and 40 kB on average.
PICTURE_SIZES = {(622, 530): 0.73, (570, 530): 0.22, (500, 450): 0.02, (1280, 1024): 0.03}
VOLUME = (240, 240, 155)
BRAIN = (70, 86, 69)  # half-axes
CHANNELS = 4


def write_files(work: Work, archive: Path | None = None) -> None:
    """`archive` is Kvasir-SEG, to use in place of generated pictures."""
    if work.data.exists():
        return
    for kind in "images", "masks":
        (work.data / kind).mkdir(parents=True)
    names = [name for part in work.split().values() for name in part]
    if archive and work.axes == 2:
        _unpack(archive, work.data, names)
        return
    write = write_picture if work.axes == 2 else _write_volume
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda name, seed: write(work.data, name, np.random.default_rng(seed)), names, range(len(names))))


def _unpack(archive: Path, folder: Path, names: list[str]) -> None:
    files = list_files(archive)
    for kind in "images", "masks":
        found = [file for file in files if Path(file.name).match(f"{kind}/*.jpg")]
        if len(found) < len(names):
            raise LightsegError(f"{archive} has {len(found)} files {kind}/*.jpg, not {len(names)}. Give Kvasir-SEG.")
        for name, file in zip(names, found, strict=False):
            (folder / kind / f"{name}.jpg").write_bytes(file.read())


def write_picture(folder: Path, name: str, random: np.random.Generator) -> None:
    size = random.choice(list(PICTURE_SIZES), p=list(PICTURE_SIZES.values()))

    def texture(grain: int, strength: int) -> np.ndarray:
        coarse = random.integers(strength, size=(*size[::-1] // grain, 3), dtype=np.uint8)
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    mask = np.zeros((*size[::-1], 3), np.uint8)
    centre, half_axes = ((size * random.uniform(*span, 2)).astype(int) for span in ((0.3, 0.7), (0.1, 0.3)))
    cv2.ellipse(mask, centre, half_axes, random.uniform(0, 180), 0, 360, (255, 255, 255), cv2.FILLED)
    image = cv2.add(cv2.add(texture(60, 150), texture(3, 24)), mask // 4)
    cv2.imwrite(str(folder / "images" / f"{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 75])
    cv2.imwrite(str(folder / "masks" / f"{name}.jpg"), mask, [cv2.IMWRITE_JPEG_QUALITY, 95])


def _write_volume(folder: Path, name: str, random: np.random.Generator) -> None:
    def distance(centre: np.ndarray, half_axes: tuple[int, ...]) -> np.ndarray:
        axes = zip(np.indices(VOLUME, np.float32, sparse=True), centre.tolist(), half_axes, strict=True)
        return np.asarray(sum(((at - middle) / half) ** 2 for at, middle, half in axes))

    middle = np.divide(VOLUME, 2)
    tumour = distance(middle + random.uniform(-20, 20, 3), (28, 32, 26))
    labels = np.digitize(tumour, (1, 0.5, 0.2)).astype(np.uint8)
    image = random.integers(300, 700, (*VOLUME, CHANNELS), np.int16) + np.int16(200) * labels[..., None]
    image *= (distance(middle, BRAIN) < 1)[..., None]
    for kind, array in ("images", image), ("masks", labels):
        nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), folder / kind / f"{name}.nii")
