"""Turns samples, and Python functions of time, into piecewise polynomials that the core can evaluate."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.control.branches import branch_times
from kinsens._base.labels import Floats
from kinsens._base.tabular import real_numbers
from kinsens._errors import ArgumentError
from kinsens._model.interpolation import Piecewise, joined

Interpolation: TypeAlias = Literal["linear", "cubic"]

SCAN_INTERVALS = 2048  # a function is first read at even times, and wherever it branches
MAX_FITS = 5000
_DEGREES = (0, 1, 3, 7)
_NODES = (1 - np.cos(np.linspace(0, np.pi, 18)[1:-1])) / 2  # Chebyshev's, inside (0, 1)
_PEAK_SHARE = 1e-3  # a fit keeps its relative accuracy down to this share of the function's peak
_SMALLEST_ERROR = 1e-13  # of the peak; less is lost in rounding
_POLE_WIDTH = 1e-10  # of the run; a peak that only narrower pieces come near is a pole
_SHORTEST_PIECE = 1e-30  # of the run


def interpolate(
    grid: ArrayLike, samples: ArrayLike, end: float, kind: Interpolation, where: str
) -> Piecewise:
    """Joins `samples[time, ...]`, which have to cover 0 to `end`. A time that comes twice is a jump."""
    times = real_numbers(grid, f"The times of {where}", finite=True)
    values = real_numbers(samples, f"The samples of {where}", finite=True)
    if values.shape[:1] != times.shape or len(times) < 2:
        raise ArgumentError(
            f"{where} has {len(times)} times, and samples of the shape {values.shape}. "
            "Give two times or more, and a sample for each, with time first."
        )
    gaps = np.diff(times)
    if (gaps < 0).any():
        raise ArgumentError(f"The times of {where} decrease after {times[np.argmax(gaps < 0)]:g}. Sort them.")
    if times[0] > 0 or times[-1] < end * (1 - 1e-12):
        raise ArgumentError(
            f"The samples of {where} reach from {times[0]:g} to {times[-1]:g}, but the run from 0 to {end:g}. "
            "Add samples, of zero where there is no push."
        )
    return joined(times, values, kind)


class _Samples(NamedTuple):
    """All that has been seen of a function on an interval, whose ends are the first and the last time."""

    times: Floats
    values: Floats  # [time, entry]

    def split(self, last: float, first: float) -> list[_Samples]:
        """Those from `first` on, and those up to `last`."""
        return [
            _Samples(self.times[kept], self.values[kept])
            for kept in (self.times >= first, self.times <= last)
        ]


class Approximation:
    """Fits a function from 0 to `end`, to `rtol` of its largest magnitude so far.

    It halves an interval, or cuts it at a jump, until one polynomial agrees with every sample on it.
    """

    def __init__(self, function: Callable[[float], ArrayLike], end: float, rtol: float, where: str) -> None:
        self._function = function
        self._end = end
        self._rtol = rtol
        self._where = where
        first = real_numbers(function(0.0), f"At t = 0, {where}", finite=True)
        self._shape = first.shape
        self._start = _Samples(np.zeros(1), first.reshape(1, -1))
        self._peak = self._peak_so_far = np.abs(first.ravel())

    def fit(self, times: Floats) -> Piecewise:
        scan = np.linspace(0, self._end, SCAN_INTERVALS + 1)
        branches = branch_times(self._function, self._end, self._where)
        waiting = [self._extended(self._start, np.concatenate([times, scan, branches, self._own_knots()]))]
        knots, pieces = [], []
        plateau = self._peak
        for _ in range(MAX_FITS):
            samples = waiting.pop()
            low, high = samples.times[[0, -1]]
            samples = self._extended(samples, np.clip(low + (high - low) * _NODES, low, high))
            size = np.maximum(self._peak_so_far, np.abs(samples.values).max(axis=0))
            allowed = np.maximum(
                self._rtol * np.maximum(size, _PEAK_SHARE * self._peak), _SMALLEST_ERROR * self._peak
            )
            piece = self._polynomial(samples, allowed)
            if piece is None:
                waiting += self._divided(samples, allowed)
                continue
            knots.append(low)
            pieces.append(piece)
            self._peak_so_far = size
            if high - low > _POLE_WIDTH * self._end:
                plateau = np.maximum(plateau, np.abs(samples.values).max(axis=0))
            if not waiting:
                if (self._peak > 10 * plateau).any():
                    raise ArgumentError(f"{self._where} has a pole. Bound it, or end the run before it.")
                return Piecewise(np.array(knots), np.reshape(pieces, (len(pieces), -1, *self._shape)))
        raise ArgumentError(
            f"{self._where} cannot be resolved: {MAX_FITS:,} fits reached only t = {low:g}. It is noisy, has a pole "
            "or changes too often. Write it as a formula, give samples, or loosen rtol."
        )

    def _own_knots(self) -> Floats:
        """Those of an interpolator of SciPy's, which looks the time up in compiled code."""
        knots = getattr(self._function, "x", getattr(self._function, "t", None))
        if not isinstance(knots, np.ndarray) or knots.dtype.kind not in "fi":
            return np.zeros(0)
        return knots[(knots > 0) & (knots < self._end)].astype(float)

    def _at(self, time: float) -> Floats:
        value = real_numbers(self._function(time), f"At t = {time:g}, {self._where}", finite=True)
        if value.shape != self._shape:
            raise ArgumentError(
                f"{self._where} has the shape {self._shape} at t = 0, but {value.shape} at t = {time:g}."
            )
        return value.ravel()

    def _extended(self, samples: _Samples, times: ArrayLike) -> _Samples:
        new = np.setdiff1d(times, samples.times)
        values = np.vstack([samples.values, *map(self._at, new.tolist())])
        self._peak = np.maximum(self._peak, np.abs(values).max(axis=0))
        merged = np.append(samples.times, new)
        order = np.argsort(merged)
        return _Samples(merged[order], values[order])

    def _polynomial(self, samples: _Samples, allowed: Floats) -> Floats | None:
        """The coefficients[power, entry] of the lowest degree that fits."""
        offsets, changes = samples.times - samples.times[0], samples.values - samples.values[0]
        piece = np.zeros((_DEGREES[-1] + 1, changes.shape[1]))
        piece[0] = samples.values[0]
        width = offsets[-1]
        if width <= _SHORTEST_PIECE * self._end:
            return piece
        for degree in _DEGREES:
            powers = np.arange(1, degree + 1)
            basis = (offsets[:, None] / width) ** powers
            weights = np.linalg.lstsq(basis, changes, rcond=None)[0]
            if (np.abs(basis @ weights - changes) <= allowed).all():
                piece[powers] = weights / width ** powers[:, None]
                return piece
        return None

    def _divided(self, samples: _Samples, allowed: Floats) -> list[_Samples]:
        """The two parts of an interval, the later first."""
        middle = float(samples.times[0] + samples.times[-1]) / 2
        last, first = self._jump(samples, np.where(allowed > 0, allowed, math.inf)) or (middle, middle)
        return self._extended(samples, [last, first]).split(last, first)

    def _jump(self, samples: _Samples, allowed: Floats) -> tuple[float, float] | None:
        """The times on both sides of a jump: bisects the steepest gap, for as long as the change stays in one half."""
        changes = (np.abs(np.diff(samples.values, axis=0)) / allowed).max(axis=1)
        gap = int(np.argmax(changes / np.maximum(np.diff(samples.times), _SHORTEST_PIECE * self._end)))
        (low, high), (before, after) = samples.times[gap : gap + 2].tolist(), samples.values[gap : gap + 2]
        change = changes[gap]
        while low < (middle := (low + high) / 2) < high and high - low > _SHORTEST_PIECE * self._end:
            value = self._at(middle)
            left, right = (np.abs(value - before) / allowed).max(), (np.abs(after - value) / allowed).max()
            if max(left, right) < 0.75 * change:
                return None
            change = max(left, right)
            low, before, high, after = (
                (low, before, middle, value) if left > right else (middle, value, high, after)
            )
        return low, high
