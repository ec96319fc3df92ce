import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from monai.data import set_track_meta
from monai.transforms import Compose

from benchmarks.table import report
from benchmarks.training.files import write_files
from benchmarks.training.monai_fast import jittered, random_transforms
from benchmarks.training.peer import MATRIX, endless_draws
from benchmarks.training.plain import augmented, normalised
from benchmarks.training.race import race
from benchmarks.training.work import WORK
from lightseg.training.augmentation import augment

LIGHT = next(work for work in WORK if work.row == "gpu-light")


@pytest.fixture
def picture():
    coarse = np.random.default_rng(0).integers(60, 160, (8, 8, 3), dtype=np.uint8)
    mask = cv2.circle(np.zeros((256, 256), np.uint8), (90, 128), 40, 1, cv2.FILLED)
    return cv2.resize(coarse, (256, 256)), mask


def by_lightseg(image, mask, draw):
    tensors = (torch.from_numpy(array)[None] for array in (image.transpose(2, 0, 1), mask, draw))
    return [tensor[0].numpy() for tensor in augment(*tensors, noisy=False, stripes=0)]


def test_the_peers_augment_as_lightseg_does(picture):
    image, mask = picture
    draws = endless_draws(LIGHT.recipe, np.random.default_rng(0))
    for draw in (next(draws) for _ in range(8)):
        expected, expected_mask = by_lightseg(image, mask, draw)
        plain, plain_mask = augmented(image, mask, draw)
        assert np.abs(normalised(plain) - expected).mean() < 4 / 255  # one grey level
        assert (plain_mask != expected_mask).mean() < 0.001

        draw[MATRIX] = 1, 0, 0, 0, 1, 0
        monai = jittered(torch.from_numpy(image).permute(2, 0, 1).float(), draw).permute(1, 2, 0).numpy()
        np.testing.assert_allclose(normalised(monai), by_lightseg(image, mask, draw)[0], atol=1e-3)


def test_monai_flips_zooms_and_equalises_as_the_recipe_says(picture):
    label = torch.from_numpy(picture[1]).float()[None]
    sample = {"image": torch.ones(3, 256, 256), "equalised": torch.zeros(3, 256, 256), "label": label}
    chain = Compose(random_transforms(LIGHT.recipe)).set_random_state(0)
    set_track_meta(False)
    try:
        results = [chain(sample) for _ in range(100)]
    finally:
        set_track_meta(True)
    zooms = [(one["label"].sum() / label.sum()).sqrt().item() for one in results]
    assert (min(zooms), max(zooms)) == pytest.approx((0.8, 1.2), abs=0.03)
    assert 35 < sum(one["label"][..., 150:].any() for one in results) < 65
    assert 35 < sum(one["image"].any() for one in results) < 65


def test_contenders_take_equal_steps_and_outlive_one_that_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    work = replace(LIGHT.shrunk("cpu"), seeds=1, folder=tmp_path, contenders=(*LIGHT.contenders, "unknown"))
    write_files(work)
    [(_, results)] = race([work], 300, lambda: None)
    assert results.pop("unknown")["error"] == "KeyError: 'unknown'"
    rounds = [result["rounds"][0] for result in results.values()]
    assert [one["steps"] for one in rounds] == [3, 3, 3]  # five images in batches of two
    assert all(0 < one["loss"] < 2 for one in rounds)
    assert [len(one["dice"]) for one in rounds] == [1, 1, 1]


def test_the_table_shows_the_latest_measurement_and_estimates_nothing(tmp_path):
    def store(name, finished, plain):
        def contender(steps, *seconds):
            return {"set_up_s": 1, "rounds": [{"steps": steps, "seconds": one} for one in seconds]}

        failed = {"rounds": [], "error": "it ran out of time"}
        contenders = {"plain": contender(10, *plain), "monai": failed, "lightseg": contender(50, 1, 1, 1)}
        row = {"finished": finished, "device": "A GPU", "versions": {"torch": "2.11"}, "alone": False}
        row |= {"cases": [700, 100], "data": "generated", "input": [16, 256, 256], "contenders": contenders}
        (tmp_path / name).write_text(json.dumps({LIGHT.name: row}))

    store("training-a.json", "2027-02-01", (1.6, 1.8, 2.4))
    store("training-b.json", "2027-01-01", (9, 9, 9))
    table = report(tmp_path)
    assert "| 10× plain | 9.00× (8.00–12.0) | no | A GPU; torch 2.11 |" in table
    assert "| 3× off the shelf | not measured |" in table
    assert "monai: not measured (it ran out of time)" in table


def test_the_table_says_when_the_fast_path_learns_less(tmp_path):
    def contender(*dice):
        return {"set_up_s": 1, "rounds": [{"steps": 1, "seconds": 1, "dice": dice}]}

    row = {"finished": "2027-01-01", "device": "A GPU", "versions": {}, "alone": True, "seeds": 3, "epochs": 200}
    row |= {"cases": [700, 100], "data": "generated", "input": [16, 256, 256]}
    row["contenders"] = {"plain": contender(0.79, 0.80, 0.81), "lightseg": contender(0.76, 0.77, 0.78)}
    (tmp_path / "training-gpu.json").write_text(json.dumps({"gpu-learning/simpleunet-16": row}))
    table = report(tmp_path)
    # Student's t with four degrees of freedom: 2.776 × √(2/3) = 2.27.
    assert "| 80.00 ± 1.00 | 77.00 ± 1.00 | -3.00 (-5.27 to -0.73) |" in table
    assert "plain, GPU | within noise: p ≥ 0.05 | 0.02 | no |" in table
    assert "plain, CPU | within noise: p ≥ 0.05 | not measured |" in table
