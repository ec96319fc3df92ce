"""One training step, from stored cases to updated weights, with no word from the device to the host."""

import copy
import logging
import pickle
import random
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lightseg.study.recipes import Recipe
from lightseg.training.augmentation import augment
from lightseg.training.cpu_layers import use_cpu_kernels
from lightseg.training.losses import total_loss
from lightseg.training.recompute import recompute_stages
from lightseg.training.speed import Speed, place

log = logging.getLogger("lightseg")

SGD_MOMENTUM = 0.99


class Batch(NamedTuple):
    """`draws` has a row for each sample, which names the row of `images` and of `labels` to use."""

    images: Tensor
    labels: Tensor
    draws: Tensor
    rates: Tensor  # the learning rate, and this step's weight in the moving average


def _objective(model: nn.Module, image: Tensor, labels: Tensor, loss: str) -> tuple[Tensor, Tensor]:
    value, dice = total_loss(model(image), labels, loss)
    return value, dice.detach()


class Step:
    """Call it with batches shaped like `example`. It runs on the CUDA stream that is current."""

    def __init__(self, model: nn.Module, recipe: Recipe, example: Batch, speed: Speed) -> None:
        self.model, self.recipe, self.speed = model.train(), recipe, speed
        place(model, example.labels.dim() - 1, speed)
        self.averaged = copy.deepcopy(model).requires_grad_(False) if recipe.average else None
        if speed.recompute:
            recompute_stages(model)
        if speed.device.type == "cpu" and not speed.compiled:
            use_cpu_kernels(model)
        # Tensors that are on the device already are read in place; a whole dataset may be.
        images, labels = example.images.to(speed.device), example.labels.to(speed.device)
        draws, rates = (tensor.to(speed.device, copy=True) for tensor in (example.draws, example.rates))
        self._batch = Batch(images, labels, draws, rates)
        self.totals = torch.zeros(2, device=speed.device)  # of the loss and the soft Dice
        self._trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
        self._lr_factor = recipe.lr_factor(sum(value.numel() for value in self._trained.values()))
        self._lr = rates[0].clone()
        self._optimizer = self._create_optimizer()
        self._graph: torch.cuda.CUDAGraph | None = None
        self.is_random = True
        self.memory_mb: float | None = None  # on a GPU: the most that one step holds, weights and optimiser included
        self._warm_up()

    def __call__(self, batch: Batch) -> None:
        if self._graph is None:
            self._run(Batch(*(tensor.to(self.speed.device, non_blocking=True) for tensor in batch)))
            return
        for static, tensor in zip(self._batch, batch, strict=True):
            if static is not tensor:
                static.copy_(tensor, non_blocking=True)
        self._graph.replay()

    @property
    def evaluated(self) -> nn.Module:
        """The network whose weights count: the moving average, where the recipe keeps one."""
        return self.model if self.averaged is None else self.averaged

    def state(self) -> dict[str, Tensor]:
        """All that a step changes, as live tensors."""
        state = {f"model.{name}": value for name, value in self.model.state_dict().items()}
        if self.averaged is not None:
            state |= {f"averaged.{name}": value for name, value in self.averaged.state_dict().items()}
        for name, parameter in self._trained.items():
            moments = self._optimizer.state.get(parameter, {})
            state |= {f"optimizer.{name}.{kind}": value for kind, value in moments.items()}
        return state

    def _create_optimizer(self) -> torch.optim.Optimizer:
        parameters, lr, decay = self._trained.values(), self._lr, self.recipe.weight_decay
        if self.recipe.optimizer == "sgd":
            return torch.optim.SGD(parameters, lr, SGD_MOMENTUM, weight_decay=decay, nesterov=True, fused=True)
        return torch.optim.AdamW(parameters, lr, weight_decay=decay, fused=True, capturable=lr.is_cuda)

    def _run(self, batch: Batch) -> None:
        recipe, parts = self.recipe, self.speed.accumulate
        self._optimizer.zero_grad()
        for draws in batch.draws.chunk(parts):
            noisy, stripes = recipe.augment.noise > 0, recipe.augment.stripes
            image, labels = self._augment(batch.images, batch.labels, draws, noisy, stripes)
            with self.speed.autocast():
                loss, dice = self._objective(self.model, image, labels, recipe.loss)
            (loss / parts if parts > 1 else loss).backward()
            self.totals.add_(torch.stack([loss.detach(), dice]), alpha=1 / parts)
        if recipe.clip:
            nn.utils.clip_grad_norm_(self._trained.values(), recipe.clip)
        torch.mul(batch.rates[0], self._lr_factor, out=self._lr)
        self._optimizer.step()
        if self.averaged is not None:
            average, current = _floating(self.averaged), _floating(self.model)
            changes = torch._foreach_sub(current, average)
            torch._foreach_mul_(changes, batch.rates[1])
            torch._foreach_add_(average, changes)

    def _warm_up(self) -> None:
        """Compile and capture with trial steps, then undo them."""
        initial = {name: value.clone() for name, value in self.state().items()}
        self._compile()
        if self.speed.device.type == "cuda":
            self._weigh()
        if self.speed.graphed:
            self._capture()
        for name, value in self.state().items():
            value.copy_(initial[name]) if name in initial else value.zero_()
        self.totals.zero_()

    def _compile(self) -> None:
        if self.speed.compiled:
            self._augment = torch.compile(augment, dynamic=False)
            self._objective = torch.compile(_objective, dynamic=False)
            try:
                self._run(self._batch)
                return
            except torch._dynamo.exc.TorchDynamoException as error:
                log.info("Compiling failed, so training runs without it, more slowly: %s", _first_line(error))
                self.speed = replace(self.speed, compiled=False)
        self._augment, self._objective = augment, _objective
        self._run(self._batch)

    def _weigh(self) -> None:
        # On a second step: the first also holds what cuDNN tries out.
        self._optimizer.zero_grad()
        torch.cuda.reset_peak_memory_stats()
        others = torch.cuda.memory_allocated() - sum(value.nbytes for value in self.state().values())
        self._run(self._batch)
        self.memory_mb = round((torch.cuda.max_memory_allocated() - others) / 2**20, 1)

    def _capture(self) -> None:
        """Record the step as a CUDA graph, unless the network does something that a replay would skip."""
        host, device = _host_random_state(), torch.cuda.get_rng_state()
        obstacle = None
        torch.cuda.set_sync_debug_mode("error")
        try:
            self._run(self._batch)
        except RuntimeError as error:
            if "synchroniz" not in str(error):
                raise
            obstacle = "waits for the GPU within a step"
        finally:
            torch.cuda.set_sync_debug_mode("default")
        if host != _host_random_state():
            obstacle = "draws random numbers on the CPU"
        if obstacle:
            log.info("The network %s, so training runs without a CUDA graph, more slowly.", obstacle)
            self.speed = replace(self.speed, graphed=False)
            return
        self.is_random = not torch.equal(device, torch.cuda.get_rng_state())
        self._optimizer.zero_grad()
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.current_stream()
        own_stream = None if stream == torch.cuda.default_stream() else stream
        # thread_local: the samplers' threads pin memory meanwhile.
        with torch.cuda.graph(self._graph, stream=own_stream, capture_error_mode="thread_local"):
            self._run(self._batch)


def _floating(model: nn.Module) -> list[Tensor]:
    return [value for value in model.state_dict().values() if value.is_floating_point()]


def _host_random_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
