"""Outputs over time, and their derivatives."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from kinsens._analyses.response.ranking import doubt, influence_on, merits, run_of
from kinsens._analyses.response.ranking import scale as scale
from kinsens._base.arguments import only_at_rest
from kinsens._base.labels import Floats, Labels, Names
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, bars, curves, heading, heatmap, opposed_bars
from kinsens._charts.influence import mean_sizes, spans
from kinsens._charts.labels import (
    about,
    are_fluxes,
    at_time,
    cause,
    coefficient_kind,
    names,
    over_time,
    time_label,
    value_label,
    with_unit,
    with_units,
)
from kinsens._charts.refusals import require_kind, require_values
from kinsens._charts.select import choose, heights, largest, leading, most, moves, nearest_time, peaks, share
from kinsens._charts.view import view, view_before_the_end
from kinsens._errors import ArgumentError, warn
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

if TYPE_CHECKING:
    import pandas as pd

Kind: TypeAlias = Literal[
    "response", "elasticity", "relative control", "additive control", "control operator", "control kernel"
]

_SERIES_SHOWN = {"curves": 8, "heatmap": 25, "ranking": 15}
_FLAT = 0.01  # of the highest curve
# The arguments that each kind of plot reads.
PLOTS = {"curves": ("output", "wrt"), "heatmap": ("output", "wrt"), "ranking": ("output", "wrt", "time")}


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
        self, *, outputs: str | Sequence[str] | None = None, top: int | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draws outputs over time, with any steady state as dots at the right. That state alone is drawn as bars.

        Parameters
        ----------
        outputs : str or list of str, optional
            Names or glob patterns. By default the `top` that move furthest from their start.
        top : int, optional
            How many to draw. By default 8, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name is not among the outputs, or no value is defined.

        Examples
        --------
        >>> r = ks.simulate(ks.examples.oscillator(), np.linspace(0, 5, 101))
        >>> r.plot(outputs="S2").get_ylabel()
        'S2'
        """
        shown, sizes = self._shown(outputs, top)
        ids = [self.outputs[i] for i in shown]
        (labels, unit), quantity = (
            with_units(self.origin, ids),
            "flux" if are_fluxes(self.origin, ids) else "value",
        )
        ylabel = value_label(self.origin, ids[0]) if len(ids) == 1 else with_unit(quantity, unit)
        if only_at_rest(self.times):
            xlabel, note = f"{ylabel}\n{at_time(self.origin, np.inf)}", share(shown, sizes)
            return bars(ax, self.values[0, shown], labels, xlabel=xlabel, note=note, infinite="unbounded")
        series, xlabel = self.values[:, shown], time_label(self.origin)
        return curves(ax, self.times, series, labels, xlabel=xlabel, ylabel=ylabel, note=share(shown, sizes))

    def _shown(self, outputs: Names | None, top: int | None) -> tuple[list[int], Floats]:
        """The outputs to draw, and the sizes of all by which they are chosen."""
        sizes = abs(self.values[0]) if only_at_rest(self.times) else moves(self.values)
        top = most(top, outputs, _SERIES_SHOWN["curves"])
        return choose(self.outputs, outputs, sizes, top, "outputs", self.origin.display_names), sizes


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

    def ranking(
        self, output: str, *, wrt: Names | None = None, time: float | None = None, signed: bool = False
    ) -> pd.DataFrame:
        """Ranks what matters for one output, by its influence: the integral of `|p dy/dp|` over that of `|y|`.

        That is the magnitude of the scaled coefficient, averaged over the run with the output as the weight. It is the
        same before and after `scaled`. The integrals rest on the computed times, which have to follow the output.

        Parameters
        ----------
        output : str
            One of the outputs.
        wrt : str or list of str, optional
            The names or glob patterns that compete. By default all.
        time : float, optional
            Ranks the scaled coefficients at the nearest computed time. By default all finite times count.
        signed : bool, optional
            Whether the highest "mean" leads. By default the largest "influence" does.

        Returns
        -------
        pandas.DataFrame
            A row for each name, the leading one first. "influence" is the percent by which 1% more of it moves the
            output, and "mean" is the same average with the sign kept. "defined" is the share of the output's integral
            over which the coefficient has a value; the rest adds nothing. A name that has none is NaN, and comes last.

        Raises
        ------
        ArgumentError
            For an unknown name, or a time that is out of range.

        Warns
        -----
        KinsensWarning
            If the leader's influence rests mostly on a spike at one of the times.

        Examples
        --------
        >>> table = ks.response(ks.examples.pathway(), np.linspace(0, 50, 501)).ranking("S2", signed=True)
        >>> print(table["mean"].round(1).iloc[[0, -1]].to_dict())  # S2 settles at v0 / k2
        {'v0': 1.0, 'k2': -1.0}
        """
        import pandas as pd

        during = None if time is None else _only(nearest_time(self.times, time))
        row = self._position(output, self.outputs)
        found = influence_on(self, row, during)
        columns = np.arange(len(self.wrt))
        if wrt is not None:
            columns = np.array(choose(self.wrt, wrt, found.size, None, "wrt", self.origin.display_names))
        order = columns[largest((found.mean if signed else found.size)[columns], len(columns))]
        if time is None and len(order) and (reason := doubt(self, row, order[0])):
            warn(reason)
        table = {"influence": found.size[order], "mean": found.mean[order], "defined": found.defined[order]}
        return pd.DataFrame(table, pd.Index([self.wrt[i] for i in order], name="wrt"))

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
            Curves, the default, or a heat map over time; or the table of `ranking` as bars. Curves have any steady
            state as dots at the right, and become bars if there is no other time.
        output : str, optional
            By default the first that responds at all.
        wrt : str or list of str, optional
            Names or glob patterns. By default the `top` with the most influence, as in `ranking`.
        time : float, optional
            Only for a ranking, which then has the coefficients at the nearest computed time.
        top : int, optional
            How many to draw. By default 8 curves, 25 rows or 15 bars, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, `time` is out of range or given for another kind, or no value is defined.

        Examples
        --------
        >>> r = ks.response(ks.examples.pathway(), np.linspace(0, 2, 21))
        >>> r.scaled().plot(output="S2", wrt="k*").get_ylabel()
        'scaled response of S2'
        """
        if kind == "curves" and only_at_rest(self.times):
            kind = "ranking"
        require_kind(kind, PLOTS, time=time)
        top = most(top, wrt, _SERIES_SHOWN[kind])
        if kind == "ranking":
            if time is None and spans(self.times):
                return _plot_influence(self, _output_row(self, output, run_of(self.times)), wrt, top, ax)
            moment = nearest_time(self.times, time)
            return _plot_moment(self, _output_row(self, output, _only(moment)), moment, wrt, top, ax)
        row = _output_row(self, output, slice(None))
        shown, labels, by, note = _chosen(self, wrt, merits(self, row), top)
        series, quantity = self.coefficients[:, row, shown], _quantity(self, self.outputs[row])
        is_kernel = self.kind == "control kernel"
        shared: dict[str, Any] = {
            "xlabel": time_label(self.origin, "time of the push" if is_kernel else "time"),
            "framing": view_before_the_end if is_kernel else view,
        }
        sizes = mean_sizes(self.times, series)
        if self.kind == "response" and not self.is_scaled and 0 < sizes[0] < _FLAT * np.nanmax(sizes):
            note = heading(note, f"units differ: see {term('scaled')}")
        if kind == "heatmap":
            return heatmap(ax, self.times, series, labels, ylabel=by, colorbar=quantity, note=note, **shared)
        return curves(ax, self.times, series, labels, ylabel=quantity, note=heading(by, note), **shared)


def _only(moment: int) -> slice:
    return slice(moment, moment + 1)


def _chosen(
    r: Response, wrt: Names | None, sizes: Floats, top: int | None
) -> tuple[list[int], list[str], str, str]:
    """The columns to draw, their labels, a title for those, and a note on the rest."""
    shown = leading(r.wrt, wrt, sizes, top, "wrt", r.origin.display_names)
    ids = [r.wrt[i] for i in shown]
    return shown, names(r.origin, ids), cause(r.kind, ids), share(shown, sizes)


def _plot_influence(r: Response, row: int, wrt: Names | None, top: int | None, ax: Axes | None) -> Axes:
    found = influence_on(r, row)
    shown, labels, by, note = _chosen(r, wrt, found.size, top)
    require_values(
        found.size[shown],
        f"Choose another output, or give {term('time')} for a ranking at one time.",
        f"{r.outputs[row]!r} is zero or unresolved after the first time, or its coefficients are undefined",
    )
    if reason := doubt(r, row, shown[0]):
        warn(reason)
        note = heading(note, "rough: the leader rests mostly on one time")
    (low, high), times = found.parts(), r.times[run_of(r.times)]
    during = over_time(r.origin, times[0], times[-1])
    if r.kind == "control kernel":
        during = f"of a push {during}"
    xlabel = f"{about('influence on', r.origin, r.outputs[row], *_read_at(r))}\n{during}"
    return opposed_bars(ax, low[shown], high[shown], labels, xlabel=xlabel, ylabel=by, note=note)


def _plot_moment(
    r: Response, row: int, moment: int, wrt: Names | None, top: int | None, ax: Axes | None
) -> Axes:
    shown, labels, by, note = _chosen(r, wrt, heights(r.coefficients[_only(moment), row]), top)
    series = r.coefficients[:, row, shown]
    require_values(series[moment], _nearest_defined(r, series, moment))
    when = f"{'for a push ' * (r.kind == 'control kernel')}{at_time(r.origin, r.times[moment])}"
    return bars(
        ax, series[moment], labels, xlabel=f"{_quantity(r, r.outputs[row])}\n{when}", ylabel=by, note=note
    )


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


def _read_at(r: Response) -> list[str]:
    """The one time at which a kernel's outputs are read."""
    return [at_time(r.origin, r.stats["at"])] if r.kind == "control kernel" and "at" in r.stats else []


def _quantity(r: Response, output: str) -> str:
    more = _read_at(r)
    if r.kind == "relative control" and not r.is_scaled:
        # Only this has the output's own unit; the others divide it by that of each column.
        more = [with_unit("", r.origin.units.get(output)).strip()]
    return about(f"{coefficient_kind(r.kind, r.is_scaled)} of", r.origin, output, *more)
