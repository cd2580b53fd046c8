"""The coefficients of one output, ranked over the run or at one time."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from kinsens._base.arguments import finite_part
from kinsens._base.labels import Floats, Labels
from kinsens._charts.influence import Influence, influence, lone_time, mean_sizes, spans
from kinsens._charts.select import NEGLIGIBLE


class _Coefficients(Protocol):
    @property
    def times(self) -> Floats: ...
    @property
    def outputs(self) -> Labels: ...
    @property
    def wrt(self) -> Labels: ...
    @property
    def values(self) -> Floats: ...
    @property
    def resolution(self) -> Floats | None: ...
    @property
    def coefficients(self) -> Floats: ...
    @property
    def nominal(self) -> Floats: ...
    @property
    def is_scaled(self) -> bool: ...


def scale(coefficients: Floats, nominal: Floats, values: Floats, resolution: Floats | None) -> Floats:
    """coefficients[..., output, wrt] nominal[..., wrt] / values[..., output], or NaN where that has no meaning."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = coefficients * nominal[..., None, :]
        resolved = np.isfinite(values) & (abs(values) > (0 if resolution is None else resolution))
        scaled /= np.where(resolved, values, np.nan)[..., None]
    return scaled


def run_of(times: Floats) -> slice:
    """What a ranking covers by default: the finite times, or the last time if those have no length."""
    return finite_part(times) if spans(times) else slice(len(times) - 1, None)


def _scaled(r: _Coefficients, row: int) -> Floats:
    """As [time, wrt]."""
    one = slice(row, row + 1)
    if r.is_scaled:
        return r.coefficients[:, row]
    resolution = None if r.resolution is None else r.resolution[:, one]
    return scale(r.coefficients[:, one], r.nominal, r.values[:, one], resolution)[:, 0]


def influence_on(r: _Coefficients, row: int, during: slice | None = None) -> Influence:
    """Of each column on one output, by default over the run. It is the same for a result and its `scaled()`."""
    during = during or run_of(r.times)
    return influence(r.times[during], r.values[during, row], _scaled(r, row)[during])


def doubt(r: _Coefficients, row: int, column: int) -> str:
    """Why the times are too few for the influence of this column over the run, if they are."""
    run = run_of(r.times)
    time = lone_time(r.times[run], r.values[run, row], _scaled(r, row)[run, column])
    if time is None:
        return ""
    return (
        f"The influence of {r.wrt[column]!r} on {r.outputs[row]!r} rests mostly on the one time t = {time:g}, so the "
        "ranking is rough. Compute more times near it."
    )


def merits(r: _Coefficients, row: int) -> Floats:
    """By which a plot chooses its curves: their influence, over any steady state too.

    Unscaled coefficients can be drawn where that says nothing. Those of an output that is zero go by their own size,
    and those by a parameter that is zero come after all others that have an effect.
    """
    sizes, drawn = influence_on(r, row, slice(None)).size, mean_sizes(r.times, r.coefficients[:, row])
    if not (sizes > 0).any():
        return drawn
    sizeless = ~np.atleast_2d(r.nominal).any(axis=0) & (drawn > 0)
    return np.where(sizeless & (not r.is_scaled), NEGLIGIBLE * np.nanmax(sizes), sizes)
