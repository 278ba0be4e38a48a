"""Semla, on scalars `[B, N, W]` and vectors `[B, N, 3, C]`. `real` is `[B, N, 1, 1]` here."""

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones.layers import Backbone, at_ends, dense, mlp, norm, partners, symmetrise, within
from batches import Batch
from weights import Group

LENGTH_GUARD = 1e-6


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Over the axis before the channels. Written out, it fuses with what follows."""
    x, y, z = (a * b).unbind(-2)
    return x + y + z


def lengths(vectors: Tensor) -> Tensor:
    return (dot(vectors, vectors) + LENGTH_GUARD).sqrt()


def mean(values: Tensor, real: Tensor) -> Tensor:
    return (values * real).sum(1, keepdim=True) / real.sum(1, keepdim=True)


def norms(w: Group, scalars: Tensor, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    centred = vectors - mean(vectors, real)
    return norm(w, "norm", scalars), centred * (w["vector_gain"] / mean(lengths(centred)[:, :, None], real))


def feed_forward(
    w: Group, scalars: Tensor, vectors: Tensor, real: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    scalars, vectors = norms(w, scalars, vectors, real)
    vector = (vectors * w["spread.weight"].sum(0)).sum(3, keepdim=True)
    gates = dense(w, "mix", mlp(w, "gates", scalars, F.silu, dtype), dtype)
    return mlp(w, "mlp", torch.cat([scalars, lengths(vectors)], 2), F.silu, dtype), vector * gates[:, :, None]


def pair_inputs(
    w: Group, scalars: Tensor, vectors: Tensor, real: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Each atom's latent, and each pair's products."""
    centred = (vectors - mean(vectors, real)) * w["message_gain"]
    latents = dense(w, "latent", norm(w, "message_norm", scalars), dtype)
    return latents, dot(centred[:, :, None], centred[:, None]).to(dtype)


def messages(
    w: Group, latents: Tensor, products: Tensor, edges: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The logits, and the last layer's edges. Only the first layer is given `edges`."""
    dtype = products.dtype
    hidden = dense(w, "products", products, dtype) + at_ends(dense(w, "ends", latents, dtype))
    hidden = F.silu(hidden if edges is None else hidden + dense(w, "edges_in", edges, dtype))
    edges = dense(w, "edges_out", hidden, dtype) if "edges_out.weight" in w else None
    return dense(w, "scalar_logits+vector_logits", hidden, dtype), edges


def attend(
    w: Group, scalars: Tensor, vectors: Tensor, logits: Tensor, real: Tensor, others: Tensor, heads: int
) -> tuple[Tensor, Tensor]:
    dtype, channels = logits.dtype, w["vector_gain"].shape[0]
    assert logits.shape[3] == heads + channels and vectors.shape[3] == channels
    shares = (logits + (others - 1) * 1e4).softmax(2)
    shares = shares * shares.square().sum(2, keepdim=True).sqrt()
    of_scalars, of_vectors = shares[:, :, :, None].split([heads, channels], 4)
    values, directions = norms(w, scalars, vectors, real)
    values = dense(w, "values", values, dtype).unflatten(2, (-1, heads))
    directions = dense(w, "directions", directions, torch.float32)
    offsets = directions[:, :, None] - directions[:, None]
    pulled = (offsets * (of_vectors / lengths(offsets)[:, :, :, None])).sum(2)
    averaged = (of_scalars * values[:, None]).sum(2).flatten(2)
    return scalars + dense(w, "scalars_out", averaged, dtype), vectors + dense(
        w, "vectors_out", pulled, dtype
    )


def bond_logits(w: Group, scalars: Tensor, x: Tensor, edges: Tensor) -> Tensor:
    """`x` is `[B, N, 3, 1]`."""
    dtype, offsets = edges.dtype, x[:, :, None] - x[:, None]
    ends = dense(w, "ends", dense(w, "latent", norm(w, "atom_norm", scalars), dtype), dtype)
    geometry = dot(offsets, offsets) * w["distance.weight"][:, 0] + w["distance.bias"]
    geometry = geometry + dot(x[:, :, None], x[:, None]) * w["product.weight"][:, 0]
    hidden = F.silu(dense(w, "edges", norm(w, "edge_norm", edges.float()), dtype) + at_ends(ends) + geometry)
    refined = norm(w, "norm", dense(w, "refined", hidden, dtype).float())
    return mlp(w, "logits", symmetrise(refined), F.silu, dtype)


def _without(w: Group, *parts: str) -> Group:
    return {name: tensor for name, tensor in w.items() if not name.startswith(parts)}


class Semla(Backbone):
    def embed(self, batch: Batch) -> Group:
        table = self.parameters.inputs["sizes.weight"].T
        sizes = table[batch.real.sum(2).long().clamp_max(len(table) - 1)]
        return {"real": batch.real.mT[..., None].contiguous(), "others": partners(batch.real), "sizes": sizes}

    def predict(self, graph: Group, state: Group) -> Group:
        w, dtype, x, real, unit = (
            self.parameters.inputs,
            self.dtype,
            state["x"],
            graph["real"],
            self.config["unit"],
        )
        parts = state["t"], state["atoms"], state["previous.atoms"], graph["sizes"]
        scalars = torch.cat([part.expand(-1, x.shape[1], -1) for part in parts], 2)
        scalars = mlp(w, "scalars", scalars, F.silu, dtype).float()
        vectors = dense(w, "vectors", torch.stack([x, state["previous.x"]], 3) / unit, torch.float32).clone()
        edges = mlp(w, "edges", torch.cat([state["bonds"], state["previous.bonds"]], 3), F.silu, dtype)
        for weights in self.parameters.layers:
            gained = self.fused(feed_forward)(within(weights, "feed_forward"), scalars, vectors, real, dtype)
            scalars, vectors, own = scalars + gained[0], vectors + gained[1], within(weights, "attention")
            # These differ in the first and the last layer, so only `messages` is compiled three times.
            common = _without(own, "ends", "products", "edges", "scalar_logits")
            latents, products = self.fused(pair_inputs)(common, scalars, vectors, real, dtype)
            logits, edges = self.fused(messages)(own, latents, products, edges)
            scalars, vectors = self.fused(attend)(
                common, scalars, vectors, logits, real, graph["others"], self.config["heads"]
            )
        scalars, vectors = self.fused(feed_forward)(within(w, "last"), scalars, vectors, real, dtype)
        normed, vectors = norms(w, scalars.float(), vectors, real)
        clean = dense(w, "position", vectors, torch.float32)
        return {
            "displacement": clean[..., 0] * unit - x,
            "atoms": mlp(w, "elements", normed, F.silu, dtype),
            "charges": mlp(w, "charges", normed, F.silu, dtype),
            "bonds": self.fused(bond_logits)(within(w, "bonds"), scalars.float(), clean, edges),
        }
