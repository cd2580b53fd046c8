"""Time-scale separation by the method of Deuflhard and Heroth."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens import _core
from kinsens._analyses.time_scales.criteria import (
    Demands,
    in_force,
    listed_times,
    reduced_system,
    stoichiometry_of_states,
)
from kinsens._analyses.time_scales.own import zero_the_algebraic
from kinsens._analyses.time_scales.result import ARRAYS, TABLES, Modes
from kinsens._base.arguments import allocate
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Labels, Names, chosen
from kinsens._base.terms import term
from kinsens._engine.changes import after_changes
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._errors import ArgumentError, warn
from kinsens._network import Network, require_network

# Beyond this, rounding and the integration's error show in the tables.
_ILL_CONDITIONED = 1e6
# An eigenvalue this far above its rounding has three digits.
_RESOLVED = 1e3
# In the order of the core's `Limit`.
_LIMITS = (
    "last mode",
    "no decay",
    "faster_than",
    "equal rates",
    "conditioning",
    "min_gap",
    "relaxation",
    "max_distance",
    "tolerance",
)
_ALWAYS = {name: ARRAYS[name] for name in ARRAYS if name not in TABLES} | {"eigenvalues": ("mode", "part")}


@documented
def ildm(
    net: Network,
    times: ArrayLike,
    *,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    max_distance: float | None = None,
    min_gap: float | None = None,
    faster_than: float | None = None,
    arrays: Names | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Modes:
    """Splits the modes of the Jacobian into slow and fast ones at each time, and says what takes part in them.

    Modes are made fast, the fastest first, for as long as the split meets the demands from `tolerance` to
    `faster_than`. `math.inf` switches one off, and 0 does so for `min_gap`.

    Parameters
    ----------
    tolerance : float, optional
        The most harm to the slow modes, in concentration. By default any. It switches off the defaults of the next
        four.
    relative_tolerance : float, optional
        The same, relative to each species' size. By default 1e-3.
    max_distance : float, optional
        The farthest that the state may be from the slow manifold, relative likewise. By default 0.05.
    min_gap : float, optional
        The least ratio of the time scales on either side of the split. By default 2.
    faster_than : float, optional
        The longest time scale of a fast mode. By default a hundredth of the last time.
    arrays : str or list of str, optional
        The tables of `Modes` to compute, such as "fast_space" or `"*_pointer"`. By default all.

    Returns
    -------
    Modes
        With `time_scales`, as [time, mode], `n_slow`, as [time], and the tables.

    Raises
    ------
    ArgumentError
        If a table is unknown, a demand is out of range, or the tables do not fit in memory.
    UnsupportedError
        If there are more than 2,000 independent states, or a stoichiometry varies.
    IntegrationError
        If the run fails. Its `partial` is the result up to there, unless the search for rest failed.

    Warns
    -----
    KinsensWarning
        If a split is ill-conditioned, or rounding blurs the longest time scales, which are then NaN.

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
    ... )
    >>> r = ks.ildm(net, [0, 1])  # B is fast once it has settled
    >>> print(r.n_slow, r.fast_species())
    [2 1] ('B',)
    """
    require_network(net)
    experiment = Experiment(net, times, net.reactions, start=start, changes=changes)
    demands = Demands(tolerance, relative_tolerance, max_distance, min_gap, faster_than)
    criteria = demands.checked(experiment.times[-1])
    running = after_changes(net, changes)
    independent, system = reduced_system(running, experiment)
    grid, reactions = experiment.times, net.reactions
    species = net._compiled.layout.states
    rank = len(independent)
    sizes = {
        "species": len(species),
        "independent": rank,
        "mode": rank,
        "reaction": len(reactions),
        "part": 2,
    }
    shapes = _ALWAYS | {name: TABLES[name] for name in _tables(arrays)}
    filled = _allocated(len(grid), {name: [sizes[key] for key in keys] for name, keys in shapes.items()})

    def finish(done: int, stats: Mapping[str, Any]) -> Modes:
        fields: dict[str, Any] = {name: data[:done] for name, data in filled.items()}
        fields["n_slow"] = fields["n_slow"].astype(np.int64)
        fields["limited_by"] = tuple(_LIMITS[int(code)] for code in fields["limited_by"])
        fields["eigenvalues"] = fields["eigenvalues"].view(np.complex128)[..., 0]
        zero_the_algebraic(net, fields["reaction_time_scales"], fields["species_time_scales"])
        return Modes(
            times=grid[:done],
            species=species,
            independent=independent,
            reactions=reactions,
            modes=np.arange(rank),
            stats=stats,
            origin=net._origin(),
            **fields,
        )

    stoichiometry, split = stoichiometry_of_states(running), _core.SplitCriteria(**criteria)
    settings = Options(rtol, atol, threads, max_steps).settings()
    with experiment.explaining(lambda done: finish(done, {})):
        stats = _core.ildm(experiment.core, system, stoichiometry, split, settings, filled)
    return _within_rounding(finish(len(grid), experiment.labelled(stats) | in_force(criteria)))


def _within_rounding(r: Modes) -> Modes:
    """With NaN for the time scales that rounding has spoilt."""
    if (doubtful := r.condition > _ILL_CONDITIONED).any():
        warn(
            f"The split is ill-conditioned at t = {listed_times(r.times[doubtful])}: slow and fast directions are "
            f"nearly parallel, so the tables are unreliable there. Raise {term('min_gap')}."
        )
    # A rate that is lost in rounding matters only if it could act within the run.
    resolved = _RESOLVED * r.rounding
    blurred = ((resolved > np.abs(r.eigenvalues.real).T) & (resolved * r.times[-1] > 1)).T
    if (doubtful := blurred.any(axis=1)).any():
        warn(
            f"At t = {listed_times(r.times[doubtful])} the rates span so many decades that rounding blurs time "
            f"scales above {1 / resolved[doubtful].max():.2g}, which are NaN. Slow the fastest reactions down, or "
            "eliminate them."
        )
        return dataclasses.replace(r, time_scales=np.where(blurred, np.nan, r.time_scales))
    return r


def _tables(arrays: Names | None) -> Labels:
    try:
        return chosen(arrays, "arrays", TABLES)
    except ArgumentError:
        raise ArgumentError(
            f"{term('arrays')} takes some of {', '.join(TABLES)}, each once; not {arrays!r}."
        ) from None


def _allocated(times: int, shapes: Mapping[str, list[int]]) -> dict[str, Floats]:
    """Arrays that share one block of memory, so that it is their sum that has to fit."""
    lengths = [math.prod(shape) for shape in shapes.values()]
    block = allocate("Ask for fewer times or arrays", times=times, numbers=sum(lengths)).ravel()
    parts = np.split(block, times * np.cumsum(lengths)[:-1])
    return {
        name: part.reshape(times, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }
