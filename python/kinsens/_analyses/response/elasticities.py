"""The partial derivatives of the rates along a trajectory."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.result import Response
from kinsens._base.arguments import allocate, time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Labels, Names, chosen
from kinsens._base.terms import term
from kinsens._compiler.names import own, quantity, with_activities_expanded
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._engine.run import Arrays, run, warn_of_ties
from kinsens._errors import UnsupportedError
from kinsens._model.activities import is_activity
from kinsens._network import Network, require_network


@documented
def elasticities(
    net: Network,
    times: ArrayLike,
    *,
    wrt: Names | None = None,
    reactions: Names | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Response:
    """Computes the partial derivatives of the rates along the trajectory.

    Every other quantity is held in its own unit, so a concentration stays when its compartment grows. Fast reactions
    have none, and are left out.

    Parameters
    ----------
    wrt : str or list of str, optional
        Species, in their own units, parameters or glob patterns. By default the species that reactions change, and then
        the variables of rate rules.

    Returns
    -------
    Response
        Its outputs are the rates. The `coefficients`, as [time, reaction, wrt], are unscaled, and `nominal` is
        [time, wrt].

    Raises
    ------
    ArgumentError
        If a name is unknown, or an argument is out of range.
    IntegrationError
        If the run fails. Its `partial` is the result up to there.

    Warns
    -----
    KinsensWarning
        If a derivative is NaN because a rate is exactly at a switch.

    Examples
    --------
    >>> r = ks.elasticities(ks.examples.pathway(), [0, 1])  # J1 = 3 S1 - 0.5 S2
    >>> print(r["J1", "S1"], r["J1", "S2"])
    [3. 3.] [-0.5 -0.5]
    """
    require_network(net)
    layout = net._compiled.layout
    rates = chosen(reactions, "reactions", net.reactions)
    if reactions is not None and (fast := [name for name in rates if name in layout.fast]):
        raise UnsupportedError(
            f"{fast[0]!r} is a fast reaction, whose elasticities have no bound. Leave it out of {term('reactions')}."
        )
    rates = tuple(name for name in rates if name not in layout.fast)
    labels = layout.states if wrt is None else _variables(net, wrt)
    net = net._knowing(labels)
    grid = time_grid(times)
    coefficients = allocate(times=len(grid), reactions=len(rates), wrt=len(labels))
    outputs, places, tied_places = net._compiled.slopes(rates, labels, net._inputs)

    def finish(arrays: Arrays) -> Response:
        ends = np.cumsum([len(rates), len(labels), len(places)])
        values, nominal, entries, tied = np.split(arrays.values, ends, axis=1)
        done = coefficients[: len(values)]
        done.fill(0)
        done.reshape(len(done), len(rates) * len(labels))[:, places] = entries
        ties: dict[str, str] = {}
        for at, k in np.argwhere(tied != 0):
            row, column = divmod(tied_places[k], len(labels))
            done[at, row, column] = np.nan
            ties.setdefault(
                labels[column], f"the rate of {rates[row]!r} is exactly at a switch at t = {grid[at]:g}"
            )
        return Response(
            times=arrays.times,
            outputs=rates,
            values=values,
            resolution=arrays.resolution[:, : len(rates)],
            wrt=labels,
            coefficients=done,
            nominal=nominal,
            kind="elasticity",
            stats=arrays.stats | ({"ties": ties} if ties else {}),
            origin=net._origin(),
        )

    result = run(Experiment(net, grid, outputs), Options(rtol, atol, threads, max_steps), finish)
    warn_of_ties(result.stats)
    return result


def _variables(net: Network, wrt: Names) -> Labels:
    layout, what = net._compiled.layout, "species and parameters"
    given, known = with_activities_expanded(layout, wrt, what), own(layout.slots)
    labels: dict[str, None] = {}
    for are_activities, names in itertools.groupby(given, is_activity):
        if are_activities:
            labels |= dict.fromkeys(quantity(layout, name) for name in names)
        else:
            labels |= dict.fromkeys(chosen(names, what, known, net.display_names))
    return tuple(labels)
