"""The PyTorch side of `cargo xtask bench`. It takes a request as JSON, and prints its answer as JSON."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from agreement import check
from bare import BareSampler, BareTrainer
from batches import Batch, Molecule, buckets, unpack
from tasks import FlagshipTrainer, Model, Sampler
from team import Team, run_as_team
from timing import fastest, peak_bytes
from variants import Variant, budgets, compiled_graphs, has_bf16
from weights import Layout

Json = dict[str, Any]

FIRST_BATCH = 16
# A trial of a variant is cut down to this.
TRIAL_MOLECULES = 256
BARE_TRIAL_MOLECULES = 32
TRIAL_STEPS = 1
TRIAL_SECONDS = 0.1
# A graph is compiled, recorded and then replayed.
GPU_WARM_UPS = 3


class Job:
    """One row's work: calls of the sampler or steps of training, each on its own molecules."""

    def __init__(self, row: Json, model: Model, team: Team) -> None:
        self.training: bool = row["training"]
        self.expected, self.least = Path(row["expected"]), 1 if model.is_flagship else 2
        self.model, self.team, self.device = model, team, model.weights.device
        molecules, batch = unpack(load_file(row["molecules"])), row["batch"]
        self.calls = [molecules[start : start + batch] for start in range(0, len(molecules), batch)]

    def task(self, variant: Variant, steps: int | None = None) -> Callable[[list[Batch]], object]:
        if self.training:
            return (FlagshipTrainer if self.model.is_flagship else BareTrainer)(
                self.model, variant, self.team
            )
        return (Sampler if self.model.is_flagship else BareSampler)(self.model, variant, steps)

    def buckets(self, molecules: list[Molecule], budget: int) -> list[list[Molecule]]:
        return buckets(molecules, budget, self.team.size, self.least)

    def padded(self, molecules: list[Molecule], budget: int) -> list[Batch]:
        return [self.model.pad(each) for each in self.team.share(self.buckets(molecules, budget))]

    def warm_up(self, task: Callable[[list[Batch]], object]) -> None:
        """The compiler takes its hints on what to thread from this batch."""
        first = self.calls[0]
        task([self.model.pad(first[:: max(1, len(first) // FIRST_BATCH)])])

    def time(
        self, task: Callable[[list[Batch]], object], calls: list[list[Molecule]], budget: int, seconds: float
    ) -> float:
        padded = [self.padded(molecules, budget) for molecules in calls]

        def work() -> None:
            for batches in padded:
                task(batches)
                self.team.wait()
            if self.device.type == "cuda":
                torch.cuda.synchronize()

        for _ in range(GPU_WARM_UPS if self.device.type == "cuda" else 0):
            work()
        # Some shapes, such as a batch of one, need a graph of their own. A pass that compiled one is void.
        while True:
            graphs = compiled_graphs()
            self.team.wait()
            taken = fastest(work, seconds, self.team.agree)
            if not self.team.agree(compiled_graphs() - graphs):
                return taken

    def search(self) -> list[Json]:
        """The fastest variant in short trials: first the compiler and the precision, then the batch size."""
        calls = self.calls[: max(1, 8 // len(self.calls[0]))]
        most = TRIAL_MOLECULES if self.model.is_flagship else BARE_TRIAL_MOLECULES
        calls = [sorted(call, key=len)[:: -(-len(call) // most)] for call in calls]

        @cache
        def trial(variant: Variant) -> float:
            task = self.task(variant, TRIAL_STEPS)
            self.warm_up(task)
            # The first pass builds oneDNN's kernels for each new shape, which would swamp so short a trial.
            return min(self.time(task, calls, variant.budget, seconds) for seconds in (0, TRIAL_SECONDS))

        sizes = budgets(self.device)
        tried = [Variant(compiled, bf16, sizes[0]) for compiled in (False, True) for bf16 in (False, True)]
        if not self.model.is_flagship:
            # There are many such rows, so only the hardware's faster precision is compiled.
            tried = [each for each in tried if not each.compiled or each.bf16 == has_bf16(self.device)]
        leader = min(tried, key=trial)
        distinct = {len(self.buckets(calls[0], size)): size for size in reversed(sizes)}
        tried += [replace(leader, budget=size) for size in distinct.values() if size != leader.budget]
        return [
            {**asdict(variant), "processes": self.team.size, "seconds": trial(variant)} for variant in tried
        ]

    def measure(self, variant: Variant, seconds: float) -> Json:
        task = self.task(variant)
        self.warm_up(task)
        answer: Json = {"ready_at": time.time()}
        answer["seconds"] = self.time(task, self.calls, variant.budget, seconds)
        answer["peak_bytes"] = peak_bytes()
        if self.device.type == "cuda":
            answer["device_bytes"] = torch.cuda.max_memory_reserved()
        if variant.bf16:
            check(self.expected, self.training, self.model, variant, self.team)
        answer["errors"] = self.check(self.training, compiled=variant.compiled and not variant.bf16)
        return answer

    def check(self, training: bool, compiled: bool = False) -> dict[str, float]:
        """The errors in f32."""
        precision = torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision("highest")
        errors = check(self.expected, training, self.model, Variant(compiled, False, 0), self.team)
        torch.set_float32_matmul_precision(precision)
        return errors

    def survey(self, seconds: float) -> Json:
        """Searches and measures. The process has done other work, so its memory and start-up say nothing."""
        trials = sorted(self.search(), key=lambda trial: trial["seconds"])
        measured = self.measure(variant_of(trials[0]), seconds)
        return {"trials": trials, "measurement": {name: measured[name] for name in ("seconds", "errors")}}


def variant_of(trial: Json) -> Variant:
    return Variant(trial["compiled"], trial["bf16"], trial["budget"])


def load(row: Json, device: torch.device) -> Model:
    stored = load_file(row["model"])
    stored.pop("training_molecules", None)  # The one tensor that is not a weight.
    layout = Layout(stored, row["settings"]["hidden"])
    return Model(layout, layout.flatten(stored).to(device), row["settings"])


def main() -> None:
    request = json.loads(sys.argv[1])
    device, processes = torch.device(request["device"]), request["processes"]
    torch.set_flush_denormal(True)
    torch.set_num_threads(request["threads"] // processes)
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    models = [load(row, device) for row in request["rows"]]

    def work(team: Team) -> None:
        jobs = (Job(row, model, team) for row, model in zip(request["rows"], models, strict=True))
        answer: object
        if request["command"] == "search":
            answer = [job.search() for job in jobs]
        elif request["command"] == "measure":
            answer = next(jobs).measure(variant_of(request["variant"]), request["seconds"])
        elif request["command"] == "survey":
            answer = [job.survey(request["seconds"]) for job in jobs]
        elif request["command"] == "check":
            answer = [job.check(training=False) | job.check(training=True) for job in jobs]
        else:
            job = next(jobs)
            job.warm_up(job.task(Variant(compiled=False, bf16=False, budget=0)))
            answer = {"ready_at": time.time(), "seconds": 0, "peak_bytes": peak_bytes()}
        if team.rank == 0:
            print(json.dumps(answer), flush=True)

    run_as_team(processes, max(model.layout.size for model in models), device, work)


if __name__ == "__main__":
    main()
