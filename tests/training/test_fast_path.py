"""The fast path must learn what a textbook loop learns from the same batches."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from small_studies import TINY, own_network, run_jobs, write_study

from lightseg import create_model
from lightseg.study.recipes import Recipe
from lightseg.training.augmentation import augment
from lightseg.training.speed import Speed
from lightseg.training.step import Step
from lightseg.training.step_cost import made_up_batch

STEPS = 12
FULL, GPU = pytest.mark.full, pytest.mark.gpu


def textbook_losses(model, recipe, batch):
    optimizer = torch.optim.AdamW(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    image, labels = augment(batch.images, batch.labels, batch.draws, False, 0)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        logits = model(image.contiguous())
        lesion = logits.softmax(1)[:, 1]
        loss = F.cross_entropy(logits, labels.long()) + 1 - 2 * (lesion * labels).sum() / (lesion + labels).sum()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize(
    ("device", "settings", "tolerance"),
    [
        ("cpu", {}, 1e-3),
        ("cpu", {"bf16": True}, 0.02),
        pytest.param("cpu", {"compiled": True}, 1e-3, marks=FULL),
        pytest.param("cuda", {"graphed": True}, 5e-3, marks=GPU),
        pytest.param("cuda", {"graphed": True, "bf16": True, "compiled": True}, 0.02, marks=GPU),
    ],
    ids=str,
)
def test_losses_follow_a_float32_eager_loop(device, settings, tolerance):
    torch.manual_seed(0)
    device = torch.device(device)
    recipe = Recipe(batch=4, lr=0.003, augment={"scale": 0.2, "flip": [1], "hue": 0.1})
    model = create_model("simpleunet-16").to(device)
    batch = made_up_batch(recipe, (3, 64, 64), 2, device)
    batch = batch._replace(labels=(batch.images[:, 0] > 127).to(torch.uint8))
    expected = textbook_losses(copy.deepcopy(model), recipe, batch)
    speed = Speed(device, **settings)
    step, totals = Step(model, recipe, batch, speed), [0.0]
    for _ in range(STEPS):
        step(batch)
        totals.append(step.totals[0].item())
    assert step.speed == speed
    assert expected[-1] < expected[0] - 0.1
    assert np.diff(totals) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(("lr_params", "rate"), [(None, 0.01), (20_000, 0.01), (16_244 // 4, 0.005)])
def test_a_network_beyond_lr_params_learns_at_a_lower_rate(lr_params, rate):
    torch.manual_seed(0)
    cpu, recipe = torch.device("cpu"), Recipe(batch=2, lr=0.01, lr_params=lr_params, weight_decay=0)
    model, batch = create_model("simpleunet-16"), made_up_batch(recipe, (3, 32, 32), 2, cpu)
    step = Step(model, recipe, batch, Speed(cpu))
    before = copy.deepcopy(model)
    step(batch)
    moves = [(new - old).abs().max().item() for new, old in zip(model.parameters(), before.parameters(), strict=True)]
    assert max(moves) == pytest.approx(rate, rel=1e-3)  # Adam's first step moves a weight by the rate


@GPU
def test_on_a_gpu_a_seed_learns_the_same_alone_and_beside_others(tmp_path):
    [alone] = run_jobs(write_study(tmp_path / "a", {"lr": 0.001}, seeds=[1]))
    records = run_jobs(write_study(tmp_path / "b", {"lr": 0.001}, seeds=3))
    assert all(record.training.graphed for record in records)
    assert records[1].curves.loss == pytest.approx(alone.curves.loss, abs=3e-3)
    assert records[0].curves.loss != pytest.approx(alone.curves.loss, abs=3e-3)


@GPU
@pytest.mark.parametrize(
    ("module", "forward", "graphed"),
    [
        ("waiting", "logits = logits * (image.max().item() > -99)", False),
        ("host_random", "logits = logits * float(torch.rand(()) + 0.5)", False),
        ("dropping", "logits = nn.functional.dropout(logits, 0.1, self.training)", True),
    ],
)
def test_a_step_is_captured_only_where_a_replay_is_faithful(tmp_path, module, forward, graphed):
    records = run_jobs(write_study(tmp_path, models=[own_network(tmp_path, module, forward)], seeds=2))
    assert [record.training.graphed for record in records] == [graphed] * 2
    assert all(record.curves.loss[-1] < record.curves.loss[0] for record in records)


@GPU
def test_on_a_gpu_averaging_clipping_and_sgd_survive_capture(tmp_path):
    recipe = {"epochs": 10, "average": 0.2, "clip": 1, "optimizer": "sgd", "warmup": 0.1, "precision": "mixed"}
    [record] = run_jobs(write_study(tmp_path, recipe, models=[TINY]))
    assert record.training.graphed and record.training.precision == "bfloat16"
    assert record.curves.loss[-1] < record.curves.loss[0] - 0.1
