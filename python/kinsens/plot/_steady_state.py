"""Plots of a steady state and its coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._result import Floats, Labels, Origin
from ._charts import COLORS, axes, bars, heatmap
from ._choice import choose, heights, leading, share
from ._labels import about, coefficient_kind, names, with_unit, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._coefficients import Coefficients
    from .._steady_state import SteadyState


def ranking(
    ax: Axes | None,
    origin: Origin,
    values: Floats,
    ids: Labels,
    xlabel: str,
    top: int,
    named: str | Sequence[str] | None = None,
) -> Axes:
    """Bars of the `named` coefficients, or of the `top` largest."""
    sizes = heights(values[None])
    shown = leading(ids, named, sizes, top, "wrt")
    labels = names(origin, [ids[i] for i in shown])
    return bars(ax, values[shown], labels, xlabel=xlabel, note=share(shown, sizes))


def _levels(r: SteadyState, is_flux: bool, top: int, ax: Axes | None) -> Axes:
    ids, values = (r.reactions, r.fluxes) if is_flux else (r.outputs, r.values)
    sizes = heights(values[None])
    shown = choose(ids, None, sizes, top, "reactions" if is_flux else "outputs")
    labels, unit = with_units(r.origin, [ids[i] for i in shown])
    xlabel = f"{'flux' if is_flux else 'value'} at the {'unstable ' if r.stable is False else ''}steady state"
    return bars(ax, values[shown], labels, xlabel=with_unit(xlabel, unit), note=share(shown, sizes))


def plot_steady_state(r: SteadyState, kind: str, top: int, ax: Axes | None) -> Axes:
    if kind in ("values", "fluxes"):
        return _levels(r, kind == "fluxes", top, ax)
    if kind != "eigenvalues":
        raise ArgumentError(f"kind must be 'values', 'fluxes' or 'eigenvalues', not {kind!r}.")
    if r.eigenvalues is None or not r.eigenvalues.size:
        raise ArgumentError(
            "There are no eigenvalues to plot. For a large network, ask with eigenvalues=True."
        )
    ax = axes(ax)
    sizes = np.abs(r.eigenvalues)
    if sizes.max() > 100 * sizes.min() > 0:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(sizes.min())))
    real = r.eigenvalues.real
    ax.scatter(real, r.eigenvalues.imag, c=[COLORS[0] if part < 0 else COLORS[1] for part in real])
    ax.axvline(0, color="black", linewidth=0.8)
    rate = r.origin.time_unit and f"1/{r.origin.time_unit}"
    ax.set(xlabel=with_unit("real part of the eigenvalue", rate), ylabel=with_unit("imaginary part", rate))
    return ax


def plot_coefficients(
    r: Coefficients, kind: str, output: str | None, wrt: str | Sequence[str] | None, top: int, ax: Axes | None
) -> Axes:
    if kind not in ("heatmap", "ranking"):
        raise ArgumentError(f"kind must be 'heatmap' or 'ranking', not {kind!r}.")
    quantity = coefficient_kind(r.kind, r.is_scaled)
    of_rows = heights(r.coefficients.T)
    rows = leading(r.outputs, output, of_rows, top, "outputs")
    if kind == "ranking":
        label = about(f"{quantity} of", r.origin, r.outputs[rows[0]])
        return ranking(ax, r.origin, r.coefficients[rows[0]], r.wrt, label, top, wrt)
    rows = sorted(rows)
    of_columns = heights(r.coefficients[rows])
    shown = leading(r.wrt, wrt, of_columns, top, "wrt")
    shown = sorted(shown) if wrt is None else shown
    return heatmap(
        ax,
        names(r.origin, [r.wrt[i] for i in shown]),
        r.coefficients[np.ix_(rows, shown)].T,
        names(r.origin, [r.outputs[i] for i in rows]),
        xlabel=share(shown, of_columns),
        colorbar=quantity,
        note=share(rows, of_rows),
    )
