"""Plots of trajectories and responses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._errors import ArgumentError
from .._result import position
from ._charts import bars, curves, heatmap
from ._choice import choose, leading, moves, nearest_time, peaks, share
from ._labels import about, at_time, coefficient_kind, names, time_label, value_label, with_unit, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._series import Response, Trajectory

_SERIES_SHOWN = {"curves": 8, "heatmap": 25, "ranking": 15}


def plot_trajectory(r: Trajectory, outputs: str | Sequence[str] | None, top: int, ax: Axes | None) -> Axes:
    shown = choose(r.outputs, outputs, moves(r.values), top, "outputs")
    labels, unit = with_units(r.origin, [r.outputs[i] for i in shown])
    ylabel = value_label(r.origin, r.outputs[shown[0]]) if len(shown) == 1 else with_unit("value", unit)
    note = share(len(shown), len(r.outputs))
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
    row = _output_row(r, output)
    moment = nearest_time(r.times, time)
    series = r.coefficients[[moment] if kind == "ranking" else slice(None), row]
    shown = leading(r.wrt, wrt, peaks(series), _SERIES_SHOWN[kind] if top is None else top, "wrt")
    series, labels = series[:, shown], names(r.origin, [r.wrt[i] for i in shown])
    quantity, note = _quantity(r, r.outputs[row]), share(len(shown), len(r.wrt))
    is_kernel = r.kind == "control kernel"
    if kind == "ranking":
        when = f"{'for a push ' if is_kernel else ''}{at_time(r.origin, r.times[moment])}"
        return bars(ax, series[0], labels, xlabel=f"{quantity}\n{when}", note=note)
    xlabel = time_label(r.origin, "time of the push" if is_kernel else "time")
    if kind == "heatmap":
        return heatmap(ax, r.times, series, labels, xlabel=xlabel, colorbar=quantity, note=note)
    return curves(ax, r.times, series, labels, xlabel=xlabel, ylabel=quantity, note=note)


def _output_row(r: Response, output: str | None) -> int:
    """The named output, or the first that responds at all: a model often starts with its fixed species."""
    if output is not None:
        return position(output, r.outputs, "outputs")
    if not r.outputs:
        raise ArgumentError("There are no outputs to plot.")
    return next((row for row in range(len(r.outputs)) if peaks(r.coefficients[:, row]).any()), 0)


def _quantity(r: Response, output: str) -> str:
    more = []
    if r.kind == "control kernel" and "at" in r.stats:
        more = [at_time(r.origin, r.stats["at"])]
    elif r.kind == "relative control" and not r.is_scaled:
        # Only this has the output's own unit; the others divide it by that of each column.
        more = [with_unit("", r.origin.units.get(output)).strip()]
    return about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output, *more)
