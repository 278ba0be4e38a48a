"""Measuring, by the same rules as ssd's side."""

import math
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path


def fastest(work: Callable[[], object], seconds: float, agree: Callable[[float], float] = float) -> float:
    """The time of the fastest of the passes that start within `seconds`. `agree` keeps a team in step."""
    best, spent = math.inf, 0.0
    while spent <= seconds:
        start = time.perf_counter()
        work()
        taken = agree(time.perf_counter() - start)
        best, spent = min(best, taken), spent + taken
    return best


def peak_bytes() -> int:
    """The most that this process has held in memory."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would count the parent's memory too.
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
