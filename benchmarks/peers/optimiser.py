"""Muon for the hidden matrices, batched by shape, fused AdamW for the rest, and the moving average."""

from typing import Any

import torch
from torch import Tensor

from team import Team
from weights import Group

MOMENTUM = 0.95
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
ITERATIONS = 5


def orthogonalise(stack: Tensor, dtype: torch.dtype) -> Tensor:
    """`stack` is `[count, rows, columns]`, with no more rows than columns."""
    a, b, c = NEWTON_SCHULZ
    x: Tensor = (stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).clamp_min(1e-15)).to(dtype)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


class Optimiser:
    """Updates this member's share of `weights` from `gradients`, in place and at a constant rate."""

    def __init__(
        self, weights: Group, gradients: Group, settings: dict[str, Any], dtype: torch.dtype, team: Team
    ) -> None:
        self.config, self.dtype, self.done = settings["optimiser"], dtype, 0
        scales: dict[str, float] = settings["scales"]
        by_shape: dict[tuple[torch.Size, float], list[tuple[Tensor, Tensor]]] = {}
        for name in settings["hidden"]:
            weight, gradient = weights[name], gradients[name]
            wide = (weight.T, gradient.T) if weight.shape[0] > weight.shape[1] else (weight, gradient)
            by_shape.setdefault((wide[0].shape, scales[name]), []).append(wide)
        self.stacks = [
            ([weight for weight, _ in own], [gradient for _, gradient in own], scale)
            for (_, scale), stack in by_shape.items()
            if (own := team.share(stack))
        ]
        self.momenta = [torch.zeros_like(torch.stack(own)) for own, _, _ in self.stacks]
        others = team.share([name for name in weights if name not in settings["hidden"]])
        for name in others:
            weights[name].grad = gradients[name]
        plain = [weights[name] for name in others]
        groups = [
            {
                "params": [weights[name] for name in others if scales[name] == scale],
                "lr": scale * self.config["rate"],
            }
            for scale in sorted({scales[name] for name in others})
        ]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True)
        self.weights = plain + [weight for own, _, _ in self.stacks for weight in own]
        self.averages = [weight.clone() for weight in self.weights]

    def step(self) -> None:
        rate = self.config["rate"]
        self.adam.step()
        for (weights, gradients, scale), momentum in zip(self.stacks, self.momenta, strict=True):
            gradient = torch.stack(gradients)
            torch.add(gradient, momentum, alpha=MOMENTUM, out=momentum)
            direction = orthogonalise(gradient.add_(momentum, alpha=MOMENTUM), self.dtype)
            torch._foreach_mul_(weights, 1 - rate * self.config["weight_decay"])
            length = rate * scale * 0.2 * direction.shape[2] ** 0.5
            torch._foreach_add_(weights, direction.unbind(), alpha=-length)
        kept = min(self.config["ema"], self.done / (self.done + 20))
        torch._foreach_lerp_(self.averages, self.weights, 1 - kept)
        self.done += 1
