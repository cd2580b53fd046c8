"""Plots of the fundamental matrix and of the theorems' residuals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._result import position
from ._charts import covered, curves
from ._choice import heights, leading, share
from ._labels import about, at_time, names, time_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._fundamental import FundamentalMatrix
    from .._theorems import TheoremResiduals


def plot_fundamental(
    r: FundamentalMatrix, displaced: str | None, states: str | Sequence[str] | None, top: int, ax: Axes | None
) -> Axes:
    if not r.independent:
        raise ArgumentError("There are no independent states to plot.")
    column = 0 if displaced is None else position(displaced, r.independent, "independent states")
    series = r.matrices[:, :, column]
    sizes = heights(series)
    shown = leading(r.independent, states, sizes, top, "independent states")
    return curves(
        ax,
        r.times,
        series[:, shown],
        names(r.origin, [r.independent[i] for i in shown]),
        xlabel=time_label(r.origin),
        ylabel=about("response to", r.origin, r.independent[column], at_time(r.origin, r.since)),
        note=share(shown, sizes),
    )


def plot_residuals(r: TheoremResiduals, ax: Axes | None) -> Axes:
    residuals = r._residuals()
    # A logarithmic axis cannot show zero, so what is exact lies at the level of rounding.
    series = np.maximum(np.column_stack(list(residuals.values())), np.finfo(float).eps)
    labels = [theorem.replace("_", " ") for theorem in residuals]
    xlabel, hides = time_label(r.origin), covered(np.log(series))
    ax = curves(ax, r.times, series, labels, xlabel=xlabel, ylabel="relative residual", hides=hides)
    if np.isfinite(series).any():
        ax.set_yscale("log")
    return ax
