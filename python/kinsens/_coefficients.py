"""Derivatives at a steady state."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from ._errors import ArgumentError
from ._result import Floats, Labels, Result, array, axis, position
from ._series import Kind, scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Coefficients(Result):
    """The derivatives of the outputs at a steady state: `coefficients[output, wrt]`.

    `c["S2", "k1"]` is one coefficient, and `c["S2"]` the output itself. `nominal[wrt]` is the size of what was
    perturbed, and `kind` says what that was.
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
            return float(self.values[position(key, self.outputs, "outputs")])
        if len(key) != 2:
            raise ArgumentError(f"A coefficient takes two names, as in c['S2', 'k1'], not {key!r}.")
        return float(
            self.coefficients[position(key[0], self.outputs, "outputs"), position(key[1], self.wrt, "wrt")]
        )

    def scaled(self) -> Self:
        """The coefficients times `nominal / values`, and NaN where the output is not above its `resolution`."""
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
        top: int = 25,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws a "heatmap" of the matrix, or a "ranking" for one `output`, the default if one is named.

        It shows the named `wrt`, or else the `top` largest. Returns the axes.
        """
        from .plot._steady_state import plot_coefficients

        return plot_coefficients(
            self, kind or ("heatmap" if output is None else "ranking"), output, wrt, top, ax
        )
