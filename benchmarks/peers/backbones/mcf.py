"""MCF's PerceiverIO."""

import torch
import torch.nn.functional as F
from torch import Tensor

from backbones.layers import Backbone, dense, mlp, norm, sinusoids, within
from batches import Batch
from weights import Group

CODE = 128


def gelu(z: Tensor) -> Tensor:
    return F.gelu(z, approximate="tanh")


def code(w: Group, name: str, x: Tensor, dtype: torch.dtype) -> Tensor:
    return gelu(norm(w, f"{name}_norm", dense(w, name, x, dtype).float()))


def tokenise(
    w: Group, features: Tensor, x: Tensor, time: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """The tokens, and their positions' codes."""
    position, time = code(w, "position", x, torch.float32), code(w, "time", time, dtype)
    return code(w, "joined", torch.cat([features, position, time.expand_as(position)], 2), dtype), position


def layer(
    w: Group, tokens: Tensor, source: Tensor | None, mask: Tensor | None, heads: int, dtype: torch.dtype
) -> Tensor:
    """With no `source`, the tokens attend to themselves."""
    normed = norm(w, "norm", tokens).to(dtype)
    pairs = dense(w, "pairs", normed if source is None else norm(w, "source_norm", source), dtype)
    parts = dense(w, "queries", normed, dtype), *pairs.chunk(2, 2)
    queries, keys, values = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
    attended = F.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)
    tokens = tokens + dense(w, "attended", attended, dtype)
    return tokens + mlp(w, "mlp", norm(w, "mlp_norm", tokens), gelu, dtype)


class Mcf(Backbone):
    def embed(self, batch: Batch) -> Group:
        w, dtype = self.parameters.inputs, self.dtype
        features = mlp(w, "features", batch.values["features"].mT, F.silu, dtype)
        return {
            "mask": ((batch.real[:, None] - 1) * 1e9).to(dtype),
            "latents": w["latents.weight"].T.expand(len(features), -1, -1).contiguous(),
            **{name: code(w, f"{name}.features", features, dtype) for name in ("context", "queries")},
        }

    def predict(self, graph: Group, state: Group) -> Group:
        w, time = self.parameters.inputs, sinusoids(state["t"], CODE, 0.1, 1000)
        (context, _), (queries, position) = (
            self.fused(tokenise)(within(w, name), graph[name], state["x"], time, self.dtype)
            for name in ("context", "queries")
        )
        latents, how = graph["latents"], (self.config["heads"], self.dtype)
        for weights in self.parameters.layers:
            source = (context, graph["mask"]) if "source_norm.gain" in weights else (None, None)
            latents = self.fused(layer)(weights, latents, *source, *how)
        decoded = self.fused(layer)(within(w, "decoder"), queries, latents, None, *how)
        return {"displacement": dense(w, "output", torch.cat([decoded, position], 2), torch.float32)}
