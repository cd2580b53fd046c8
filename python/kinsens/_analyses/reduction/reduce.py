"""Reduces a network by rapid equilibria and quasi-steady states."""

from __future__ import annotations

from collections.abc import Mapping

from numpy.typing import ArrayLike

from kinsens._analyses.reduction.assumptions import in_words, subjects
from kinsens._analyses.reduction.candidates import candidates
from kinsens._analyses.reduction.parameters import Roles
from kinsens._analyses.reduction.result import Reduction
from kinsens._analyses.reduction.search import Search
from kinsens._analyses.time_scales.criteria import FAST_SHARE, MAX_ERROR
from kinsens._base.arguments import positive, time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Names
from kinsens._base.progress import rounds
from kinsens._base.terms import term
from kinsens._engine.changes import after_changes
from kinsens._engine.directions import nominal_values
from kinsens._engine.experiment import Start
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._errors import ArgumentError, warn
from kinsens._network import Network, require_network


@documented
def reduce(
    net: Network,
    times: ArrayLike,
    outputs: Names | None = None,
    max_error: float = MAX_ERROR,
    *,
    wrt: Names | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    progress: bool | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Reduction:
    """Holds fast reactions at equilibrium and fast species steady, as many as keep the outputs within an error.

    Parameters
    ----------
    max_error : float, optional
        The share of its peak by which an output may differ from that of the full network, after the initial layer.
    wrt : str or list of str, optional
        The parameters whose responses are compared, as in `kinsens.response`. By default those that are not zero, up to
        256, and first those that the assumptions read.
    progress : bool, optional
        Whether to show a bar. By default one appears in a terminal or a notebook if the work is long.

    Returns
    -------
    Reduction
        With the `network`, its `fast_reactions` and `fast_species`, and the measured `error`.

    Raises
    ------
    ArgumentError
        If a name is unknown, or an argument is out of range.
    UnsupportedError
        If a stoichiometry varies.
    IntegrationError
        If the run of the full network fails.

    Warns
    -----
    KinsensWarning
        If nothing can be reduced, or the responses cannot be compared.

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"bind": ("E + S <-> C", "1000*E*S - 500*C"), "turn": ("C -> E + P", "C")},
    ...     species={"S": 1.0, "C": 0.0, "E": 0.5, "P": 0.0},
    ... )
    >>> r = ks.reduce(net, np.linspace(0, 8, 81))
    >>> assert r.fast_reactions == ("bind",) and r.error < 0.01
    >>> assert ks.control(r.network, [1])["P", "bind"].round(6) == 0
    """
    require_network(net)
    grid, max_error = time_grid(times), positive("max_error", max_error)
    if grid[-1] == 0:
        raise ArgumentError("A reduction needs a run of some length. Give a last time above 0.")
    options, beginning = Options(rtol, atol, threads, max_steps), {"start": start, "changes": changes}
    running = after_changes(net, changes)
    compared = None if wrt is None else nominal_values(running, wrt)[0]
    rank = len(running.structure._independent_states) - len(net._compiled.algebraic_states)
    span = (FAST_SHARE * float(grid[-1]), float(grid[-1]))
    with rounds(1.0, progress) as show:
        search = Search(net, grid, outputs, beginning, options)
        found = candidates(net, span, beginning, options)
        best = search.best(found, max_error, show)
        # Derivatives are harder to run than values, so their limit is higher.
        limited = options.limited_to(50 * search.full.stats["steps"] + 10_000)
        roles = Roles(net, grid, span, search.full.outputs, compared, beginning | limited.arguments())
        fields = roles.of(best)
        if roles.failure and roles.responds(net):
            search.accepts = roles.responds
            best = search.best(found, max_error, show)
            fields = roles.of(best)
    if roles.failure:
        warn(f"The responses of the reduced and the full network could not be compared. {roles.failure}")
    assert best.run.resolution is not None
    stats = {
        "max_error": max_error,
        "candidates": len(found),
        "trials": search.trials,
        "complete": search.is_complete,
    }
    held = {name for item in best.assumptions for name in subjects(item)}
    result = Reduction(
        times=grid,
        outputs=search.full.outputs,
        values=best.run.values[search.asked],
        resolution=best.run.resolution[search.asked],
        full_values=search.full.values[search.asked],
        fast_reactions=tuple(name for name in net.reactions if name in held),
        fast_species=tuple(name for name in net._compiled.layout.states if name in held),
        assumptions=tuple(
            in_words(net, item) for item in sorted(best.assumptions, key=lambda item: item.time_scale)
        ),
        rank=rank,
        n_slow=rank - len(best.assumptions),
        layer=best.layer,
        errors=best.errors,
        **fields,
        _network=best.network,
        stats={**best.run.stats, **stats},
        origin=net._origin(),
    )
    if not best.assumptions:
        warn(f"{result.summary()} Raise {term('max_error')}, or name fewer {term('outputs')}.")
    return result
