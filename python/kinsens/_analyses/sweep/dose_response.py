"""One number of each sample, drawn against one of the swept names."""

from __future__ import annotations

from typing import Any

import numpy as np

from kinsens._analyses.sweep.ranking import quantiles
from kinsens._analyses.sweep.runs import _Runs
from kinsens._base.labels import Floats
from kinsens._charts.draw import COLORS, Axes, fan, legend
from kinsens._charts.labels import display_name

_DECADE = 10
_MOST_MARKERS = 40
_SAMPLES_IN_A_BIN, _MOST_BINS = 32, 16


def dose_response(ax: Axes, r: _Runs, column: int, responses: Floats, note: str) -> Axes:
    """`responses` is [sample]. One that is missing leaves a gap in its curve, and a cross on the axis."""
    rows = np.flatnonzero(np.isfinite(r.samples).all(axis=1))
    rows = rows[np.argsort(r.samples[rows, column], kind="stable")]
    table, y = r.samples[rows], np.where(np.isfinite(responses), responses, np.nan)[rows]
    x, doses = table[:, column], np.unique(table[:, column])
    others = [k for k in range(len(r.swept)) if k != column and (table[:, k] != table[:1, k]).any()]
    settings, group = np.unique(table[:, others], axis=0, return_inverse=True)
    _choose_scale(ax, doses)
    if not others or (len(settings) <= len(COLORS) and np.bincount(group).min() > 1):
        for k, setting in enumerate(settings):
            names = (display_name(r.origin, r.swept[other]) for other in others)
            label = ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, setting, strict=True))
            marker = "o" if np.count_nonzero(group == k) <= _MOST_MARKERS else "."
            color = COLORS[len(ax.lines) % len(COLORS)]
            ax.plot(x[group == k], y[group == k], color=color, marker=marker, markersize=4, label=label)
    elif len(doses) <= len(x) / 2:
        fan(ax, doses, np.hstack([quantiles(y[x == dose, None]) for dose in doses]))
    else:
        ax.scatter(x, y, s=6, color=COLORS[-1], linewidths=0, rasterized=len(x) > 1000, label="samples")
        if (count := min(len(x) // _SAMPLES_IN_A_BIN, _MOST_BINS)) > 1:
            bins = np.array_split(np.arange(len(x)), count)
            centres = np.array([np.median(x[part]) for part in bins])
            fan(ax, centres, np.hstack([quantiles(y[part, None]) for part in bins]))
    if (missing := np.unique(x[np.isnan(y)])).size:
        on_axis: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(missing, 0 * missing, "x", color="black", markersize=4, label="no value", **on_axis)
    if ax.get_legend_handles_labels()[0]:
        return legend(ax, note)
    ax.set_title(note, loc="right", fontsize="small")
    return ax


def _choose_scale(ax: Axes, doses: Floats) -> None:
    """Logarithmic if that spreads the doses more evenly. A dose of zero then gets a linear stretch of its own."""
    positive = doses[doses > 0]
    if not positive.size or doses[0] < 0 or positive[-1] < _DECADE * positive[0]:
        return

    def unevenness(x: Floats) -> float:
        return float(abs((x - x[0]) / (x[-1] - x[0]) - np.linspace(0, 1, len(x))).max())

    if unevenness(np.log(positive)) > unevenness(positive):
        return
    if doses[0] > 0:
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.6)
