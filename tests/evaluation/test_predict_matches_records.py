"""From a study's weights through `predict`, back to the study's own scores."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from small_studies import TINY, lightseg, plan_of, run_jobs, write_study
from typer.testing import CliRunner

from lightseg.cli.main import app
from lightseg.data.phantoms import flat_phantom, solid_phantom
from lightseg.errors import LightsegError
from lightseg.records.overlap import dice

DATA = {"images": "images", "masks": "masks", "group": "none", "duplicates": False}


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def write_cases(folder, axes, count=15, prefix="case"):
    for name in "images", "masks":
        (folder / name).mkdir(parents=True)
    for number in range(count):
        if axes == 2:
            for name, array in zip(("images", "masks"), flat_phantom(0, number), strict=True):
                Image.fromarray(array).save(folder / name / f"{prefix}{number}.png")
            continue
        (image,), labels = solid_phantom(0, number, brats=False)
        affine = np.diag([-1, 1, 1 + number % 3 / 4, 1])[[1, 0, 2, 3]]
        for name, array in ("images", image), ("masks", labels):
            nib.save(nib.Nifti1Image(array, affine), folder / name / f"{prefix}{number}.nii.gz")


@pytest.fixture(scope="module", params=[2, 3])
def trained(request, tmp_path_factory):
    """A study's folder, with masks for all its images in `made`, and the run's record."""
    folder = tmp_path_factory.mktemp("study")
    write_cases(folder, request.param)
    volumes = {"model": "unet-3d", "name": "tiny", "options": {"widths": [16] * 4}}
    model, recipe = (TINY, {"epochs": 15}) if request.param == 2 else (volumes, {"base": "default", "size": 24})
    study = write_study(folder, recipe, datasets={"own": DATA}, models=[model])
    (record,) = run_jobs(study)
    plan = plan_of(study)
    run("predict", plan.store.weights(plan.study.runs[0]), folder / "images", "--out", folder / "made", "--overlays")
    return folder, record


def assert_same_scores(scored, part):
    rows = {(row["case"], row["region"]): row for row in scored["cases"]}
    for region, stored in part.scorings[0].regions.items():
        assert sum(stored.tp) > 0
        for metric, values in ("dice", dice(stored.tp, stored.fp, stored.fn)), ("hd95", stored.hd95):
            assert [rows[case, region][metric] for case in part.cases] == pytest.approx(values, abs=1e-3)


def test_predict_then_score_gives_the_records_scores(trained):
    folder, record = trained
    assert_same_scores(json.loads(run("score", folder / "made", folder / "masks", "--json")), record.parts["test"])


def test_predicted_masks_join_a_study_with_the_runs_own_scores(trained):
    folder, record = trained
    tool = [{"name": "tool", "predictions": "made"}]
    recipe = {"base": "default", "size": 24} if len(record.input_shape) == 4 else None
    (outside,) = run_jobs(write_study(folder, recipe, "tool.yaml", datasets={"own": DATA}, models=tool))
    assert list(outside.parts) == ["val", "test"]
    for name, part in outside.parts.items():
        own = record.parts[name]
        assert (part.cases, part.groups, part.elements) == (own.cases, own.groups, own.elements)
        for ours, theirs in zip(*(one.scorings[0].regions.values() for one in (own, part)), strict=True):
            assert theirs.tp + theirs.fp == pytest.approx(ours.tp + ours.fp, abs=2)


def test_another_tool_needs_every_test_case_and_may_add_a_site(tmp_path):
    write_cases(tmp_path, 2)
    write_cases(tmp_path / "site", 2, count=2)
    shutil.copytree(tmp_path / "masks", tmp_path / "made")
    data = DATA | {"test_on": {"clinic": DATA | {"path": "site"}}}
    study = write_study(tmp_path, datasets={"own": data}, models=[{"name": "tool", "predictions": "made"}])
    (record,) = run_jobs(study)
    assert list(record.parts) == ["val", "test"]

    (tmp_path / "made" / f"{record.parts['val'].cases[0]}.png").unlink()
    shutil.copytree(tmp_path / "site" / "masks", tmp_path / "made" / "clinic")
    (record,) = run_jobs(study)
    assert list(record.parts) == ["test", "external:clinic"]
    for part in record.parts.values():
        assert part.scorings[0].regions["foreground"].surface_dice == [1] * len(part.cases)

    (tmp_path / "made" / f"{(case := record.parts['test'].cases[0])}.png").unlink()
    with pytest.raises(LightsegError, match=f"no prediction for {case}"):
        run_jobs(study)


@pytest.mark.parametrize("trained", [2], indirect=True)
def test_the_exit_status_tells_of_a_bad_file(trained, tmp_path):
    (weights,) = trained[0].glob("results/weights/*")
    (tmp_path / "bad.png").write_text("no image")
    status, output = lightseg("predict", weights, "bad.png", trained[0] / "images", "--out", "out", cwd=tmp_path)
    assert status == 1 and "bad.png is damaged" in output and "Traceback" not in output
    assert len(list(Path(tmp_path, "out").iterdir())) == 15
