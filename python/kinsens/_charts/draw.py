"""The charts that every plot is made of. Each takes axes, or None for new ones, and returns them.

Labels are drawn as given, so a model's text has to come through `labels`. No global style is changed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kinsens._base.arguments import ends_at_rest, finite_part
from kinsens._base.labels import Floats, Labels, Names
from kinsens._charts import infinity
from kinsens._charts.influence import mean_sizes
from kinsens._charts.labels import names, time_label
from kinsens._charts.refusals import require_values
from kinsens._charts.select import heights, leading, peaks, share
from kinsens._charts.view import OFF_THE_CHART, Framing, View, view
from kinsens._model.origin import Origin

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:  # so that annotations can name it without loading Matplotlib
    Axes = Any


# The palette of Okabe and Ito, which people with any common colour blindness can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_DASHES = ("-", "--", ":", "-.")
_UNDEFINED = "#BBBBBB"
_UNBOUNDED = "not determined"
_LINE_WIDTH = 0.008  # about, as a share of the height of a chart
_INCHES_PER_LETTER = 0.068
_INCHES_PER_ROW = 0.2
_TICKS = 6  # at most, so that long numbers do not touch


def axes(ax: Axes | None, rows: Sequence[str] = (), columns: Sequence[str] = ()) -> Axes:
    """The caller's axes, or new ones with room for the labels of `rows` and the upright labels of `columns`."""
    if ax is None:
        import matplotlib.pyplot as plt

        beside, below = (_INCHES_PER_LETTER * max(map(len, texts), default=0) for texts in (rows, columns))
        width = max(6.3, 1.5 + _INCHES_PER_ROW * len(columns)) + beside
        height = max(4.0, 1.2 + _INCHES_PER_ROW * len(rows)) + below
        _, ax = plt.subplots(figsize=(min(width, 40.0), min(height, 40.0)), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def frame(ax: Axes, shown: View | None) -> None:
    """Before drawing: leaves a spike off the chart, and says so. Axes that get a second plot show all of both."""
    if ax.get_title("right").endswith(OFF_THE_CHART):
        ax.set_title("", loc="right")
        ax.autoscale(axis="y")
    elif shown and not ax.has_data():
        ax.set_ylim(shown.low, shown.high)
        ax.set_title(shown.note, loc="right", fontsize="small")


def dots(series: Floats) -> dict[str, Any]:
    """The style that marks the finite points of a line which have no finite neighbour, and so no segment."""
    finite = np.pad(np.isfinite(series), 1)
    alone = finite[1:-1] & ~finite[:-2] & ~finite[2:]
    return {"marker": "o", "markevery": alone.tolist()} if alone.any() else {"marker": ""}


def covered(series: Floats, shown: View | None = None) -> list[int]:
    """How many earlier columns of series[x, column] the line of each would hide."""
    if shown:
        series = series.clip(shown.low, shown.high)
    finite = series[np.isfinite(series)]
    near = _LINE_WIDTH * (np.ptp(finite) if finite.size else 0.0)
    with np.errstate(invalid="ignore"):
        return [int((heights(series[:, :i] - series[:, [i]]) <= near).sum()) for i in range(series.shape[1])]


def curves(
    ax: Axes | None,
    x: Floats,
    series: Floats,
    labels: Sequence[str],
    *,
    xlabel: str,
    ylabel: str,
    note: str = "",
    hides: Sequence[int] = (),
    framing: Framing = view,
) -> Axes:
    """A line for each column of series[x, column], with a legend, headed by `note`, beside the axes.

    A line has gaps through which those below it show. `hides` counts them, by default as on a linear scale.
    The values at an infinite x are dots beside the lines.
    """
    require_values(series)
    ax, run = axes(ax, labels), finite_part(x)
    frame(ax, shown := framing(x, series))
    if len(ax.lines) + len(labels) > len(COLORS):  # then dashes are needed to tell lines of one colour apart
        hides = [0] * len(labels)
    lines = zip(series[run].T, labels, hides or covered(series[run], shown), strict=True)
    for i, (column, label, below) in enumerate(lines, start=len(ax.lines)):
        lap, color = divmod(i, len(COLORS))
        dashes = (0, (6 / below, 12 - 6 / below)) if below else _DASHES[lap % len(_DASHES)]
        ax.plot(x[run], column, color=COLORS[color], ls=dashes, label=label, **dots(column))
    if ends_at_rest(x):
        infinity.mark(ax, series[-1], last_colors(ax, len(labels)))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.margins(x=0)
    return legend(ax, note)


def fan(ax: Axes, x: Floats, quantiles: Floats) -> None:
    """The quantiles [level, x] at 5, 25, 50, 75 and 95%, as a line in two bands."""
    run, color = finite_part(x), COLORS[len(ax.lines) % len(COLORS)]
    low, lower, median, upper, high = quantiles
    ax.plot(x[run], median[run], color=color, label="median", **dots(median[run]))
    for label, alpha, below, above in (("25 to 75%", 0.35, lower, upper), ("5 to 95%", 0.15, low, high)):
        ax.fill_between(x[run], below[run], above[run], color=color, alpha=alpha, linewidth=0, label=label)
        if ends_at_rest(x):
            infinity.strip(ax).fill_between(
                [-0.6, 0.6], below[-1], above[-1], color=color, alpha=alpha, linewidth=0
            )
    if ends_at_rest(x):
        infinity.mark(ax, median[-1:], [color])


def band(ax: Axes, x: Floats, lower: Floats, upper: Floats, color: str) -> None:
    """Where it is infinite, it is hatched over the whole height."""
    ax.fill_between(x, lower, upper, color=color, alpha=0.22, linewidth=0.5)
    if (unbounded := np.isinf(upper) & np.isinf(lower)).any():
        edges = cell_edges(x)
        style: dict[str, Any] = {
            "facecolor": "none",
            "edgecolor": color,
            "hatch": "//",
            "alpha": 0.35,
            "linewidth": 0,
        }
        spans = np.flatnonzero(np.diff(np.pad(unbounded, 1))).reshape(-1, 2)
        for k, (first, last) in enumerate(spans):
            is_named = k > 0 or _UNBOUNDED in ax.get_legend_handles_labels()[1]
            ax.axvspan(edges[first], edges[last], label=None if is_named else _UNBOUNDED, **style)


def last_colors(ax: Axes, count: int) -> list[str]:
    """Those of the last lines that `curves` drew."""
    return [COLORS[i % len(COLORS)] for i in range(len(ax.lines) - count, len(ax.lines))]


def heading(*lines: str) -> str:
    """Of a legend."""
    return "\n".join(filter(None, lines))


def legend(ax: Axes, note: str = "") -> Axes:
    """A legend beside the axes, headed by `note`."""
    style = {"frameon": False, "fontsize": "small", "title_fontsize": "small", "alignment": "left"}
    ax.legend(loc="upper left", bbox_to_anchor=(infinity.right_edge(ax), 1), title=note or None, **style)
    return ax


def heatmap(
    ax: Axes | None,
    x: Floats | range | Sequence[str],
    series: Floats,
    labels: Sequence[str],
    *,
    xlabel: str,
    ylabel: str,
    colorbar: str,
    note: str = "",
    signed: bool = True,
    framing: Framing = view,
) -> Axes:
    """A row for each column of series[x, column], the first on top; `x` is times, a count or labels.

    Signed values run from blue through white to red, and others up from zero. Undefined ones are grey.
    Over time, a brief spike does not set the scale.
    """
    require_values(series)
    if isinstance(x, np.ndarray):
        ax, edges = axes(ax, labels), cell_edges(x)
    else:
        edges = np.arange(len(x) + 1.0) - 0.5
        if isinstance(x, range):
            ax = axes(ax, labels)
            ax.set_xticks(x[:: 1 + len(x) // 15])
        else:
            ax = axes(ax, labels, x)
            ax.set_xticks(range(len(x)), x, rotation=90, fontsize="small")
    shown = framing(x, series) if isinstance(x, np.ndarray) else None
    limit = max(-shown.low, shown.high) if shown else float(peaks(series).max(initial=0.0)) or 1.0
    paint(ax, edges, np.arange(len(labels) + 1.0) - 0.5, series.T, colorbar, -limit if signed else 0.0, limit)
    if isinstance(x, np.ndarray) and ends_at_rest(x):
        infinity.label_last_cell(ax.xaxis, edges)
        ax.axvline(edges[-2], color="black", linewidth=0.8)
    return label_rows(ax, labels, xlabel, ylabel, note)


def paint(ax: Axes, x: Floats, y: Floats, cells: Floats, colorbar: str, low: float, high: float) -> None:
    """Colours cells[y, x] between the edges `x` and `y`. The scale of colours has a tip where cells exceed it."""
    ax.set_facecolor(_UNDEFINED)
    colors = "RdBu_r" if low < 0 else "viridis"
    mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(cells), cmap=colors, vmin=low, vmax=high, rasterized=True)
    finite, slack = cells[np.isfinite(cells)], _LINE_WIDTH * (high - low)
    tips = (finite < low - slack).any() + 2 * int((finite > high + slack).any())
    ax.figure.colorbar(mesh, ax=ax, label=colorbar, extend=("neither", "min", "max", "both")[tips])


def bars(
    ax: Axes | None,
    values: Floats,
    labels: Sequence[str],
    *,
    xlabel: str,
    ylabel: str = "",
    note: str = "",
    infinite: str = "undefined",
) -> Axes:
    """A horizontal bar for each value, the first on top, in the heat map's colours for its sign."""
    require_values(np.sign(values) if infinite != "undefined" else values)
    ax = axes(ax, labels)
    defined = np.isfinite(values)
    colors = [COLORS[1] if value > 0 else COLORS[0] for value in values]
    drawn = ax.barh(range(len(labels)), np.where(defined, values, 0.0), color=colors)
    texts = [infinite if np.isinf(value) else _rounded(value) for value in values]
    ax.bar_label(drawn, texts, padding=3, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.margins(x=0.18)
    ax.locator_params(axis="x", nbins=_TICKS)
    return label_rows(ax, labels, xlabel, ylabel, note)


def opposed_bars(
    ax: Axes | None, low: Floats, high: Floats, labels: Sequence[str], *, xlabel: str, ylabel: str, note: str
) -> Axes:
    """Bars that reach from `low` through zero to `high`, each with its whole length written at its longer end."""
    require_values(high)
    ax, rows = axes(ax, labels), range(len(labels))
    texts, leftward = list(map(_rounded, high - low)), -low > high
    for ends, color, label, written in (
        (high, COLORS[1], "raises", ~leftward),
        (low, COLORS[0], "lowers", leftward),
    ):
        drawn = ax.barh(rows, np.nan_to_num(ends), color=color, label=label)
        ax.bar_label(drawn, np.where(written, texts, ""), padding=3, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    ax.locator_params(axis="x", nbins=_TICKS)
    return legend(label_rows(ax, labels, xlabel, ylabel, note))


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}" if np.isfinite(value) else "undefined"


def intervals(
    ax: Axes | None,
    centres: Floats,
    spans: Sequence[tuple[Floats, Floats]],
    labels: Sequence[str],
    *,
    xlabel: str,
    ylabel: str = "",
    note: str = "",
) -> Axes:
    """A row for each centre, the first on top, with its spans from low to high, the widest first."""
    require_values(np.sign(centres))
    ax, rows = axes(ax, labels), np.arange(len(labels))
    defined = np.isfinite(centres)
    for k, (low, high) in enumerate(spans):
        shown = np.isfinite(low) & np.isfinite(high)
        widths = high[shown] - low[shown]
        ax.barh(rows[shown], widths, 0.5, left=low[shown], color=COLORS[0], alpha=0.25 + 0.15 * k)
    ax.plot(centres[defined], rows[defined], "o", color="black", markersize=4)
    for row in rows[~defined]:
        word = "unbounded" if np.isinf(centres[row]) else "undefined"
        ax.text(0.02, row, word, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    ax.use_sticky_edges = False
    return label_rows(ax, labels, xlabel, ylabel, note)


def label_rows(ax: Axes, labels: Sequence[str], xlabel: str, ylabel: str, note: str) -> Axes:
    ax.set_yticks(range(len(labels)), labels, fontsize="small")
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(len(labels) - 0.5, -0.5))
    ax.set_title(note, loc="left", fontsize="small")
    return ax


def cell_edges(centres: Floats) -> Floats:
    """The edges of cells that each reach half way to their neighbours. An infinite centre gets one at the end."""
    if ends_at_rest(centres):
        edges = cell_edges(centres[:-1]) if len(centres) > 1 else np.zeros(1)
        return np.append(edges, edges[-1] + infinity.WIDTH * (edges[-1] - edges[0] or 1.0))
    if centres[0] == centres[-1]:
        return np.linspace(centres[0] - 0.5, centres[0] + 0.5, len(centres) + 1)
    return np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])


def ranking(
    ax: Axes | None,
    origin: Origin,
    values: Floats,
    ids: Labels,
    xlabel: str,
    top: int | None,
    named: Names | None,
    ylabel: str = "",
) -> Axes:
    """Bars of the `named` coefficients, or of the `top` largest."""
    sizes = heights(values[None])
    shown = leading(ids, named, sizes, top, "wrt", origin.display_names)
    labels = names(origin, [ids[i] for i in shown])
    return bars(ax, values[shown], labels, xlabel=xlabel, ylabel=ylabel, note=share(shown, sizes))


def state_curves(
    ax: Axes | None,
    origin: Origin,
    t: Floats,
    y: Floats,
    ids: Labels,
    label: str,
    top: int | None,
    named: Names | None,
    kind: str = "independent states",
) -> Axes:
    """Curves of y[time, state] for the `named` ones, or the `top` that are largest on average."""
    sizes = mean_sizes(t, y)
    shown = leading(ids, named, sizes, top, kind, origin.display_names)
    labels, note = names(origin, [ids[i] for i in shown]), share(shown, sizes)
    return curves(ax, t, y[:, shown], labels, xlabel=time_label(origin), ylabel=label, note=note)
