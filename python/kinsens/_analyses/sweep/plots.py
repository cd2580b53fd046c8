"""The plots of a sweep."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from kinsens._analyses.sweep.dose_response import dose_response
from kinsens._analyses.sweep.ranking import Counts, quantiles, rank
from kinsens._analyses.sweep.runs import _Runs
from kinsens._base.arguments import count, ends_at_rest, only_at_rest
from kinsens._base.labels import Floats, Names, is_pattern, listed, position
from kinsens._base.terms import term
from kinsens._charts import infinity
from kinsens._charts.draw import COLORS, Axes, axes, fan, frame, intervals, last_colors, legend
from kinsens._charts.labels import (
    about,
    at_time,
    cause,
    coefficient_kind,
    display_name,
    names,
    time_label,
    value_label,
)
from kinsens._charts.refusals import require_kind, require_values
from kinsens._charts.select import heights, largest, nearest_time, share
from kinsens._charts.view import view
from kinsens._errors import ArgumentError

PlotKind: TypeAlias = Literal["band", "scatter", "ranking", "dose_response"]

# The arguments that each kind reads.
_PLOTS = {
    "band": (),
    "scatter": ("time", "against"),
    "ranking": ("time", "top", "signed"),
    "dose_response": ("time", "against"),
}
_SAMPLES_COMPARED = 8  # to find the output that varies most
_LOGARITHMIC_RATIO = 50
_RANKED = 15
_SPANS = "median, 25 to 75% and 5 to 95%"


def plot(
    r: _Runs,
    kind: PlotKind | None,
    output: str | None,
    wrt: Names | None,
    against: str | None,
    time: float | None,
    top: int | None,
    signed: bool,
    ax: Axes | None,
) -> Axes:
    if kind is None:
        is_ranked = r.coefficients is not None and against is None and (wrt is None or _is_several(r, wrt))
        kind = "band" if not only_at_rest(r.times) else "ranking" if is_ranked else "dose_response"
    require_kind(kind, _PLOTS, time=time, against=against, top=top, signed=signed or None)
    if not r.ok.any() or not r.outputs:
        raise ArgumentError("There is nothing to plot: no sample is done, or there is no output.")
    moment = nearest_time(r.times, time)
    drawn = slice(None) if kind == "band" else slice(moment, moment + 1)
    if kind == "ranking":
        output = _varying_output(r, drawn, slice(None)) if output is None else output
        return _ranking(ax, r, output, wrt, moment, top, signed)
    column = None if wrt is None else _one_column(r, wrt)
    if output is None:
        output = _varying_output(r, drawn, None if column is None else slice(column, column + 1))
    if column is None:
        series, label = r[output][:, drawn], value_label(r.origin, output)
    else:
        name = (r.wrt or ())[column]
        series, label = (
            r[output, name][:, drawn],
            f"{_quantity(r, output)}\n{'to' if r.kind == 'response' else 'by'} {display_name(r.origin, name)}",
        )
    # A band marks what grows without bound.
    require_values(np.sign(series[r.ok]) if kind == "band" else series[r.ok])
    note = _count(r, np.isfinite(series[r.ok]).sum(axis=0), "at times only " * (series.shape[1] > 1))
    if kind == "band":
        return _band(ax, r, series[r.ok], label, note)
    swept = 0 if kind == "scatter" else _dose(r)
    if against is not None:
        swept = position(against, r.swept, "swept names")
    ax = (_scatter if kind == "scatter" else dose_response)(axes(ax), r, swept, series[:, 0], note)
    ax.set(
        xlabel=value_label(r.origin, r.swept[swept]), ylabel=f"{label}\n{at_time(r.origin, r.times[moment])}"
    )
    return ax


def _is_several(r: _Runs, wrt: Names) -> bool:
    given = listed(wrt, "wrt")
    return len(given) != 1 or (given[0] not in (r.wrt or ()) and is_pattern(given[0]))


def _one_column(r: _Runs, wrt: Names) -> int:
    r._coefficients()
    if len(given := listed(wrt, "wrt")) != 1:
        ranking = term("kind='ranking'")
        raise ArgumentError(f"This plot takes one name in {term('wrt')}. For several, use {ranking}.")
    return r._position(given[0], r.wrt or (), "wrt")


def _dose(r: _Runs) -> int:
    """The first swept name that varies. One that changes at t = 0 goes before the others."""
    varies = np.fmax.reduce(r.samples) > np.fmin.reduce(r.samples)
    changed = r.stats.get("swept_changes", {})
    return max(range(len(r.swept)), key=lambda k: (varies[k], r.swept[k] in changed))


def _varying_output(r: _Runs, drawn: slice, columns: slice | None) -> str:
    """The one that varies most, of those that have a value, or some of these coefficients, at the times `drawn`."""
    done = np.flatnonzero(r.ok)
    some = done[:: -(-len(done) // _SAMPLES_COMPARED)]
    values = np.asarray(r.values[some])
    shown = np.isfinite(values)
    values = np.where(shown, values, np.nan)
    if columns is not None:
        shown = np.asarray(np.isfinite(r._coefficients()[some][..., columns]).any(axis=-1))
    spread = heights(np.fmax.reduce(values) - np.fmin.reduce(values))
    return r.outputs[largest(np.where(shown[:, drawn].any(axis=(0, 1)), spread, np.nan), 1)[0]]


def _quantity(r: _Runs, output: str) -> str:
    return about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output)


def _count(r: _Runs, defined: Counts, qualifier: str = "") -> str:
    """The samples that are done, and the fewest that any of the things drawn rests on."""
    done = int(r.ok.sum())
    note = f"{done:,} samples" if r.ok.all() else f"{done:,} of {len(r.ok):,} samples"
    fewest = defined.min(initial=done, where=defined > 0)
    return f"{note},\n{qualifier}{fewest:,} defined" if fewest < done else note


def _band(ax: Axes | None, r: _Runs, series: Floats, label: str, note: str) -> Axes:
    """Of the samples that are defined at each time. A time with none is left as a gap."""
    levels = quantiles(series)
    if len(r.times) == 1:
        return _rows(ax, levels, [label], at_time(r.origin, r.times[0]), note)
    ax = axes(ax)
    frame(ax, view(r.times, levels.T))
    fan(ax, r.times, levels)
    if ends_at_rest(r.times):
        unbounded = np.unique(series[np.isinf(series[:, -1]), -1])
        infinity.mark(ax, unbounded, last_colors(ax, 1) * len(unbounded))
    ax.margins(x=0)
    ax.set(xlabel=time_label(r.origin), ylabel=label)
    return legend(ax, note)


def _scatter(ax: Axes, r: _Runs, column: int, responses: Floats, note: str) -> Axes:
    x, y = r.samples[r.ok, column], responses[r.ok]
    ax.scatter(x, y, s=10, color=COLORS[0], linewidths=0, rasterized=len(x) > 1000)
    ax.set_title(note, loc="right", fontsize="small")
    if np.isfinite(y).any() and 0 < _LOGARITHMIC_RATIO * x.min() <= x.max():
        ax.set_xscale("log")
    return ax


def _ranking(
    ax: Axes | None, r: _Runs, output: str, wrt: Names | None, moment: int, top: int | None, signed: bool
) -> Axes:
    found = rank(r, output, wrt, moment, signed)
    if not found.names:
        raise ArgumentError("There are no wrt to plot.")
    if top is None:
        top = _RANKED if wrt is None else len(found.names)
    shown = slice(count("top", top, most=np.inf))
    labels = names(r.origin, found.names[shown])
    notes = (_count(r, found.defined[shown], "for some only "), share(range(len(labels)), found.sizes))
    xlabel = f"{_quantity(r, output)}\n{at_time(r.origin, r.times[moment])}"
    ax = _rows(ax, found.quantiles[:, shown], labels, xlabel, "; ".join(filter(None, notes)))
    ax.set_ylabel(cause(r.kind, found.names[shown]))
    ax.axvline(0, color="black", linewidth=0.8)
    first = ax.secondary_yaxis("right")
    first.set_ticks(range(len(labels)), list(map(_percent, found.first[shown])), fontsize="small")
    first.set_ylabel(
        f"samples in which it is {'highest' if signed else 'largest in magnitude'}", fontsize="small"
    )
    return ax


def _rows(ax: Axes | None, levels: Floats, labels: list[str], xlabel: str, note: str) -> Axes:
    low, lower, median, upper, high = levels
    return intervals(
        ax, median, [(low, high), (lower, upper)], labels, xlabel=xlabel, note=f"{_SPANS} of {note}"
    )


def _percent(part: float) -> str:
    """Neither 0% nor 100% unless it is so."""
    if np.isnan(part):
        return ""
    return "<1%" if 0 < part < 0.01 else ">99%" if 0.99 < part < 1 else f"{part:.0%}"
