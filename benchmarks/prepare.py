"""Preparing data: beside MONAI's CacheDataset on the same files and cores, and at growing sizes.

python benchmarks/prepare.py versus kvasir-seg.zip hippocampus.zip brats-2mm.zip
python benchmarks/prepare.py scale 3000 30000
"""

import argparse
import io
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from lightseg.data import cache_writer, splits  # noqa: F401 (no contender's imports are timed)
from lightseg.data.prepare import Prepared, prepare
from lightseg.study.data_of import datasets_of
from lightseg.study.datasets import Dataset
from lightseg.study.layouts import find_cases
from lightseg.study.storage import cores

SIZE = (256, 256)


def with_lightseg(path: Path, results: Path, size: tuple[int, int] = SIZE) -> Prepared:
    """Everything: hashing the files, validating, caching on disk, finding duplicates and splitting."""
    (dataset,) = datasets_of(str(path), results)
    return prepare(dataset, size, results, cores())


def monai_loader(dataset: Dataset) -> Callable[[], object]:
    """Only loading and caching in memory."""
    import torch
    from monai import transforms
    from monai.data import CacheDataset

    torch.set_num_threads(1)  # The workers are the parallelism, as in lightseg.
    cases = find_cases(dataset.sources[0]).cases
    rows = [{"image": [file.path for file in case.images], "label": case.masks[0].path} for case in cases]
    both = ["image", "label"]
    steps = [transforms.LoadImaged(both, ensure_channel_first=True)]
    if dataset.axes == 2:
        steps += [transforms.Resized(both, SIZE, mode=["bilinear", "nearest"])]
    else:
        steps += [
            transforms.CropForegroundd(both, "image"),
            transforms.NormalizeIntensityd("image", nonzero=True, channel_wise=True),
        ]
    return partial(CacheDataset, rows, transforms.Compose(steps), num_workers=cores(), progress=False)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def versus(path: Path, scratch: Path, repeats: int) -> None:
    folder = path
    if path.is_file():  # MONAI cannot read from an archive.
        shutil.unpack_archive(path, folder := scratch / "files")
    monai = monai_loader(datasets_of(str(folder), scratch / "listing")[0])
    rounds = [(timed(partial(with_lightseg, folder, scratch / str(n))), timed(monai)) for n in range(repeats)]
    ours, theirs = np.min(rounds, axis=0)
    for clock, own, other in zip(("wall", "CPU"), ours, theirs, strict=True):
        print(f"{path.name}, {clock}: lightseg {own:.2f} s, MONAI {other:.2f} s, {other / own:.1f}×")


def scale(count: int, scratch: Path) -> None:
    """Random 128² JPEGs, of which every hundredth repeats the one before."""
    random, label, mask = np.random.default_rng(0), np.zeros((128, 128), np.uint8), io.BytesIO()
    label[40:80, 30:90] = 255
    Image.fromarray(label).save(mask, "PNG")
    with zipfile.ZipFile(scratch / "many.zip", "w") as archive:
        for number in range(count):
            if number % 100 != 99:
                image = io.BytesIO()
                Image.fromarray(random.integers(0, 256, (24, 24, 3), np.uint8)).resize((128, 128)).save(image, "JPEG")
            archive.writestr(f"images/{number}.jpg", image.getvalue())
            archive.writestr(f"masks/{number}.png", mask.getvalue())
    made = []
    wall, cpu = timed(lambda: made.append(with_lightseg(scratch / "many.zip", scratch / "results", (128, 128))))
    copies = count - len(set(made[0].split(None).groups.values()))
    # Not getrusage: its peak includes that of the process that started this one.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(f"{count} images: {wall:.1f} s, CPU {cpu:.1f} s, peak {peak:.0f} MB, {copies} of {count // 100} copies found")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["versus", "scale"])
    parser.add_argument("inputs", nargs="+", help="folders or archives, or numbers of images in rising order")
    parser.add_argument("--repeats", type=int, default=2, help="the best counts")
    asked = parser.parse_args()
    for given in asked.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            if asked.kind == "versus":
                versus(Path(given), Path(scratch), asked.repeats)
            else:
                scale(int(given), Path(scratch))
