"""Plots of trajectories and responses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._result import Floats, position
from ._charts import bars, curves, heatmap, say_if_empty
from ._choice import choose, heights, leading, moves, nearest_time, peaks, share
from ._labels import about, at_time, coefficient_kind, names, time_label, value_label, with_unit, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._series import Response, Trajectory

_SERIES_SHOWN = {"curves": 8, "heatmap": 25, "ranking": 15}


def plot_trajectory(r: Trajectory, outputs: str | Sequence[str] | None, top: int, ax: Axes | None) -> Axes:
    sizes = moves(r.values)
    shown = choose(r.outputs, outputs, sizes, top, "outputs")
    labels, unit = with_units(r.origin, [r.outputs[i] for i in shown])
    ylabel = value_label(r.origin, r.outputs[shown[0]]) if len(shown) == 1 else with_unit("value", unit)
    note = share(shown, sizes)
    return curves(
        ax, r.times, r.values[:, shown], labels, xlabel=time_label(r.origin), ylabel=ylabel, note=note
    )


def plot_response(
    r: Response,
    kind: str,
    *,
    output: str | None,
    wrt: str | Sequence[str] | None,
    time: float | None,
    top: int | None,
    ax: Axes | None,
) -> Axes:
    if kind not in _SERIES_SHOWN:
        raise ArgumentError(f"kind must be 'curves', 'heatmap' or 'ranking', not {kind!r}.")
    if time is not None and kind != "ranking":
        raise ArgumentError("time applies only to kind='ranking'; the other plots show every time.")
    moment = nearest_time(r.times, time)
    drawn = slice(moment, moment + 1) if kind == "ranking" else slice(None)
    row = _output_row(r, output, drawn)
    series = r.coefficients[drawn, row]
    sizes = heights(series)
    shown = leading(r.wrt, wrt, sizes, _SERIES_SHOWN[kind] if top is None else top, "wrt")
    series, labels = series[:, shown], names(r.origin, [r.wrt[i] for i in shown])
    quantity, note = _quantity(r, r.outputs[row]), share(shown, sizes)
    is_kernel = r.kind == "control kernel"
    if kind == "ranking":
        when = f"{'for a push ' if is_kernel else ''}{at_time(r.origin, r.times[moment])}"
        ax = bars(ax, series[0], labels, xlabel=f"{quantity}\n{when}", note=note)
        return say_if_empty(ax, series, _nearest_defined(r, r.coefficients[:, row, shown], moment))
    xlabel = time_label(r.origin, "time of the push" if is_kernel else "time")
    if kind == "heatmap":
        return heatmap(ax, r.times, series, labels, xlabel=xlabel, colorbar=quantity, note=note)
    return curves(ax, r.times, series, labels, xlabel=xlabel, ylabel=quantity, note=note)


def _nearest_defined(r: Response, series: Floats, moment: int) -> str:
    times = r.times[np.isfinite(series).any(axis=1)]
    if not len(times):
        return ""
    return f"The nearest ranking is {at_time(r.origin, times[abs(times - r.times[moment]).argmin()])}."


def _output_row(r: Response, output: str | None, drawn: slice) -> int:
    """The named output, or the first that responds at all: a model often starts with its fixed species.

    Among those, one that is defined at the times that are `drawn` goes first.
    """
    if output is not None:
        return position(output, r.outputs, "outputs")
    if not r.outputs:
        raise ArgumentError("There are no outputs to plot.")
    best, row = (False, False), 0
    for candidate, series in enumerate(r.coefficients.swapaxes(0, 1)):
        merit = bool(peaks(series).any()), bool(np.isfinite(series[drawn]).any())
        if all(merit):
            return candidate
        if merit > best:
            best, row = merit, candidate
    return row


def _quantity(r: Response, output: str) -> str:
    more = []
    if r.kind == "control kernel" and "at" in r.stats:
        more = [at_time(r.origin, r.stats["at"])]
    elif r.kind == "relative control" and not r.is_scaled:
        # Only this has the output's own unit; the others divide it by that of each column.
        more = [with_unit("", r.origin.units.get(output)).strip()]
    return about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output, *more)
