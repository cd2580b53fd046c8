"""Plots of uncertainty: bands, correlation across time, and shares of the variance."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._names import Names, listed
from .._nonlinear import CheckedUncertainty
from .._result import Floats
from .._uncertainty import Uncertainty, VarianceShares, correlations, half_width
from ._charts import COLORS, axes, cell_edges, curves, legend, paint, say_if_empty
from ._choice import choose, heights, leading, peaks, share
from ._labels import about, names, time_label, with_unit, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BANDS_SHOWN = 4
_MAP_SIDE = 1000  # the most times on a side of a map: finer than its pixels


def plot_uncertainty(
    r: Uncertainty, kind: str, outputs: Names | None, level: float, top: int | None, ax: Axes | None
) -> Axes:
    most = {"bands": len(r.outputs), "correlation": 2, "shares": 1}
    if kind not in most:
        raise ArgumentError(f"kind must be 'bands', 'correlation' or 'shares', not {kind!r}.")
    named = None if outputs is None else listed(outputs, "outputs")
    shown = (_BANDS_SHOWN if top is None else top) if kind == "bands" else 1
    rows = choose(r.outputs, named, heights(r.std), shown, "outputs")
    if len(rows) > most[kind]:
        raise ArgumentError(f"A plot of {kind} takes at most {most[kind]} of the outputs, not {len(rows)}.")
    if kind == "bands":
        return _bands(r, rows, level, ax)
    if kind == "correlation":
        return _correlation(r, rows[0], rows[-1], ax)
    shares = r.shares(outputs=r.outputs[rows[0]])
    return shares.plot(ax=ax) if top is None else shares.plot(top=top, ax=ax)


def _bands(r: Uncertainty, rows: list[int], level: float, ax: Axes | None) -> Axes:
    ids = [r.outputs[row] for row in rows]
    lower, upper = r.band(level, outputs=ids)
    labels, unit = with_units(r.origin, ids)
    xlabel, ylabel = time_label(r.origin), with_unit(f"mean and {100 * level:.4g}% band", unit)
    # No line has gaps, because dashes mark the nonlinear model here.
    ax = curves(ax, r.times, r.mean[:, rows], labels, xlabel=xlabel, ylabel=ylabel, hides=[0] * len(rows))
    colors = [line.get_color() for line in ax.lines[-len(rows) :]]
    for i, color in enumerate(colors):
        ax.fill_between(r.times, lower[:, i], upper[:, i], color=color, alpha=0.22, linewidth=0.5)
    if isinstance(r, CheckedUncertainty):
        for row, color in zip(rows, colors, strict=True):
            width = half_width(level) * r.nonlinear_std[:, row, None] * [-1, 1]
            ax.plot(r.times, r.nonlinear_mean[:, row, None] + width, color=color, ls=":", linewidth=1.1)
            ax.plot(r.times, r.nonlinear_mean[:, row], color=color, ls="--", linewidth=1.1)
            if np.isfinite(r.horizon[row]):
                ax.axvline(r.horizon[row], color=color, ls="-.", linewidth=1.1)
        ax.plot([], color="black", ls="--", linewidth=1.1, label="nonlinear mean")
        ax.plot([], color="black", ls=":", linewidth=1.1, label="nonlinear band")
        if np.isfinite(r.horizon[rows]).any():
            ax.plot([], color="black", ls="-.", linewidth=1.1, label=f"horizon at {100 * r.tolerance:.3g}%")
    if np.isfinite(r.mean[:, rows]).any() and not np.isfinite(lower).any():
        ax.set_title("No band to draw: every deviation is undefined.", loc="left", fontsize="small")
    return legend(ax, share(rows, heights(r.std)))


def _correlation(r: Uncertainty, first: int, second: int, ax: Axes | None) -> Axes:
    moments = np.linspace(0, len(r.times) - 1, min(len(r.times), _MAP_SIDE)).round().astype(int)
    across, up = (r._parameters.loadings(r.coefficients[moments, row]) for row in (first, second))
    ax, edges = axes(ax), cell_edges(r.times[moments])
    cells = correlations(up, across)
    paint(ax, edges, edges, cells, "correlation", -1, 1)
    xlabel, ylabel = (
        about(f"{time_label(r.origin)} for", r.origin, r.outputs[row]) for row in (first, second)
    )
    ax.set(xlabel=xlabel, ylabel=ylabel, aspect="equal")
    return say_if_empty(ax, cells)


def plot_shares(r: VarianceShares, output: str | None, top: int, ax: Axes | None) -> Axes:
    uncertain = np.sign(peaks(r.shares).max(axis=1))
    [row, *_] = choose(r.outputs, output, uncertain, 1, "outputs")
    series = r.shares[:, row]
    shown = leading(r.wrt, None, np.nansum(abs(series), axis=0), top, "wrt")
    layers: list[Floats] = list(series[:, shown].T)
    labels = names(r.origin, [r.wrt[j] for j in shown])
    colors = [COLORS[i % (len(COLORS) - 1)] for i in range(len(shown))]
    if len(shown) < len(r.wrt):
        layers.append(np.delete(series, shown, axis=1).sum(axis=1))
        labels.append(f"{len(r.wrt) - len(shown)} more")
        colors.append(COLORS[-1])
    ax = axes(ax, labels)
    ax.stackplot(r.times, np.maximum(layers, 0), labels=labels, colors=colors, linewidth=0)
    if (np.array(layers) < 0).any():
        ax.stackplot(r.times, np.minimum(layers, 0), colors=colors, linewidth=0)
        ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel=time_label(r.origin), ylabel=about("share of the variance of", r.origin, r.outputs[row]))
    ax.margins(0)
    return legend(say_if_empty(ax, series))
