import numpy as np
import pytest
import torch

from lightseg.data.cache import Preprocessing
from lightseg.evaluation.inference import to_input
from lightseg.study.recipes import Augmentation
from lightseg.training.augmentation import augment
from lightseg.training.draws import IMAGE, LABEL, Draws


def augmented(image, label, copies=16, lateral=False, spacing=None, **strengths):
    data = Preprocessing.model_construct(axes=label.dim(), channels=len(image), lateral=lateral, spacing=spacing)
    draws = Draws(Augmentation(**strengths), data, tuple(label.shape))(copies, np.random.default_rng(0))
    draws[:, IMAGE] = draws[:, LABEL] = 0
    return augment(image[None], label[None], torch.from_numpy(draws), False, 0)


def random_case(*size, channels=3):
    generator = torch.Generator().manual_seed(0)
    image = torch.randint(256, (channels, *size), generator=generator, dtype=torch.uint8)
    label = torch.randint(3, size, generator=generator, dtype=torch.uint8)
    return (image if len(size) == 2 else image.half() / 64), label


@pytest.mark.parametrize(("size", "channels"), [((24, 40), 3), ((24, 40), 1), ((24, 40), 4), ((8, 12, 10), 2)])
def test_without_augmentation_training_sees_what_prediction_sees(size, channels):
    image, label = random_case(*size, channels=channels)
    images, labels = augmented(image, label, copies=1)
    torch.testing.assert_close(images[0], to_input(image).float(), atol=1e-4, rtol=0)
    assert torch.equal(labels[0], label)


@pytest.mark.parametrize(("size", "axis"), [((24, 40), 1), ((8, 12, 10), 0), ((8, 12, 10), 2)])
def test_each_image_is_flipped_or_not_with_its_label(size, axis):
    image, label = random_case(*size)
    images, labels = augmented(image, label, flip=(axis,))
    flipped = [torch.equal(one, label.flip(axis)) for one in labels]
    assert 0 < sum(flipped) < len(flipped)
    for one, was in zip(images, flipped, strict=True):
        torch.testing.assert_close(one, to_input(image.flip(axis + 1) if was else image).float(), atol=1e-4, rtol=0)


def test_labels_that_tell_left_from_right_are_never_mirrored_or_turned_over():
    label = torch.ones(32, 32, dtype=torch.uint8)
    label[:, 16:] = 2
    _, labels = augmented(label[None], label, lateral=True, flip=(0, 1), rotate=180)
    assert (labels[:, 16, 6] == 1).all() and (labels[:, 16, 26] == 2).all()


def test_a_warp_moves_image_and_label_together_and_invents_no_class():
    label = torch.zeros(64, 96, dtype=torch.uint8)
    label[20:40, 30:70] = 2
    images, labels = augmented(label[None] * 127, label, scale=0.3, rotate=90, shift=0.1, stretch=0.2)
    assert set(labels.unique().tolist()) == {0, 2}
    assert ((images[:, 0] > 0) != (labels == 2)).float().mean() < 0.002
    assert len({one.numpy().tobytes() for one in labels}) == len(labels)


def test_a_rotation_keeps_a_ball_round_in_an_oblong_patch_of_thick_slices():
    spacing, size = (1.0, 1.0, 2.0), (48, 32, 20)
    axes = [(torch.arange(side) - (side - 1) / 2) * step for side, step in zip(size, spacing, strict=True)]
    ball = (torch.stack(torch.meshgrid(*axes, indexing="ij")).norm(dim=0) < 12).to(torch.uint8)
    _, labels = augmented(ball[None].half(), ball, copies=4, spacing=spacing, rotate=90)
    assert all((one & ball).sum() / (one | ball).sum() > 0.88 for one in labels)


def test_hue_and_saturation_leave_grey_grey():
    grey = torch.full((3, 8, 8), 100, dtype=torch.uint8)
    images, _ = augmented(grey, grey[0], hue=0.3, saturation=0.8)
    torch.testing.assert_close(images, to_input(grey).expand_as(images), atol=1e-4, rtol=0)
