"""Joins samples into piecewise polynomials that the core can evaluate."""

from __future__ import annotations

import bisect
import itertools

import numpy as np

from kinsens._base.labels import Floats
from kinsens._model.description import Spline

_ROUNDING = 1e-12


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
    return Piecewise(*_polynomials(times, values, kind))


def _polynomials(times: Floats, values: Floats, kind: str) -> tuple[Floats, Floats]:
    gaps = np.diff(times)
    knots, blocks = [], []
    for first, last in itertools.pairwise([0, *(np.flatnonzero(gaps == 0) + 1), len(times)]):
        t, y = times[first:last], values[first:last]
        block = np.zeros((max(len(t) - 1, 1), 4, *y.shape[1:]))
        block[:, 0] = y[: len(block)]
        if kind == "cubic" and len(t) > 2:
            from scipy.interpolate import CubicSpline

            block[:] = CubicSpline(t, y).c[::-1].swapaxes(0, 1)
        elif len(t) > 1:
            block[:, 1] = (np.diff(y, axis=0).T / np.diff(t)).T
        knots.append(t[: len(block)])
        blocks.append(block)
    return np.concatenate(knots), np.concatenate(blocks)


def held(times: Floats, values: Floats, kind: str) -> float | Spline:
    """One course for all times: the first and the last value hold beyond the samples. `kind` may be "step" too."""
    if kind == "step":
        knots, pieces = times, np.pad(values[:, None], ((0, 0), (0, 3)))
    else:
        knots, pieces = _polynomials(times, values, kind)
    knots = np.concatenate([[min(2 * times[0], 0) - 1], knots, times[-1:]])
    pieces = np.vstack([[values[0], 0, 0, 0], pieces, [values[-1], 0, 0, 0]])
    has_width = np.append(np.diff(knots) > 0, True)
    knots, pieces = knots[has_width], pieces[has_width]
    # Each knot stops a run, so a constant goes on for as long as it can.
    is_constant = ~pieces[:, 1:].any(axis=1)
    is_new = np.append(True, ~(is_constant[1:] & is_constant[:-1] & (pieces[1:, 0] == pieces[:-1, 0])))
    return Piecewise(knots[is_new], pieces[is_new]).entry(())


def lowest(spline: Spline) -> tuple[float, float]:
    """Where a cubic is least from t = 0 on, and its value there. Its last piece is constant."""
    from scipy.interpolate import PPoly

    curve = PPoly(np.array(spline.pieces[:-1]).T[::-1], spline.knots, extrapolate=False)
    turns = curve.derivative().roots(discontinuity=False)
    places = np.concatenate([turns[turns >= 0], spline.knots[-1:]])
    values = curve(places)
    return float(places[values.argmin()]), float(values.min())


def before_jump(spline: Spline) -> Spline:
    """The same, unless it jumps at t = 0: then the constant that it has just before."""
    at = bisect.bisect_left(spline.knots, 0.0)
    if at == 0 or spline.knots[at : at + 1] != (0.0,):
        return spline
    terms = [c * (-spline.knots[at - 1]) ** k for k, c in enumerate(spline.pieces[at - 1])]
    if abs(sum(terms) - spline.pieces[at][0]) <= _ROUNDING * sum(map(abs, terms)):
        return spline
    return Spline(spline.knots[:1], ((sum(terms),),))
