"""`lightseg check`."""

import json
import shutil

import numpy as np
import pytest
from data_files import lesion, pictures, prepared, save, volumes
from PIL import Image

from lightseg.cli.main import main


@pytest.fixture
def check(monkeypatch, capsys):
    def run(*words):
        """What it printed, and 0 or the message that it ended with."""
        monkeypatch.setattr("sys.argv", ["lightseg", "check", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return capsys.readouterr().out, ended.value.code

    return run


def test_json_shows_the_split_that_training_uses(root, check):
    shutil.copy(pictures(root, "abcdefghij") / "images" / "a.png", root / "images" / "j.png")
    printed, code = check(root, "--json")
    facts, split = json.loads(printed)["datasets"][root.name], prepared(root).split(None)
    assert (code, facts["cases"], facts["duplicate_groups"]) == (0, list("abcdefghij"), [["a", "j"]])
    assert facts["splits"] == {"train": split.train, "val": split.val, "test": split.test}


def test_a_study_shows_counts_sizes_labels_leaks_and_a_sheet(root, check):
    pictures(root / "flat" / "train", "abcd")
    pictures(root / "flat" / "test", "x")
    save(root / "flat" / "train" / "masks" / "b.png", lesion() * 0)
    volumes(root / "solid")
    (root / "draft.yaml").write_text("datasets: {flat: {path: flat}, solid: {path: solid}}")
    printed, code = check(root / "draft.yaml", "--sheets", root / "sheets", "--nnunet-splits", root / "nnunet")
    assert code == 0
    for words in "5, 2D, 3 channels", "56×40", "foreground = 255", "in 4 of 5 cases; covers 13.6%", "a = x", "12×14×10":
        assert words in printed
    assert "1 test cases have a relative in an earlier part: x" in printed
    sheet = np.asarray(Image.open(next((root / "sheets").glob("flat-*.png"))))
    outlined = (sheet == (0, 255, 128)).all(2).reshape(208, 5, 192).any((0, 2))
    assert outlined.tolist() == [True, False, True, True, True]
    assert json.loads((root / "nnunet" / "flat" / "splits_final.json").read_text())[0]["test"] == ["x"]
    assert not list(root.parent.glob("results/cache/*"))


def test_every_problem_of_every_dataset_is_listed(root, check):
    pictures(root / "one", ["p07_1", "p07_2", "p08_1", "p09_1"])
    (root / "one" / "masks" / "p09_1.png").unlink()
    pictures(root / "two", map(str, range(60)), mask=lesion()[1:])
    study = "datasets: {one: one, two: two, brats2021: , kvasir: }\nmodels: ['monai:SegResNet']"
    (root / "study.yaml").write_text(study)
    printed, message = check(root / "study.yaml", "--json")
    for words in "p09_1.png is an image without", "`group: none`", "59.png is 56×39", "Synapse", "not downloaded":
        assert words in message
    assert [len(facts["problems"]) for facts in json.loads(printed)["datasets"].values()] == [2, 60, 1, 1]


def test_a_folder_takes_its_group_as_an_option(root, check):
    assert check(pictures(root, ["p07_1", "p07_2", "p08_1"]), "--group", r"^p\d+")[1] == 0


def test_a_place_without_data_is_explained(root, check):
    assert "No images with masks" in check(root)[1] and "no study, folder or archive" in check(root / "x")[1]
