"""Plots of a limit cycle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._series import Trajectory
from ._charts import curves
from ._choice import choose, heights, leading, share
from ._labels import about, coefficient_kind, names, time_label
from ._series import plot_response, plot_trajectory
from ._steady_state import ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._limit_cycle import LimitCycle

_OWN_KINDS = {"orbit": 8, "period": 15, "amplitude": 15, "phase_response": 8}  # and how many series they show


def plot_limit_cycle(
    r: LimitCycle,
    kind: str,
    *,
    output: str | None,
    wrt: str | Sequence[str] | None,
    time: float | None,
    top: int | None,
    ax: Axes | None,
) -> Axes:
    if kind in ("curves", "heatmap", "ranking"):
        return plot_response(r, kind, output=output, wrt=wrt, time=time, top=top, ax=ax)
    if kind not in _OWN_KINDS:
        kinds = ", ".join(map(repr, _OWN_KINDS))
        raise ArgumentError(f"kind must be {kinds}, 'curves', 'heatmap' or 'ranking', not {kind!r}.")
    if time is not None:
        raise ArgumentError("time applies only to kind='ranking'.")
    top = _OWN_KINDS[kind] if top is None else top
    if kind == "orbit":
        orbit = Trajectory(times=r.times, outputs=r.outputs, values=r.values, origin=r.origin)
        return plot_trajectory(orbit, output, top, ax)
    if kind == "phase_response":
        return _plot_phase_response(r, output, top, ax)
    quantity = f"{coefficient_kind(r.kind, r.is_scaled)} of the {kind}"
    if kind == "period":
        return ranking(ax, r.origin, r.period_sensitivity, r.wrt, quantity, top, wrt)
    sizes = np.where(np.isfinite(r.amplitude_sensitivity).any(axis=1), r.amplitude, np.nan)
    row = choose(r.outputs, output, sizes, 1, "outputs")[0]
    label = about(f"{quantity} of", r.origin, r.outputs[row])
    return ranking(ax, r.origin, r.amplitude_sensitivity[row], r.wrt, label, top, wrt)


def _plot_phase_response(r: LimitCycle, state: str | None, top: int, ax: Axes | None) -> Axes:
    if r.phase_response is None:
        raise ArgumentError("A forced cycle has no phase response: the forcing sets its phase.")
    sizes = heights(r.phase_response)
    shown = leading(r.independent, state, sizes, top, "independent states")
    return curves(
        ax,
        r.times,
        r.phase_response[:, shown],
        names(r.origin, [r.independent[i] for i in shown]),
        xlabel=time_label(r.origin),
        ylabel="time gained per unit added",
        note=share(shown, sizes),
    )
