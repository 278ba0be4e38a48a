"""Sampling and training with a network alone: no process, and a mean-square loss. It is less than ssd does."""

from collections.abc import Callable

import torch
from torch import Tensor

from backbones.layers import Backbone
from batches import Batch
from tasks import Model, Trainer
from team import Team
from variants import Variant
from weights import Group

STEP = 0.01


def start(batch: Batch) -> Group:
    """The noisy state. A flow's last guess is zeros, unless the batch has one."""
    state = {name: each.mT.contiguous() for name, each in batch.values.items() if name.startswith("state.")}
    state = {name.removeprefix("state."): each for name, each in (state | batch.pairs).items()}
    state["t"] = state["t"][:, :1].clone(memory_format=torch.contiguous_format)
    if "bonds" in state and "previous.x" not in state:
        state |= {f"previous.{name}": torch.zeros_like(state[name]) for name in ("x", "atoms", "bonds")}
    return state


def guess(state: Group, outputs: Group) -> Group:
    """What a flow feeds back. Other networks make no guess."""
    if "bonds" not in outputs:
        return {}
    classes = {f"previous.{name}": outputs[name].float().softmax(-1) for name in ("atoms", "bonds")}
    return classes | {"previous.x": state["x"] + outputs["displacement"]}


def evaluator(network: Backbone, variant: Variant, batch: Batch) -> Callable[[Group], Group]:
    """From a state of `batch` to the outputs. The CPU compiles layer by layer, and a GPU replays the whole."""
    device, graph, predict = batch.real.device, network.embed(batch), type(network).predict
    whole = predict if device.type == "cpu" else variant.prepare(predict, device)

    def evaluate(state: Group) -> Group:
        variant.begin_step(device)
        return whole(network, graph, state)

    return evaluate


class BareSampler:
    def __init__(self, model: Model, variant: Variant, steps: int | None = None) -> None:
        self.variant, self.steps = variant, steps or len(model.settings["time_grid"]) - 1
        self.network = model.network(model.layout.parameters(model.weights, variant.dtype), variant)

    @torch.no_grad()
    def sample(self, batch: Batch) -> Tensor:
        evaluate, state = evaluator(self.network, self.variant, batch), start(batch)
        for _ in range(self.steps):
            outputs = evaluate(state)
            state |= guess(state, outputs) | {"x": state["x"] + STEP * outputs["displacement"].tanh()}
        return state["x"]

    def __call__(self, batches: list[Batch]) -> list[Tensor]:
        return [x.cpu() for x in [self.sample(batch) for batch in batches]]


class BareTrainer(Trainer):
    def __init__(self, model: Model, variant: Variant, team: Team) -> None:
        super().__init__(model, variant, team)
        self.model, self.network = model, model.network(self.parameters, variant)
        self.guesser: Backbone | None = None

    def loss(self, batch: Batch) -> Tensor:
        state = start(batch)
        if self.guesser is not None:
            with torch.no_grad():
                state |= guess(state, evaluator(self.guesser, self.variant, batch)(state))
        outputs, atoms = evaluator(self.network, self.variant, batch)(state), batch.values["shares"].mT
        shares = {name: batch.pairs["pair_shares"] if name == "bonds" else atoms for name in outputs}
        return torch.stack(
            [(each.float().square() * shares[name]).sum() for name, each in outputs.items()]
        ).sum()

    def __call__(self, batches: list[Batch]) -> None:
        # Like ssd, a flow is given its own first guess on every other step. That pass is the sampler's graph.
        self.guesser = None
        if self.model.settings["self_conditions"] and self.optimiser.done % 2:
            rounded = self.model.layout.parameters(self.weights, self.variant.dtype)
            self.guesser = self.model.network(rounded, self.variant)
        super().__call__(batches)
