"""Limit cycles, free or forced."""

from __future__ import annotations

from typing import Any

from kinsens._analyses.limit_cycle.result import LimitCycle
from kinsens._analyses.limit_cycle.search import Search
from kinsens._base.docstrings import documented
from kinsens._base.labels import Names
from kinsens._engine.directions import along_names
from kinsens._engine.options import MAX_STEPS
from kinsens._network import Network, require_network

_RTOL = 1e-10


@documented
def limit_cycle(
    net: Network,
    wrt: Names | None = None,
    *,
    outputs: Names | None = None,
    period: float | str | None = None,
    reference: str | None = None,
    points: int = 101,
    harmonics: int = 5,
    rtol: float = _RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> LimitCycle:
    """Finds the cycle that the network settles on from its initial values, with its sensitivities.

    Parameters
    ----------
    wrt : str or list of str, optional
        As in `kinsens.response`, where an initial value acts only through the conserved totals. By default
        `net.parameters`; `[]` gives the orbit alone.
    outputs : str or list of str, optional
        As in `kinsens.simulate`, but the default leaves out those with a kink or a jump of their own, and those that
        do not repeat, such as a waste product.
    period : float or str, optional
        That of the forcing, which rates or triggers that keep changing with time need: a number, or a formula
        such as "2 * pi / w" if a parameter changes it. By default the cycle is free.
    reference : str, optional
        The state that rises through its mean at time 0 of a free cycle. By default the first that clearly oscillates.
    points : int, optional
        The number of even times, from 0 to the period, at which the orbit is reported.
    harmonics : int, optional
        The number of Fourier coefficients beside the mean.
    rtol : float, optional
        The relative error that one step may make, from 1e-14 to 1e-6.

    Returns
    -------
    LimitCycle
        With the `period`, `period_sensitivity` as [wrt], the orbit as [time, output], and its bounded response as
        [time, output, wrt]. All are unscaled.

    Raises
    ------
    ArgumentError
        If a name is unknown, or `period` or `reference` does not go with the model.
    UnsupportedError
        If the model has too few independent states or more than 1,000, or a named output cannot be followed.
    IntegrationError
        If the network comes to rest, a state drifts on, or no stable orbit appears within `max_steps`.

    Warns
    -----
    KinsensWarning
        If a derivative is NaN, because it makes a total drift or a switch is exactly on its threshold.

    Examples
    --------
    >>> cycle = ks.limit_cycle(ks.examples.oscillator(), "k*")
    >>> round(cycle.period, 2), cycle.wrt
    (2.07, ('k1', 'k2', 'k3'))
    """
    require_network(net)
    request: dict[str, Any] = {
        "period": period,
        "reference": reference,
        "points": points,
        "harmonics": harmonics,
    }
    request |= {"rtol": rtol, "atol": atol, "threads": threads, "max_steps": max_steps}
    directions = along_names(net, wrt)
    fields = Search(net._knowing(directions.labels), **request).fields(outputs, directions)
    return LimitCycle(**fields, origin=net._origin(), _network=net, _request=request)
