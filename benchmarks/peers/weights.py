"""A model file's weights, rearranged for PyTorch: outputs first, heads outermost, and products merged."""

from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

Group = dict[str, Tensor]

# Layers that read the same input, and so are one product.
MERGED = [
    ("ends", "qkv"),
    ("messages", "logit_bias"),
    ("shift_ends", "push"),
    ("scalar_logits", "vector_logits"),
]
# Wide layers whose products stay in f32.
EXACT = ("radial", "directions")
ALIGNMENT = 16


@dataclass(frozen=True)
class Parameters:
    # All that is outside the numbered layers.
    inputs: Group
    layers: list[Group]

    def tensors(self) -> list[Tensor]:
        return [tensor for group in [self.inputs, *self.layers] for tensor in group.values()]


def _rearranged(name: str, stored: Tensor, by_head: Tensor | None) -> Tensor:
    """The file has inputs first. The flagship's layers have the head as the fastest index of a channel."""
    if by_head is not None and ".qkv." in name:
        stored = stored.unflatten(1, (3, -1))[:, :, by_head].flatten(1)
    elif by_head is not None and name.endswith(".attended.weight"):
        stored = torch.cat([stored[by_head], stored[len(by_head) :]])
    return stored.T if name.endswith(".weight") else stored[0]


class Layout:
    """Where each of the file's tensors lies in one flat buffer, with the parts of a merged product adjacent."""

    def __init__(self, stored: Group, hidden: list[str]) -> None:
        """`hidden` names the weights of the wide layers."""
        self._rounded = {name.removesuffix(".weight") for name in hidden if name.split(".")[-2] not in EXACT}
        self._by_head = None
        if (bias := stored.get("layers.0.logit_bias.weight")) is not None:
            self._by_head = torch.arange(stored["atoms.weight"].shape[1]).view(-1, bias.shape[1]).T.flatten()
        self._shapes = {name: _rearranged(name, each, self._by_head).shape for name, each in stored.items()}
        self._parts = {name: [name] for name in stored}
        for name, (first, second) in product(stored, MERGED):
            other = name.replace(f".{first}.", f".{second}.")
            if other != name and other in stored:
                merged = name.replace(f".{first}.", f".{first}+{second}.")
                self._parts[merged] = self._parts.pop(name) + self._parts.pop(other)
        self._starts: dict[str, int] = {}
        self.size = 0
        for _, parts in sorted(self._parts.items()):
            for part in parts:
                self._starts[part] = self.size
                self.size += self._shapes[part].numel()
            self.size += -self.size % ALIGNMENT

    def flatten(self, stored: Group) -> Tensor:
        """A flat buffer from tensors with the file's names and shapes."""
        flat = torch.zeros(self.size)
        for name, view in self.slots(flat).items():
            view.copy_(_rearranged(name, stored[name], self._by_head))
        return flat

    def _view(self, flat: Tensor, parts: list[str]) -> Tensor:
        shapes = [self._shapes[part] for part in parts]
        size = sum(shape.numel() for shape in shapes)
        return flat.narrow(0, self._starts[parts[0]], size).view(-1, *shapes[0][1:])

    def slots(self, flat: Tensor) -> Group:
        """A view for each of the file's tensors, which is what the optimiser updates."""
        return {name: self._view(flat, [name]) for name in sorted(self._shapes)}

    def parameters(self, flat: Tensor, dtype: torch.dtype = torch.float32) -> Parameters:
        """What the network reads: views of `flat`, or copies where a product's weights are rounded to `dtype`."""
        inputs: Group = {}
        layers: dict[int, Group] = {}
        for name, parts in sorted(self._parts.items()):
            view = self._view(flat, parts)
            parameter = torch.nn.Parameter(
                view.to(dtype) if parts[0].rsplit(".", 1)[0] in self._rounded else view
            )
            if name.startswith("layers."):
                _, index, own = name.split(".", 2)
                layers.setdefault(int(index), {})[own] = parameter
            else:
                inputs[name] = parameter
        return Parameters(inputs, [layers[index] for index in sorted(layers)])
