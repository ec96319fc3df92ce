"""NIfTI files as users really save them, and what the cache makes of them."""

import gzip

import nibabel as nib
import numpy as np
import pytest
import torch
from data_files import SHAPE, organ, prepared, refusal, save, save_volume, texture, volumes, voxels

from lightseg.data.normalising import linear


def mirrored(side=SHAPE[0]):
    affine = np.diag([-1.0, 1, 1, 1])
    affine[0, 3] = side - 1
    return affine


def test_affines_that_differ_by_rounding_are_accepted(root):
    save_volume(
        volumes(root) / "masks" / "a.nii.gz", organ(), np.eye(4) + np.eye(4, k=3) * 1e-7 + np.eye(4, k=1) * 1e-7
    )
    assert np.array_equal(prepared(root).cache.reference("a"), organ())


def test_a_label_stored_along_other_axes_is_turned_exactly(root):
    save_volume(volumes(root) / "masks" / "a.nii.gz", organ()[::-1], mirrored())
    save_volume(root / "masks" / "b.nii.gz", organ().transpose(2, 0, 1), np.eye(4)[:, [2, 0, 1, 3]])
    cache = prepared(root).cache
    assert np.array_equal(cache.reference("a"), organ()) and np.array_equal(cache.reference("b"), organ())


@pytest.mark.parametrize(("affine", "distance"), [(np.diag([-1, 1, 1, 1]), 11), (np.eye(4) + 5 * np.eye(4, k=3), 5)])
def test_a_label_that_lies_elsewhere_is_refused(root, affine, distance):
    save_volume(volumes(root) / "masks" / "a.nii.gz", organ(), affine)
    assert "masks/a.nii.gz" in (message := refusal(root)) and f"{distance} mm apart" in message


def test_a_volume_is_the_same_along_any_axes(root):
    image = voxels(0)
    image[:3], image[:, -1], image[..., :2] = 0, 0, 0
    affine = (mirrored() @ np.diag([1, 2, 1, 1]))[:, [1, 2, 0, 3]]
    save_volume(volumes(root) / "images" / "a.nii.gz", image, np.diag([1, 2, 1, 1]))
    save_volume(root / "masks" / "a.nii.gz", organ(), np.diag([1, 2, 1, 1]))
    save_volume(root / "images" / "b.nii.gz", image[::-1].transpose(1, 2, 0), affine)
    save_volume(root / "masks" / "b.nii.gz", organ()[::-1].transpose(1, 2, 0), affine)
    cache = prepared(root, spacing=[1, 1, 1]).cache
    assert cache.placements["a"] == cache.placements["b"]
    assert (cache.placements["a"].box, cache.placements["a"].shape) == (((3, 12), (0, 13), (2, 10)), (9, 26, 8))
    assert np.allclose(cache.image("a"), cache.image("b"), atol=2e-3)
    assert np.array_equal(cache.label("b"), organ()[3:, :13, 2:].repeat(2, 1))


def test_float_labels_and_channels_last_are_read(root):
    for seed, case in enumerate("abc"):
        save_volume(root / "images" / f"{case}.nii", np.stack([voxels(seed), voxels(seed + 10)], -1))
        save_volume(root / "masks" / f"{case}.nii.gz", organ().astype(np.float32))
    cache = prepared(root).cache
    second = voxels(10)
    assert cache.image("a").dtype == np.float16 and cache.image("a").shape == (2, *SHAPE)
    assert np.allclose(cache.image("a")[1], (second - second.mean()) / second.std(), atol=2e-3)
    assert np.array_equal(cache.reference("a"), organ())


def test_other_kinds_of_nifti_give_the_same_case(root):
    image = voxels(0).round()
    save_volume(volumes(root, "abcdef") / "images" / "a.nii.gz", image)
    nib.save(nib.Nifti2Image(image, np.eye(4)), root / "images" / "b.nii.gz")
    swapped = nib.Nifti1Image(image, np.eye(4), nib.Nifti1Header(endianness=">"), dtype=">i2")  # with a slope
    nib.save(swapped, root / "images" / "c.nii.gz")
    (root / "images" / "d.nii.gz").write_bytes(gzip.decompress((root / "images" / "a.nii.gz").read_bytes()))
    metres = nib.Nifti1Image(image[..., None], np.diag([1e-3, 1e-3, 1e-3, 1]))
    metres.header.set_xyzt_units("meter")
    nib.save(metres, root / "images" / "e.nii.gz")
    cache = prepared(root).cache
    for case in "bcde":
        assert cache.placements[case] == cache.placements["a"]
        assert np.allclose(cache.image(case), cache.image("a"), atol=2e-3)


def test_bad_volumes_are_refused_by_name_at_once(root):
    volumes(root, "abcdefghi")
    spoilt = voxels(0)
    spoilt[3, 3, 3] = np.nan
    save_volume(root / "images" / "a.nii.gz", spoilt)
    save_volume(root / "masks" / "b.nii.gz", organ() / np.float32(2))
    save_volume(root / "masks" / "c.nii.gz", organ()[1:])
    (root / "images" / "d.nii.gz").write_bytes((root / "images" / "d.nii.gz").read_bytes()[:-900])
    (root / "images" / "e.nii.gz").write_text("<html>")
    save_volume(root / "images" / "f.nii.gz", voxels(0, (*SHAPE, 2)))
    flipped = bytearray((root / "images" / "g.nii.gz").read_bytes())
    flipped[-6] ^= 1  # in the checksum
    (root / "images" / "g.nii.gz").write_bytes(flipped)
    save(root / "images" / "j.png", texture(0))
    save(root / "masks" / "j.png", texture(0) // 255)
    expected = ["a.nii.gz holds NaN", "b.nii.gz holds 0.5", "c.nii.gz is 11×14×10", "d.nii.gz is damaged"]
    expected += ["e.nii.gz is damaged", "f.nii.gz has 2 channels", "g.nii.gz is damaged", "j.png is 2D"]
    for line, part in zip(refusal(root).splitlines(), expected, strict=True):
        assert part in line


def test_a_volume_past_the_limit_is_refused_from_its_header(root):
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (volumes(root) / "images" / "a.nii.gz").write_bytes(header.binaryblock)
    assert "a.nii.gz must have between 1 and 1,073,741,824 voxels" in refusal(root)


def test_constant_images_give_no_nan_and_a_silhouette_survives(root):
    save_volume(volumes(root) / "images" / "a.nii.gz", np.full(SHAPE, 7, np.int16))
    save_volume(root / "images" / "b.nii.gz", np.zeros(SHAPE, np.int16))
    save_volume(root / "images" / "c.nii.gz", organ((1, 1)))
    cache = prepared(root).cache
    assert not cache.image("a").any() and not cache.image("b").any()
    assert np.array_equal(cache.image("c")[0] > 0, organ() > 0)


def test_the_body_is_standardised_and_its_background_stays_zero(root):
    image = (voxels(0) * 200).astype(np.int16)
    image[:4], image[4:6, :5] = 0, 0
    save_volume(volumes(root) / "images" / "a.nii.gz", image)
    cache = prepared(root).cache
    cached, body = cache.image("a")[0].astype(float), image[4:] != 0
    assert not cached[~body].any()
    assert (cached[body].mean(), cached[body].std()) == pytest.approx((0, 1), abs=1e-3)
    assert np.array_equal(cache.reference("a"), organ())  # with the voxels outside the box


def test_a_window_puts_every_scan_on_one_scale(root):
    image = np.full(SHAPE, 100, np.int16)
    image[0, 0, :4] = -3000, -100, 0, 2000
    save_volume(volumes(root) / "images" / "a.nii.gz", image)
    assert prepared(root, window=[-100, 300]).cache.image("a")[0, 0, 0, :5].tolist() == [-2, -2, -1, 2, 0]


def test_volumes_are_resampled_to_the_median_spacing_and_keep_their_reference(root):
    thick = np.diag([1, 1, 3, 1])
    save_volume(volumes(root) / "images" / "a.nii.gz", voxels(0), thick)
    save_volume(root / "masks" / "a.nii.gz", organ(), thick)
    cache = prepared(root).cache
    assert cache.preprocessing.spacing == (1, 1, 1) and cache.placements["a"].original_spacing == (1, 1, 3)
    assert np.array_equal(cache.label("a"), organ().repeat(3, 2)) and np.array_equal(cache.reference("a"), organ())


def test_resampling_is_torch_s_so_that_predictions_return_to_their_place():
    theirs = torch.nn.functional.interpolate(torch.from_numpy(voxels(0))[None, None], (7, 14, 23), mode="trilinear")
    assert np.allclose(linear(voxels(0), (7, 14, 23)), theirs[0, 0], atol=1e-3)


def test_foreground_lists_voxels_of_each_class(root):
    cache = prepared(volumes(root)).cache
    assert [set(cache.label("a")[tuple(own.T)]) for own in cache.foreground("a")] == [{1}, {2}]
    assert [len(own) for own in cache.foreground("a")] == [48, 48]


@pytest.mark.parametrize(
    ("labels", "lateral"),
    [(None, True), ({"kidney_left": 1, "kidney_right": 2}, True), ({"liver": 1, "tumour": 2}, False)],
)
def test_flips_are_ruled_out_where_classes_may_be_sides(root, labels, lateral):
    assert prepared(volumes(root), **({"labels": labels} if labels else {})).cache.preprocessing.lateral is lateral


def test_regions_overlap(root):
    given = {"labels": {"liver": 1, "tumour": 2}, "regions": {"whole": ["liver", "tumour"], "tumour": 2}}
    assert prepared(volumes(root), **given).cache.preprocessing.regions == {"whole": (1, 2), "tumour": (2,)}
    assert "Did you mean 'tumour'" in refusal(root, labels=given["labels"], regions={"whole": ["tumor"]})
