"""A model, the training step of any network, and the flagship's sampling and loss."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from backbones import egnn, flagship, geodiff, mcf, semla, shell_flow
from backbones.layers import Backbone
from batches import Batch, Molecule, pad
from optimiser import Optimiser
from team import Team
from variants import Variant
from weights import Layout, Parameters

BACKBONES: dict[str, type[Backbone]] = {
    "flagship": Backbone,
    "geodiff": geodiff.GeoDiff,
    "subgdiff": geodiff.GeoDiff,
    "mcf": mcf.Mcf,
    "egnn": egnn.Egnn,
    "semla": semla.Semla,
    "shell-flow": shell_flow.ShellFlow,
}


@dataclass(frozen=True)
class Model:
    layout: Layout
    # Flat, on the device.
    weights: Tensor
    # What ssd says of the network, the process, the sampler and the optimiser.
    settings: dict[str, Any]

    @property
    def is_flagship(self) -> bool:
        return bool(self.settings["network"]["backbone"] == "flagship")

    def network(self, parameters: Parameters, variant: Variant) -> Backbone:
        config, device = self.settings["network"] | {"timed": self.settings["timed"]}, self.weights.device
        fused = partial(variant.prepare, device=device) if device.type == "cpu" else lambda function: function
        return BACKBONES[config["backbone"]](parameters, config, variant.dtype, fused)

    def pad(self, molecules: list[Molecule]) -> Batch:
        batch = pad(molecules, self.weights.device)
        return batch._replace(arranged=BACKBONES[self.settings["network"]["backbone"]].arrange(batch))


class Sampler:
    def __init__(self, model: Model, variant: Variant, steps: int | None = None) -> None:
        self.device = model.weights.device
        self.variant, self.parameters = variant, model.layout.parameters(model.weights, variant.dtype)
        self.moved = variant.moved(self.device, training=False)
        self.euler_step = variant.prepare(flagship.euler_step, self.device)
        self.limits = model.settings["min_distance"], model.settings["max_speed"]
        grid = torch.tensor(model.settings["time_grid"], device=self.device).view(-1, 1, 1, 1)
        with torch.no_grad():
            self.steps = [
                (t.clone(), t - later, flagship.time_code(self.parameters, t))
                for t, later in zip(grid[:-1], grid[1:], strict=True)
            ][:steps]

    @torch.no_grad()
    def displacement(self, batch: Batch) -> Tensor:
        atoms, pairs = flagship.embed(self.parameters, batch, self.variant.dtype)
        x, code = batch.values["x"], flagship.time_code(self.parameters, batch.values["t"][:, :, :1])
        hidden = flagship.Hidden(atoms + code, pairs, x)
        self.variant.begin_step(self.device)
        return self.moved(self.parameters.layers, hidden, batch.real, batch.corners) - x

    @torch.no_grad()
    def sample(self, batch: Batch) -> Tensor:
        atoms, pairs = flagship.embed(self.parameters, batch, self.variant.dtype)
        x = flagship.centred(batch.values["prior"], batch.real)
        for t, dt, code in self.steps:
            self.variant.begin_step(self.device)
            hidden = flagship.Hidden(atoms + code, pairs, x)
            y = self.moved(self.parameters.layers, hidden, batch.real, batch.corners)
            x = self.euler_step(x, y, t, dt, batch.real, *self.limits).clone()
        return x

    def __call__(self, batches: list[Batch]) -> list[Tensor]:
        # All are queued before any is read.
        return [x.cpu() for x in [self.sample(batch) for batch in batches]]


class Trainer:
    """Each member of the team takes the gradient of its own batches, and updates its own share of the weights."""

    def __init__(self, model: Model, variant: Variant, team: Team) -> None:
        self.variant, self.team, self.device = variant, team, model.weights.device
        self.clip, board = model.settings["optimiser"]["clip"], team.board[:, : model.layout.size]
        self.weights, self.gradients = board[0], board[1:]
        team.wait()
        self.weights.copy_(model.weights)
        team.wait()
        self.parameters = model.layout.parameters(self.weights)
        # Gradients gather in place, so no replayed graph can overwrite them.
        own = model.layout.parameters(self.gradients[team.rank])
        for parameter, gradient in zip(self.parameters.tensors(), own.tensors(), strict=True):
            parameter.grad = gradient.data
        self.gradient = torch.zeros_like(self.weights) if team.size > 1 else self.gradients[0]
        weights, gradients = model.layout.slots(self.weights), model.layout.slots(self.gradient)
        self.optimiser = Optimiser(weights, gradients, model.settings, variant.dtype, team)

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def gather_gradient(self, batches: list[Batch]) -> None:
        self.gradients[self.team.rank].zero_()
        for batch in batches:
            torch.autograd.backward(self.loss(batch))
        self.team.wait()
        if self.team.size > 1:
            torch.sum(self.gradients, 0, out=self.gradient)

    def __call__(self, batches: list[Batch]) -> None:
        self.gather_gradient(batches)
        self.gradient.div_((torch.linalg.vector_norm(self.gradient) / self.clip).clamp_min(1))
        self.optimiser.step()
        self.team.wait()


class FlagshipTrainer(Trainer):
    def __init__(self, model: Model, variant: Variant, team: Team) -> None:
        super().__init__(model, variant, team)
        self.reach = model.settings["min_distance"]
        self.moved = variant.moved(self.device, training=True)

    def loss(self, batch: Batch) -> Tensor:
        x, t = batch.values["x"], batch.values["t"][:, :, :1]
        atoms, pairs = flagship.embed(self.parameters, batch, self.variant.dtype)
        # With a gradient wanted of x, the first layer is the same compiled graph as the others.
        start = x.detach().requires_grad_(self.variant.compiled and self.device.type == "cpu")
        hidden = flagship.Hidden(atoms + flagship.time_code(self.parameters, t), pairs, start)
        self.variant.begin_step(self.device)
        y = self.moved(self.parameters.layers, hidden, batch.real, batch.corners)
        error = flagship.velocity(x, y, t, batch.real, self.reach) - batch.values["target"]
        return (error.square() * batch.values["shares"]).sum()
