"""The charts that every plot is made of. Each takes axes, or None for new ones, and returns them.

Labels are drawn as given, so a model's text has to come through `_labels`. No global style is changed.
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from .._errors import ArgumentError
from .._result import Floats, position

# The palette of Okabe and Ito, which people with any common colour blindness can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_DASHES = ("-", "--", ":", "-.")
UNDEFINED = "#BBBBBB"


def axes(ax: Axes | None, rows: int = 0) -> Axes:
    """The caller's axes, or new ones that are tall enough for `rows` labelled rows."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(7.5, min(max(4.0, 1.2 + 0.2 * rows), 40.0)), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def peaks(series: Floats) -> Floats:
    """The largest finite magnitude in each column of series[time, column]."""
    return np.asarray(np.abs(series).max(axis=0, initial=0.0, where=np.isfinite(series)))


def choose(
    labels: Sequence[str], named: str | Sequence[str] | None, sizes: Floats, top: int, what: str
) -> list[int]:
    """The positions of the `named` among `labels`, or else of the `top` with the largest `sizes`."""
    if not isinstance(top, Integral) or top < 1:
        raise ArgumentError(f"top must be a whole number of at least 1, not {top!r}.")
    if named is None:
        chosen = np.argsort(-sizes, kind="stable")[:top].tolist()
    else:
        chosen = [position(key, labels, what) for key in ([named] if isinstance(named, str) else named)]
    if not chosen:
        raise ArgumentError(f"There are no {what} to plot.")
    return list(chosen)


def share(shown: int, total: int) -> str:
    """Says that a chart leaves series out, if it does."""
    return f"{shown} of {total}" if shown < total else ""


def nearest_time(times: Floats, time: float | None) -> int:
    """The index of the computed time nearest to `time`, or of the last."""
    if time is None:
        return len(times) - 1
    if not times[0] <= time <= times[-1]:
        raise ArgumentError(f"time = {time} is outside the computed times, {times[0]:g} to {times[-1]:g}.")
    return int(np.argmin(np.abs(times - time)))


def curves(
    ax: Axes | None,
    x: Floats,
    series: Floats,
    labels: Sequence[str],
    *,
    xlabel: str,
    ylabel: str,
    note: str = "",
) -> Axes:
    """A line for each column of series[x, column], with a legend, headed by `note`, beside the axes."""
    ax = axes(ax, len(labels))
    for i, (column, label) in enumerate(zip(series.T, labels, strict=True), start=len(ax.lines)):
        lap, color = divmod(i, len(COLORS))
        marker = "o" if len(x) == 1 else ""
        ax.plot(x, column, color=COLORS[color], ls=_DASHES[lap % len(_DASHES)], marker=marker, label=label)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.margins(x=0)
    return legend(ax, note)


def legend(ax: Axes, note: str = "") -> Axes:
    """A legend beside the axes, headed by `note`."""
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small", title=note or None)
    return ax


def heatmap(
    ax: Axes | None,
    x: Floats | Sequence[str],
    series: Floats,
    labels: Sequence[str],
    *,
    xlabel: str,
    colorbar: str,
    note: str = "",
    signed: bool = True,
) -> Axes:
    """A row for each column of series[x, column], the first on top; `x` is numbers or labels.

    Signed values run from blue through white to red, and others up from zero. Undefined ones are grey.
    """
    ax = axes(ax, len(labels))
    if isinstance(x, np.ndarray):
        edges = cell_edges(x)
    else:
        edges = np.arange(len(x) + 1.0) - 0.5
        ax.set_xticks(range(len(x)), x, rotation=90, fontsize="small")
    limit = float(peaks(series).max(initial=0.0)) or 1.0
    mesh = ax.pcolormesh(
        edges,
        np.arange(len(labels) + 1) - 0.5,
        np.ma.masked_invalid(series.T),
        cmap=mpl.colormaps["RdBu_r" if signed else "viridis"].with_extremes(bad=UNDEFINED),
        vmin=-limit if signed else 0.0,
        vmax=limit,
        rasterized=True,
    )
    ax.figure.colorbar(mesh, ax=ax, label=colorbar)
    return _label_rows(ax, labels, xlabel, note)


def bars(ax: Axes | None, values: Floats, labels: Sequence[str], *, xlabel: str, note: str = "") -> Axes:
    """A horizontal bar for each value, the first on top, in the heat map's colours for its sign."""
    ax = axes(ax, len(labels))
    defined = np.isfinite(values)
    colors = [COLORS[1] if value > 0 else COLORS[0] for value in values]
    drawn = ax.barh(range(len(labels)), np.where(defined, values, 0.0), color=colors)
    texts = [f"{value:.3g}" if np.isfinite(value) else "undefined" for value in values]
    ax.bar_label(drawn, texts, padding=3, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.margins(x=0.18)
    return _label_rows(ax, labels, xlabel, note)


def _label_rows(ax: Axes, labels: Sequence[str], xlabel: str, note: str) -> Axes:
    ax.set_yticks(range(len(labels)), labels, fontsize="small")
    ax.set(xlabel=xlabel, ylabel=note, ylim=(len(labels) - 0.5, -0.5))
    return ax


def cell_edges(centres: Floats) -> Floats:
    if centres[0] == centres[-1]:
        return np.linspace(centres[0] - 0.5, centres[0] + 0.5, len(centres) + 1)
    return np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
