"""Plots of sweeps."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._result import Floats, position
from ._charts import COLORS, axes, legend
from ._choice import nearest_time, peaks
from ._labels import about, at_time, coefficient_kind, name, time_label, value_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._sweep_result import Sweep

_SAMPLES_COMPARED = 8  # to find the output that varies most
_LOGARITHMIC_RATIO = 50


def plot_sweep(
    r: Sweep,
    kind: str,
    *,
    output: str | None,
    wrt: str | None,
    against: str | None,
    time: float | None,
    ax: Axes | None,
) -> Axes:
    if kind not in ("band", "scatter"):
        raise ArgumentError(f"kind must be 'band' or 'scatter', not {kind!r}.")
    if kind == "band" and (time is not None or against is not None):
        raise ArgumentError(f"{'against' if time is None else 'time'} applies only to kind='scatter'.")
    if not r.ok.any() or not r.outputs:
        raise ArgumentError("There is nothing to plot: no sample is done, or there is no output.")
    output = _varying_output(r) if output is None else output
    series = (r[output] if wrt is None else r[output, wrt])[r.ok]
    label = value_label(r.origin, output)
    if wrt is not None:
        what = about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output)
        label = f"{what}\nby {name(r.origin, wrt)}"
    note = f"{len(series):,} samples" if r.ok.all() else f"{len(series):,} of {len(r.ok):,} samples"
    if kind == "band":
        ax = _band(axes(ax), r.times, series, note)
        ax.set(xlabel=time_label(r.origin), ylabel=label)
        return ax
    column = 0 if against is None else position(against, r.swept, "swept names")
    moment, x = nearest_time(r.times, time), r.samples[r.ok, column]
    ax = axes(ax)
    ax.scatter(x, series[:, moment], s=10, color=COLORS[0], linewidths=0, rasterized=len(x) > 1000)
    ax.set_xlabel(value_label(r.origin, r.swept[column]))
    ax.set_ylabel(f"{label}\n{at_time(r.origin, r.times[moment])}")
    ax.set_title(note, loc="right", fontsize="small")
    if 0 < _LOGARITHMIC_RATIO * x.min() <= x.max():
        ax.set_xscale("log")
    return ax


def _varying_output(r: Sweep) -> str:
    done = np.flatnonzero(r.ok)
    some = r.values[done[:: -(-len(done) // _SAMPLES_COMPARED)]]
    with np.errstate(invalid="ignore"):
        return r.outputs[peaks(np.ptp(some, axis=0)).argmax()]


def _band(ax: Axes, times: Floats, series: Floats, note: str) -> Axes:
    """A time at which any sample is undefined is left as a gap."""
    with np.errstate(invalid="ignore"):
        low, lower, median, upper, high = np.quantile(series, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    color = COLORS[len(ax.lines) % len(COLORS)]
    ax.plot(times, median, color=color, marker="o" if len(times) == 1 else "", label="median")
    ax.fill_between(times, lower, upper, color=color, alpha=0.35, linewidth=0, label="25 to 75%")
    ax.fill_between(times, low, high, color=color, alpha=0.15, linewidth=0, label="5 to 95%")
    ax.margins(x=0)
    return legend(ax, note)
