"""Control coefficients and control operators along a trajectory."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.control.inputs import Pushes, PushReader
from kinsens._analyses.control.piecewise import Interpolation
from kinsens._analyses.response.response import respond
from kinsens._analyses.response.result import Response
from kinsens._analyses.response.secular_growth import warn_of_secular_growth
from kinsens._base.arguments import time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Names
from kinsens._engine.changes import before_changes
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.perturbation import Perturbation, perturbed, pushed
from kinsens._engine.run import Method, run
from kinsens._network import Network, require_network


@documented
def control(
    net: Network,
    times: ArrayLike,
    *,
    perturbation: Perturbation = "relative",
    reactions: Names | None = None,
    outputs: Names | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    weights: ArrayLike | None = None,
    method: Method = "auto",
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Response:
    """Computes the control of each reaction over the outputs, when its rate is perturbed from t = 0 on.

    For the control of a flux, name its reaction among the outputs. From a steady state, the perturbation acts at rest
    too.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease. The run starts at 0, whether or not they include it. The last may
        be `inf`, for the steady state where the trajectory ends.

    Returns
    -------
    Response
        With the reactions as `wrt`, and unscaled `coefficients`, as [time, output, reaction]. The relative ones,
        `scaled()`, are the usual dimensionless coefficients.

    Raises
    ------
    ArgumentError
        If a name is unknown, or an argument is out of range.
    UnsupportedError
        If `method` is "adjoint" and that does not apply, as for a peak.
    IntegrationError
        If the run fails. Its `partial` is the result up to there, unless the adjoint or the search for rest failed.

    Warns
    -----
    KinsensWarning
        If a relative coefficient swings ever wider because the model oscillates, or any is NaN because a switch is
        exactly on its threshold or because it has no limit at the steady state.

    Examples
    --------
    >>> c = ks.control(ks.examples.pathway(), [50], outputs="J2").scaled()
    >>> print(c["J2", "J0"].round(6))  # in the end the inflow has all the control of the flux
    [1.]
    """
    require_network(net)
    variant, directions = perturbed(before_changes(net, changes), perturbation, reactions)
    experiment = Experiment(variant, times, outputs, directions, start, changes, to_rest=True, features=True)
    options = Options(rtol, atol, threads, max_steps, linear_solver)

    def rates(reached: Floats) -> Floats:
        """From a run of their own: as outputs of the main one, each would cost a row of coefficients."""
        if not len(reached):
            return np.empty((0, len(experiment.wrt)))
        plain = Experiment(variant, reached, experiment.wrt, start=start, changes=changes, to_rest=True)
        return run(plain, options, lambda arrays: arrays.values)

    if perturbation == "additive":
        return respond(experiment, options, method, rates, "additive control", net._origin(), weights=weights)
    result = respond(
        experiment, options, method, kind="relative control", origin=net._origin(), weights=weights
    )
    warn_of_secular_growth(result, net)
    return result


@documented
def control_operator(
    net: Network,
    times: ArrayLike,
    y: Pushes,
    *,
    outputs: Names | None = None,
    interpolation: Interpolation = "linear",
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Response:
    """Computes the derivatives of the outputs by e, when the rates v become v + e y(t).

    Parameters
    ----------
    y : mapping, array_like, pair or callable
        The pushes, in the unit of the rates, as one of:

        - `{reaction: push}`, where a push is a number, a formula, samples `(grid, values)` or a function of time;
        - `{column: {reaction: push}}`, for several named columns;
        - an array `[reaction]` or `[reaction, column]` of numbers or formulas, in the order of `net.reactions`;
        - samples `(grid, values[time, ...])` of such an array, or a function of time that returns one.
    interpolation : {"linear", "cubic"}, optional
        Whether samples are joined by lines, the default, or by a spline. A time that comes twice is a jump.

    Returns
    -------
    Response
        With unscaled `coefficients`, as [time, output, column]. In `wrt` a single column is called "y", and unnamed
        ones "y0", "y1", ...

    Raises
    ------
    ArgumentError
        If a name is unknown, samples do not cover the run, or a function is noisy or has a pole.
    IntegrationError
        If the run fails. Its `partial` is the result up to there.

    Warns
    -----
    KinsensWarning
        If a function branches too often to be searched for brief pulses, or a coefficient is NaN because a switch is
        exactly on its threshold.

    Examples
    --------
    >>> r = ks.control_operator(ks.examples.pathway(), [50, 100], {"J0": "time < 60"})
    >>> assert np.allclose(r["S2", "y"], [0.5, 0], atol=1e-6)  # S2 follows the inflow, over k2 = 2
    """
    require_network(net)
    options, grid = Options(rtol, atol, threads, max_steps, linear_solver).checked(), time_grid(times)
    reader = PushReader(net, grid, interpolation, options.rtol)
    variant, directions = pushed(net, reader.read(y), reader.splines)
    experiment, ones = (
        Experiment(variant, grid, outputs, directions, features=True),
        np.ones(len(directions.labels)),
    )
    return respond(experiment, options, "forward", lambda _: ones, "control operator", net._origin())
