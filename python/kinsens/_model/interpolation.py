"""Joins samples into piecewise polynomials that the core can evaluate."""

from __future__ import annotations

import itertools

import numpy as np

from kinsens._base.labels import Floats
from kinsens._model.description import Spline


class Piecewise:
    """Polynomials in t - knots[i] with `coefficients[i, power, ...]`, for an array of functions."""

    def __init__(self, knots: Floats, coefficients: Floats) -> None:
        self._knots = tuple(knots.tolist())
        self._coefficients = coefficients
        self.shape = coefficients.shape[2:]

    def entry(self, place: tuple[int, ...]) -> float | Spline:
        """One of the functions: a number if it is constant."""
        index: tuple[slice | int, ...] = (slice(None), slice(None), *place)
        pieces = self._coefficients[index]
        degree = np.flatnonzero(pieces.any(axis=0)).max(initial=0)
        if degree == 0 and (pieces[:, 0] == pieces[0, 0]).all():
            return float(pieces[0, 0])
        return Spline(self._knots, tuple(map(tuple, pieces[:, : degree + 1].tolist())))


def joined(times: Floats, values: Floats, kind: str) -> Piecewise:
    """By lines, or by a spline if `kind` is "cubic". The times never decrease, and one that comes twice is a jump."""
    from scipy.interpolate import CubicSpline

    gaps = np.diff(times)
    knots, blocks = [], []
    for first, last in itertools.pairwise([0, *(np.flatnonzero(gaps == 0) + 1), len(times)]):
        t, y = times[first:last], values[first:last]
        block = np.zeros((max(len(t) - 1, 1), 4, *y.shape[1:]))
        block[:, 0] = y[: len(block)]
        if kind == "cubic" and len(t) > 2:
            block[:] = CubicSpline(t, y).c[::-1].swapaxes(0, 1)
        elif len(t) > 1:
            block[:, 1] = (np.diff(y, axis=0).T / np.diff(t)).T
        knots.append(t[: len(block)])
        blocks.append(block)
    return Piecewise(np.concatenate(knots), np.concatenate(blocks))
