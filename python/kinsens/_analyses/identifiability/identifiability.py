"""What planned readouts of a network would determine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.identifiability.information import TIGHT_RTOL, Readouts, analyse
from kinsens._analyses.identifiability.result import Identifiability
from kinsens._analyses.response.response import respond
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Labels, Names, position
from kinsens._base.tabular import real_numbers
from kinsens._base.terms import term
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, LinearSolver, Options
from kinsens._errors import ArgumentError, IntegrationError
from kinsens._network import Network, require_network

Noise: TypeAlias = ArrayLike | Mapping[str, ArrayLike]


@documented
def identifiability(
    net: Network,
    times: ArrayLike,
    *,
    outputs: Names | None = None,
    wrt: Names | None = None,
    noise: Noise | None = None,
    relative_noise: Noise | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = TIGHT_RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> Identifiability:
    """What measuring some outputs at some times would determine of the parameters, near their present values.

    The errors of the measurements are taken as independent and normal. Give `noise`, `relative_noise` or both, whose
    squares add.

    Parameters
    ----------
    times : array_like
        Those of the measurements, which never decrease. One that comes twice is a replicate. The last may be `inf`,
        for the steady state.
    noise : float, array_like or mapping, optional
        The standard deviation of a measurement, in the output's unit: one for all, as [output] or [time, output], or by
        output. `inf` leaves a measurement out.
    relative_noise : float, array_like or mapping, optional
        The same as a share of the value, such as 0.1.

    Returns
    -------
    Identifiability
        With the `rank`, each parameter's relative error `std`, and the `open_directions`.

    Raises
    ------
    ArgumentError
        If a name is unknown, or a measurement that depends on the parameters has no noise.
    IntegrationError
        If the run fails, or a measurement has no derivative.

    Examples
    --------
    S2 settles at v0 / k2, so one measurement there determines that ratio alone.

    >>> i = ks.identifiability(ks.examples.pathway(), [np.inf], outputs="S2", wrt=["v0", "k2"], noise=0.1)
    >>> print(i.rank, i.std, i.open_directions.round(3))
    1 [inf inf] [[0.707 0.707]]
    """
    require_network(net)
    if noise is None and relative_noise is None:
        raise ArgumentError(
            f"Give {term('noise')} or {term('relative_noise')}: the error of one measurement."
        )
    experiment = Experiment(
        net, times, outputs, along_names(net, wrt), start, changes, to_rest=True, features=True
    )
    if not experiment.wrt:
        raise ArgumentError(f"There is nothing to determine. Name a parameter, or 'S1(0)', in {term('wrt')}.")
    absolute, relative = (
        _spread(experiment, what, given)
        for what, given in (("noise", noise), ("relative_noise", relative_noise))
    )
    r = respond(experiment, Options(rtol, atol, threads, max_steps, linear_solver), "forward")
    assert r.resolution is not None
    used = np.isfinite(absolute) & np.isfinite(relative) & r.coefficients.any(axis=-1)
    for at, row, column in np.argwhere(used[..., None] & ~np.isfinite(r.coefficients))[:1]:
        raise IntegrationError(
            f"{r.outputs[row]!r} has no derivative by {r.wrt[column]!r} at t = {r.times[at]:g}. Leave out that time, "
            f"or leave the parameter out of {term('wrt')}."
        )
    deviation = np.hypot(absolute[used], relative[used] * r.values[used])
    # A share of a value that the run does not resolve would be a precision that it cannot have.
    for at, row in np.argwhere(used)[~(deviation > relative[used] * r.resolution[used])][:1]:
        raise ArgumentError(
            f"{r.outputs[row]!r} would have next to no noise at t = {r.times[at]:g}, where it is "
            f"{r.values[at, row]:g}. Give a positive {term('noise')}, or leave out that time."
        )
    readouts = Readouts(r.values[used], r.resolution[used], r.coefficients[used])
    return analyse(readouts, 1 / deviation, r.wrt, r.nominal, r.stats, r.origin)


def _spread(experiment: Experiment, what: str, given: Any) -> Floats:
    """As [time, output]."""
    outputs: Labels = experiment.outputs
    table = np.zeros((len(experiment.times), len(outputs)))
    try:
        if hasattr(given, "items"):
            names = experiment.net.display_names
            columns = {position(name, outputs, "outputs", names): value for name, value in given.items()}
            for k, name in enumerate(outputs):
                if k not in columns:
                    raise ArgumentError(
                        f"{term(what)} has nothing for {name!r}. Name it, or choose {term('outputs')}."
                    )
                table[:, k] = real_numbers(columns[k], term(what))
        elif given is not None:
            table[:] = real_numbers(given, term(what))
    except ArgumentError:
        raise
    except ValueError:
        raise ArgumentError(
            f"{term(what)} takes one number, {table.shape[1]} for the outputs, or {table.shape[0]} by "
            f"{table.shape[1]} for the times and the outputs."
        ) from None
    if not (table >= 0).all():
        raise ArgumentError(f"{term(what)} cannot be negative or NaN. To leave a measurement out, give inf.")
    return table
