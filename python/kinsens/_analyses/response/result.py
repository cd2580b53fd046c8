"""Outputs over time, and their derivatives."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np

from kinsens._base.arguments import one_of, only_at_rest
from kinsens._base.labels import Floats, Labels
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, bars, curves, heatmap, say_if_empty
from kinsens._charts.labels import (
    about,
    at_time,
    coefficient_kind,
    names,
    time_label,
    value_label,
    with_unit,
    with_units,
)
from kinsens._charts.select import choose, heights, leading, moves, nearest_time, peaks, share
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

Kind: TypeAlias = Literal[
    "response", "elasticity", "relative control", "additive control", "control operator", "control kernel"
]

_SERIES_SHOWN = {"curves": 8, "heatmap": 25, "ranking": 15}


class _Series(Result):
    times: Floats = axis("time")
    outputs: Labels = axis("output")
    values: Floats = array("time", "output")
    # An output that is no larger than this is short of three digits. None where that was not recorded.
    resolution: Floats | None = array("time", "output", default=None)


class Trajectory(_Series):
    """The outputs over time, from `kinsens.simulate`. `r["S2"]` is the series of one.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    outputs : tuple of str
        The names of the outputs.
    values : ndarray
        The outputs, as [time, output].
    resolution : ndarray or None
        The size up to which a value is short of three digits, as [time, output]. None if it was not recorded.

    Examples
    --------
    >>> r = ks.simulate(ks.examples.pathway(), [0, 1, 2])
    >>> print(r.outputs, r.values.shape, r["S2"].round(6))
    ('S1', 'S2') (3, 2) [2. 2. 2.]
    """

    _tabulated: ClassVar[Labels] = ("values",)

    def __getitem__(self, output: str) -> Floats:
        return self.values[:, self._position(output, self.outputs)]

    def plot(
        self, *, outputs: str | Sequence[str] | None = None, top: int = 8, ax: Axes | None = None
    ) -> Axes:
        """Draws outputs over time, with any steady state as dots at the right. That state alone is drawn as bars.

        Parameters
        ----------
        outputs : str or list of str, optional
            Names or glob patterns. By default the `top` that move furthest from their start.
        top : int, optional
            How many to draw if none are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name is not among the outputs.

        Examples
        --------
        >>> r = ks.simulate(ks.examples.oscillator(), np.linspace(0, 5, 101))
        >>> r.plot(outputs="S2").get_ylabel()
        'S2'
        """
        only_rest = only_at_rest(self.times)
        sizes = abs(self.values[0]) if only_rest else moves(self.values)
        shown = choose(self.outputs, outputs, sizes, top, "outputs", self.origin.display_names)
        labels, unit = with_units(self.origin, [self.outputs[i] for i in shown])
        ylabel = (
            value_label(self.origin, self.outputs[shown[0]]) if len(shown) == 1 else with_unit("value", unit)
        )
        if only_rest:
            xlabel, note = f"{ylabel}\n{at_time(self.origin, np.inf)}", share(shown, sizes)
            return bars(ax, self.values[0, shown], labels, xlabel=xlabel, note=note, infinite="unbounded")
        series, xlabel = self.values[:, shown], time_label(self.origin)
        return curves(ax, self.times, series, labels, xlabel=xlabel, ylabel=ylabel, note=share(shown, sizes))


class Response(_Series):
    """The derivatives of the outputs over time, from `kinsens.response`, `kinsens.control` and their like.

    `r["S2", "k1"]` is the series of one coefficient, and `r["S2"]` that of the output itself.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    outputs : tuple of str
        The names of the outputs.
    wrt : tuple of str
        The names of what was perturbed.
    values : ndarray
        The outputs, as [time, output].
    resolution : ndarray or None
        The size up to which a value is short of three digits, as [time, output]. None if it was not recorded.
    coefficients : ndarray
        The derivatives, as [time, output, wrt]. They are unscaled unless `is_scaled`.
    nominal : ndarray
        The size of what was perturbed, as [wrt], or [time, wrt] if it varies.
    kind : str
        "response", "elasticity", "relative control", "additive control", "control operator" or "control kernel".
    is_scaled : bool
        Whether this result came from `scaled`.

    Examples
    --------
    >>> r = ks.response(ks.examples.pathway(), [0, 50])  # S2 settles at v0 / k2, and k2 = 2
    >>> print(r.coefficients.shape, r["S2", "v0"].round(6))
    (2, 2, 4) [0.  0.5]
    """

    wrt: Labels = axis("wrt")
    coefficients: Floats = array("time", "output", "wrt")
    nominal: Floats = array("time", "wrt")
    kind: Kind = "response"
    is_scaled: bool = False

    _tabulated: ClassVar[Labels] = ("values", "coefficients", "nominal")

    def __getitem__(self, key: str | tuple[str, str]) -> Floats:
        if not isinstance(key, tuple):
            return self.values[:, self._position(key, self.outputs)]
        return self.coefficients[:, *self._positions(key, self.outputs, self.wrt)]

    def scaled(self) -> Self:
        """The coefficients times `nominal / values`: relative change per relative change.

        Returns
        -------
        Response
            Its `coefficients`, as [time, output, wrt], are NaN where the output is infinite or not above its
            `resolution`. A result that is already scaled is returned as it is.

        Examples
        --------
        >>> r = ks.response(ks.examples.pathway(), [50])  # S2 settles at v0 / k2
        >>> print(r.scaled()["S2", "k2"].round(6))
        [-1.]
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
        """Draws the coefficients of one output. If their units differ, take `scaled()` first.

        Parameters
        ----------
        kind : {"curves", "heatmap", "ranking"}, optional
            Curves, the default, or a heat map over time; or bars at one time. Curves have any steady state as dots at
            the right, and become bars if there is no other time.
        output : str, optional
            By default the first that responds at all.
        wrt : str or list of str, optional
            Names or glob patterns. By default the `top` with the largest coefficients.
        time : float, optional
            Only for a ranking, which is at the nearest computed time. By default the last.
        top : int, optional
            How many to draw if none are named. By default 8 curves, 25 rows or 15 bars.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, or `time` is out of range or given for another kind.

        Examples
        --------
        >>> r = ks.response(ks.examples.pathway(), np.linspace(0, 2, 21))
        >>> r.scaled().plot(output="S2", wrt="k*").get_ylabel()
        'scaled response of S2'
        """
        one_of("kind", kind, _SERIES_SHOWN)
        if kind == "curves" and only_at_rest(self.times):
            kind = "ranking"
        if time is not None and kind != "ranking":
            ranking = term("kind='ranking'")
            raise ArgumentError(f"{term('time')} applies only to {ranking}; the other plots show every time.")
        moment = nearest_time(self.times, time)
        drawn = slice(moment, moment + 1) if kind == "ranking" else slice(None)
        row = _output_row(self, output, drawn)
        series = self.coefficients[drawn, row]
        sizes = heights(series)
        shown = leading(
            self.wrt,
            wrt,
            sizes,
            _SERIES_SHOWN[kind] if top is None else top,
            "wrt",
            self.origin.display_names,
        )
        series, labels = series[:, shown], names(self.origin, [self.wrt[i] for i in shown])
        quantity, note = _quantity(self, self.outputs[row]), share(shown, sizes)
        is_kernel = self.kind == "control kernel"
        if kind == "ranking":
            when = f"{'for a push ' if is_kernel else ''}{at_time(self.origin, self.times[moment])}"
            ax = bars(ax, series[0], labels, xlabel=f"{quantity}\n{when}", note=note)
            return say_if_empty(ax, series, _nearest_defined(self, self.coefficients[:, row, shown], moment))
        xlabel = time_label(self.origin, "time of the push" if is_kernel else "time")
        if kind == "heatmap":
            return heatmap(ax, self.times, series, labels, xlabel=xlabel, colorbar=quantity, note=note)
        return curves(ax, self.times, series, labels, xlabel=xlabel, ylabel=quantity, note=note)


def scale(coefficients: Floats, nominal: Floats, values: Floats, resolution: Floats | None) -> Floats:
    """coefficients[..., output, wrt] nominal[..., wrt] / values[..., output], or NaN where that has no meaning."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = coefficients * nominal[..., None, :]
        resolved = np.isfinite(values) & (abs(values) > (0 if resolution is None else resolution))
        scaled /= np.where(resolved, values, np.nan)[..., None]
    return scaled


def _nearest_defined(r: Response, series: Floats, moment: int) -> str:
    times, wanted = r.times[np.isfinite(series).any(axis=1)], r.times[moment]
    if not len(times):
        return ""
    nearest = times[-1] if wanted == np.inf else times[abs(times - wanted).argmin()]
    return f"The nearest ranking is {at_time(r.origin, nearest)}."


def _output_row(r: Response, output: str | None, drawn: slice) -> int:
    """The named output, or the first that responds at all: a model often starts with its fixed species.

    Among those, one that is defined at the times that are `drawn` goes first.
    """
    if output is not None:
        return r._position(output, r.outputs)
    if not r.outputs:
        raise ArgumentError("There are no outputs to plot.")
    best, row = (False, False), 0
    for candidate, series in enumerate(r.coefficients.swapaxes(0, 1)):
        merit = bool(peaks(series).any()), bool(np.isfinite(series[drawn]).any())
        if all(merit):
            return candidate
        if merit > best:
            best, row = merit, candidate
    return row


def _quantity(r: Response, output: str) -> str:
    more = []
    if r.kind == "control kernel" and "at" in r.stats:
        more = [at_time(r.origin, r.stats["at"])]
    elif r.kind == "relative control" and not r.is_scaled:
        # Only this has the output's own unit; the others divide it by that of each column.
        more = [with_unit("", r.origin.units.get(output)).strip()]
    return about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output, *more)
