"""The warning that first order has outgrown an oscillation.

A shift δ in phase changes an output by δ dy/dt to first order, without bound, while the output itself stays on its
cycle. Nothing that stays within a range R has a deviation above R / 2. So the suspects are the deviations above
half the range of an oscillation. An uncertain level or amplitude gives those too, and rightly: two nonlinear runs tell.
"""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from kinsens._analyses.response.response import simulate
from kinsens._analyses.uncertainty.gaussian import unit_rows
from kinsens._analyses.uncertainty.result import Uncertainty
from kinsens._base.arguments import finite_part
from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._engine.changes import with_values
from kinsens._errors import IntegrationError, KinsensWarning, warn

# Of the run that shows the oscillation, whatever times were asked for.
_FEWEST_TIMES, _MOST_TIMES = 256, 20_000
_MOST_NUMBERS = 2**22
_FEWEST_IN_WINDOW = 16
_CROSSINGS = 3  # of the middle level: a whole cycle
_RESOLVED = 10  # times the solver's noise
_TRIALS = 8
_STEP = 1.5  # deviations; on the cycle the output then moves by less than 1 / 1.5 of the prediction,
_FOLLOWED = 0.75  # and so by less than this share


def warn_of_wide_bands(r: Uncertainty) -> None:
    run = finite_part(r.times)
    if not run.stop:
        return
    std = np.where(np.isinf(r.std[run]), np.nan, r.std[run])
    r = dataclasses.replace(
        r, times=r.times[run], mean=r.mean[run], std=std, coefficients=r.coefficients[run]
    )
    with warnings.catch_warnings(action="ignore", category=KinsensWarning), np.errstate(all="ignore"):
        found = _outgrown(r)
    if found:
        at, row, swing = found
        warn(
            f"At t = {r.times[at]:g} first order gives {r.outputs[row]!r} a deviation of {r.std[at, row]:.3g}, but it "
            f"rises and falls within a range of {swing:.3g} there. First order has failed, as it does when an "
            f"oscillator's phase drifts. {term('check() on the result')} gives the horizon and the nonlinear deviation."
        )


def _outgrown(r: Uncertainty) -> tuple[int, int, float] | None:
    """A time and an output whose deviation the model does not bear out, and that output's range there."""
    ranges = _ranges(r)
    excess = np.where(r.std > ranges / 2, r.std / ranges, 0.0)
    for _ in range(_TRIALS):
        if not excess.any():
            break
        count = min(np.count_nonzero(excess), 1 + _MOST_NUMBERS // len(r.wrt))
        ats, rows = np.unravel_index(np.argsort(-excess, axis=None)[:count], excess.shape)
        directions = unit_rows(r._parameters.loadings(r.coefficients[ats, rows]))
        alignment = directions @ directions[0]
        predicted = r.std[ats, rows] * alignment
        followed = _slopes(r, directions[0])[ats, rows] / predicted >= _FOLLOWED
        tested = abs(predicted) > ranges[ats, rows] / 2
        for k in np.flatnonzero(tested & ~followed)[:1]:
            return int(ats[k]), int(rows[k]), float(ranges[ats[k], rows[k]])
        settled = ~(abs(alignment) < _FOLLOWED)
        excess[ats[settled], rows[settled]] = 0
    return None


def _slopes(r: Uncertainty, direction: Floats) -> Floats:
    """The nonlinear change [time, output] for one deviation along a direction; NaN if the model fails there."""
    try:
        up, down = (
            _values(r, r.times, r.outputs, point)
            for point in r._parameters.values(_STEP * np.array([direction, -direction]))
        )
    except IntegrationError:
        return np.full(r.std.shape, np.nan)
    return np.asarray((up - down) / (2 * _STEP))


def _values(r: Uncertainty, times: Floats, outputs: tuple[str, ...], point: Floats) -> Floats:
    assert r._network is not None
    assert r._options is not None
    values = dict(zip(r.wrt, point.tolist(), strict=True))
    net, changes = with_values(r._network, r._options.get("changes"), values)
    options: dict[str, Any] = r._options | {"changes": changes}
    return simulate(net, times, outputs=outputs, **options).values


def _ranges(r: Uncertainty) -> Floats:
    """[time, output]: the least range of a window around the time in which the output oscillates, or inf."""
    ranges, end = np.full(r.std.shape, np.inf), r.times[-1]
    rows = _suspects(r)
    if not len(rows):
        return ranges
    count = max(_FEWEST_TIMES, min(int(r.stats["steps"]), _MOST_TIMES, _MOST_NUMBERS // len(rows)))
    # Uneven by the golden ratio, so that no period can hide between them.
    times = (np.arange(count) + np.arange(count) ** 2 * 0.618033988749895 % 1) * (end / count)
    try:
        values = _values(r, times, tuple(r.outputs[row] for row in rows), r.nominal)
    except IntegrationError:
        return ranges
    noise = _RESOLVED * r._noise * np.fmax.reduce(abs(values))
    for first, last in _windows(end, count):
        part = values[(first <= times) & (times <= last)]
        low, high = np.fmin.reduce(part), np.fmax.reduce(part)
        crossings = np.diff(part > (low + high) / 2, axis=0).sum(axis=0)
        for k in np.flatnonzero((crossings >= _CROSSINGS) & (high - low > noise)):
            if len(np.unique(part[:, k])) > len(part) / 4:  # rounding error takes only a few values
                within = (first <= r.times) & (r.times <= last)
                ranges[within, rows[k]] = np.minimum(ranges[within, rows[k]], high[k] - low[k])
    return ranges


def _windows(end: float, count: int) -> Iterator[tuple[float, float]]:
    """Those that leave out the start keep a transient out of the range; those that end early, a later change."""
    while count >= 2 * _FEWEST_IN_WINDOW:
        yield from ((share * end, end) for share in (0.0, 0.25, 0.5))
        end, count = end / 2, count // 2


def _suspects(r: Uncertainty) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """The outputs whose deviation exceeds half of the range that the computed times show in some window."""
    suspect = np.zeros(len(r.outputs), bool)
    noise = _RESOLVED * r._noise * np.fmax.reduce(abs(r.mean))
    for first, last in _windows(r.times[-1], _MOST_TIMES):
        within = (first <= r.times) & (r.times <= last)
        if last > 0 and within.any():
            seen = np.fmax.reduce(r.mean[within]) - np.fmin.reduce(r.mean[within])
            suspect |= 2 * np.fmax.reduce(r.std[within]) > np.maximum(seen, noise)
    return np.flatnonzero(suspect)
