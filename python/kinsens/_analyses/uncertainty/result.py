"""The result of propagation, with its check against the nonlinear model and its plots."""

from __future__ import annotations

import dataclasses
import warnings
from typing import Any, ClassVar, Literal

import numpy as np

from kinsens._analyses.uncertainty.gaussian import correlations, half_width
from kinsens._analyses.uncertainty.moments import FirstOrder, compare, horizon, worst
from kinsens._analyses.uncertainty.process import _Process
from kinsens._base.arguments import ends_at_rest, finite_part, generator, positive
from kinsens._base.labels import Floats, Labels, Names, abridged, listed
from kinsens._base.terms import term
from kinsens._charts import infinity
from kinsens._charts.draw import (
    Axes,
    axes,
    band,
    cell_edges,
    curves,
    intervals,
    last_colors,
    legend,
    paint,
)
from kinsens._charts.influence import mean_sizes
from kinsens._charts.labels import about, at_time, time_label, with_unit, with_units
from kinsens._charts.refusals import require_kind, require_values
from kinsens._charts.select import choose, most, share
from kinsens._charts.view import view
from kinsens._errors import ArgumentError, IntegrationError, KinsensWarning, warn
from kinsens._network import Network
from kinsens._results.fields import array, unsaved

_LOOSEST_RTOL = 0.99
_BANDS_SHOWN = 4
_LEVEL = 0.95
_MAP_SIDE = 1000  # the most times on a side of a map: finer than its pixels


class Uncertainty(_Process):
    """The outputs to first order in the parameters, from `kinsens.propagate`. `r["S2"]` is the mean of one.

    The parameters' covariance, on `scale`, is Σ = D F Fᵀ D, where D is the diagonal matrix of `spread` and F is
    `correlation_factor`. Covariances hold for any distribution with that Σ. Bands and paths assume a Gaussian.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    outputs : tuple of str
        The names of the outputs.
    wrt : tuple of str
        The names of the uncertain parameters.
    mean : ndarray
        The nominal trajectory, as [time, output].
    std : ndarray
        The standard deviations, as [time, output]. NaN where an output has no derivative by an uncertain parameter,
        and infinite where `fisher` leaves it open.
    coefficients : ndarray
        The unscaled response S, as [time, output, wrt].
    nominal : ndarray
        The parameters' values, as [wrt].
    spread : ndarray
        Their standard deviations on `scale`, as [wrt]. One that `fisher` leaves open is infinite, and counts as 1 in D.
    correlation_factor : ndarray or None
        F, as [wrt, component]. None stands for the identity.
    samples : ndarray or None
        Those that `propagate` was given, as [sample, wrt].
    scale : str
        "linear", or "log" if Σ is that of the natural logarithms.

    Examples
    --------
    >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
    >>> print(r["S2"].round(6), r.std[:, 1].round(6))
    [2. 2.] [0.  0.2]
    """

    _network: Network | None = unsaved()
    _options: dict[str, Any] | None = unsaved()  # the solver's arguments in `propagate`, and any start

    _tabulated: ClassVar[Labels] = ("mean", "std")

    def check(
        self,
        method: Literal["sigma", "sobol", "samples"] = "sigma",
        *,
        tolerance: float = 0.1,
        runs: int | None = None,
        seed: int = 0,
    ) -> CheckedUncertainty:
        """Runs the nonlinear model, to find how long first order holds.

        Parameters
        ----------
        method : {"sigma", "sobol", "samples"}, optional
            "sigma", the default, is quick: two runs for each independent parameter, and up to 528 for their
            interactions. "sobol" is thorough, with quasi-random Gaussian points. "samples" runs those that `propagate`
            was given.
        tolerance : float, optional
            First order holds while the errors of `mean` and `std` are within this many nonlinear standard deviations.
        runs : int, optional
            For "sobol" the number of points, which is rounded up to a power of two; by default 1,024. For "samples"
            how many to draw; by default all. "sigma" takes none.

        Returns
        -------
        CheckedUncertainty
            This result with the nonlinear moments and the errors, as [time, output], and the `horizon`, as [output].

        Raises
        ------
        ArgumentError
            If the method does not go with `runs` or lacks its samples, a deviation is infinite, or the result is from a
            file and has no model.
        IntegrationError
            If any run fails, since the others alone would be biased.

        Warns
        -----
        KinsensWarning
            If the solver's error or the sampling error leaves a horizon in doubt.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> print(r.check().horizon)  # the model is linear in v0
        [inf inf]
        """
        tolerance = positive("tolerance", tolerance)
        if is_open := [self.outputs[k] for k in np.flatnonzero(np.isinf(self.std).any(axis=0))]:
            raise ArgumentError(
                f"The data leave {abridged(is_open)} open, so there is no band to check. Leave that out of "
                f"{term('outputs')}."
            )
        linear = FirstOrder(self._parameters, self.mean, self.std, self._noise, self.stats.get("atol") or 0.0)
        found = compare(linear, self._run, method, runs, generator(seed))
        errors = worst(found["mean_error"], found["std_error"])
        checked = CheckedUncertainty(
            **{field.name: getattr(self, field.name) for field in dataclasses.fields(Uncertainty)},
            **found,
            horizon=horizon(self.times, self.mean, errors, tolerance),
            tolerance=tolerance,
            method=method,
        )
        checked.horizon_at(tolerance)  # for its warnings
        return checked

    def plot(
        self,
        kind: Literal["bands", "correlation", "shares"] = "bands",
        *,
        outputs: Names | None = None,
        level: float | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws bands, a map of correlations, or the shares of the variance.

        Parameters
        ----------
        kind : {"bands", "correlation", "shares"}, optional
            "bands", the default, has the check and the horizons too if there are any. "correlation" maps one output
            across time, or the first of two against the second. "shares" takes one output. Any steady state is at
            the end of the axis, or has a row for each output if there is no other time.
        outputs : str or list of str, optional
            Names or glob patterns. By default the most uncertain.
        level : float, optional
            The probability within a band. By default 0.95.
        top : int, optional
            How many outputs get a band, by default 4 or all that are named; or how many parameters a share, by
            default 7.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, an argument does not apply to the kind, there are too many outputs for it,
            or no value is defined.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), np.linspace(0, 2, 21), cv=0.01)
        >>> r.plot(level=0.9).get_ylabel()
        'mean and 90% band'
        """
        require_kind(
            kind, {"bands": ["level", "top"], "correlation": [], "shares": ["top"]}, level=level, top=top
        )
        room = {"bands": len(self.outputs), "correlation": 2, "shares": 1}[kind]
        named = None if outputs is None else listed(outputs, "outputs")
        shown = most(top, named, _BANDS_SHOWN) if kind == "bands" else most(None, named, 1)
        rows = choose(
            self.outputs, named, mean_sizes(self.times, self.std), shown, "outputs", self.origin.display_names
        )
        if len(rows) > room:
            raise ArgumentError(f"A plot of {kind} takes at most {room} of the outputs, not {len(rows)}.")
        if kind == "bands":
            draw = _bands if len(self.times) > 1 else _single_bands
            return draw(self, rows, _LEVEL if level is None else level, ax)
        if kind == "correlation":
            return _correlation(self, rows[0], rows[-1], ax)
        shares = self.shares(outputs=self.outputs[rows[0]])
        return shares.plot(ax=ax) if top is None else shares.plot(top=top, ax=ax)

    def _run(self, points: Floats, looser: float) -> Floats:
        """The outputs [point, time, output] of the nonlinear model at points[point, wrt], with `looser` tolerances."""
        from kinsens._analyses.sweep.sweep import sweep

        if self._network is None or self._options is None:
            raise ArgumentError(
                "A result from a file holds no model to run. Call propagate again, and check that."
            )
        rtol, atol = self._options["rtol"], self._options["atol"]
        options: dict[str, Any] = self._options | {
            "rtol": min(looser * rtol, max(rtol, _LOOSEST_RTOL)),
            "atol": atol and looser * atol,
        }
        table = dict(zip(self.wrt, points.T, strict=True))
        with warnings.catch_warnings(action="ignore", category=KinsensWarning):  # a failure is an error here
            runs = sweep(self._network, self.times, table, outputs=self.outputs, progress=False, **options)
        # Moments of the runs that survive would be biased, by an amount that nothing here could tell.
        defined = np.isfinite(self.mean)
        for row in np.flatnonzero(~runs.ok | (defined & ~np.isfinite(runs.values)).any(axis=(1, 2)))[:1]:
            flipped = points[row] * self.nominal < 0
            shown = np.flatnonzero(flipped if flipped.any() else self.spread)
            where = abridged([f"{self.wrt[j]} = {points[row, j]:.6g}" for j in shown])
            cause = runs.failures.get(int(row), "An output is not finite there.")
            log = term("scale='log'")
            advice = f" To keep the sign of each parameter, use {log}." if flipped.any() else ""
            raise IntegrationError(f"The check cannot run the model where {where}. {cause}{advice}")
        return np.where(defined, runs.values, np.nan)


class CheckedUncertainty(Uncertainty):
    """An `Uncertainty`, with all its attributes, beside the moments of the nonlinear model. See `Uncertainty.check`.

    Every error is counted in nonlinear standard deviations, or in the least one that the solver resolves.

    Attributes
    ----------
    nonlinear_mean, nonlinear_std : ndarray
        The moments of the runs, as [time, output].
    mean_error, std_error : ndarray
        First order minus nonlinear, as [time, output].
    mean_sampling_error, std_sampling_error : ndarray or None
        The standard errors of the moments, as [time, output]. None for sigma points.
    solver_error : ndarray or None
        An estimate of the runs' own error, as [time, output]. None if it was not recorded.
    horizon : ndarray
        The last computed time up to which both errors stay within `tolerance`, as [output]. It is 0 if the first
        time fails, and infinite if none does. If only the steady state fails, it is the last finite time.
    tolerance : float
        The error that ends a horizon.
    method : str
        "sigma", "sobol" or "samples".
    runs : int
        The number of runs that the moments rest on.

    Examples
    --------
    >>> r = ks.propagate(ks.examples.pathway(), [1, 2], cv={"v0": 0.1}).check()
    >>> assert np.allclose(r.nonlinear_std, r.std, rtol=1e-4)  # the model is linear in v0
    """

    nonlinear_mean: Floats = array("time", "output")
    nonlinear_std: Floats = array("time", "output")
    mean_error: Floats = array("time", "output")
    std_error: Floats = array("time", "output")
    mean_sampling_error: Floats | None = array("time", "output")
    std_sampling_error: Floats | None = array("time", "output")
    solver_error: Floats | None = array("time", "output", default=None)
    horizon: Floats = array("output")
    tolerance: float
    method: str
    runs: int

    _tabulated: ClassVar[Labels] = (
        *Uncertainty._tabulated,
        *("nonlinear_mean", "nonlinear_std", "mean_error", "std_error", "horizon"),
    )

    def horizon_at(self, tolerance: float) -> Floats:
        """The horizons for another tolerance, from the same runs.

        Parameters
        ----------
        tolerance : float
            The error that ends a horizon, in nonlinear standard deviations.

        Returns
        -------
        ndarray
            As [output], with the meaning of `horizon`.

        Raises
        ------
        ArgumentError
            If `tolerance` is not positive.

        Warns
        -----
        KinsensWarning
            If a horizon would be another with the errors off by twice their own uncertainty.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.oscillator(), np.linspace(0, 5, 51), cv=0.01).check()
        >>> assert (r.horizon_at(0.5) >= r.horizon).all()
        """
        tolerance = positive("tolerance", tolerance)
        errors = worst(self.mean_error, self.std_error)
        doubts = {}
        if self.solver_error is not None:
            doubts[f"the solver's own error. Lower {term('rtol in propagate')}"] = self.solver_error
        if self.mean_sampling_error is not None and self.std_sampling_error is not None:
            # Sampling always blurs a horizon a little, which is news only if it could end one by itself.
            scatter = worst(self.mean_sampling_error, self.std_sampling_error)
            cause = f"the sampling error of {self.runs:,} runs. Use more runs"
            doubts[cause] = np.where(scatter > tolerance / 2, scatter, 0.0)
        for cause, doubt in doubts.items():
            earliest, latest = (
                horizon(self.times, self.mean, errors + k * doubt, tolerance) for k in (2, -2)
            )
            unsure = np.flatnonzero(earliest < latest)
            if ranges := [f"{self.outputs[i]} ({earliest[i]:g} to {latest[i]:g})" for i in unsure]:
                warn(
                    f"At the tolerance {tolerance:g}, the horizon of {abridged(ranges)} is in doubt "
                    f"because of {cause}."
                )
        return horizon(self.times, self.mean, errors, tolerance)


def _labels(r: Uncertainty, rows: list[int]) -> tuple[list[str], str | None]:
    labels, unit = with_units(r.origin, [r.outputs[row] for row in rows])
    is_open = np.isinf(r.std[-1, rows]) & (ends_at_rest(r.times) or len(r.times) == 1)
    return [
        f"{label}\n(band without end)" if flag else label for label, flag in zip(labels, is_open, strict=True)
    ], unit


def _bands(r: Uncertainty, rows: list[int], level: float, ax: Axes | None) -> Axes:
    ids = [r.outputs[row] for row in rows]
    lower, upper = r.band(level, outputs=ids)
    labels, unit = _labels(r, rows)
    xlabel, ylabel = time_label(r.origin), with_unit(f"mean and {100 * level:.4g}% band", unit)
    # No line has gaps, because dashes mark the nonlinear model here.
    solid, shown = [0] * len(rows), view(r.times, np.hstack([lower, r.mean[:, rows], upper]))
    ax = curves(
        ax,
        r.times,
        r.mean[:, rows],
        labels,
        xlabel=xlabel,
        ylabel=ylabel,
        hides=solid,
        framing=lambda *_: shown,
    )
    colors, run = last_colors(ax, len(rows)), finite_part(r.times)
    for i, color in enumerate(colors):
        band(ax, r.times[run], lower[run, i], upper[run, i], color)
    if ends_at_rest(r.times):
        side, places = infinity.strip(ax), infinity.places(len(rows))
        side.vlines(places, lower[-1], upper[-1], colors=colors, alpha=0.35, linewidth=5)
        if isinstance(r, CheckedUncertainty):
            side.scatter(np.tile(places, 3), _nonlinear_end(r, rows, level).ravel(), c=colors * 3, marker="_")
    if isinstance(r, CheckedUncertainty):
        for row, color in zip(rows, colors, strict=True):
            width = half_width(level) * r.nonlinear_std[run, row, None] * [-1, 1]
            ax.plot(
                r.times[run], r.nonlinear_mean[run, row, None] + width, color=color, ls=":", linewidth=1.1
            )
            ax.plot(r.times[run], r.nonlinear_mean[run, row], color=color, ls="--", linewidth=1.1)
            if np.isfinite(r.horizon[row]):
                ax.axvline(r.horizon[row], color=color, ls="-.", linewidth=1.1)
        ax.plot([], color="black", ls="--", linewidth=1.1, label="nonlinear mean")
        ax.plot([], color="black", ls=":", linewidth=1.1, label="nonlinear band")
        if np.isfinite(r.horizon[rows]).any():
            ax.plot([], color="black", ls="-.", linewidth=1.1, label=f"horizon at {100 * r.tolerance:.3g}%")
    if np.isfinite(r.mean[:, rows]).any() and np.isnan(lower).all():
        ax.set_title("No band to draw: every deviation is undefined.", loc="left", fontsize="small")
    return legend(ax, share(rows, mean_sizes(r.times, r.std)))


def _single_bands(r: Uncertainty, rows: list[int], level: float, ax: Axes | None) -> Axes:
    ids = [r.outputs[row] for row in rows]
    [lower], [upper] = r.band(level, outputs=ids)
    labels, unit = _labels(r, rows)
    xlabel = f"{with_unit(f'mean and {100 * level:.4g}% band', unit)}\n{at_time(r.origin, r.times[0])}"
    ax = intervals(
        ax,
        r.mean[0, rows],
        [(lower, upper)],
        labels,
        xlabel=xlabel,
        note=share(rows, mean_sizes(r.times, r.std)),
    )
    if not isinstance(r, CheckedUncertainty):
        return ax
    below = np.tile(np.arange(len(rows)) + 0.33, (3, 1))
    lines = ax.plot(_nonlinear_end(r, rows, level), below, "|:", color="black", linewidth=1.1)
    lines[0].set_label("nonlinear mean\nand band")
    return legend(ax)


def _nonlinear_end(r: CheckedUncertainty, rows: list[int], level: float) -> Floats:
    """The lower edge, the mean and the upper edge at the last time, each as [output]."""
    return r.nonlinear_mean[-1, rows] + np.outer([-1, 0, 1], half_width(level) * r.nonlinear_std[-1, rows])


def _correlation(r: Uncertainty, first: int, second: int, ax: Axes | None) -> Axes:
    moments = np.linspace(0, len(r.times) - 1, min(len(r.times), _MAP_SIDE)).round().astype(int)
    across, up = (r._loadings((moments, row)) for row in (first, second))
    cells = correlations(up, across)
    require_values(cells, "Choose other outputs.", "an output's variance is zero or undefined throughout")
    ax, edges = axes(ax), cell_edges(r.times[moments])
    paint(ax, edges, edges, cells, "correlation", -1, 1)
    if ends_at_rest(r.times):
        for along, line in ((ax.xaxis, ax.axvline), (ax.yaxis, ax.axhline)):
            infinity.label_last_cell(along, edges)
            line(edges[-2], color="black", linewidth=0.8)
    xlabel, ylabel = (
        about(f"{time_label(r.origin)} for", r.origin, r.outputs[row]) for row in (first, second)
    )
    ax.set(xlabel=xlabel, ylabel=ylabel, aspect="equal")
    return ax
