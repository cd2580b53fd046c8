"""Plots of a steady state and its coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError
from .._result import Floats, Labels, Origin
from ._charts import COLORS, axes, bars, choose, heatmap, peaks, share
from ._labels import name, names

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
    what: str = "wrt",
) -> Axes:
    """Bars of the `named` values, or of the `top` largest."""
    shown = choose(ids, named, peaks(values[None]), top, what)
    labels = names(origin, [ids[i] for i in shown])
    return bars(ax, values[shown], labels, xlabel=xlabel, note=share(len(shown), len(ids)))


def plot_steady_state(r: SteadyState, kind: str, top: int, ax: Axes | None) -> Axes:
    if kind == "values":
        return ranking(ax, r.origin, r.values, r.outputs, "value at the steady state", top, what="outputs")
    if kind == "fluxes":
        return ranking(ax, r.origin, r.fluxes, r.reactions, "flux at the steady state", top, what="reactions")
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
    ax.set(xlabel="real part of the eigenvalue", ylabel="imaginary part")
    return ax


def plot_coefficients(
    r: Coefficients, kind: str, output: str | None, wrt: str | Sequence[str] | None, top: int, ax: Axes | None
) -> Axes:
    if kind not in ("heatmap", "ranking"):
        raise ArgumentError(f"kind must be 'heatmap' or 'ranking', not {kind!r}.")
    quantity = f"{'scaled ' if r.is_scaled else ''}{r.kind}"
    rows = choose(r.outputs, output, peaks(r.coefficients.T), top, "outputs")
    if kind == "ranking":
        label = f"{quantity} of {name(r.origin, r.outputs[rows[0]])}"
        return ranking(ax, r.origin, r.coefficients[rows[0]], r.wrt, label, top, wrt)
    rows = sorted(rows)
    shown = choose(r.wrt, wrt, peaks(r.coefficients[rows]), top, "wrt")
    shown = sorted(shown) if wrt is None else shown
    return heatmap(
        ax,
        names(r.origin, [r.wrt[i] for i in shown]),
        r.coefficients[np.ix_(rows, shown)].T,
        names(r.origin, [r.outputs[i] for i in rows]),
        xlabel=share(len(shown), len(r.wrt)),
        colorbar=quantity,
        note=share(len(rows), len(r.outputs)),
    )
