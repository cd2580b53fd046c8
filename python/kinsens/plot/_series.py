"""Plots of trajectories and responses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._errors import ArgumentError
from .._result import position
from ._charts import bars, choose, curves, heatmap, nearest_time, peaks, share
from ._labels import name, names, plain, time_label, with_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._series import Response, Trajectory

_SERIES_SHOWN = {"curves": 8, "heatmap": 25, "ranking": 15}
_LONGEST_INLINE_NAME = 16


def plot_trajectory(r: Trajectory, outputs: str | Sequence[str] | None, top: int, ax: Axes | None) -> Axes:
    shown = choose(r.outputs, outputs, peaks(r.values - r.values[:1]), top, "outputs")
    ids = [r.outputs[i] for i in shown]
    labels, units = names(r.origin, ids), [r.origin.units.get(key) for key in ids]
    if len(set(units)) == 1:
        ylabel = with_unit(labels[0] if len(ids) == 1 else "value", units[0])
    else:
        ylabel, labels = "value", list(map(with_unit, labels, units))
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
    shown = choose(r.wrt, wrt, peaks(series), _SERIES_SHOWN[kind] if top is None else top, "wrt")
    series, labels = series[:, shown], names(r.origin, [r.wrt[i] for i in shown])
    quantity, note = _quantity(r, r.outputs[row]), share(len(shown), len(r.wrt))
    if kind == "ranking":
        when = f"{r.times[moment]:.4g} {plain(r.origin.time_unit)}".strip()
        return bars(ax, series[0], labels, xlabel=f"{quantity} at t = {when}", note=note)
    if kind == "heatmap":
        return heatmap(ax, r.times, series, labels, xlabel=time_label(r.origin), colorbar=quantity, note=note)
    return curves(ax, r.times, series, labels, xlabel=time_label(r.origin), ylabel=quantity, note=note)


def _output_row(r: Response, output: str | None) -> int:
    """The named output, or the first that responds at all: a model often starts with its fixed species."""
    if output is not None:
        return position(output, r.outputs, "outputs")
    if not r.outputs:
        raise ArgumentError("There are no outputs to plot.")
    return next((row for row in range(len(r.outputs)) if peaks(r.coefficients[:, row]).any()), 0)


def _quantity(r: Response, output: str) -> str:
    label = name(r.origin, output)
    gap = "\n" if len(label) > _LONGEST_INLINE_NAME else " "
    what = f"{'scaled ' if r.is_scaled else ''}{r.kind} of{gap}{label}"
    unit = r.origin.units.get(output)
    # Only relative control has the output's own unit; the others divide it by that of each column.
    return with_unit(what, unit) if r.kind == "relative control" and not r.is_scaled else what
