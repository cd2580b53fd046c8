"""The plots of a sweep."""

from __future__ import annotations

import numpy as np

from kinsens._analyses.sweep.runs import _Runs
from kinsens._base.arguments import one_of
from kinsens._base.labels import Floats, position
from kinsens._base.terms import term
from kinsens._charts.draw import COLORS, Axes, axes, dots, legend, say_if_empty
from kinsens._charts.labels import about, at_time, coefficient_kind, display_name, time_label, value_label
from kinsens._charts.select import heights, largest, nearest_time
from kinsens._errors import ArgumentError

_SAMPLES_COMPARED = 8  # to find the output that varies most
_LOGARITHMIC_RATIO = 50
_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def plot(
    r: _Runs,
    kind: str,
    output: str | None,
    wrt: str | None,
    against: str | None,
    time: float | None,
    ax: Axes | None,
) -> Axes:
    one_of("kind", kind, ("band", "scatter"))
    if kind == "band" and (time is not None or against is not None):
        given, scatter = term("against" if time is None else "time"), term("kind='scatter'")
        raise ArgumentError(f"{given} applies only to {scatter}.")
    if not r.ok.any() or not r.outputs:
        raise ArgumentError("There is nothing to plot: no sample is done, or there is no output.")
    moment = nearest_time(r.times, time)
    drawn = slice(None) if kind == "band" else slice(moment, moment + 1)
    output = _varying_output(r, wrt, drawn) if output is None else output
    series = (r[output] if wrt is None else r[output, wrt])[r.ok]
    label = value_label(r.origin, output)
    if wrt is not None:
        what = about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output)
        label = f"{what}\nby {display_name(r.origin, wrt)}"
    note = f"{len(series):,} samples" if r.ok.all() else f"{len(series):,} of {len(r.ok):,} samples"
    defined = np.isfinite(series[:, drawn]).sum(axis=0)
    if (fewest := defined.min(initial=len(series), where=defined > 0)) < len(series):
        note += f",\n{'at times only ' if kind == 'band' else ''}{fewest:,} defined"
    if kind == "band":
        ax = _band(axes(ax), r.times, series, note)
        ax.set(xlabel=time_label(r.origin), ylabel=label)
        return ax
    column = 0 if against is None else position(against, r.swept, "swept names")
    x = r.samples[r.ok, column]
    ax = axes(ax)
    ax.scatter(x, series[:, moment], s=10, color=COLORS[0], linewidths=0, rasterized=len(x) > 1000)
    ax.set_xlabel(value_label(r.origin, r.swept[column]))
    ax.set_ylabel(f"{label}\n{at_time(r.origin, r.times[moment])}")
    ax.set_title(note, loc="right", fontsize="small")
    if defined.any() and 0 < _LOGARITHMIC_RATIO * x.min() <= x.max():
        ax.set_xscale("log")
    return say_if_empty(ax, series[:, moment])


def _varying_output(r: _Runs, wrt: str | None, drawn: slice) -> str:
    """The one that varies most, of those that have something to show at the times that are `drawn`."""
    done = np.flatnonzero(r.ok)
    some = done[:: -(-len(done) // _SAMPLES_COMPARED)]
    values = _finite(r.values[some])
    shown = values
    if wrt is not None:
        shown = np.asarray(r._coefficients()[some])[..., position(wrt, r.wrt or (), "wrt")]
    spread = heights(np.fmax.reduce(values) - np.fmin.reduce(values))
    return r.outputs[largest(np.where(np.isfinite(shown[:, drawn]).any(axis=(0, 1)), spread, np.nan), 1)[0]]


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _band(ax: Axes, times: Floats, series: Floats, note: str) -> Axes:
    """Of the samples that are defined at each time. A time with none is left as a gap."""
    quantiles, defined = np.full((len(_LEVELS), len(times)), np.nan), np.isfinite(series).any(axis=0)
    if defined.any():
        quantiles[:, defined] = np.nanquantile(_finite(series[:, defined]), _LEVELS, axis=0)
    low, lower, median, upper, high = quantiles
    color = COLORS[len(ax.lines) % len(COLORS)]
    ax.plot(times, median, color=color, label="median", **dots(median))
    ax.fill_between(times, lower, upper, color=color, alpha=0.35, linewidth=0, label="25 to 75%")
    ax.fill_between(times, low, high, color=color, alpha=0.15, linewidth=0, label="5 to 95%")
    ax.margins(x=0)
    return legend(say_if_empty(ax, median), note)
