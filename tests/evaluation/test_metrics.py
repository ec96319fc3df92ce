import math

import numpy as np
import pytest
from scipy import ndimage

from lightseg.evaluation.metrics import compare
from lightseg.records.overlap import dice, iou

LESION = {"lesion": (1,)}


def match(prediction, reference, spacing=None, tolerance=1.0):
    return compare(prediction, reference, LESION, spacing or (1,) * reference.ndim, tolerance)["lesion"]


def blobs(generator, shape, smoothness, share):
    field = ndimage.gaussian_filter(generator.normal(size=shape), smoothness)
    return (field >= np.quantile(field, 1 - share)).astype(np.uint8)


def assert_equals_monai(prediction, reference, spacing, tolerance):
    import torch
    from monai import metrics

    pair = [torch.from_numpy(np.ascontiguousarray(mask))[None, None] for mask in (prediction, reference)]
    ours = match(prediction, reference, spacing, tolerance)
    hd95 = metrics.compute_hausdorff_distance(*pair, include_background=True, percentile=95, spacing=spacing)
    surface_dice = metrics.compute_surface_dice(*pair, [tolerance], include_background=True, spacing=spacing)
    # With an older torch, MONAI finds the percentile's rank in float32.
    assert ours.hd95 == pytest.approx(hd95.item(), rel=1e-6 if torch.__version__ >= "2.14" else 1e-5, abs=1e-6)
    assert ours.surface_dice == pytest.approx(surface_dice.item(), abs=1e-6)
    assert dice(*ours[:3]) == pytest.approx(metrics.compute_dice(*pair).item(), abs=1e-6)
    assert iou(*ours[:3]) == pytest.approx(metrics.compute_iou(*pair).item(), abs=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(40))
def test_metrics_equal_monais_on_random_shapes_and_spacings(seed):
    generator = np.random.default_rng(seed)
    axes = 2 + seed % 2
    shape = generator.integers(2, 70 if axes == 2 else 28, axes)
    spacing = generator.uniform(0.3, 4, axes).tolist() if seed % 3 else [1.0] * axes
    masks = [blobs(generator, shape, generator.uniform(0.5, 4), generator.uniform(0.02, 0.7)) for _ in range(2)]
    if seed % 5 == 0:
        masks = [np.asfortranarray(mask) for mask in masks]
    assert_equals_monai(*masks, spacing, float(generator.integers(1, 4)))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_speckled_prediction_equals_monais():
    generator = np.random.default_rng(0)
    shape = (44, 40, 42)
    assert_equals_monai(blobs(generator, shape, 0, 0.2), blobs(generator, shape, 5, 0.1), [0.7, 1.1, 2.5], 2.0)


def test_the_check_value_of_the_brats_protocol():
    reference = np.zeros((24, 24, 24), np.uint8)
    for label, low in (2, 4), (1, 8), (4, 10):
        reference[(slice(low, 24 - low),) * 3] = label
    regions = {"ET": (4,), "TC": (1, 4), "WT": (1, 2, 4)}
    matches = compare(np.roll(reference, (2, 1), (0, 1)), reference, regions, (1, 1, 1)).values()
    assert np.mean([dice(*found[:3]) for found in matches]) == pytest.approx(0.617188, abs=1e-6)
    assert np.mean([found.surface_dice for found in matches]) == pytest.approx(0.679289, abs=1e-6)


def test_pooled_dice_hides_a_missed_small_lesion():
    large, small = np.zeros((2, 100, 100), np.uint8)
    large[:70, :70], small[:10, :20] = 1, 1
    counts = np.array([match(large, large)[:3], match(small * 0, small)[:3]])
    assert dice(*counts.T).mean() == pytest.approx(0.500)
    assert dice(*counts.sum(0)) == pytest.approx(0.980)


def test_empty_masks_have_stated_scores():
    empty = np.zeros((30, 20), np.uint8)
    spot = empty.copy()
    spot[3, 4] = 1
    assert match(empty, empty, (1, 2)) == (0, 0, 0, 0, 1)
    assert match(spot, empty, (1, 2)) == (0, 1, 0, 50, 0)
    assert match(empty, spot, (1, 2)) == (0, 0, 1, 50, 0)
    assert dice([0, 0], [0, 1], [0, 0]).tolist() == iou([0, 0], [0, 1], [0, 0]).tolist() == [1, 0]


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_slab_moved_by_two_thick_slices_is_ten_millimetres_off(order):
    reference = np.zeros((60, 60, 16), np.uint8)
    reference[5:55, 5:55, 4:10] = 1
    pair = [np.asarray(mask, order=order) for mask in (np.roll(reference, 2, 2), reference)]
    assert match(*pair, (1, 1, 5)).hd95 == 10


def test_single_pixels_are_their_own_surface():
    prediction, reference = np.zeros((2, 9, 9), np.uint8)
    prediction[1, 1], reference[3, 4] = 1, 1
    assert match(prediction, reference).hd95 == pytest.approx(math.sqrt(13))


def test_rounding_in_a_files_spacing_does_not_move_neighbours_out_of_tolerance():
    reference = np.zeros((12, 12), np.uint8)
    reference[3:8, 3:8] = 1
    assert match(np.roll(reference, 1, 0), reference, (1.0000001, 1.0000001)).surface_dice == 1
