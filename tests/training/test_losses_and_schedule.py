import numpy as np
import pytest
import torch

from lightseg.models.outputs import Auxiliary, Outputs
from lightseg.study.recipes import Recipe
from lightseg.training.losses import boundary, total_loss
from lightseg.training.schedule import Schedule


@pytest.mark.parametrize("size", [(12, 10), (6, 5, 4)])
def test_cross_entropy_with_dice_is_monais(size):
    from monai.losses import DiceCELoss

    torch.manual_seed(0)
    logits, labels = torch.randn(3, 4, *size), torch.randint(4, (3, *size))
    expected = DiceCELoss(include_background=False, to_onehot_y=True, softmax=True, batch=True)(logits, labels[:, None])
    assert total_loss(logits, labels.to(torch.uint8), "ce-dice")[0] == pytest.approx(expected.item(), abs=1e-5)


def test_the_published_3d_loss_never_trains_the_background_channel():
    logits = torch.randn(2, 4, 4, 4, 4, requires_grad=True)
    total_loss(logits, torch.randint(4, (2, 4, 4, 4), dtype=torch.uint8), "sigmoid-bce-dice")[0].backward()
    assert [bool(channel.any()) for channel in logits.grad.unbind(1)] == [False, True, True, True]


def test_an_auxiliary_output_adds_its_weighted_loss_at_its_own_size():
    labels, undecided = torch.ones(1, 8, 8, dtype=torch.uint8), torch.zeros(1, 2, 8, 8)
    outputs = Outputs(undecided, (Auxiliary(undecided[..., :4, :4], 0.5),))
    assert total_loss(outputs, labels, "ce")[0] == pytest.approx(1.5 * np.log(2))


def test_the_boundary_of_a_square_is_its_outer_two_rings():
    labels = torch.zeros(1, 12, 12, dtype=torch.uint8)
    labels[:, 2:10, 2:10] = 1
    assert boundary(labels).sum() == 8 * 8 - 4 * 4


@pytest.mark.parametrize("size", [(20, 17), (9, 12, 10)])
def test_the_boundary_is_what_eroding_removes_and_the_images_edge_is_none(size):
    from scipy.ndimage import binary_erosion

    mask = np.random.default_rng(0).random(size) > 0.01
    inner = binary_erosion(mask, np.ones((5,) * len(size)), border_value=1)
    assert inner.any() and np.array_equal(boundary(torch.from_numpy(3 * mask)[None])[0, 0], mask & ~inner)


def rates(cases=10, **settings):
    schedule = Schedule(Recipe(**settings), cases)
    return np.concatenate([schedule.rates(epoch)[:, 0] for epoch in range(schedule.recipe.epochs)])


def test_the_cosine_is_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1)], 0.1)
    annealing, expected = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 15), []
    for _ in range(15):
        expected += annealing.get_last_lr()
        optimizer.step()
        annealing.step()
    assert rates(epochs=5, batch=4, lr=0.1) == pytest.approx(expected, rel=1e-5)


def test_warm_up_rises_to_the_rate_and_the_published_3d_rate_never_anneals():
    assert rates(epochs=10, batch=1, lr=1, warmup=0.04)[:5] == pytest.approx([0.25, 0.5, 0.75, 1, 1])
    assert rates(epochs=30, batch=1, lr=1, schedule="oscillating")[::50] == pytest.approx([1, 0.1] * 3)


def test_a_small_dataset_gets_the_minimum_of_steps_and_every_case_equally_often():
    schedule = Schedule(Recipe(epochs=10, min_steps=95, batch=4), cases=5)
    assert schedule.steps == 100
    assert np.bincount(schedule.order(np.random.default_rng(0)).ravel()).tolist() == [8] * 5
