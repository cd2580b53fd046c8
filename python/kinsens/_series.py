"""Outputs over time, and their derivatives."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Self, TypeAlias

import numpy as np

from ._errors import ArgumentError
from ._result import Floats, Labels, Result, array, axis, position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind: TypeAlias = Literal[
    "response", "elasticity", "relative control", "additive control", "control operator", "control kernel"
]


class _Series(Result):
    times: Floats = axis("time")
    outputs: Labels = axis("output")
    values: Floats = array("time", "output")
    # An output that is no larger than this is short of three digits. None where that was not recorded.
    resolution: Floats | None = array("time", "output", default=None)


class Trajectory(_Series):
    """The outputs over time: `values[time, output]`. `r["S2"]` is the series of one."""

    _tabulated: ClassVar[Labels] = ("values",)

    def __getitem__(self, output: str) -> Floats:
        return self.values[:, position(output, self.outputs, "outputs")]

    def plot(
        self, *, outputs: str | Sequence[str] | None = None, top: int = 8, ax: Axes | None = None
    ) -> Axes:
        """Draws the named `outputs` over time, or else the `top` that move most. Returns the axes."""
        from .plot._series import plot_trajectory

        return plot_trajectory(self, outputs, top, ax)


class Response(_Series):
    """The derivatives of the outputs over time: `coefficients[time, output, wrt]`.

    `r["S2", "k1"]` is the series of one coefficient, and `r["S2"]` that of the output itself. `nominal[wrt]` or
    `nominal[time, wrt]` is the size of what was perturbed, and `kind` says what that was.
    """

    wrt: Labels = axis("wrt")
    coefficients: Floats = array("time", "output", "wrt")
    nominal: Floats = array("time", "wrt")
    kind: Kind = "response"
    is_scaled: bool = False

    _tabulated: ClassVar[Labels] = ("values", "coefficients", "nominal")

    def __getitem__(self, key: str | tuple[str, str]) -> Floats:
        if not isinstance(key, tuple):
            return self.values[:, position(key, self.outputs, "outputs")]
        if len(key) != 2:
            raise ArgumentError(f"A response takes two names, as in r['S2', 'k1'], not {key!r}.")
        return self.coefficients[
            :, position(key[0], self.outputs, "outputs"), position(key[1], self.wrt, "wrt")
        ]

    def scaled(self) -> Self:
        """The coefficients times `nominal / values`: relative change per relative change.

        They are NaN where the output is not above its `resolution`. A scaled result is returned as it is.
        """
        if self.is_scaled:
            return self
        coefficients = scale(self.coefficients, self.nominal, self.values, self.resolution)
        return dataclasses.replace(self, coefficients=coefficients, is_scaled=True)

    def plot(
        self,
        kind: Literal["curves", "heatmap", "ranking"] = "curves",
        *,
        output: str | None = None,
        wrt: str | Sequence[str] | None = None,
        time: float | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the coefficients of one `output`, by default the first that responds. Returns the axes.

        `kind` is "curves" or "heatmap" over time, or "ranking" at the computed time nearest to `time` (by default
        the last). It shows the named `wrt`, or else the `top` largest; take `scaled()` first if their units differ.
        """
        from .plot._series import plot_response

        return plot_response(self, kind, output=output, wrt=wrt, time=time, top=top, ax=ax)


def scale(coefficients: Floats, nominal: Floats, values: Floats, resolution: Floats | None) -> Floats:
    """coefficients[..., output, wrt] nominal[..., wrt] / values[..., output], or NaN for an unresolved value."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = coefficients * nominal[..., None, :]
        scaled /= np.where(abs(values) > (0 if resolution is None else resolution), values, np.nan)[..., None]
    return scaled
