"""A problem at one point."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Literal

import numpy as np

from kinsens._analyses.estimation import plots
from kinsens._analyses.estimation.likelihood import Likelihood, Point
from kinsens._base.labels import Floats, Labels, Names
from kinsens._charts.draw import Axes
from kinsens._charts.refusals import require_kind
from kinsens._model.origin import Origin
from kinsens._results.fields import array, axis, unsaved
from kinsens._results.result import Result


class Evaluation(Result):
    """The measurements of a problem beside the model, from `Problem.evaluate`.

    Attributes
    ----------
    nllh : float
        The negative log-likelihood, without priors. It is infinite if a measurement is impossible.
    chi2 : float
        The sum of the squared residuals.
    estimated : tuple of str
        The ids of the estimated parameters.
    values : ndarray
        Their values on the linear scale, as [parameter].
    gradient : ndarray or None
        Of `nllh` by those values, as [parameter].
    observables, experiments : tuple of str
        Of each measurement, in the order of the table.
    times, measured, simulated : ndarray
        As [measurement]. The values are not transformed.
    noise : ndarray
        The value of the noise formula, as [measurement].
    residuals : ndarray
        Simulated minus measured, after any logarithm and over the noise, as [measurement].
    jacobian : ndarray or None
        The derivatives of the residuals by `values`, as [measurement, parameter].

    Examples
    --------
    >>> e = ks.examples.conversion_problem().evaluate(jacobian=True)
    >>> assert np.allclose(e.gradient, e.residuals @ e.jacobian)  # the noise is normal, and known
    >>> list(e.to_frame())
    ['measurement', 'observables', 'experiments', 'times', 'measured', 'simulated', 'noise', 'residuals']
    """

    nllh: float
    chi2: float
    estimated: Labels = axis("parameter")
    values: Floats = array("parameter")
    gradient: Floats | None = array("parameter")
    observables: Labels = array("measurement")
    experiments: Labels = array("measurement")
    times: Floats = array("measurement")
    measured: Floats = array("measurement")
    simulated: Floats = array("measurement")
    noise: Floats = array("measurement")
    residuals: Floats = array("measurement")
    jacobian: Floats | None = array("measurement", "parameter")
    _problem: Any = unsaved()

    _tabulated: ClassVar[Labels] = (
        *("observables", "experiments", "times"),
        *("measured", "simulated", "noise", "residuals"),
    )

    @staticmethod
    def _of(
        likelihood: Likelihood, table: Floats, point: Point, origin: Origin, problem: object
    ) -> Evaluation:
        measurements, nllh = likelihood.study.measurements, point.nllh
        if nllh == math.inf and point.gradient is not None:
            point.gradient.fill(np.nan)
        with np.errstate(all="ignore"):
            chi2 = float(np.square(point.residuals).sum())
            jacobian = None if point.jacobians is None else likelihood.residual_jacobian(point)
        return Evaluation(
            nllh=nllh,
            chi2=chi2,
            estimated=likelihood.estimated,
            values=table[: len(likelihood.estimated)],
            gradient=point.gradient,
            observables=measurements.observables,
            experiments=measurements.experiments,
            times=measurements.times,
            measured=measurements.values,
            simulated=point.simulated,
            noise=point.noise,
            residuals=point.residuals,
            jacobian=jacobian,
            stats=likelihood.stats(point),
            origin=origin,
            _problem=problem,
        )

    def plot(
        self,
        kind: Literal["fit", "residuals"] = "fit",
        *,
        observable: str | None = None,
        experiments: Names | None = None,
        level: float | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the data against the model, or the residuals of every observable.

        Parameters
        ----------
        kind : {"fit", "residuals"}, optional
            "fit", the default, has one observable: the data with their noise, and the model with the band that the
            data leave it. It is over time, or by experiment if each has one time. A result from a file has no bands.
        observable : str, optional
            By default the one with the most measurements.
        experiments : str or list of str, optional
            Names or glob patterns. By default those with the most measurements.
        level : float, optional
            The probability within a band. By default 0.95.
        top : int, optional
            How many series to draw. By default 6 courses, 40 experiments of one time, or 40 observables.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, or an argument does not apply to the kind.

        Examples
        --------
        >>> ks.examples.conversion_problem().evaluate().plot().get_ylabel().splitlines()
        ['signal', 'with 95% band']
        """
        kinds = {"fit": ["observable", "experiments", "level"], "residuals": []}
        require_kind(kind, kinds, observable=observable, experiments=experiments, level=level)
        if kind == "residuals":
            return plots.residuals(self, top, ax)
        return plots.fit(self, observable, experiments, 0.95 if level is None else level, top, ax)
