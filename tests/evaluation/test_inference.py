import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lightseg.data.cache import Placement
from lightseg.evaluation.inference import decode, exactly, restore_mask, restore_probabilities, to_input, volume_logits
from lightseg.threads import in_threads


def test_bytes_are_normalised_and_floats_left_alone():
    assert to_input(torch.tensor([0, 255], dtype=torch.uint8)).tolist() == [-2, 2]
    halves = torch.ones(2, dtype=torch.float16)
    assert to_input(halves) is halves


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_decoding_is_argmax_with_ties_to_the_lower_class(classes):
    logits = torch.randint(-2, 3, (2, classes, 9, 11), generator=torch.Generator().manual_seed(0)).float()
    assert decode(logits, "softmax").dtype == torch.uint8
    assert decode(logits, "softmax").tolist() == logits.argmax(1).tolist()
    assert decode(logits, "sigmoid").tolist() == F.pad(logits[:, 1:], (0, 0, 0, 0, 1, 0)).argmax(1).tolist()


@pytest.mark.parametrize("shape", [(35, 51, 35), (16, 9, 40), (5, 12, 7), (16, 12, 8)])
@pytest.mark.parametrize("batch", [1, 3])
def test_sliding_window_equals_monais(shape, batch):
    from monai.inferers import sliding_window_inference

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv3d(2, 3, 3, padding=1), torch.nn.InstanceNorm3d(3))
    image = torch.randn(2, *shape).half()
    with torch.no_grad():
        expected = sliding_window_inference(image[None].float(), (16, 12, 8), 4, model, 0.5, "gaussian")[0]
        torch.testing.assert_close(volume_logits(model, image, (16, 12, 8), batch), expected, atol=1e-4, rtol=0)


def test_logits_are_resampled_into_their_box_before_decoding():
    logits = torch.randn(3, 4, 5, 6, generator=torch.Generator().manual_seed(0))
    box = ((1, 10), (0, 12), (3, 8))
    placement = Placement(original_shape=(11, 12, 9), original_spacing=(1, 1, 1), box=box, shape=(4, 5, 6))
    expected = np.zeros((11, 12, 9), np.uint8)
    expected[1:10, :, 3:8] = F.interpolate(logits[None], (9, 12, 5), mode="trilinear")[0].argmax(0)
    assert np.array_equal(restore_mask(logits, placement, "softmax"), expected)
    probabilities = restore_probabilities(logits, placement, "softmax")
    assert np.array_equal(probabilities.argmax(0), expected)
    assert np.allclose(probabilities.sum(0), 1)


def test_exact_inference_leaves_the_programs_settings_and_generator_alone():
    cudnn = torch.backends.cudnn
    before, state = (cudnn.allow_tf32, cudnn.deterministic), torch.get_rng_state()
    with torch.autocast("cpu"), exactly(torch.device("cpu")):
        assert not cudnn.allow_tf32
        assert (torch.rand(2, 2) @ torch.rand(2, 2)).dtype == torch.float32
    assert (cudnn.allow_tf32, cudnn.deterministic) == before
    assert torch.equal(torch.get_rng_state(), state)


def test_threads_keep_the_order_and_draw_only_a_few_items_ahead():
    items = iter(range(100))
    results = in_threads(lambda item: item * item, items, 2)
    assert [next(results) for _ in range(3)] == [0, 1, 4]
    assert next(items) < 10
