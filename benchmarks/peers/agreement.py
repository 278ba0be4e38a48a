"""Holds the peer to ssd's f32 results. An error is the norm of a difference over the norm of ssd's value."""

import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from bare import BareSampler, BareTrainer, evaluator, start
from batches import Batch, Molecule, pad, unpack
from tasks import FlagshipTrainer, Model, Sampler, Trainer
from team import Team
from variants import Variant

# In f32, then in bf16. Adam's first step is the sign of the gradient, which magnifies rounding.
TOLERANCES = {
    **dict.fromkeys(("displacement", "distant", "mask", "atoms", "charges", "bonds"), (1e-4, 0.15)),
    "sample": (1e-3, 0.2),
    "loss": (1e-4, 0.05),
    "gradient": (1e-3, 0.5),
    # In bf16 a small gradient can be all rounding.
    "worst parameter": (0.01, math.inf),
    "update": (0.02, 0.7),
}


def _error(found: Tensor, expected: Tensor) -> float:
    return float(torch.dist(found.detach().cpu(), expected.cpu()) / torch.linalg.vector_norm(expected.cpu()))


def _sampling_errors(folder: Path, model: Model, variant: Variant) -> dict[str, float]:
    sampler = Sampler(model, variant)
    examples, draws = (
        pad(unpack(load_file(folder / f"{name}.safetensors")), sampler.device)
        for name in ("examples", "draws")
    )
    # Rounding can tip a molecule into another conformer, so in bf16 the median molecule is judged.
    errors = sorted(map(_error, sampler.sample(draws), draws.values["sample"]))
    return {
        "displacement": _error(
            sampler.displacement(examples) * examples.real, examples.values["displacement"]
        ),
        "sample": errors[len(errors) // 2 if variant.bf16 else -1],
    }


@torch.no_grad()
def _output_errors(molecules: list[Molecule], model: Model, variant: Variant) -> dict[str, float]:
    batch = model.pad(molecules)
    found = evaluator(BareSampler(model, variant).network, variant, batch)(start(batch))
    expected = {name: each.mT for name, each in batch.values.items()} | batch.pairs
    real = {3: batch.real.mT, 4: (batch.real.mT * batch.real)[..., None]}
    names = [name.removeprefix("output.") for name in expected if name.startswith("output.")]
    return {name: _error(found[name] * real[found[name].dim()], expected[f"output.{name}"]) for name in names}


def _gradient_errors(
    folder: Path, model: Model, trainer: Trainer, molecules: list[Molecule]
) -> tuple[dict[str, float], list[Batch]]:
    """The errors, and this member's batches."""
    stored = load_file(folder / "gradient.safetensors")
    errors = {"loss": _error(trainer.loss(model.pad(molecules)), stored["loss"])}
    halves = [model.pad(half) for half in trainer.team.share([molecules[::2], molecules[1::2]])]
    trainer.gather_gradient(halves)
    found, expected = trainer.gradient.cpu(), model.layout.flatten(stored)
    errors["gradient"] = _error(found, expected)
    # A parameter that a softmax cancels has no gradient but rounding, hence the floor.
    slots = zip(*(model.layout.slots(each).values() for each in (found, expected)), strict=True)
    floor = 1e-4 * expected.norm()
    errors["worst parameter"] = max(float(torch.dist(a, b) / (b.norm() + floor)) for a, b in slots)
    trainer.team.wait()
    return errors, halves


def _errors(folder: Path, training: bool, model: Model, variant: Variant, team: Team) -> dict[str, float]:
    molecules = unpack(load_file(folder / "examples.safetensors"))
    if not model.is_flagship:
        if not training:
            return _output_errors(molecules, model, variant)
        return _gradient_errors(folder, model, BareTrainer(model, variant, team), molecules)[0]
    if not training:
        return _sampling_errors(folder, model, variant)
    trainer, updated = FlagshipTrainer(model, variant, team), load_file(folder / "updated.safetensors")
    errors, halves = _gradient_errors(folder, model, trainer, molecules)
    trainer(halves)
    first = model.weights.cpu()
    errors["update"] = _error(trainer.weights.cpu() - first, model.layout.flatten(updated) - first)
    return errors


def check(folder: Path, training: bool, model: Model, variant: Variant, team: Team) -> dict[str, float]:
    """The errors by name. Exits if one is too large."""
    errors = _errors(folder, training, model, variant, team)
    for name, error in errors.items():
        if not error <= TOLERANCES[name][variant.bf16]:
            raise SystemExit(
                f"{folder.name}: PyTorch's {name} is off ssd's by {error:.1e} in {variant}: update benchmarks/peers"
            )
    return errors
