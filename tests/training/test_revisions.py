"""The same settings must give the same results. If these fail after a deliberate change, raise the revision in
`lightseg/study/runs.py` and store the new values with `python tests/training/test_revisions.py`."""

import json
import sys
import tempfile
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored_runs.json")
EVERYTHING = {"flip": [0, 1], "scale": 0.2, "stretch": 0.1, "rotate": 90, "shift": 0.1, "contrast": 0.2, "noise": 0.1}
VOLUMES = {"datasets": {"phantoms-3d": {"cases": 10}}, "models": ["monai:SegResNet"]}
RUNS = {
    "simpleunet": ({"lr": 0.001}, {}),
    "every-setting": ({"lr": 0.001, "warmup": 0.3, "clip": 1, "average": 0.3, "augment": EVERYTHING}, {}),
    "superlightnet": ({"base": "superlightnet", "size": 16, "lr": 0.001}, VOLUMES),
    "patches": (
        {"base": "superlightnet", "size": 16, "lr": 0.001, "patches": "random", "foreground": 0.5, "loss": "ce-dice"},
        VOLUMES,
    ),
}


def measured(name, folder):
    from small_studies import run_jobs, write_study

    recipe, settings = RUNS[name]
    [record] = run_jobs(write_study(folder, recipe, **settings))
    regions = (region for scoring in record.parts["test"].scorings for region in scoring.regions.values())
    counts = [sum(values) for region in regions for values in (region.tp, region.fp, region.fn)]
    return {"key": record.key, "loss": record.curves.loss, "counts": counts}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_repeats_its_stored_losses_and_scores(tmp_path, on_cpu, name):
    stored, now = json.loads(STORED.read_text())[name], measured(name, tmp_path)
    assert now["key"] == stored["key"]
    # Other processors round differently.
    assert now["loss"] == pytest.approx(stored["loss"], abs=1e-3)
    assert now["counts"] == pytest.approx(stored["counts"], rel=0.03, abs=30)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    with tempfile.TemporaryDirectory() as scratch:
        lines = [f'"{name}": {json.dumps(measured(name, Path(scratch)))}' for name in RUNS]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
