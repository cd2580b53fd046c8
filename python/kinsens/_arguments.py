"""Checks the arguments that all analyses share."""

from __future__ import annotations

import math
import numbers
import os

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._errors import ArgumentError
from ._result import Floats

RTOL = 1e-8
MAX_STEPS = 1_000_000
_SMALLEST_RTOL = 1e-14
_MAX_THREADS = 1024
_SHARE_OF_MEMORY = 0.75  # that one result may take


def time_grid(times: ArrayLike) -> Floats:
    """A private copy of the times, which start at 0 or later and never decrease."""
    try:
        grid = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ArgumentError("times must be numbers, such as numpy.linspace(0, 10, 101).") from None
    if grid.ndim != 1 or grid.size == 0:
        raise ArgumentError(f"times must be a list of one time or more, but has the shape {grid.shape}.")
    if not (grid[0] >= 0 and grid[-1] < math.inf and (grid[1:] >= grid[:-1]).all()):
        if not np.isfinite(grid).all():
            raise ArgumentError("times must be finite. For the long run, use kinsens.steady_state.")
        if grid.min() < 0:
            raise ArgumentError(f"Time starts at 0, but times holds {grid.min():g}.")
        at = np.argmax(grid[1:] < grid[:-1])
        raise ArgumentError(f"times must not decrease, but {grid[at + 1]:g} follows {grid[at]:g}. Sort them.")
    return grid


def positive(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ArgumentError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def count(name: str, value: object) -> int:
    if not isinstance(value, numbers.Real) or not 1 <= float(value) < 2**62 or float(value) % 1:
        raise ArgumentError(f"{name} must be a whole number, at least 1, not {value!r}.")
    return int(float(value))


def settings(
    rtol: float, atol: float | None, threads: int | None, max_steps: int, linear_solver: str = "auto"
) -> _core.Settings:
    """By default there is a thread for each processor that this process may use."""
    if not _SMALLEST_RTOL <= positive("rtol", rtol) < 1:
        raise ArgumentError(f"rtol must be at least {_SMALLEST_RTOL:g} and below 1, not {rtol!r}.")
    if linear_solver not in ("auto", "exact"):
        raise ArgumentError(f"linear_solver must be 'auto' or 'exact', not {linear_solver!r}.")
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _core.Settings(
        rtol,
        None if atol is None else positive("atol", atol),
        count("max_steps", max_steps),
        min(count("threads", threads), _MAX_THREADS),
        linear_solver == "exact",
    )


def allocate(advice: str = "Ask for fewer of them", /, **sizes: int) -> Floats:
    """An array for a result, with the given dimensions; refused if it is too large for this machine."""
    shape = tuple(sizes.values())
    needed = 8 * math.prod(shape)
    if needed < 2**26 or needed < _SHARE_OF_MEMORY * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        try:
            return np.empty(shape)
        except MemoryError:
            pass
    dimensions = " x ".join(f"{size:,} {name}" for name, size in sizes.items())
    raise ArgumentError(
        f"The result, {dimensions}, needs {needed / 1e9:,.1f} GB, too much for the memory. {advice}."
    )
