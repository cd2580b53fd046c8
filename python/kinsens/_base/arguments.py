"""Checks the arguments that all analyses share."""

from __future__ import annotations

import math
import numbers
import os
import sys
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import ArrayLike

from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._errors import ArgumentError, suggestion

_SHARE_OF_MEMORY = 0.75  # that one result may take
_FEW_CHOICES = 4


def time_grid(times: ArrayLike, to_rest: bool = False) -> Floats:
    """A private copy of the times, which start at 0 or later and never decrease. With `to_rest` the last may be inf."""
    try:
        grid = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ArgumentError("times must be numbers, such as numpy.linspace(0, 10, 101).") from None
    if grid.ndim != 1 or grid.size == 0:
        raise ArgumentError(f"times must be a list of one time or more, but has the shape {grid.shape}.")
    finite = grid[:-1] if to_rest and grid[-1] == math.inf else grid
    if not (grid[0] >= 0 and (finite.size == 0 or finite[-1] < math.inf) and (grid[1:] >= grid[:-1]).all()):
        if not np.isfinite(finite).all():
            raise ArgumentError(
                "times must be finite, but for the last, which may be inf for the steady state."
                if to_rest
                else f"times must be finite here. For the long run, use {term('kinsens.steady_state')}."
            )
        if grid.min() < 0:
            raise ArgumentError(f"Time starts at 0, but times holds {grid.min():g}.")
        at = np.argmax(grid[1:] < grid[:-1])
        raise ArgumentError(f"times must not decrease, but {grid[at + 1]:g} follows {grid[at]:g}. Sort them.")
    return grid


def ends_at_rest(times: Floats) -> bool:
    return bool(len(times) and times[-1] == math.inf)


def only_at_rest(times: Floats) -> bool:
    return len(times) == 1 and ends_at_rest(times)


def finite_part(times: Floats) -> slice:
    """All the times but that of the steady state."""
    return slice(len(times) - ends_at_rest(times))


def number(name: str, value: object, kind: str, fits: Callable[[float], bool]) -> float:
    """The argument `name` as a float. It has to be of the `kind` that `fits` tests for, which NaN never is."""
    try:
        if isinstance(value, (float, numbers.Real)) and not math.isnan(real := float(value)) and fits(real):
            return real
    except OverflowError:
        pass
    raise ArgumentError(f"{term(name)} must be {kind}, not {value!r:.80}.")


def positive(name: str, value: object) -> float:
    return number(name, value, "a positive number", lambda x: 0 < x < math.inf)


def moment(name: str, value: object) -> float:
    return number(name, value, "a finite time, 0 or later", lambda t: 0 <= t < math.inf)


def count(name: str, value: object, least: int = 1, most: float = 2**62) -> int:
    if isinstance(value, (int, np.integer)) and least <= int(value) <= most:
        return int(value)  # with every digit, which a float would not keep
    kind = f", at least {least}" if most >= 2**62 else f" from {least} to {most:,}"
    return int(number(name, value, f"a whole number{kind}", lambda x: least <= x <= most and not x % 1))


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        *others, last = map(repr, choices)
        hint = suggestion(str(value), choices) if len(choices) > _FEW_CHOICES else ""
        raise ArgumentError(f"{term(name)} must be {', '.join(others)} or {last}, not {value!r:.80}.{hint}")


def require_mapping(name: str, value: object, example: str = "such as {'k1': 2.0}") -> None:
    if not hasattr(value, "items"):
        raise ArgumentError(f"{name} takes a mapping {example}, not {type(value).__name__}.")


def allocate(advice: str = "Ask for fewer of them", /, **sizes: int) -> Floats:
    """An array for a result, with the given dimensions; refused if it is too large for this machine."""
    shape = tuple(sizes.values())
    needed = 8 * math.prod(shape)
    if needed < 2**26 or needed < _SHARE_OF_MEMORY * _memory():
        try:
            return np.empty(shape)
        except MemoryError:
            pass
    dimensions = " x ".join(f"{size:,} {name}" for name, size in sizes.items())
    raise ArgumentError(
        f"The result, {dimensions}, needs {needed / 1e9:,.1f} GB, too much for the memory. {advice}."
    )


def _memory() -> int:
    """In bytes. Only Unix grants more than it has; Windows needs no limit, since it refuses the allocation."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else sys.maxsize


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(count("seed", seed, 0, math.inf))
