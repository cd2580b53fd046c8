"""The range of values that a chart over time shows, so that a brief spike does not flatten all else."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from kinsens._base.labels import Floats
from kinsens._charts.influence import durations, spans
from kinsens._charts.select import heights

# What is cut off lasts for at most this share of the run, and has at most that of the area.
_BRIEF, _MINOR = 0.05, 0.25
_GAIN = 3  # a cut has to magnify the rest this many times
_LASTING = 0.1  # for half of the run, the rest has to reach this share of the chart
_ROUNDING = 1e-6  # of the spike
_MARGIN = 0.15
OFF_THE_CHART = "is off the chart"


class View(NamedTuple):
    low: float
    high: float
    note: str  # on what lies outside


Framing: TypeAlias = Callable[[Floats, Floats], View | None]


def whole(_times: Floats, _series: Floats) -> None:
    """The view of a chart that cuts nothing off."""


def view_before_the_end(times: Floats, series: Floats) -> View | None:
    """For a kernel, which has a spike at its last time wherever a reaction is fast."""
    sizes = np.nan_to_num(heights(series.T))
    return _up_to(times, series, sizes, sizes[times < times[-1]].max(initial=0.0))


def view(times: Floats, series: Floats) -> View | None:
    """For series[time, column], or None if all is to be shown. A pulse with nothing after it is never cut."""
    sizes = np.nan_to_num(heights(series.T))
    if not spans(times) or not sizes.any():
        return None
    order = np.argsort(-sizes, kind="stable")
    shares = durations(times)[order]
    lasted, area = np.cumsum(shares), np.cumsum(shares * sizes[order])
    cut = int(((lasted <= _BRIEF) & (area <= _MINOR * area[-1])).sum())
    rest, median = sizes[order[[cut, int(np.searchsorted(lasted, 0.5))]]]
    return None if median < _LASTING * rest else _up_to(times, series, sizes, rest)


def _up_to(times: Floats, series: Floats, sizes: Floats, rest: float) -> View | None:
    """Of the times whose `sizes` are at most `rest`, if that is worth a cut."""
    if not _ROUNDING * sizes.max() < rest < sizes.max() / _GAIN:
        return None
    kept, finite = series[sizes <= rest], np.where(np.isfinite(series), series, 0.0)
    low, high = (float(extreme(kept[np.isfinite(kept)], initial=0.0)) for extreme in (np.min, np.max))
    moment, column = np.unravel_index(abs(finite).argmax(), finite.shape)
    margin = _MARGIN * (high - low)
    note = f"{finite[moment, column]:.4g} at t = {times[moment]:.4g} {OFF_THE_CHART}"
    return View(low - margin, high + margin, note)
