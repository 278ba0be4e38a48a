"""Molecules as ssd packed them, sorted by size and padded."""

from dataclasses import dataclass
from itertools import accumulate, batched
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from weights import Group

# An atom's dense layers take about as long as this many pairs.
PAIRS_PER_ATOM = 20


@dataclass(frozen=True)
class Molecule:
    """`atoms` has `[n, C]` tensors by name, `pairs` has `[n, n, C]`, and `pair_kinds` is `[n, n]`.

    A kind is a row of the bits.
    """

    atoms: Group
    pairs: Group
    pair_kinds: Tensor
    atom_bits: Tensor
    pair_bits: Tensor

    def __len__(self) -> int:
        return len(self.pair_kinds)


class Batch(NamedTuple):
    atom_bits: Tensor
    pair_bits: Tensor
    atom_kinds: Tensor  # [B, N]
    pair_kinds: Tensor  # [B, N, N]
    real: Tensor  # [B, 1, N]: 1 for an atom and 0 for padding
    corners: Tensor  # [B, 1, 4N]: all 0 for an atom that is no centre
    values: Group  # [B, C, N] each
    pairs: Group  # [B, N, N, C] each
    arranged: Group  # what `Backbone.arrange` adds


def _kinds(codes: Tensor) -> tuple[Tensor, Tensor]:
    """The bits of each distinct row of 32-bit words, and each row's index among them."""
    distinct, kinds = codes.unique(dim=0 if codes.dim() == 2 else None, return_inverse=True)
    return ((distinct[..., None] >> torch.arange(32)) & 1).flatten(1).float(), kinds.int()


def unpack(packed: Group) -> list[Molecule]:
    """Every tensor of `packed` has a row for each atom, but for the sizes, the pair codes and those under `pairs.`."""
    packed = dict(packed)
    sizes = packed.pop("sizes").flatten().tolist()
    pair_bits, pair_kinds = _kinds(packed.pop("pair_codes").flatten())
    atom_bits, packed["kinds"] = _kinds(packed.pop("atom_codes"))
    pairs = {
        name.removeprefix("pairs."): packed.pop(name) for name in list(packed) if name.startswith("pairs.")
    }
    molecules, first_atom, first_pair = [], 0, 0
    for n in sizes:
        own = {name: each.narrow(0, first_pair, n * n).view(n, n, -1) for name, each in pairs.items()}
        atoms = {name: each.narrow(0, first_atom, n) for name, each in packed.items()}
        kinds = pair_kinds.narrow(0, first_pair, n * n).view(n, n)
        molecules.append(Molecule(atoms, own, kinds, atom_bits, pair_bits))
        first_atom, first_pair = first_atom + n, first_pair + n * n
    return molecules


def pad(molecules: list[Molecule], device: torch.device) -> Batch:
    # A GPU records a graph for each shape, and its tensor cores want multiples of 8.
    size = max(map(len, molecules))
    size += -size % 8 if device.type == "cuda" else 0

    def stacked(tensors: list[Tensor]) -> Tensor:
        filler = tensors[0].new_zeros(size, *tensors[0].shape[1:])
        return pad_sequence([*tensors, filler], batch_first=True)[:-1].to(device)

    def turned(tensor: Tensor) -> Tensor:
        return tensor.mT.clone(memory_format=torch.contiguous_format)

    first = molecules[0]
    values = {name: stacked([each.atoms[name] for each in molecules]) for name in first.atoms}
    return Batch(
        first.atom_bits.to(device),
        first.pair_bits.to(device),
        values.pop("kinds"),
        stacked([F.pad(each.pair_kinds, (0, size - len(each))) for each in molecules]),
        turned(stacked([torch.ones(len(each), 1) for each in molecules])),
        turned(values.pop("corners")).flatten(1)[:, None].long(),
        {name: turned(tensor) for name, tensor in values.items()},
        {
            name: stacked([F.pad(each.pairs[name], (0, 0, 0, size - len(each))) for each in molecules])
            for name in first.pairs
        },
        {},
    )


def buckets(molecules: list[Molecule], budget: int, workers: int, least: int = 1) -> list[list[Molecule]]:
    """Runs of alike size and about equal work, each within about `budget` pairs, a multiple of `workers`.

    Molecules go `least` at a time, since a batch of one needs compiled graphs of its own.
    """
    groups = list(batched(sorted(molecules, key=len), least))
    costs = [sum(len(each) * (len(each) + PAIRS_PER_ATOM) for each in group) for group in groups]
    total = sum(costs)
    count = -(-total // (budget * workers)) * workers
    runs: list[list[Molecule]] = [[] for _ in range(count)]
    for group, cost, done in zip(groups, costs, accumulate(costs), strict=True):
        runs[(done - cost // 2) * count // total].extend(group)
    return [run for run in runs if run]
