"""Processes that run the same code in step, a core each. On small tensors that can beat threads inside ops."""

import multiprocessing
import multiprocessing.connection
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.synchronize import Barrier

import torch
from torch import Tensor


@dataclass(frozen=True)
class Team:
    rank: int
    size: int
    barrier: Barrier
    # Rows in shared memory: the weights, then a gradient for each member.
    board: Tensor
    _numbers: Tensor

    def wait(self) -> None:
        if self.size > 1:
            self.barrier.wait()

    def share[T](self, items: list[T]) -> list[T]:
        return items[self.rank :: self.size]

    def agree(self, number: float) -> float:
        """The largest of the members' numbers."""
        self._numbers[self.rank] = number
        self.wait()
        number = self._numbers.max().item()
        self.wait()
        return number


def run_as_team(size: int, parameters: int, device: torch.device, work: Callable[[Team], None]) -> None:
    """Runs `work` here and in `size - 1` forked processes. If one of them dies, all stop."""
    context = multiprocessing.get_context("fork")
    board = torch.empty(size + 1, parameters, device=device)
    shared = (
        context.Barrier(size),
        board.share_memory_(),
        torch.empty(size, dtype=torch.float64).share_memory_(),
    )

    def exit_after(sentinel: int, failed: Callable[[], bool]) -> None:
        multiprocessing.connection.wait([sentinel])
        if failed():
            os._exit(1)

    def member(rank: int) -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        threading.Thread(target=exit_after, args=(parent.sentinel, lambda: True), daemon=True).start()
        work(Team(rank, size, *shared))
        shared[0].wait()

    others = [context.Process(target=member, args=(rank,), daemon=True) for rank in range(1, size)]
    for other in others:
        other.start()
    finished = threading.Event()
    for other in others:
        watch = other.sentinel, lambda: not finished.is_set()
        threading.Thread(target=exit_after, args=watch, daemon=True).start()
    work(Team(0, size, *shared))
    finished.set()
    shared[0].wait()
