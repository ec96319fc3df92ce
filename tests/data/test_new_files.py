"""New inputs are read as the training data was, and masks go back to their geometry."""

import nibabel as nib
import numpy as np
import pytest
from data_files import lesion, organ, pictures, prepared, save, save_volume, texture, volumes, voxels
from PIL import Image

from lightseg.data.cache import Preprocessing
from lightseg.data.files import find_inputs, load_input, pair_masks, read_predictions
from lightseg.errors import LightsegError

OBLIQUE = np.array([[0, 0.1, -2, 30], [1.5, 0, 0, -7], [0, -1, -0.2, 12], [0, 0, 0, 1]])


@pytest.mark.parametrize("colour", [255, 1, (255, 0, 0)])
def test_a_picture_and_its_mask_make_the_round_trip(root, colour):
    mask = np.multiply.outer(lesion(), colour).astype(np.uint8)
    cache = prepared(pictures(root, mask=mask), size=(16, 16)).cache
    new = load_input(find_inputs([root / "images"], cache.preprocessing)["b"], cache.preprocessing)
    assert np.array_equal(new.image, cache.image("b")) and new.placement == cache.placements["b"]
    new.write_mask(cache.reference("b"), root / f"out{new.suffix}")
    assert np.array_equal(Image.open(root / "out.png"), mask)


def test_a_volume_and_its_mask_make_the_round_trip(root):
    save_volume(volumes(root) / "images" / "b.nii.gz", voxels(1), OBLIQUE)
    save_volume(root / "masks" / "b.nii.gz", label := organ((1, 2, 4)), OBLIQUE)
    cache = prepared(root).cache
    new = load_input(find_inputs([root / "images" / "b.nii.gz"], cache.preprocessing)["b"], cache.preprocessing)
    assert np.array_equal(new.image, cache.image("b")) and new.placement == cache.placements["b"]
    new.write_mask(cache.reference("b"), root / "out" / f"b{new.suffix}")
    written = nib.load(root / "out" / "b.nii.gz")
    assert np.array_equal(written.dataobj, label) and np.allclose(written.affine, OBLIQUE)
    assert np.array_equal(read_predictions(root / "out", cache, ["b"])("b"), cache.reference("b"))


@pytest.mark.parametrize(
    ("channels", "names", "cases"),
    [
        (2, "a_0000 a_0001 b_0000 b_0001", {"a": 2, "b": 2}),
        (1, "a_0000 b_0000", {"a": 1, "b": 1}),
        (1, "scan_0000 scan_0001", {"scan_0000": 1, "scan_0001": 1}),
        (4, "a_t1 a_t1ce a_t2 a_flair a_seg", {"a": 4}),
        (1, "a a_mask", {"a": 1}),
    ],
)
def test_inputs_are_grouped_into_cases(root, channels, names, cases):
    for name in names.split():
        save_volume(root / f"{name}.nii.gz", voxels(0))
    found = find_inputs([root], Preprocessing(axes=3, channels=channels, classes=("no", "yes"), regions={}))
    assert {case: len(files) for case, files in found.items()} == cases


def test_masks_pair_by_identifier_and_strays_are_named(root):
    for name in "made/a", "made/b_mask", "true/a_segmentation", "true/b":
        save(root / f"{name}.png", lesion())
    pairs = pair_masks(root / "made", root / "true")
    assert [pair.references[0].name for pair in pairs.values()] == ["true/a_segmentation.png", "true/b.png"]
    save(root / "made" / "c.png", lesion())
    save(root / "true" / "d.png", lesion())
    with pytest.raises(LightsegError, match=r"(?s)d.png has no prediction.*c.png has no reference"):
        pair_masks(root / "made", root / "true")


def test_another_tool_s_masks_may_use_any_binary_value_but_no_other_size(root):
    cache = prepared(pictures(root)).cache
    save(root / "out" / "a.png", lesion())
    save(root / "out" / "b.png", texture(0, (8, 8)) // 128)
    read = read_predictions(root / "out", cache, ["a", "b"])
    assert np.array_equal(read("a"), lesion())
    with pytest.raises(LightsegError, match="is 8×8"):
        read("b")
    with pytest.raises(LightsegError, match="no prediction for c"):
        read_predictions(root / "out", cache, ["c"])
