"""EDM's EGNN."""

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones.layers import Backbone, at_ends, dense, mlp, moving, partners, separations
from weights import Group

REACH = 15.0


def block(
    w: Group, atoms: Tensor, y: Tensor, at_input: Tensor, others: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    assert y.shape[1] == 3 and others.shape[3] == 1
    offsets, distances = separations(y)
    squares = torch.stack([distances.square(), at_input], 3)

    def of_pairs(name: str, atoms: Tensor) -> Tensor:
        hidden = dense(w, f"{name}.distances", squares, torch.float32)
        hidden = hidden + at_ends(dense(w, f"{name}.ends", atoms, dtype))
        return F.silu(dense(w, f"{name}.second", F.silu(hidden.to(dtype)), dtype))

    messages = of_pairs("messages", atoms)
    gates = (messages @ w["gate.weight"].to(dtype) + w["gate.bias"]).sigmoid() * others
    atoms = atoms + mlp(
        w, "update", torch.cat([atoms, (messages * gates.to(dtype)).sum(2)], 2), F.silu, dtype
    )
    strengths = (dense(w, "strength", of_pairs("moves", atoms), dtype).tanh() * others)[..., 0]
    return atoms, y + REACH * (offsets * (strengths / (distances + 1))[:, None]).sum(3)


class Egnn(Backbone):
    def predict(self, graph: Group, state: Group) -> Group:
        w, x, others = self.parameters.inputs, state["x"], partners(graph["real"])
        channels = torch.cat([state["atoms"], state["t"].expand(-1, x.shape[1], 1)], 2)
        atoms, y = dense(w, "input", channels, torch.float32).clone(), moving(x)
        at_input = separations(y.detach())[1].square()
        for weights in self.parameters.layers:
            atoms, y = self.fused(block)(weights, atoms, y, at_input, others, self.dtype)
        return {"displacement": y.mT - x, "atoms": dense(w, "output", atoms, torch.float32)}
