"""Plots of time scales, of the tables of the modes, and of a reduced model's run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError, suggestion
from .._modes import TABLES
from ._charts import COLORS, axes, heatmap, legend
from ._choice import choose, heights, leading, moves, nearest_time, share
from ._labels import at_time, names, time_label
from ._series import plot_trajectory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._modes import Modes
    from .._reduced_model import ReducedTrajectory


def plot_modes(r: Modes, kind: str, time: float | None, top: int, ax: Axes | None) -> Axes:
    kinds = ("time_scales", *TABLES)
    if kind not in kinds:
        hint = suggestion(str(kind), kinds)
        raise ArgumentError(f"kind must be 'time_scales' or the name of a table, not {kind!r}.{hint}")
    if time is not None and len(TABLES.get(kind, ())) < 2:
        raise ArgumentError("time applies only to the four matrices; the other plots show every time.")
    if len(r.modes) == 0:
        raise ArgumentError("Nothing in the model changes, so there are no modes to plot.")
    return _spectrum(r, axes(ax)) if kind == "time_scales" else _table(r, kind, time, top, ax)


def _spectrum(r: Modes, ax: Axes) -> Axes:
    scales = np.where(np.isfinite(r.time_scales), np.abs(r.time_scales), np.nan)
    times = np.broadcast_to(r.times[:, None], scales.shape)
    fast = r.modes >= r.n_slow[:, None]
    growing = r.time_scales < 0
    groups = {"slow": ~fast & ~growing, "fast": fast, "growing": growing}
    for (label, members), color in zip(groups.items(), COLORS, strict=False):
        if members.any():
            dense = scales.size > 5000
            ax.plot(times[members], scales[members], ".", ms=4, color=color, label=label, rasterized=dense)
    # The gap reaches from the slowest fast mode to the fastest slow one, or off the chart if none decays.
    if fast.any():
        lower = np.fmax.reduce(np.where(fast, scales, np.nan), axis=1)
        upper = np.fmin(lower * r.gap, 10 * np.nanmax(scales))
        ax.fill_between(r.times, lower, upper, color=COLORS[-1], alpha=0.25, lw=0, label="gap")
    if np.isfinite(scales).any():
        ax.set_yscale("log")
    ax.set(xlabel=time_label(r.origin), ylabel=time_label(r.origin, "time scale"))
    return legend(ax)


def _table(r: Modes, kind: str, time: float | None, top: int, ax: Axes | None) -> Axes:
    table, dimensions = r._required(kind), TABLES[kind]
    [dimension] = set(dimensions) - {"mode"}
    ids = {"species": r.species, "independent": r.independent, "reaction": r.reactions}[dimension]
    moment = nearest_time(r.times, time)
    is_matrix = "mode" in dimensions
    if is_matrix:
        table = table[moment] if dimensions[0] == "mode" else table[moment].T
    sizes = heights(table)
    shown = sorted(leading(ids, None, sizes, top, "reactions" if dimension == "reaction" else "species"))
    is_pointer = kind.endswith("pointer")
    by_mode = f"mode {at_time(r.origin, r.times[moment])}, slowest first"
    ax = heatmap(
        ax,
        range(len(r.modes)) if is_matrix else r.times,
        table[:, shown],
        names(r.origin, [ids[i] for i in shown]),
        xlabel=by_mode if is_matrix else time_label(r.origin),
        colorbar=kind.replace("_", " ") + ("" if is_pointer else " (%)"),
        note=share(shown, sizes),
        signed=is_pointer,
    )
    if is_matrix and r.n_slow[moment] < len(r.modes):
        ax.axvline(r.n_slow[moment] - 0.5, color=COLORS[1], linewidth=2)
    return ax


def plot_reduced(
    r: ReducedTrajectory, outputs: str | Sequence[str] | None, top: int, ax: Axes | None
) -> Axes:
    shown = choose(r.outputs, outputs, moves(r.values), top, "outputs")
    ax = plot_trajectory(r, [r.outputs[i] for i in shown], top, ax)
    for line, column in zip(list(ax.lines)[-len(shown) :], shown, strict=True):
        ax.plot(r.times, r.full_values[:, column], color=line.get_color(), alpha=0.25, linewidth=5)
    ax.set_title("reduced model (lines) and full model (bands)", fontsize="medium")
    return ax
