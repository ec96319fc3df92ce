import errno
import logging
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from small_studies import TINY, outcome, own_network, plan_of, run_jobs, weights_of, write_study

from lightseg.data.prepare import open_prepared
from lightseg.errors import LightsegError
from lightseg.jobs.work import verify
from lightseg.training import checkpoint, samplers, speed
from lightseg.training.loop import Loop
from lightseg.training.session import Session

VOLUMES = {
    "datasets": {"phantoms-3d": {"cases": 10}},
    "models": [{"name": "tiny", "model": "unet-3d", "options": {"widths": [16, 16, 16, 16]}}],
}
PATCHES = {"base": "default", "batch": 2, "size": 16, "lr": 0.003, "average": 0.3}

pytestmark = pytest.mark.usefixtures("on_cpu")


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [({}, {}), ({"optimizer": "sgd", "average": 0.5, "augment": {"noise": 0.2}}, {}), (PATCHES, VOLUMES)],
    ids=["images", "sgd-averaged-noisy", "volumes"],
)
def test_a_run_killed_halfway_resumes_to_the_same_weights(tmp_path, monkeypatch, caplog, recipe, settings):
    calm, disturbed = (write_study(tmp_path / name, recipe | {"epochs": 4}, **settings) for name in "ab")
    [expected] = run_jobs(calm)
    monkeypatch.setenv("LIGHTSEG_CHECKPOINT_SECONDS", "0")
    finish = Loop.finish_epoch

    def die_in_third_epoch(loop):
        if loop.progress.epoch == 2:
            loop.checkpoint.wait()
            raise Killed
        finish(loop)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Loop, "finish_epoch", die_in_third_epoch)
        run_jobs(disturbed)
    with caplog.at_level(logging.INFO, "lightseg"):
        [resumed] = run_jobs(disturbed)
    assert "resuming after epoch 2" in caplog.text
    assert outcome(resumed) == outcome(expected)
    assert weights_of(disturbed) == weights_of(calm)
    assert not list((disturbed.parent / "results" / "unfinished").iterdir())


def test_a_checkpoint_that_cannot_be_written_stops_the_job_and_the_same_call_recovers(tmp_path, monkeypatch):
    calm, disturbed = (write_study(tmp_path / name) for name in "ab")
    monkeypatch.setenv("LIGHTSEG_CHECKPOINT_SECONDS", "0")

    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(checkpoint, "save", no_space)
        run_jobs(disturbed)
    assert plan_of(disturbed).pending
    assert outcome(run_jobs(disturbed)[0]) == outcome(run_jobs(calm)[0])


def test_a_seed_does_not_depend_on_the_seeds_beside_it(tmp_path, monkeypatch):
    [alone] = run_jobs(write_study(tmp_path / "a", seeds=[1]))
    monkeypatch.setattr(Session, "has_room_beside", lambda *_: True)
    first, second, _ = run_jobs(write_study(tmp_path / "b", seeds=3))
    assert outcome(second) == outcome(alone)
    assert first.curves.loss != second.curves.loss


def test_streamed_images_train_as_resident_ones_do(tmp_path, monkeypatch):
    [resident] = run_jobs(write_study(tmp_path / "a"))
    monkeypatch.setattr(samplers, "RESIDENT_SHARE", 0)
    assert outcome(run_jobs(write_study(tmp_path / "b"))[0]) == outcome(resident)


def test_noise_in_place_of_the_test_set_changes_neither_weights_nor_chosen_epoch(tmp_path):
    random = np.random.default_rng(0)

    def draw(folder, case, mask):
        image = np.clip(random.normal(80, 30, (32, 32)) + 90 * mask, 0, 255)
        for kind, pixels in {"images": image, "masks": 255 * mask}.items():
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / kind / f"{case}.png")

    parts = {f"case{index}": part for index, part in enumerate(["train"] * 8 + ["val"] * 3 + ["test"] * 3)}
    real, noisy = tmp_path / "real", tmp_path / "noisy"
    for case in parts:
        mask, (row, column) = np.zeros((32, 32)), random.integers(0, 22, 2)
        mask[row : row + 10, column : column + 10] = 1
        draw(real, case, mask)
    rows = (f"images/{case}.png,masks/{case}.png,{case},{part}\n" for case, part in parts.items())
    (real / "cases.csv").write_text("image,mask,group,split\n" + "".join(rows))
    shutil.copytree(real, noisy)
    for case in (case for case, part in parts.items() if part == "test"):
        draw(noisy, case, random.random((32, 32)) < 0.5)

    datasets = {"own": {"manifest": "cases.csv"}}
    studies = [write_study(folder, {"epochs": 5}, datasets=datasets) for folder in (real, noisy)]
    [first], [second] = map(run_jobs, studies)
    assert weights_of(studies[0]) == weights_of(studies[1])
    assert (first.curves, first.training.chosen_epoch) == (second.curves, second.training.chosen_epoch)
    assert first.parts["test"] != second.parts["test"]


def test_the_stored_weights_are_those_of_the_best_validation_epoch(tmp_path):
    [record] = run_jobs(write_study(tmp_path, {"epochs": 12, "lr": 0.02, "schedule": "constant"}))
    curve = record.curves.val_dice
    assert curve[record.training.chosen_epoch - 1] == max(curve) > curve[-1]
    [counts] = record.parts["val"].scorings[-1].regions.values()  # at the training size, like the curve
    scores = [
        2 * tp / (2 * tp + fp + fn) for tp, fp, fn in zip(counts.tp, counts.fp, counts.fn, strict=True) if tp + fn
    ]
    assert np.mean(scores) == pytest.approx(max(curve), abs=1e-3)


@pytest.mark.parametrize("spare", [-1, 5], ids=["last batch of one", "fewer cases than a batch"])
def test_any_number_of_cases_trains(tmp_path, spare):
    [probe] = run_jobs(write_study(tmp_path, {"epochs": 1}))
    [record] = run_jobs(write_study(tmp_path, {"batch": probe.counts["train"] + spare, "epochs": 6}))
    assert record.training.steps == (12 if spare < 0 else 6)
    assert record.curves.loss[-1] < record.curves.loss[0]


def test_a_loss_that_turns_nan_stops_its_run_alone(tmp_path):
    diverging = own_network(tmp_path, "diverging", "logits = logits * (float('nan') if len(image) == 4 else 1)")
    study = write_study(tmp_path, models=[diverging, TINY])
    failed, healthy = run_jobs(study)
    assert failed is None and healthy.training.epochs == 3
    with pytest.raises(LightsegError, match="diverging on phantoms, seed 0 failed: the loss became nan in epoch 1"):
        verify(plan_of(study), "all")


def test_out_of_memory_accumulates_the_batch_and_records_it(tmp_path):
    greedy = own_network(tmp_path, "greedy", "if self.training and len(image) > 2: raise torch.OutOfMemoryError")
    [record] = run_jobs(write_study(tmp_path, {"batch": 8, "loss": "ce"}, models=[greedy]))
    assert (record.training.batch, record.training.accumulate) == (8, 4)
    [whole] = run_jobs(write_study(tmp_path, {"batch": 8, "loss": "ce"}, models=[own_network(tmp_path, "modest")]))
    assert record.curves.loss == pytest.approx(whole.curves.loss, abs=1e-4)


def test_recomputing_activations_learns_the_same(tmp_path):
    [kept], [recomputed] = (run_jobs(write_study(tmp_path, {"recompute": on})) for on in (False, True))
    assert recomputed.curves.loss == pytest.approx(kept.curves.loss, abs=1e-4)


def test_a_bare_machine_trains_and_says_why_it_is_slower(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("LIGHTSEG_COMPILE", "1")
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(speed, "supports_bf16", lambda device: False)
    speed._say_once.cache_clear()
    with caplog.at_level(logging.INFO, "lightseg"):
        records = run_jobs(write_study(tmp_path, {"precision": "mixed", "epochs": 1}, seeds=2))
    assert [(record.training.compiled, record.training.precision) for record in records] == [(False, "float32")] * 2
    for reason in ("No GPU", "no bfloat16", "no C++ compiler"):
        assert caplog.text.count(reason) == 1


def test_without_triton_a_gpu_is_not_compiled_for(monkeypatch):
    monkeypatch.setattr(speed, "find_spec", lambda name: None)
    assert speed._lacking_to_compile(torch.device("cuda")) == "Triton"


def test_folds_test_every_case_once(tmp_path):
    study = write_study(tmp_path, {"epochs": 1}, folds=3)
    records, plan = run_jobs(study), plan_of(study)
    cache = open_prepared(plan.study.cells[0].dataset, (32, 32), plan.store.root).cache
    assert sorted(case for record in records for case in record.parts["test"].cases) == sorted(cache.placements)


def test_retraining_keeps_the_first_records(tmp_path):
    study = write_study(tmp_path, {"epochs": 1})
    run_jobs(study)
    [first] = (tmp_path / "results").glob("*/runs/*.json")
    before = first.read_bytes()
    assert plan_of(study, retrain=True).pending
    run_jobs(study, retrain=True)
    assert first.read_bytes() == before
    assert [path.name for path in (tmp_path / "results" / "retrained").glob("*/runs/*.json")] == [first.name]
