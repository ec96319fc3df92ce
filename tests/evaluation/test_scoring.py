"""Scoring against values worked out by hand, with networks that only copy their input."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import lightseg
from lightseg.data.cache import Placement, Preprocessing
from lightseg.evaluation import scoring
from lightseg.evaluation.scoring import score_run
from lightseg.models.padding import Padded
from lightseg.records.split import Split
from lightseg.study.recipes import Recipe

CPU = torch.device("cpu")


class Threshold(torch.nn.Module):
    """Sees a lesion wherever the image is above `level`; its background logit is `background`."""

    def __init__(self, level=0.0, background=0.0):
        super().__init__()
        self.register_buffer("level", torch.tensor(level))
        self.background = background

    def forward(self, image):
        return torch.cat([torch.full_like(image, self.background), image - self.level], 1)


def cache_of(images, labels, references, box=None, spacing=None):
    label, reference = next(iter(labels.values())), next(iter(references.values()))
    placement = Placement(
        original_shape=reference.shape,
        original_spacing=spacing or (1,) * label.ndim,
        box=box or [(0, side) for side in reference.shape],
        shape=label.shape,
    )
    return SimpleNamespace(
        preprocessing=Preprocessing(axes=label.ndim, channels=1, classes=("no", "yes"), regions={"lesion": (1,)}),
        placements=dict.fromkeys(images, placement),
        image=images.get,
        label=labels.get,
        reference=references.get,
    )


def score(model, cache, size, checkpoints=None, test=True, device=CPU, **recipe):
    first, *others = cache.placements
    groups = dict.fromkeys(cache.placements, 7)
    site = {"external": {"b": [first]}, "external_groups": {"b": {first: 0}}}
    split = Split(format=1, train=[], val=[first], test=others, groups=groups, related=others[:1], **site)
    cell = SimpleNamespace(dataset=SimpleNamespace(axes=len(size)), recipe=Recipe(**recipe), tolerance=1.0, test=test)
    prepared = SimpleNamespace(cache=cache, external={"b": cache})
    return score_run(model, checkpoints or {"val": model.state_dict()}, prepared, split, cell, size, device, 2)


def padded(network):
    return Padded(network, 1, 1, None)


def counts(part):
    lesions = {one.departures: one.regions["lesion"] for one in part.scorings}
    return {step: (lesion.tp[0], lesion.fp[0], lesion.fn[0]) for step, lesion in lesions.items()}


@pytest.fixture
def bands():
    """The left half of a 16×32 original is lesion; its 8×8 image is bright there."""
    label, reference = np.zeros((8, 8), np.uint8), np.zeros((16, 32), np.uint8)
    label[:, :4], reference[:, :16] = 1, 1
    return cache_of(*(dict.fromkeys("abc", array) for array in (label[None] * 255, label, reference)))


def test_strict_scores_are_at_the_original_size_and_published_ones_at_the_networks(bands):
    parts = score(padded(Threshold()), bands, (8, 8))
    assert list(parts) == ["val", "test", "external:b"]
    test = parts["test"]
    assert (test.cases, test.groups, test.elements, test.related) == (["b", "c"], [7, 7], [512, 512], ["b"])
    assert counts(test) == {(): (256, 0, 0), ("resized",): (32, 0, 0)}


def test_the_checkpoint_chosen_on_test_never_touches_the_strict_score(bands):
    model = padded(Threshold())
    checkpoints = {"val": padded(Threshold()).state_dict(), "test": padded(Threshold(-9.0)).state_dict()}
    test = score(model, bands, (8, 8), checkpoints)["test"]
    assert list(counts(test).items()) == [
        ((), (256, 0, 0)),
        (("test-checkpoint",), (256, 256, 0)),
        (("test-checkpoint", "resized"), (32, 32, 0)),
    ]
    assert [one.regions["lesion"].hd95 for one in test.scorings] == [[0, 0], None, [4, 4]]
    assert model.network.level == 0


def test_a_search_leaves_test_and_other_sites_unscored(bands):
    assert list(score(padded(Threshold()), bands, (8, 8), test=False)) == ["val"]


@pytest.fixture
def rods():
    """A rod of 2×2×20 through a volume whose cache is cropped to its body."""
    reference = np.zeros((12, 12, 24), np.uint8)
    reference[5:7, 5:7, 2:22] = 1
    label = reference[3:10, 1:11, 1:23]
    arrays = (label[None].astype(np.float16) * 2 - 1, label, reference)
    return cache_of(*(dict.fromkeys("ab", array) for array in arrays), ((3, 10), (1, 11), (1, 23)), (1, 1, 2))


def test_the_brats_departures_add_up_one_at_a_time(rods):
    class Views(Threshold):
        random_views = False

        def forward(self, image):
            return super().forward(image + 20 * torch.rand_like(image) * self.random_views)

    model = padded(Views(background=5.0))
    recipe = {"patches": "centre", "loss": "sigmoid-bce-dice"}
    test = score(model, rods, (8, 8, 8), **recipe)["test"]
    *repeatable, (last, random) = counts(test).items()
    assert repeatable == [
        ((), (80, 0, 0)),
        (("centre-crop",), (32, 0, 0)),
        (("centre-crop", "untrained-background"), (0, 0, 32)),
    ]
    assert last == ("centre-crop", "untrained-background", "random-views") and random[1] > 100
    assert not model.network.random_views
    assert score(model, rods, (8, 8, 8), **recipe)["test"] == test


def test_random_patches_have_only_the_strict_scoring(rods):
    assert counts(score(padded(Threshold()), rods, (8, 8, 8))["test"]) == {(): (80, 0, 0)}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_batch_1_and_batch_16_give_the_same_scores(device, monkeypatch):
    generator = np.random.default_rng(0)
    images = {str(case): generator.integers(0, 256, (1, 32, 32), np.uint8) for case in range(18)}
    labels = {case: (image[0] > 127).astype(np.uint8) for case, image in images.items()}
    cache = cache_of(images, labels, {case: label.repeat(2, 0) for case, label in labels.items()})
    torch.manual_seed(0)
    model = lightseg.create_model("simpleunet-16", in_channels=1).to(device)
    for _ in range(20):  # settles the batch norms, so that both classes are predicted
        model(torch.randn(2, 1, 32, 32, device=device))
    results = []
    for batch in 1, 16:
        monkeypatch.setattr(scoring, "batch_for", lambda *_, batch=batch: batch)
        results.append(score(model, cache, (32, 32), device=torch.device(device)))
    assert results[0] == results[1]
    assert min(counts(results[0]["test"])[()]) > 0


@pytest.mark.gpu
def test_volumes_score_the_same_on_a_gpu(rods):
    recipe = {"patches": "centre", "loss": "sigmoid-bce-dice"}
    on_gpu = score(padded(Threshold()).cuda(), rods, (8, 8, 8), device=torch.device("cuda"), **recipe)
    assert on_gpu == score(padded(Threshold()), rods, (8, 8, 8), **recipe)
