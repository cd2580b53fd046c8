"""Time-scale separation by the method of Deuflhard and Heroth, and the reduced models that follow from it."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import MAX_STEPS, RTOL, allocate, positive, settings, time_grid
from ._errors import ArgumentError, IntegrationError, KinsensWarning, UnsupportedError
from ._modes import TABLES, Modes, ReducedTrajectory
from ._names import Names, chosen, listed
from ._network import Network
from ._reduction import reduction
from ._result import Floats, Labels, abridged
from ._run import compiled_outputs, explained, require_network
from ._structure import to_core

# The algebra is dense: at this size one time takes about a minute.
_MAX_STATES = 2000
# Beyond this, rounding and the integration's error show in the tables.
_ILL_CONDITIONED = 1e6
# An eigenvalue this far above its rounding has three digits.
_RESOLVED = 1e3
_DEFAULT_CRITERIA = {"relative_tolerance": 1e-3, "max_distance": 0.05, "min_gap": 2.0}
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
_NUMBERS = (
    "n_slow",
    "limited_by",
    "gap",
    "condition",
    "rounding",
    "error",
    "relative_error",
    "distance",
    "relative_distance",
)
_ALWAYS = {
    **dict.fromkeys(_NUMBERS, ()),
    "values": ("species",),
    "relaxed": ("species",),
    "time_scales": ("mode",),
    "eigenvalues": ("mode", "part"),
}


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
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Modes:
    """Splits the modes of the Jacobian into slow and fast ones at each time, and says what takes part in them.

    Modes are made fast, the fastest first, for as long as the split meets these demands:

    tolerance: the most harm to the slow modes, in concentration. It switches off the defaults of the next three.
    relative_tolerance: the same, relative to each species' size; by default 1e-3.
    max_distance: the farthest that the state may be from the slow manifold, relative likewise; by default 0.05.
    min_gap: the least ratio of the time scales on either side of the split; by default 2.
    faster_than: the longest time scale of a fast mode; by default any.

    `arrays` names the tables to compute, such as "fast_space" or "*_pointer"; by default all. The other arguments
    are those of `simulate`.
    """
    criteria = _criteria(tolerance, relative_tolerance, max_distance, min_gap, faster_than)
    solver, grid = settings(rtol, atol, threads, max_steps), time_grid(times)
    independent, system = _reduced_system(net)
    reactions, rates = compiled_outputs(net, net.reactions)
    species = net._lowered.layout.states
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
        fields: dict[str, Any] = dict.fromkeys(TABLES) | {name: data[:done] for name, data in filled.items()}
        fields["n_slow"] = fields["n_slow"].astype(np.int64)
        fields["limited_by"] = tuple(_LIMITS[int(code)] for code in fields["limited_by"])
        fields["eigenvalues"] = fields["eigenvalues"].view(np.complex128)[..., 0]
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

    model, effects, demands = (
        net._lowered.model,
        to_core(net.structure.reduced.T),
        _core.SplitCriteria(**criteria),
    )
    try:
        stats = _core.ildm(model, system, rates, effects, net._inputs, grid, demands, solver, filled)
    except IntegrationError as error:
        raise explained(net, error, finish(error._details[0], {})) from None
    result = finish(len(grid), stats | _in_force(criteria))
    _warn_of_rounding(result)
    return result


def simulate_reduced(
    net: Network,
    times: ArrayLike,
    *,
    method: Literal["modes", "species"] | None = None,
    fast_species: Names | None = None,
    outputs: Names | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    max_distance: float | None = None,
    min_gap: float | None = None,
    faster_than: float | None = None,
    drift: float = 1e-4,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> ReducedTrajectory:
    """Simulates a reduced model, and measures its error against the full one.

    With `method="modes"`, the default, the equations of the fast modes become algebraic. The split meets the demands
    of `ildm`, and is renewed when its age has moved the solution by `drift`, relative to each species' size.

    With `method="species"`, which `fast_species` implies, those of some independent species do. By default they
    are the ones that `ildm` finds fast at half of the `times`, and each is algebraic only while it is within
    `max_distance` of its quasi-steady state. Species that you name are algebraic from the start.
    """
    if method not in (None, "modes", "species") or (method == "modes" and fast_species is not None):
        raise ArgumentError(f"method must be 'species' or, without fast_species, 'modes'; not {method!r}.")
    criteria = _criteria(tolerance, relative_tolerance, max_distance, min_gap, faster_than)
    solver, grid = settings(rtol, atol, threads, max_steps, "exact"), time_grid(times)
    independent, system = _reduced_system(net)
    names, compiled = compiled_outputs(net, outputs)
    values, full_values = (allocate(times=len(grid), outputs=len(names)) for _ in range(2))
    fast: Labels | None = None
    if fast_species is not None:
        if (tolerance, relative_tolerance, min_gap, faster_than) != (None,) * 4:
            raise ArgumentError("With fast_species there is no split to choose: only max_distance applies.")
        fast = _independent_species(net, fast_species, independent)
        criteria = _criteria(math.inf, None, max_distance, None, None)
    elif method == "species":
        demands: dict[str, Any] = criteria
        modes = ildm(
            net,
            grid,
            arrays="fast_space",
            rtol=rtol,
            atol=atol,
            threads=threads,
            max_steps=max_steps,
            **demands,
        )
        fast = modes.fast_species((0, grid[-1]), share=0.5)
    dimensions = np.empty(len(grid))
    try:
        stats, fallback_times = _core.simulate_reduced(
            *(net._lowered.model, system, compiled, net._inputs, grid, _core.SplitCriteria(**criteria)),
            None if fast is None else [independent.index(name) for name in fast],
            *(positive("drift", drift), solver, values, full_values, dimensions),
        )
    except IntegrationError as error:
        raise explained(net, error) from None
    if fallback_times.size:
        warnings.warn(
            f"The reduced model fell back to more differential equations at t = {_listed_times(fallback_times)}: "
            "the algebraic ones had no stable solution there, or one that moved too fast to be followed.",
            KinsensWarning,
            stacklevel=2,
        )
    return ReducedTrajectory(
        times=grid,
        outputs=names,
        values=values,
        full_values=full_values,
        error=_relative_error(values, full_values, stats["largest_atol"]),
        n_slow=dimensions.astype(np.int64),
        rank=len(independent),
        fallback_times=fallback_times,
        method="modes" if fast is None else "species",
        fast_species=fast or (),
        stats=stats | _in_force(criteria),
        origin=net._origin(),
    )


def _warn_of_rounding(r: Modes) -> None:
    if (doubtful := r.condition > _ILL_CONDITIONED).any():
        warnings.warn(
            f"The split is ill-conditioned at t = {_listed_times(r.times[doubtful])}: slow and fast directions are "
            "nearly parallel, so the tables are unreliable there. Raise min_gap.",
            KinsensWarning,
            stacklevel=3,
        )
    # A rate that is lost in rounding matters only if it could act within the run.
    resolved = _RESOLVED * r.rounding
    if (
        doubtful := (resolved > np.abs(r.eigenvalues.real).T).any(axis=0) & (resolved * r.times[-1] > 1)
    ).any():
        warnings.warn(
            f"At t = {_listed_times(r.times[doubtful])} the rates span so many decades that rounding blurs time "
            f"scales above {1 / resolved[doubtful].max():.2g}. Slow the fastest reactions down, or eliminate them.",
            KinsensWarning,
            stacklevel=3,
        )


def _criteria(
    tolerance: float | None,
    relative_tolerance: float | None,
    max_distance: float | None,
    min_gap: float | None,
    faster_than: float | None,
) -> dict[str, float]:
    """Every demand on a split, with infinity, or a gap of 0, where there is none."""
    given = {
        "tolerance": tolerance,
        "relative_tolerance": relative_tolerance,
        "max_distance": max_distance,
        "min_gap": min_gap,
        "faster_than": faster_than,
    }
    criteria = (
        dict.fromkeys(given, math.inf) | {"min_gap": 0.0} | (_DEFAULT_CRITERIA if tolerance is None else {})
    )
    for name, value in given.items():
        if value is not None:
            off = 0 if name == "min_gap" else math.inf
            criteria[name] = (
                off if isinstance(value, numbers.Real) and value == off else positive(name, value)
            )
    return criteria


def _in_force(criteria: Mapping[str, float]) -> dict[str, float | None]:
    return {name: value if 0 < value < math.inf else None for name, value in criteria.items()}


def _reduced_system(net: Network) -> tuple[Labels, _core.Reduction]:
    require_network(net)
    independent, system = reduction(net)
    if len(independent) > _MAX_STATES:
        raise UnsupportedError(
            f"The network has {len(independent):,} independent species, and time-scale separation takes at most "
            f"{_MAX_STATES:,}. Analyse a part of it."
        )
    return independent, system


def _tables(arrays: Names | None) -> Labels:
    try:
        return chosen(arrays, "arrays", TABLES)
    except ArgumentError:
        raise ArgumentError(f"arrays takes some of {', '.join(TABLES)}, each once; not {arrays!r}.") from None


def _allocated(times: int, shapes: Mapping[str, list[int]]) -> dict[str, Floats]:
    """Arrays that share one block of memory, so that it is their sum that has to fit."""
    lengths = [math.prod(shape) for shape in shapes.values()]
    block = allocate("Ask for fewer times or arrays", times=times, numbers=sum(lengths)).ravel()
    parts = np.split(block, times * np.cumsum(lengths)[:-1])
    return {
        name: part.reshape(times, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def _independent_species(net: Network, names: Names, independent: Labels) -> Labels:
    for name in listed(names, "fast_species"):
        if name in net.species and name not in independent:
            raise ArgumentError(
                f"{name!r} has no equation of its own: it is fixed, or follows from a rule or a conservation law. "
                f"The independent species are {abridged(independent)}."
            )
    return chosen(names, "independent species", independent)


def _relative_error(values: Floats, full_values: Floats, atol: float) -> Floats:
    """An output that is always zero has no error if the reduced model keeps it within `atol`."""
    with np.errstate(all="ignore"):
        difference, peak = np.abs(values - full_values).max(axis=0), np.abs(full_values).max(axis=0)
        return np.where((peak == 0) & (difference <= atol), 0.0, difference / peak)


def _listed_times(times: Floats) -> str:
    return abridged([f"{time:.4g}" for time in times], 3)
