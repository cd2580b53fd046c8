"""Timing and peak memory, for every script in this folder."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def timed(call: Callable[[], T]) -> tuple[float, T]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def best_time(call: Callable[[], object], budget: float = 2.0, max_calls: int = 200) -> float:
    """The shortest of the calls that start within `budget` seconds. Noise only ever adds time."""
    seconds = [timed(call)[0]]
    while sum(seconds) < budget and len(seconds) < max_calls:
        seconds.append(timed(call)[0])
    return min(seconds)


def peak_megabytes() -> float:
    """The most memory that this process has held, or a finished child such as a compiler if that is more."""
    unit = 1 if sys.platform == "darwin" else 1024
    own, child = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if sys.platform == "linux":  # where ru_maxrss starts from the parent's size
        own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, child) * unit / 1e6


def run_alone(
    command: Sequence[str | Path], limit: float, log: Path, environment: Mapping[str, str] | None = None
) -> int | None:
    """Runs a command with one thread for linear algebra. Returns its status, or None if it ran out of time."""
    variables = {**os.environ, **ONE_THREAD, **(environment or {})}
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=variables, start_new_session=True) as process,
    ):
        try:
            return process.wait(limit)
        except subprocess.TimeoutExpired:
            return None
        finally:
            # The whole group, since a compiler that it started would disturb the next measurement.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
