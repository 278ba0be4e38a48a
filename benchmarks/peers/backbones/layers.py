"""What the networks share. A batch has B molecules of up to N atoms, and coordinates are `[B, 3, N]`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from batches import Batch
from weights import Group, Parameters

DISTANCE_GUARD = 1e-10


@dataclass(frozen=True)
class Backbone:
    """A network in one variant. Its state and its outputs are `[B, N, C]` or `[B, N, N, C]`, by ssd's names."""

    parameters: Parameters
    # ssd's `network` settings, and whether GeoDiff is given the time.
    config: dict[str, Any]
    # Of the products.
    dtype: torch.dtype
    # Gives a function's compiled form, if the variant compiles layer by layer. A graph that is traced on a
    # view serves only views, so a first layer's inputs are cloned.
    fused: Callable[[Callable[..., Any]], Callable[..., Any]]

    @staticmethod
    def arrange(batch: Batch) -> Group:
        """What else it needs of a padded batch. This is made before the clock starts."""
        return {}

    def embed(self, batch: Batch) -> Group:
        """What depends on the graphs alone, and so serves every step of sampling."""
        return {"real": batch.real}

    def predict(self, graph: Group, state: Group) -> Group:
        """`graph` is what `embed` gave. The state's `t` is `[B, 1, 1]`."""
        raise NotImplementedError


def within(w: Group, part: str) -> Group:
    """The weights of `part` by their own names, so that alike parts share a compiled graph."""
    return {name[len(part) + 1 :]: tensor for name, tensor in w.items() if name.startswith(f"{part}.")}


def dense(w: Group, name: str, x: Tensor, dtype: torch.dtype) -> Tensor:
    """Autocast by hand, which lets sampling round the weights once."""
    bias = w.get(f"{name}.bias")
    return F.linear(x.to(dtype), w[f"{name}.weight"].to(dtype), None if bias is None else bias.to(dtype))


def mlp(w: Group, name: str, x: Tensor, activation: Callable[[Tensor], Tensor], dtype: torch.dtype) -> Tensor:
    x, index = dense(w, f"{name}.0", x, dtype), 1
    while f"{name}.{index}.weight" in w:
        x, index = dense(w, f"{name}.{index}", activation(x), dtype), index + 1
    return x


def norm(w: Group, name: str, x: Tensor) -> Tensor:
    return F.layer_norm(x, w[f"{name}.gain"].shape, w[f"{name}.gain"], w[f"{name}.bias"])


def at_ends(ends: Tensor) -> Tensor:
    """a_i + b_j `[B, N, N, P]`, where `ends` `[B, N, 2P]` holds a, then b."""
    left, right = ends.chunk(2, 2)
    return left[:, :, None] + right[:, None]


def symmetrise(pairs: Tensor) -> Tensor:
    return pairs + pairs.transpose(1, 2)


def partners(real: Tensor) -> Tensor:
    """`[B, N, N, 1]`: 1 where j is an atom other than i."""
    return (real * (1 - torch.eye(real.shape[2], device=real.device)))[..., None]


def separations(y: Tensor) -> tuple[Tensor, Tensor]:
    """y_i - y_j `[B, 3, N, N]` and d_ij `[B, N, N]`."""
    offsets = y[:, :, :, None] - y[:, :, None, :]
    dx, dy, dz = offsets.unbind(1)
    return offsets, (dx * dx + dy * dy + dz * dz + DISTANCE_GUARD).sqrt()


def moving(x: Tensor) -> Tensor:
    """`[B, 3, N]` from `[B, N, 3]`. With a gradient wanted, the first layer is the same graph as the others."""
    return x.mT.contiguous().requires_grad_(torch.is_grad_enabled() and not torch.compiler.is_compiling())


def sinusoids(numbers: Tensor, width: int, lowest: float, highest: float) -> Tensor:
    columns = torch.arange(width, device=numbers.device)
    frequencies = lowest * (highest / lowest) ** (columns // 2 / (width // 2 - 1))
    return torch.sin(numbers * frequencies + columns % 2 * (math.pi / 2))
