import os
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import torch
from evaluation.weights_files import BRIGHT, preprocessing_for, write_copying_weights, write_weights
from PIL import Image
from typer.testing import CliRunner

import lightseg
from lightseg.cli.main import app
from lightseg.errors import LightsegError
from lightseg.evaluation.device import cpu_threads

# Axes in another order, one reversed, with thick slices and an offset.
AFFINE = np.array([[0, 0, 2.0, 5], [-1, 0, 0, 30], [0, 1, 0, -7], [0, 0, 0, 1]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    return tmp_path


@pytest.fixture
def flat(folder):
    return write_copying_weights(folder / "flat.safetensors", values=(0, 255))


def predict(*words):
    words = ["predict", *map(str, words), "--create", BRIGHT, "--device", "cpu"]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def corner(height=250, width=333):
    """Bright at the top left."""
    picture = np.zeros((height, width), np.uint8)
    picture[: height // 2, : width // 4] = 255
    return picture


def save(name, picture=None, **options):
    Image.fromarray(corner() if picture is None else picture).save(name, **options)


def read(name):
    return np.asarray(Image.open(name))


def assert_near(mask, expected):
    assert mask.shape == expected.shape
    assert np.mean((mask > 0) != (expected > 0)) < 0.005


def rod():
    volume = np.zeros((35, 51, 35), np.float32)
    volume[2:30, 4:50, 1:33] = 1
    volume[5:12, 10:40, 20:28] = 9
    return volume


def test_masks_have_each_inputs_stem_size_and_the_training_masks_values(flat):
    save("in/a [1].é.JPG")
    save("in/=1+1.tif", corner(64, 40).astype(np.uint16) * 257)
    exif = Image.Exif()
    exif[274] = 6
    save("in/turned.jpg", np.rot90(corner()), exif=exif)
    Path("in/._a.png").write_text("litter")
    assert "3 masks" in predict(flat, "in", "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["=1+1.png", "a [1].é.png", "turned.png"]
    for name, expected in ("a [1].é", corner()), ("=1+1", corner(64, 40)), ("turned", corner()):
        assert_near(read(f"out/{name}.png"), expected)
    assert np.unique(read("out/turned.png")).tolist() == [0, 255]


def test_a_volumes_results_lie_on_its_own_grid(folder):
    weights = write_copying_weights(folder / "w.safetensors", (16, 16, 16), 1, {"level": 1.5}, values=(0, 4))
    nib.save(nib.Nifti1Image(rod(), AFFINE), "in/scan.nii")
    predict(weights, "in", "--out", "out", "--probabilities", "--overlays")
    mask, shares = nib.load("out/scan.nii.gz"), nib.load("out/probabilities/scan.nii.gz")
    assert np.array_equal(mask.affine, AFFINE) and np.array_equal(shares.affine, AFFINE)
    assert np.array_equal(mask.dataobj, 4 * (rod() == 9))
    assert np.array_equal(shares.get_fdata().argmax(-1), rod() == 9)
    np.testing.assert_allclose(shares.get_fdata().sum(-1), 1, atol=1e-6)
    assert (np.ptp(read("out/overlays/scan.png"), axis=2) > 0).any()
    segmenter = lightseg.load(weights, create=BRIGHT)
    assert np.array_equal(segmenter("in/scan.nii"), rod() == 9)
    assert np.array_equal(segmenter(rod(), spacing=(1, 1, 2)), rod() == 9)
    with pytest.raises(LightsegError, match="needs its `spacing`"):
        segmenter(rod())


@pytest.mark.parametrize("channels", [("0000", "0001", "0002", "0003"), ("flair", "t1ce", "t1", "t2")])
def test_channel_files_make_one_case_and_an_incomplete_one_is_named(folder, channels):
    weights = write_copying_weights(folder / "w.safetensors", (48, 48, 48), 4, {"level": 1.5})
    for case, count in ("whole", 4), ("part", 3):
        for channel in channels[:count]:
            volume = rod() if channel == channels[0] else rod()[::-1]
            nib.save(nib.Nifti1Image(volume, np.eye(4)), f"in/{case}_{channel}.nii")
    nib.save(nib.Nifti1Image(rod(), np.eye(4)), "in/whole_seg.nii")
    masks, (problem,) = lightseg.load(weights, create=BRIGHT).predict_files("in", "out")
    assert list(masks) == ["whole"] and problem.startswith("part lacks") and channels[3] in problem
    assert np.array_equal(nib.load(masks["whole"]).dataobj, rod() == 9)


def test_brats_files_follow_the_order_of_the_training_data(folder):
    modalities = ("T2", "T1", "FLAIR", "T1 with contrast")
    weights = write_copying_weights(folder / "w.safetensors", (48, 48, 48), 4, {"level": 1.5}, modalities=modalities)
    for channel in "flair", "t1ce", "t1", "t2":
        nib.save(nib.Nifti1Image(rod() if channel == "t2" else rod()[::-1], np.eye(4)), f"in/a_{channel}.nii")
    assert np.array_equal(lightseg.load(weights, create=BRIGHT)("in"), rod() == 9)


def test_bad_files_are_named_and_the_rest_are_predicted(flat):
    for name in "good.png", "cut.png", "twice.png", "twice.jpg", "other.webp", "zuletzt.png":
        save(f"in/{name}")
    Path("in/cut.png").write_bytes(Path("in/cut.png").read_bytes()[:200])
    Path("in/solid.nii").touch()
    with pytest.raises(LightsegError) as raised:
        predict(flat, "in", "absent.png", "--out", "out")
    for name in "cut.png", "twice.png", "twice.jpg", "other.webp", "solid.nii", "absent.png":
        assert name in str(raised.value)
    assert sorted(path.name for path in Path("out").iterdir()) == ["good.png", "zuletzt.png"]


def test_inputs_are_never_overwritten(flat):
    save("in/a.png", corner() // 2)
    Path("linked").mkdir()
    os.link("in/a.png", "linked/a.png")
    Path("alias").symlink_to("in")
    for given, out in ("in", "in"), ("in/a.png", "in"), ("in", "alias"), ("in/a.png", "in/../in"), ("in", "linked"):
        with pytest.raises(LightsegError, match="never overwritten"):
            predict(flat, given, "--out", out, "--overwrite")
    assert np.array_equal(read("in/a.png"), corner() // 2)


def test_a_different_file_in_the_way_is_kept_unless_the_user_says_otherwise(flat):
    save("in/a.png")
    for _ in range(2):  # the first call's masks are no inputs of the second
        predict(flat, "in", "--out", "in/masks", "--overlays", "--probabilities")
    save("in/masks/a.png", corrected := corner()[::-1])
    with pytest.raises(LightsegError, match=r"masks/a\.png exists.*--overwrite"):
        predict(flat, "in", "--out", "in/masks")
    assert np.array_equal(read("in/masks/a.png"), corrected)
    predict(flat, "in", "--out", "in/masks", "--overwrite")
    assert_near(read("in/masks/a.png"), corner())


def test_a_file_an_archive_an_image_and_arrays_give_one_mask(flat):
    save("in/a.png")
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write("in/a.png")
    segmenter = lightseg.load(flat, create=BRIGHT)
    mask, colour = segmenter("in/a.png"), np.dstack([corner()] * 3)
    assert_near(mask, corner())
    deep = corner().astype(np.uint16) * 257
    for case in "in.zip", Image.open("in/a.png"), corner(), colour, colour / 255, deep, torch.tensor(colour):
        assert np.array_equal(segmenter.predict(case), mask)
    assert np.array_equal(segmenter.probabilities(colour).argmax(-1), mask)
    with pytest.raises(LightsegError, match="channels last"):
        segmenter(colour.transpose(2, 0, 1))


def test_an_ensemble_averages_probabilities(folder):
    paths = [write_copying_weights(folder / f"{level}.safetensors", options={"level": level}) for level in (0, 3)]
    save("in/a.png")
    predict(*paths, "in", "--out", "out", "--probabilities")
    # White is 2 to the network, so the margins are 2 and −1.
    assert np.load("out/probabilities/a.npy")[0, 0, 1] == pytest.approx((0.880797 + 0.268941) / 2)
    other = write_copying_weights(folder / "other.safetensors", (64, 64))
    with pytest.raises(LightsegError, match="differ in their size"):
        lightseg.load([paths[0], other], create=BRIGHT)


def test_flips_are_undone_before_they_are_averaged(folder):
    weights = write_copying_weights(folder / "w.safetensors", options={"shift": 4})
    shares = lightseg.load(weights, create=BRIGHT, flips=True).probabilities(corner(32, 32))[..., 1]
    # Half of the mirror images move the corner's 8 columns to the right, and half to the left.
    assert shares[0, [2, 10, 20, 30]] == pytest.approx([0.5, 0.5, 0.119203, 0.5], abs=1e-5)
    assert shares[16:] == pytest.approx(0.119203, abs=1e-5)
    write_copying_weights(weights, lateral=True)
    with pytest.raises(LightsegError, match="left from right"):
        lightseg.load(weights, create=BRIGHT, flips=True)


def test_an_overlay_tints_the_mask_and_nothing_else(flat):
    save("in/a.png")
    predict(flat, "in", "--out", "out", "--overlays")
    overlay, mask = read("out/overlays/a.png"), read("out/a.png") > 0
    assert np.array_equal(np.ptp(overlay, axis=2) > 0, mask)
    assert np.array_equal(overlay[~mask, 0], corner()[~mask])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_images_mask_does_not_depend_on_its_neighbours_or_the_threads(folder, device):
    write_weights(folder / "w.safetensors")
    for number, noise in enumerate(np.random.default_rng(0).integers(0, 256, (70, 40, 33, 3), np.uint8)):
        save(f"in/{number}.png", noise)
    segmenter = lightseg.load("w.safetensors", device)
    with cpu_threads(3):
        masks, problems = segmenter.predict_files("in", "out")
    assert len(masks) == 70 and not problems and 0 < read(masks["0"]).mean() < 1
    for case, path in masks.items():
        assert np.array_equal(read(path), segmenter(f"in/{case}.png"))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_superlightnet_predicts_the_same_twice(folder, device):
    size = (32, 32, 32)
    write_weights(folder / "w.safetensors", "superlightnet", size, preprocessing_for(size, 1))
    volume = np.random.default_rng(0).normal(size=(35, 20, 30))
    results = []
    for seed in 1, 2:
        torch.manual_seed(seed)
        results.append(lightseg.load("w.safetensors", device).probabilities(volume, (1, 1, 1)))
    assert np.array_equal(*results) and results[0].shape == (35, 20, 30, 2) and results[0][..., 1].std() > 0


def test_an_absent_device_is_refused(flat):
    with pytest.raises(LightsegError, match="no device 'cuda:99'"):
        lightseg.load(flat, "cuda:99")
