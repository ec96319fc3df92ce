import zipfile

import pytest
from small_studies import run_jobs, write_study


@pytest.mark.full
def test_a_real_case_is_prepared_trained_on_at_128_cubed_and_scored_whole(shared_data, tmp_path):
    # There is only one, so it stands on both sides; this tests sizes, not learning.
    with zipfile.ZipFile(shared_data / "brats2021-sample.zip") as archive:
        for member in (name for name in archive.namelist() if name.endswith(".nii.gz")):
            for case in ("BraTS2021_00000", "BraTS2021_00001"):
                file = tmp_path / "cases" / case / f"{case}_{member.rpartition('_')[2]}"
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.read(member))
    dataset = {"path": "cases", "duplicates": False, "split": {"ratio": [1, 0, 1], "by": "image"}}
    recipe = {"base": "superlightnet", "epochs": 1, "batch": 1, "size": 128, "precision": "mixed"}
    [record] = run_jobs(write_study(tmp_path, recipe, datasets={"brats2021": dataset}, models=["superlightnet"]))
    assert (record.input_shape, record.training.steps) == ((4, 128, 128, 128), 1)
    test = record.parts["test"]
    assert test.elements == [240 * 240 * 155]
    sizes = {name: scores.tp[0] + scores.fn[0] for name, scores in test.scorings[0].regions.items()}
    assert 0 < sizes["ET"] < sizes["TC"] < sizes["WT"]
    assert test.scorings[-1].departures == ("centre-crop", "untrained-background", "random-views")
