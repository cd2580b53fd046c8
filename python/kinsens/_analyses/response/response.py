"""Trajectories and response coefficients."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.result import Kind, Response, Trajectory
from kinsens._analyses.response.secular_growth import warn_of_secular_growth
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Names
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.run import Arrays, Method, run, warn_of_ties
from kinsens._model.origin import Origin
from kinsens._network import Network, require_network


@documented
def simulate(
    net: Network,
    times: ArrayLike,
    *,
    outputs: Names | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Trajectory:
    """Computes the outputs over time.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease. The run starts at 0, whether or not they include it. The last may
        be `inf`, for the steady state where the trajectory ends.

    Returns
    -------
    Trajectory
        With `values`, as [time, output], each in the output's own unit.

    Raises
    ------
    ArgumentError
        If a name is unknown, or an argument is out of range.
    IntegrationError
        If the run fails. Its `partial` is the result up to there, unless the search for rest failed.

    Examples
    --------
    >>> r = ks.simulate(ks.examples.pathway(), [0, 50], start="steady_state", changes={"v0": 8})
    >>> print(r["S2"].round(6))  # S2 settles at v0 / 2
    [2. 4.]
    """
    experiment = Experiment(net, times, outputs, start=start, changes=changes, to_rest=True, features=True)

    options = Options(rtol, atol, threads, max_steps, linear_solver)
    return run(experiment, options, lambda arrays: Trajectory(**_series(experiment, arrays, net._origin())))


@documented
def response(
    net: Network,
    times: ArrayLike,
    *,
    wrt: Names | None = None,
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
    """Computes the derivatives of the outputs over time by parameters and initial values.

    From a steady state, a name in `changes` is perturbed in its new value, and any other both at rest and after.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease. The run starts at 0, whether or not they include it. The last may
        be `inf`, for the steady state where the trajectory ends.

    Returns
    -------
    Response
        With `values`, as [time, output], and `coefficients`, as [time, output, wrt]. They are unscaled; `scaled()`
        makes them relative.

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
        If a coefficient swings ever wider because the model oscillates, or is NaN because a switch is exactly on its
        threshold or because it has no limit at the steady state.

    Examples
    --------
    >>> r = ks.response(ks.examples.pathway(), [0, 50], wrt=["v0", "k2"])  # S2 settles at v0 / k2
    >>> print(r["S2", "v0"].round(6), r.scaled()["S2", "k2"][-1].round(6))
    [0.  0.5] -1.0
    """
    require_network(net)
    experiment = Experiment(
        net, times, outputs, along_names(net, wrt), start, changes, to_rest=True, features=True
    )
    result = respond(
        experiment, Options(rtol, atol, threads, max_steps, linear_solver), method, weights=weights
    )
    warn_of_secular_growth(result, net)
    return result


def respond(
    experiment: Experiment,
    options: Options,
    method: Method = "auto",
    nominal: Callable[[Floats], Floats] | None = None,
    kind: Kind = "response",
    origin: Origin | None = None,
    kernel_end: float | None = None,
    weights: ArrayLike | None = None,
) -> Response:
    """An experiment's coefficients, with a warning of ties. `nominal` gives their sizes for the times reached."""

    def finish(arrays: Arrays) -> Response:
        series = _series(experiment, arrays, origin or experiment.net._origin())
        sizes, wrt = nominal(arrays.times) if nominal else experiment.core.nominal(), experiment.wrt
        if weights is not None:
            series["outputs"] = tuple(f"sum({name})" for name in experiment.outputs)
            sizes = sizes if nominal is None else np.full(len(wrt), np.nan)  # they differ among the times
        return Response(**series, wrt=wrt, coefficients=arrays.coefficients, nominal=sizes, kind=kind)

    result = run(experiment, options, finish, method, kernel_end, weights)
    warn_of_ties(result.stats)
    return result


def _series(experiment: Experiment, arrays: Arrays, origin: Origin) -> dict[str, Any]:
    """The fields that a trajectory and a response share."""
    fields = arrays._asdict() | {"outputs": experiment.outputs, "origin": origin}
    del fields["coefficients"]
    return fields
