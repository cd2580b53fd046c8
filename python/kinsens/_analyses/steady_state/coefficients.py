"""Derivatives at a steady state."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np

from kinsens._analyses.response.result import Kind, scale
from kinsens._base.labels import Floats, Labels
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, heatmap, ranking
from kinsens._charts.labels import about, cause, coefficient_kind, effect, names, output_names
from kinsens._charts.refusals import require_kind
from kinsens._charts.select import heights, leading, most, share
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_SHOWN = 25


class Coefficients(Result):
    """The derivatives of the outputs at a steady state, from the methods of `kinsens.SteadyState`.

    `c["S2", "k1"]` is one coefficient, and `c["S2"]` the output itself.

    Attributes
    ----------
    outputs, wrt : tuple of str
        The names of the outputs, and of what was perturbed.
    values : ndarray
        The outputs, as [output].
    resolution : ndarray or None
        The size up to which a value is short of three digits, as [output]. None if it was not recorded.
    coefficients : ndarray
        The derivatives, as [output, wrt]. They are unscaled unless `is_scaled`.
    nominal : ndarray
        The size of what was perturbed, as [wrt].
    kind : str
        "response", "elasticity", "relative control" or "additive control".
    is_scaled : bool
        Whether this result came from `scaled`.

    Examples
    --------
    >>> c = ks.steady_state(ks.examples.pathway()).response()  # S2 = v0 / k2, and k2 = 2
    >>> round(c["S2"], 6), round(c["S2", "v0"], 6)
    (2.0, 0.5)
    """

    outputs: Labels = axis("output")
    values: Floats = array("output")
    resolution: Floats | None = array("output", default=None)
    wrt: Labels = axis("wrt")
    coefficients: Floats = array("output", "wrt")
    nominal: Floats = array("wrt")
    kind: Kind = "response"
    is_scaled: bool = False

    _tabulated: ClassVar[Labels] = ("values", "coefficients", "nominal")

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        if not isinstance(key, tuple):
            return float(self.values[self._position(key, self.outputs)])
        return float(self.coefficients[self._positions(key, self.outputs, self.wrt)])

    def scaled(self) -> Self:
        """The coefficients times `nominal / values`: relative change per relative change.

        Returns
        -------
        Coefficients
            Its `coefficients`, as [output, wrt], are NaN where the output is not above its `resolution`. A result that
            is already scaled is returned as it is.

        Examples
        --------
        The control coefficients of a flux sum to 1.

        >>> c = ks.steady_state(ks.examples.pathway()).control(outputs="J2")
        >>> assert np.isclose(c.scaled().coefficients.sum(), 1)
        """
        if self.is_scaled:
            return self
        coefficients = scale(self.coefficients, self.nominal, self.values, self.resolution)
        return dataclasses.replace(self, coefficients=coefficients, is_scaled=True)

    def plot(
        self,
        kind: Literal["heatmap", "ranking"] | None = None,
        *,
        output: str | None = None,
        wrt: str | Sequence[str] | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the matrix, or one row of it. If the units differ, take `scaled()` first.

        Parameters
        ----------
        kind : {"heatmap", "ranking"}, optional
            By default a ranking if `output` is named, and otherwise a heat map.
        output : str, optional
            By default the `top` outputs with the largest coefficients, or for a ranking the first of those.
        wrt : str or list of str, optional
            Names or glob patterns. By default the `top` with the largest coefficients.
        top : int, optional
            How many rows, columns or bars to draw. By default 25, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, or no value is defined.

        Examples
        --------
        >>> c = ks.steady_state(ks.examples.pathway()).control()
        >>> c.scaled().plot(output="S2").get_xlabel()
        'scaled relative control of S2'
        """
        kind = kind or ("heatmap" if output is None else "ranking")
        require_kind(kind, {"heatmap": (), "ranking": ()})
        quantity, origin = coefficient_kind(self.kind, self.is_scaled), self.origin
        of_rows, columns = heights(self.coefficients.T), most(top, wrt, _SHOWN)
        rows = leading(
            self.outputs, output, of_rows, most(top, output, _SHOWN), "outputs", origin.display_names
        )
        if kind == "ranking":
            if output is not None and len(rows) > 1:
                heat_map = term("kind='heatmap'")
                raise ArgumentError(
                    f"A ranking is for one output, but {output!r} matches several. Use {heat_map}."
                )
            label, by = about(f"{quantity} of", origin, self.outputs[rows[0]]), cause(self.kind, self.wrt)
            return ranking(ax, origin, self.coefficients[rows[0]], self.wrt, label, columns, wrt, by)
        rows = sorted(rows)
        of_columns = heights(self.coefficients[rows])
        shown = leading(self.wrt, wrt, of_columns, columns, "wrt", origin.display_names)
        shown = sorted(shown) if wrt is None else shown
        causes, outputs = [self.wrt[i] for i in shown], [self.outputs[i] for i in rows]
        return heatmap(
            ax,
            names(origin, causes),
            self.coefficients[np.ix_(rows, shown)].T,
            output_names(origin, outputs),
            xlabel=", ".join(filter(None, [cause(self.kind, causes), share(shown, of_columns)])),
            ylabel=effect(self.kind, origin, outputs),
            colorbar=quantity,
            note=share(rows, of_rows),
        )
