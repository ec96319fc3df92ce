import json
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from lightseg.cli.main import app
from lightseg.errors import LightsegError


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "made", "true":
        Path(name).mkdir()


def printed(*options):
    return CliRunner().invoke(app, ["score", "made", "true", *options], catch_exceptions=False).stdout


def score(*options):
    return json.loads(printed("--json", *options))


def square(name, height, width, value=255):
    mask = np.zeros((100, 100), np.uint8)
    mask[:height, :width] = value
    Image.fromarray(mask).save(name)


def volume(name, array, spacing=(1, 1, 1)):
    nib.save(nib.Nifti1Image(array, np.diag([*spacing, 1])), name)


def tumour(enhancing=4):
    labels = np.zeros((24, 24, 24), np.uint8)
    for label, low in (2, 4), (1, 8), (enhancing, 10):
        labels[(slice(low, 24 - low),) * 3] = label
    return labels


def test_a_missed_small_lesion_halves_the_mean_but_not_the_pooled_dice():
    square("made/large.png", 70, 70, value=1)
    square("true/large_mask.jpg", 70, 70)
    square("made/small.png", 0, 0)
    square("true/small_mask.png", 10, 20)
    found = score()
    perfect = {"case": "large", "region": "foreground", "dice": 1, "iou": 1, "hd95": 0, "surface_dice": 1}
    assert found["cases"][0] == perfect
    assert found["cases"][1]["hd95"] == pytest.approx(100 * 2**0.5)
    assert (found["summary"]["dice"], found["summary"]["dice_pooled"]) == pytest.approx((0.5, 0.98))
    assert "0.5000        0.9800" in printed() and "missed: 1" in printed()


def test_only_empty_masks_score_one_and_are_counted():
    square("made/a.png", 0, 0)
    square("true/a.png", 0, 0)
    summary = score()["summary"]
    assert (summary["dice"], summary["hd95"], summary["regions"]["foreground"]["empty_references"]) == (1, 0, 1)


def test_the_check_value_of_the_brats_protocol_from_files():
    volume("made/a.nii.gz", np.roll(tumour(), (2, 1), (0, 1)))
    volume("true/a_seg.nii", tumour().astype(np.float32))
    found = score("--regions", "brats")
    assert [row["region"] for row in found["cases"]] == ["ET", "TC", "WT"]
    assert (found["summary"]["dice"], found["summary"]["surface_dice"]) == pytest.approx((0.617188, 0.679289), abs=1e-6)
    assert score("--regions", "{ET: 4, TC: [1, 4], WT: [1, 2, 4]}") == found
    assert [row["region"] for row in score()["cases"]] == ["class 1", "class 2", "class 4"]


def test_enhancing_tumour_as_label_3_is_refused_unless_declared():
    volume("made/a.nii", tumour(3))
    volume("true/a.nii", tumour())
    with pytest.raises(LightsegError, match=r"made/a\.nii holds the value 3"):
        score("--regions", "brats")
    declared = "{1: necrosis, 2: oedema, 3: enhancing, 4: enhancing}"
    assert score("--regions", "brats", "--labels", declared)["summary"]["dice"] == 1


def test_distances_are_in_the_files_millimetres():
    slab = np.zeros((60, 60, 16), np.uint8)
    slab[5:55, 5:55, 4:10] = 1
    volume("made/a.nii", np.roll(slab, 2, 2), (1, 1, 5))
    volume("true/a.nii", slab, (1, 1, 5))
    assert score()["summary"]["hd95"] == 10
    assert score()["summary"]["surface_dice"] < score("--tolerance", "10")["summary"]["surface_dice"] == 1


def test_a_reference_without_a_prediction_is_left_out_only_on_request():
    for name in "made/a.png", "true/a.png", "true/b.png":
        square(name, 5, 5)
    with pytest.raises(LightsegError, match=r"true/b\.png has no prediction"):
        score()
    assert score("--subset")["summary"]["cases"] == 1


def test_all_bad_files_are_named_at_once():
    for name in "true/a.png", "true/b.png":
        square(name, 5, 5)
    Path("made/a.png").write_text("<html>")
    Image.new("L", (64, 32)).save("made/b.png")
    with pytest.raises(LightsegError, match=r"(?s)made/a\.png is damaged.*made/b\.png is 64×32"):
        score()


def test_shades_of_grey_need_their_meaning():
    for folder in "made", "true":
        Image.fromarray(np.array([[0, 128, 255]], np.uint8)).save(f"{folder}/a.png")
    with pytest.raises(LightsegError, match=r"0, 128, 255.*--labels"):
        score()
    assert list(score("--labels", "{disc: 128, cup: 255}")["summary"]["regions"]) == ["disc", "cup"]


@pytest.mark.parametrize("option", [("--regions", "barts"), ("--labels", "{a"), ("--tolerance", "nan")])
def test_an_impossible_option_is_refused_by_name(option):
    with pytest.raises(LightsegError, match=option[0]):
        score(*option)


def test_scoring_files_needs_no_torch():
    program = "import sys; from lightseg.evaluation import mask_scores, outside; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
