"""SSD-Flow's network: the flagship's layers, each after a pooling over bonded atoms."""

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones import flagship
from backbones.flagship import Hidden
from backbones.layers import Backbone, at_ends, dense, mlp, moving, norm, separations, symmetrise
from weights import Group


def features(weight: Tensor, pairs: Tensor, ends: Tensor, y: Tensor) -> Tensor:
    """`weight` maps the radial basis."""
    assert y.shape[1] == 3
    basis = flagship.radial_basis(separations(y)[1], weight.shape[1]).to(pairs.dtype)
    return F.silu(pairs + at_ends(ends) + F.linear(basis, weight.to(pairs.dtype)))


def layer(w: Group, hidden: Hidden, subgraph: Tensor, real: Tensor) -> Hidden:
    atoms, pairs, y = hidden
    assert subgraph.shape[3] == 32
    shown = dense(w, "shown", norm(w, "pool_norm", atoms), pairs.dtype).unflatten(2, (-1, 32))
    pooled = (subgraph[:, :, :, None] * shown[:, None]).sum(2).flatten(2)
    return flagship.layer(w, Hidden(atoms + dense(w, "pooled", pooled, pairs.dtype), pairs, y), real, None)


class ShellFlow(Backbone):
    def predict(self, graph: Group, state: Group) -> Group:
        w, dtype, x, real = self.parameters.inputs, self.dtype, state["x"], graph["real"]
        sizes = (real.sum(2, keepdim=True) / 20).log().expand(-1, x.shape[1], 1)
        atoms = dense(w, "atoms", torch.cat([state["atoms"], state["previous.atoms"], sizes], 2), dtype)
        atoms = atoms + flagship.time_code(self.parameters, state["t"])
        classes = torch.cat([symmetrise(state["bonds"]) / 2, state["previous.bonds"]], 3).to(dtype)
        ends, previous = dense(w, "previous_ends", atoms, dtype), moving(state["previous.x"])
        pairs = self.fused(features)(
            w["previous_radial.weight"], dense(w, "pairs", classes, dtype).clone(), ends, previous
        )
        # A pair without a bond, which is the first of each five classes, has no weight.
        bonded = F.pad(w["subgraph.weight"].unflatten(1, (2, -1)), (1, 0)).flatten(1)
        subgraph = F.linear(classes * real[..., None].to(dtype), bonded.to(dtype))

        hidden = Hidden(atoms, pairs, moving(x))
        for weights in self.parameters.layers:
            hidden = self.fused(layer)(weights, hidden, subgraph, real)
        atoms = norm(w, "norm", hidden.atoms)
        ends = dense(w, "bond_ends", atoms, dtype)
        pairs = self.fused(features)(w["bond_radial.weight"], hidden.pairs, ends, hidden.y)
        return {
            "displacement": hidden.y.mT - x,
            "atoms": mlp(w, "elements", atoms, F.silu, dtype),
            "charges": dense(w, "charges", atoms, dtype),
            "bonds": symmetrise(dense(w, "bonds", pairs, dtype)),
        }
