"""The flagship network and its dynamics, on padded batches of B molecules of up to N atoms.

Coordinates are `[B, 3, N]`, so that arithmetic on them runs along the atoms.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones.layers import DISTANCE_GUARD, dense, norm, separations
from batches import Batch
from weights import Group, Parameters

RADIAL_SPACING = 0.2
VOLUME_SCALE = 10.0
SOFTENING = 0.05


class Hidden(NamedTuple):
    atoms: Tensor  # [B, N, W], always f32
    pairs: Tensor  # [B, N, N, P], in the precision of the products
    y: Tensor


def radial_basis(distances: Tensor, count: int) -> Tensor:
    centres = torch.arange(count, device=distances.device, dtype=distances.dtype)
    return (-(((distances + 1).log() / RADIAL_SPACING)[..., None] - centres).square()).exp()


def volumes(y: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
    """Each centre's signed volume `[B, N]` and its gradient `[B, 3, 4, N]`. Both are 0 for other atoms."""
    a, b, c, d = y.gather(2, corners).unflatten(2, (4, -1)).unbind(2)
    ab, ac, ad = b - a, c - a, d - a
    at_b, at_c, at_d = ac.cross(ad, 1), ad.cross(ab, 1), ab.cross(ac, 1)
    return (ab * at_b).sum(1), torch.stack([-(at_b + at_c + at_d), at_b, at_c, at_d], 2)


def attention(qkv: Tensor, features: Tensor, bias: Tensor, real: Tensor) -> Tensor:
    """`[B, N, W + P]`, from `qkv` `[B, N, 3W]`, `features` `[B, N, N, P]` and `bias` `[B, N, N, H]`."""
    heads = bias.shape[3]
    q, k, v = qkv.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    logits = (q @ k.mT) * q.shape[3] ** -0.5 + bias.permute(0, 3, 1, 2)
    shares = (logits + (real[:, None] - 1) * 1e9).softmax(3).to(qkv.dtype)
    # One product for all heads and channels, of which each head keeps its own, beats a broadcast sum.
    of_pairs = (shares.transpose(1, 2) @ features).unflatten(3, (-1, heads)).diagonal(dim1=2, dim2=4)
    return torch.cat([(shares @ v).transpose(1, 2).flatten(2), of_pairs.flatten(2)], 2)


def layer(w: Group, hidden: Hidden, real: Tensor, corners: Tensor | None) -> Hidden:
    """SSD-Flow's layers are told no stereochemistry, and so have no `corners`."""
    atoms, pairs, y = hidden
    dtype, p = pairs.dtype, w["radial.weight"].shape[0]
    # This tells the compiler that the axis is not dynamic.
    assert y.shape[1] == 3
    corners = None if corners is None else corners.expand(-1, 3, -1)
    offsets, distances = separations(y)
    if corners is not None:
        volume, _ = volumes(y, corners)
        atoms = atoms + (volume / VOLUME_SCALE).tanh()[..., None] * w["hand.weight"][:, 0]

    projected = dense(w, "ends+qkv", norm(w, "attention_norm", atoms), dtype)
    left, right, qkv = projected.split([p, p, projected.shape[2] - 2 * p], 2)
    basis = radial_basis(distances, w["radial.weight"].shape[1])
    radial = dense(w, "radial", basis, torch.float32).to(dtype)
    features = F.silu(pairs + left[:, :, None] + right[:, None] + radial)
    mapped = dense(w, "messages+logit_bias", features, dtype)
    messages, bias = mapped.split([p, mapped.shape[3] - p], 3)
    pairs = pairs + messages
    atoms = atoms + dense(w, "attended", attention(qkv, features, bias, real), dtype)
    atoms = atoms + dense(w, "mlp_out", F.silu(dense(w, "mlp_in", norm(w, "mlp_norm", atoms), dtype)), dtype)

    ends = dense(
        w, "shift_ends" if corners is None else "shift_ends+push", norm(w, "shift_norm", atoms), dtype
    )
    left, right, push = ends.split([p, p, ends.shape[2] - 2 * p], 2)
    strengths = (F.silu(pairs + left[:, :, None] + right[:, None]) * w["shift_weight"]).sum(3)
    y = y + (offsets * (strengths * real / (distances.square() + 1))[:, None]).sum(3)
    if corners is None:
        return Hidden(atoms, pairs, y)
    _, slopes = volumes(y, corners)
    scale = push[..., 0] * (slopes.square().sum((1, 2)) + 1).rsqrt()
    y = y.scatter_add(2, corners, (slopes * scale[:, None, None]).flatten(2))
    return Hidden(atoms, pairs, y)


def centred(x: Tensor, real: Tensor) -> Tensor:
    return (x - (x * real).sum(2, keepdim=True) / real.sum(2, keepdim=True)) * real


def lengths(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(1, keepdim=True) + DISTANCE_GUARD).sqrt()


def velocity(x: Tensor, y: Tensor, t: Tensor, real: Tensor, reach: float) -> Tensor:
    """The reverse dynamics at `x`, which the network moved to `y`. `t` is `[B, 1, 1]`."""
    assert x.shape[1] == 3
    offsets, distances = separations(x)
    repulsion = (offsets * ((reach - distances).relu() * real / distances)[:, None]).sum(3)
    return centred((repulsion - x / lengths(x)) * t + (y - x) / (t + SOFTENING), real)


def euler_step(
    x: Tensor, y: Tensor, t: Tensor, dt: Tensor, real: Tensor, reach: float, limit: float
) -> Tensor:
    slope = velocity(x, y, t, real, reach)
    return x + dt * centred(slope / (lengths(slope) / limit).clamp_min(1), real)


def embed(parameters: Parameters, batch: Batch, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """What depends on the graphs alone. Few codes occur, so each is embedded once and then looked up."""
    atoms = dense(parameters.inputs, "atoms", batch.atom_bits, torch.float32)
    pairs = dense(parameters.inputs, "pairs", batch.pair_bits, torch.float32)
    return F.embedding(batch.atom_kinds, atoms), F.embedding(batch.pair_kinds, pairs).to(dtype)


def time_code(parameters: Parameters, t: Tensor) -> Tensor:
    """`[B, 1, W]` from `[B, 1, 1]`."""
    frequencies = torch.arange(parameters.inputs["time.weight"].shape[1], device=t.device) * math.pi
    code = (t.sqrt() * frequencies).cos() / (0.2 * frequencies + 1)
    return dense(parameters.inputs, "time", code, torch.float32)


def moved(
    layers: list[Group], hidden: Hidden, real: Tensor, corners: Tensor, apply: Callable[..., Hidden] = layer
) -> Tensor:
    """Where the layers take the atoms."""
    for weights in layers:
        hidden = apply(weights, hidden, real, corners)
    return hidden.y
