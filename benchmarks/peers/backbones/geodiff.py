"""GeoDiff and SubGDiff, on lists of M unordered edges, local ones first, among A = B·N atoms."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones.layers import DISTANCE_GUARD, Backbone, dense, mlp, sinusoids, within
from batches import Batch
from weights import Group

CUTOFF = 10.0
ELEMENT_BITS = 96
# The published type of a local edge, by the bit of its pair's code: bond orders, then two and three bonds apart.
EDGE_TYPES = {16: 1, 17: 2, 18: 3, 19: 12, 2: 23, 3: 24}

# Each edge's first atom and then each one's second, `[2M]`; the places in that list sorted by atom; and where
# each atom's places start.
Edges = tuple[Tensor, Tensor, Tensor]


class Collect(torch.autograd.Function):
    """Sums a row for each end of each edge onto the atoms. `embedding_bag` does that without a scatter."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, ends: Tensor, order: Tensor, starts: Tensor) -> Tensor:
        ctx.save_for_backward(ends)
        return F.embedding_bag(order, rows, starts, mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return gradient.index_select(0, *ctx.saved_tensors), None, None, None


class Spread(torch.autograd.Function):
    """The transpose of `Collect`."""

    @staticmethod
    def forward(ctx: Any, atoms: Tensor, ends: Tensor, order: Tensor, starts: Tensor) -> Tensor:
        ctx.save_for_backward(order, starts)
        return atoms.index_select(0, ends)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        order, starts = ctx.saved_tensors
        return F.embedding_bag(order, gradient.contiguous(), starts, mode="sum"), None, None, None


def spread(atoms: Tensor, edges: Edges) -> Tensor:
    """`[A, C]` to `[2, M, C]`."""
    rows: Tensor = Spread.apply(atoms, *edges)  # type: ignore[no-untyped-call]
    return rows.view(2, -1, atoms.shape[1])


def collect(rows: Tensor, edges: Edges) -> Tensor:
    """`[2, M, C]` to `[A, C]`."""
    atoms: Tensor = Collect.apply(rows.flatten(0, 1), *edges)  # type: ignore[no-untyped-call]
    return atoms


def softplus(z: Tensor) -> Tensor:
    return F.softplus(z) - math.log(2)


def encode(w: Group, lengths: Tensor, types: Tensor, dtype: torch.dtype) -> Tensor:
    hidden = (lengths[:, None] * w["lengths.0.weight"][:, 0] + w["lengths.0.bias"]).relu()
    return dense(w, "lengths.1", hidden, dtype) * types


def gin(w: Group, atoms: Tensor, codes: Tensor, edges: Edges) -> Tensor:
    received = collect((spread(atoms.to(codes.dtype), edges).flip(0) + codes).relu(), edges)
    return dense(w, "1", dense(w, "0", atoms + received, codes.dtype).relu(), codes.dtype)


def interaction(w: Group, atoms: Tensor, codes: Tensor, scales: Tensor, edges: Edges) -> Tensor:
    filters = mlp(w, "filter", codes, softplus, codes.dtype) * scales[:, None]
    received = collect(spread(dense(w, "source", atoms, codes.dtype), edges).flip(0) * filters, edges)
    return atoms + mlp(w, "update", received, softplus, codes.dtype)


def vectors(w: Group, atoms: Tensor, codes: Tensor, directions: Tensor, edges: Edges) -> Tensor:
    """`[A, 3]`: each edge's scalar, sent along it. `w` has a `head`."""
    first, second = spread(atoms.to(codes.dtype), edges)
    pulls = 2 * directions * mlp(w, "head", torch.cat([first * second, codes], 1), F.relu, codes.dtype)
    return collect(torch.stack([pulls, -pulls]), edges)


class GeoDiff(Backbone):
    @staticmethod
    def arrange(batch: Batch) -> Group:
        of_kind = sum(batch.pair_bits[:, bit] * number for bit, number in EDGE_TYPES.items())
        types, real = torch.as_tensor(of_kind).long()[batch.pair_kinds], batch.real[:, 0]
        molecule, i, j = (real[:, :, None] * real[:, None]).tril(-1).nonzero().T
        ends, types = torch.stack([i, j]) + molecule * real.shape[1], types[molecule, i, j]
        local, distant = ends[:, types > 0], ends[:, types == 0]
        arranged = {"types": types[types > 0]}
        for name, own in {"local": local, "distant": distant, "all": torch.cat([local, distant], 1)}.items():
            counts = own.flatten().bincount(minlength=real.numel())
            lists = own.flatten().clone(), own.flatten().argsort(stable=True), counts.cumsum(0) - counts
            arranged |= {f"{name}.{index}": each for index, each in enumerate(lists)}
        return arranged

    def embed(self, batch: Batch) -> Group:
        w, elements = self.parameters.inputs, batch.atom_bits[:, :ELEMENT_BITS]
        far, near = (elements @ w[f"{name}.atoms.weight"].T[:ELEMENT_BITS] for name in ("global", "local"))
        far = far / ((far.square().sum(1, keepdim=True) + 1e-10).sqrt() / 10).clamp_min(1)
        types, arranged = w["edges.types.weight"].T.contiguous().to(self.dtype), batch.arranged
        # The other edges all have the first type.
        numbers = F.pad(arranged["types"], (0, len(arranged["distant.0"]) // 2))
        atoms = {"far": F.embedding(batch.atom_kinds, far), "near": F.embedding(batch.atom_kinds, near)}
        return arranged | atoms | {"types": F.embedding(numbers, types)}

    def predict(self, graph: Group, state: Group) -> Group:
        w, config, x, far, near = self.parameters.inputs, self.config, state["x"], graph["far"], graph["near"]
        local, distant, both = (tuple(within(graph, name).values()) for name in ("local", "distant", "all"))
        if config["timed"]:
            time = sinusoids(state["t"].sqrt(), config["width"], 1, 30)
            far, near = far + time, near + time
        offsets = torch.sub(*x.reshape(-1, 3).index_select(0, both[0]).chunk(2))
        lengths = (offsets.square().sum(1) + DISTANCE_GUARD).sqrt()
        codes = self.fused(encode)(within(w, "edges"), lengths, graph["types"], self.dtype)
        count, inside = len(local[0]) // 2, (lengths <= CUTOFF).float()
        local_codes, distant_codes = codes.split([count, len(codes) - count])

        near, far, directions = (
            near.flatten(0, 1).clone(),
            far.flatten(0, 1).clone(),
            offsets / lengths[:, None],
        )
        for index in range(config["local_layers"]):
            update = self.fused(gin)(within(w, f"local.{index}"), near, local_codes, local)
            near = near + (update.relu() if index + 1 < config["local_layers"] else update)
        faded = (lengths.clamp_max(CUTOFF) * (math.pi / CUTOFF)).cos() / 2 + 0.5
        scales = (faded if config["smooth_cutoff"] else inside).to(self.dtype)
        for index in range(config["layers"]):
            far = self.fused(interaction)(within(w, f"global.{index}"), far, codes, scales, both)

        def pulled(branch: str, *arguments: object) -> Tensor:
            head = {name: tensor for name, tensor in within(w, branch).items() if name.startswith("head.")}
            return self.fused(vectors)(head, *arguments).view_as(x)  # type: ignore[no-any-return]

        outputs = {
            "displacement": pulled("local", near, local_codes, directions[:count].clone(), local),
            "distant": pulled(
                "global", far, distant_codes, directions[count:] * inside[count:, None], distant
            ),
        }
        if "mask.0.weight" in w:
            outputs["mask"] = mlp(w, "mask", far, F.relu, self.dtype).view(*x.shape[:2], 1)
        return outputs
