"""The selective scan one token at a time, in float64, and inputs to compare it on."""

import torch
import torch.nn.functional as F

NAMES = ["output", "value", "step", "gate", "write", "read", "rate", "skip", "bias"]


def step_by_step(value, step, gate, write, read, rate, skip, bias):
    delta = F.softplus(step + bias)
    state, outputs = 0, []
    for d, v, b, c in zip(*(tensor.unbind(1) for tensor in (delta, value, write, read)), strict=True):
        state = torch.exp(d[:, :, None] * rate) * state + (d * v)[:, :, None] * b[:, None]
        outputs.append((state * c[:, None]).sum(-1) + skip * v)
    return torch.stack(outputs, dim=1) * F.silu(gate)


def random_inputs(batch, tokens, channels, dtype=torch.float32, device="cpu"):
    """The output's gradient and the inputs. Steps range from remembering thousands of tokens to remembering none."""
    generator = torch.Generator().manual_seed(tokens)
    widths = [channels] * 4 + [16] * 2
    sequences = [torch.randn(batch, tokens, width, generator=generator).to(device, dtype) for width in widths]
    rate = -torch.arange(1.0, 17) * torch.randn(channels, 16, generator=generator).mul(0.3).exp()
    weights = [rate, torch.randn(channels, generator=generator), torch.linspace(-7, 2, channels)]
    return sequences + [weight.to(device) for weight in weights]


def output_and_grads(scan, output_grad, *inputs):
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    output = scan(*inputs)
    return [output.detach(), *torch.autograd.grad(output, inputs, output_grad)]


def run_backend(backend, output_grad, *inputs):
    output, checkpoints = backend.forward(*inputs)
    assert checkpoints.shape == backend.checkpoints_shape(output)
    return [output, *backend.backward(output_grad, checkpoints, *inputs)]


def assert_follows_recurrence(results, tensors, tolerance):
    expected = output_and_grads(step_by_step, *(tensor.cpu().double() for tensor in tensors))
    for name, got, want in zip(NAMES, results, expected, strict=True):
        error = (got.cpu().double() - want).norm()
        assert error <= tolerance * want.norm() + 1e-12, f"{name}: relative error {error / want.norm():.1e}"
