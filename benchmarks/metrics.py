"""HD95 and surface Dice of one BraTS case, ours beside MONAI's, on one core.

    python benchmarks/metrics.py BraTS2021_00000_seg.nii.gz

The prediction is the reference, moved and with a few stray blobs.
"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import monai
import nibabel
import numpy as np
import torch

from lightseg.evaluation.device import device_name
from lightseg.evaluation.metrics import compare

REGIONS = {"ET": (4,), "TC": (1, 4), "WT": (1, 2, 4)}


def plausible_prediction(reference: np.ndarray) -> np.ndarray:
    prediction = np.roll(reference, (2, 1), (0, 1))
    for corner in np.random.default_rng(0).integers(40, 120, (3, 3)):
        prediction[tuple(slice(start, start + 4) for start in corner)] = 2
    return prediction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path, help="a BraTS segmentation")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", FutureWarning)

    image = nibabel.load(arguments.labels)
    reference, spacing = np.ascontiguousarray(image.dataobj, np.uint8), list(map(float, image.header.get_zooms()))
    prediction = plausible_prediction(reference)
    # MONAI is handed its one-hot regions ready-made; ours builds them, and counts the overlap too, on the clock.
    pair = [
        torch.from_numpy(np.stack([np.isin(mask, labels) for labels in REGIONS.values()]))[None]
        for mask in (prediction, reference)
    ]

    def ours() -> np.ndarray:
        return np.array([match[3:] for match in compare(prediction, reference, REGIONS, spacing).values()])

    def theirs() -> np.ndarray:
        settings = {"include_background": True, "spacing": spacing}
        hd95 = monai.metrics.compute_hausdorff_distance(*pair, percentile=95, **settings)
        return torch.cat([hd95, monai.metrics.compute_surface_dice(*pair, [1.0] * 3, **settings)]).numpy().T

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-6)
    times: dict[str, list[float]] = {"lightseg": [], f"MONAI {monai.__version__}": []}
    for _ in range(arguments.repeats):
        for seconds, way in zip(times.values(), (ours, theirs), strict=True):
            start = time.process_time()
            way()
            seconds.append(time.process_time() - start)
    print(f"{device_name(torch.device('cpu'))}; CPU time, median (range) of {arguments.repeats}; the values agree")
    for name, seconds in times.items():
        print(f"{name}: {statistics.median(seconds):.3f} s ({min(seconds):.3f} to {max(seconds):.3f})")
    fast, slow = map(statistics.median, times.values())
    print(f"Ratio: {slow / fast:.1f}×")


if __name__ == "__main__":
    main()
