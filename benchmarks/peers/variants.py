"""The ways in which PyTorch can run the network."""

import ctypes
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from backbones import flagship


@dataclass(frozen=True)
class Variant:
    compiled: bool
    bf16: bool
    # The work in one padded batch, in pairs.
    budget: int

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    def moved(self, device: torch.device, training: bool) -> Callable[..., Tensor]:
        """`flagship.moved`. The CPU compiles one layer for all. A GPU replays them as one graph."""
        if self.compiled and device.type == "cpu":
            # A wrapper in C++ is slow to build, and pays only on the tiny batches of sampling.
            layer = _compiled(flagship.layer, "cpu", cpp_wrapper=not training)
            return partial(flagship.moved, apply=layer)
        return self.prepare(flagship.moved, device)

    def prepare[T](self, function: Callable[..., T], device: torch.device) -> Callable[..., T]:
        return _compiled(function, device.type) if self.compiled else function

    def begin_step(self, device: torch.device) -> None:
        """Lets replayed graphs overwrite the results of the step before."""
        if self.compiled and device.type == "cuda":
            torch.compiler.cudagraph_mark_step_begin()


def budgets(device: torch.device) -> list[int]:
    """The first is the one on which the other choices are made."""
    return (
        [32_000, 8_000, 16_000, 64_000, 128_000] if device.type == "cpu" else [2_000_000, 250_000, 8_000_000]
    )


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def compiled_graphs() -> int:
    """How many this process has built or loaded."""
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


@cache
def _compiled(function: Callable[..., Any], device: str, cpp_wrapper: bool = False) -> Callable[..., Any]:
    # These take seconds to import, which an eager run should not pay.
    from torch._dynamo import config as dynamo
    from torch._inductor import config as inductor
    from torch._inductor.cpu_vec_isa import pick_vec_isa
    from torch.fx.experimental import _config as shapes

    warnings.filterwarnings("ignore", category=FutureWarning, module="torch")
    # Only B and N are dynamic, and they are independent even where they happen to be equal.
    dynamo.specialize_float = dynamo.specialize_int = True
    shapes.use_duck_shape = False
    dynamo.recompile_limit = 64
    inductor.size_asserts = False
    # conda-forge ships SLEEF apart, and compiled kernels do not link it. The compiler's test for SIMD then
    # fails, and it silently writes scalar loops that are three times slower.
    for sleef in Path(sys.prefix, "lib").glob("libsleef.so"):
        ctypes.CDLL(str(sleef), ctypes.RTLD_GLOBAL)
        inductor.cpp.vec_isa_ok = True
    if device == "cpu" and not pick_vec_isa():
        raise SystemExit("torch.compile finds no SIMD here, so PyTorch would not be at its best")
    inductor.cpp.enable_floating_point_contract_flag = "fast"
    inductor.cpp.enable_unsafe_math_opt_flag = True
    if device == "cuda":
        return torch.compile(function, dynamic=True, fullgraph=True, mode="reduce-overhead")
    return torch.compile(function, dynamic=True, fullgraph=True, options={"cpp_wrapper": cpp_wrapper})
