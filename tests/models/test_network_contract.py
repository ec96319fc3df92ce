"""What the training loop may assume of every network in the catalogue, 2D and 3D."""

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lightseg import create_model
from lightseg.evaluation.device import memory_format
from lightseg.models import voxels
from lightseg.models.outputs import Outputs
from lightseg.study.networks import catalogue
from lightseg.training.speed import Speed, place

ODD_SIZE = {2: (250, 333), 3: (35, 51, 35)}
SMALL_SIZE = {2: (64, 32), 3: (32, 32, 32)}
FIRST_OF_FAMILY = {network.family: network for network in reversed(catalogue().values())}


def networks(quick=lambda network: True):
    return pytest.mark.parametrize(
        "network",
        [pytest.param(own, id=name, marks=[pytest.mark.full] * (not quick(own))) for name, own in catalogue().items()],
    )


def prepare(network, in_channels, classes, sizes=SMALL_SIZE, batch=None):
    torch.manual_seed(0)
    size = sizes[network.axes]
    model = create_model(network.name, in_channels, classes, size=size)
    return model, torch.randn(batch or (2 if network.axes == 2 else 1), in_channels, *size)


def loss_of(output, image, classes):
    """Checks the form of a training output, and draws on all of it."""
    logits, auxiliary = output if isinstance(output, Outputs) else (output, ())
    assert logits.shape == (len(image), classes, *image.shape[2:])
    for head in auxiliary:
        assert head.weight > 0
        assert head.target == "boundary" or head.logits.shape[1] == classes
        assert all(own <= side for own, side in zip(head.logits.shape[2:], image.shape[2:], strict=True))
    heads = [logits, *(head.logits for head in auxiliary)]
    return sum(F.binary_cross_entropy_with_logits(own.float(), torch.rand_like(own).float()) for own in heads)


def assert_gradient_everywhere(model):
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    assert [name for name, gradient in gradients.items() if gradient is None or not gradient.isfinite().all()] == []
    # A norm cancels the bias before it, and a narrow gate can start closed, so some are rightly zero.
    assert sum(bool(gradient.any()) for gradient in gradients.values()) > 0.8 * len(gradients)


@networks(quick=lambda network: network.axes == 2 or network.name == "superlightnet")
def test_grey_images_and_two_classes_give_every_parameter_a_gradient(network):
    model, image = prepare(network, 1, 2)
    loss_of(model(image), image, 2).backward()
    assert_gradient_everywhere(model)


@networks()
def test_four_channels_and_five_classes_take_a_finite_bf16_step(network):
    model, image = prepare(network, 4, 5)
    speed = Speed(image.device, bf16=True)
    place(model, network.axes, speed)
    with speed.autocast():
        output = model(image.contiguous(memory_format=memory_format(network.axes)))
    loss = loss_of(output, image, 5)
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    assert loss.isfinite()
    assert_gradient_everywhere(model)
    assert all(tensor.isfinite().all() for tensor in model.state_dict().values())


@networks(quick=lambda network: not network.name.startswith("superlightnet-"))
@torch.no_grad()
def test_colour_images_of_an_odd_size_give_logits_of_that_size(network):
    model, image = prepare(network, 3, 2, ODD_SIZE, batch=1)
    logits = model.eval()(image)
    assert logits.shape == (1, 2, *image.shape[2:])
    assert logits.isfinite().all()


@networks(quick=lambda network: network.axes == 2 or network.name == "superlightnet")
@torch.no_grad()
def test_saved_weights_give_the_same_logits(network):
    model, image = prepare(network, 3, 2)
    model(image)  # moves the running statistics
    torch.manual_seed(1)
    loaded = create_model(network.name, 3, 2, size=image.shape[2:])
    loaded.load_state_dict(safetensors.torch.load(safetensors.torch.save(model.state_dict())))
    assert torch.equal(loaded.eval()(image), model.eval()(image))


class RefuseCpuTensors(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert not any(torch.is_tensor(leaf) and leaf.is_cpu for leaf in tree_leaves((args, result))), function
        return result


@networks()
def test_training_never_reads_a_value_or_uses_the_cpu(network, monkeypatch):
    """As a CUDA graph demands. The meta device has no values to read."""
    monkeypatch.setattr(voxels, "on_gpu", lambda tensor: True)
    with torch.device("meta"):
        model, image = prepare(network, 1, 2, ODD_SIZE)
    with RefuseCpuTensors():
        assert loss_of(model(image), image, 2).is_meta


@pytest.mark.gpu
@pytest.mark.parametrize("network", list(FIRST_OF_FAMILY.values()), ids=list(FIRST_OF_FAMILY))
def test_a_cuda_graph_replays_a_bf16_pass(network):
    model, image = prepare(network, 3, 2)
    speed, graph, stream = Speed(torch.device("cuda"), bf16=True), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    place(model, network.axes, speed)
    image = image.cuda().contiguous(memory_format=memory_format(network.axes))

    def differentiate():
        model.zero_grad()
        with speed.autocast():
            output = model(image)
        loss_of(output, image, 2).backward()

    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        differentiate()
    with torch.cuda.graph(graph, stream=stream):
        differentiate()
    graph.replay()
    assert_gradient_everywhere(model)


@networks(quick=lambda network: network.name in ("simpleunet-16", "lb-unet", "ege-unet", "ultralight-vm-unet"))
def test_training_traces_as_one_graph(network):
    torch.compiler.reset()
    model, image = prepare(network, 3, 2)
    assert loss_of(torch.compile(model, backend="eager", fullgraph=True)(image), image, 2).isfinite()
