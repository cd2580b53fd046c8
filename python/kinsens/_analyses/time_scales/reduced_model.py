"""Models whose fast modes or species are algebraic, simulated beside the full one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kinsens import _core
from kinsens._analyses.response.result import Trajectory
from kinsens._analyses.time_scales.criteria import MAX_ERROR, Demands, in_force, listed_times, reduced_system
from kinsens._analyses.time_scales.ildm import ildm
from kinsens._analyses.time_scales.result import Counts
from kinsens._base.arguments import allocate, positive
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Labels, Names, abridged, chosen, listed
from kinsens._base.progress import rounds
from kinsens._base.terms import term
from kinsens._charts.draw import Axes
from kinsens._engine.changes import after_changes
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._errors import ArgumentError, UnsupportedError, warn
from kinsens._network import Network
from kinsens._results.fields import array

_DRIFT = 1e-4


class _BesideTheFullModel(Trajectory):
    """What both kinds of reduction share."""

    full_values: Floats = array("time", "output")

    @documented
    def plot(
        self, *, outputs: str | Sequence[str] | None = None, top: int | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draws outputs over time, each over a pale band that is the full model.

        Parameters
        ----------
        outputs : str or list of str, optional
            Names or glob patterns. By default the `top` that move furthest from their start.
        top : int, optional
            How many to draw. By default 8, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name is not among the outputs.

        Examples
        --------
        >>> ks.simulate_reduced(ks.examples.pathway(), [0, 1, 2]).plot().get_title()
        'reduced model (lines) and full model (bands)'
        """
        shown, _ = self._shown(outputs, top)
        ax = super().plot(outputs=outputs, top=top, ax=ax)
        for line, column in zip(list(ax.lines)[-len(shown) :], shown, strict=True):
            ax.plot(self.times, self.full_values[:, column], color=line.get_color(), alpha=0.25, linewidth=5)
        above_the_note = "\n" * bool(ax.get_title("right"))
        ax.set_title(f"reduced model (lines) and full model (bands){above_the_note}", fontsize="medium")
        return ax


class ReducedTrajectory(_BesideTheFullModel):
    """A reduced model's `Trajectory`, beside that of the full model, from `kinsens.simulate_reduced`.

    Attributes
    ----------
    full_values : ndarray
        The outputs of the full model, as [time, output].
    error : ndarray
        The largest difference at these times, over the output's largest magnitude in the full model, as [output].
    n_slow : ndarray
        The number of equations that were differential, as [time].
    rank : int
        That number in the full model.
    fallback_times : ndarray
        The times at which some algebraic equations had to be given up.
    method : str
        "modes" or "species".
    fast_species : tuple of str
        Those that the method "species" makes algebraic.

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
    ... )
    >>> r = ks.simulate_reduced(net, [1, 2], fast_species="B")
    >>> print(r.method, r.n_slow, r.rank)
    species [1 1] 2
    """

    error: Floats = array("output")
    n_slow: Counts = array("time")
    rank: int
    fallback_times: Floats = array("fallback")
    method: Literal["modes", "species"]
    fast_species: Labels

    _tabulated = ("values", "full_values", "n_slow")


@documented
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
    drift: float | None = None,
    max_error: float | None = None,
    start: Start = "initial",
    changes: Mapping[str, float] | None = None,
    progress: bool | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> ReducedTrajectory:
    """Simulates a model in which what is fast is algebraic, and measures its error against the full one.

    Parameters
    ----------
    method : {"modes", "species"}, optional
        Whether the equations of the fast modes become algebraic, the default, or those of some independent species,
        which `fast_species` implies.
    fast_species : str or list of str, optional
        Independent species that are algebraic from the start. By default those that `kinsens.ildm` finds fast at half
        of the `times`, each only while it is within `max_distance` of its quasi-steady state.
    tolerance, relative_tolerance, max_distance, min_gap, faster_than : float, optional
        The demands on the split, with the meanings and defaults of `kinsens.ildm`, but that any time scale may be fast.
        With `fast_species` only `max_distance` applies.
    drift : float, optional
        A split is renewed when its age has moved the solution by this much, relative to each species' size. By default
        1e-4, or a share of `max_error`.
    max_error : float, optional
        The demands are tightened until no output is further off than this share of its peak. By default 0.01, but
        none if a demand or `drift` is given, or the method is "species".
    progress : bool, optional
        Whether to show a bar. By default one appears in a terminal or a notebook if the work is long.

    Returns
    -------
    ReducedTrajectory
        With `values` and `full_values`, as [time, output], and the relative `error`, as [output].

    Raises
    ------
    ArgumentError
        If a name is unknown, a fast species is not independent, or an argument does not go with `fast_species`.
    UnsupportedError
        If there are more than 2,000 independent states, a stoichiometry varies, or the network has algebraic
        equations.
    IntegrationError
        If either run fails.

    Warns
    -----
    KinsensWarning
        If algebraic equations had to become differential again, and there is no `max_error`.

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
    ... )
    >>> r = ks.simulate_reduced(net, [1, 2])
    >>> assert (r.n_slow == 1).all() and r.error.max() < 0.01
    """
    if method not in (None, "modes", "species") or (method == "modes" and fast_species is not None):
        raise ArgumentError(
            f"{term('method')} must be 'species' or, without {term('fast_species')}, 'modes'; not {method!r}."
        )
    given = Demands(tolerance, relative_tolerance, max_distance, min_gap, faster_than)
    criteria = given.checked()
    if max_error is None:
        is_default = method != "species" and all(item is None for item in (*given, fast_species, drift))
        max_error = MAX_ERROR if is_default else math.inf
    elif not (np.isscalar(max_error) and max_error == math.inf):
        max_error = positive("max_error", max_error)
    if max_error < math.inf and min_gap is None:
        criteria["min_gap"] = 0.0  # the error is measured
    drift = positive("drift", drift) if drift is not None else _DRIFT if max_error == math.inf else math.inf
    options = Options(rtol, atol, threads, max_steps)
    experiment = Experiment(net, times, outputs, start=start, changes=changes)
    if net._compiled.layout.has_algebra:
        raise UnsupportedError(
            "The network has algebraic equations already. Simulate it as it is, or reduce it further with "
            f"{term('kinsens.reduce')}."
        )
    independent, system = reduced_system(after_changes(net, changes), experiment)
    grid, names = experiment.times, experiment.outputs
    values, full_values = (allocate(times=len(grid), outputs=len(names)) for _ in range(2))
    fast: Labels | None = None
    if fast_species is not None:
        if (tolerance, relative_tolerance, min_gap, faster_than) != (None,) * 4:
            raise ArgumentError(
                f"With {term('fast_species')} there is no split to choose: only {term('max_distance')} applies."
            )
        fast = _independent_species(net, fast_species, independent)
        criteria = Demands(math.inf, max_distance=max_distance).checked()
    elif method == "species":
        demands: dict[str, Any] = criteria
        modes = ildm(
            net, grid, arrays="fast_space", start=start, changes=changes, **options.arguments(), **demands
        )
        fast = modes.fast_species((0, grid[-1]), share=0.5)
    dimensions, error = np.empty(len(grid)), np.empty(len(names))
    with experiment.explaining(), rounds(grid[-1], progress) as show:
        stats, fallback_times = _core.simulate_reduced(
            *(experiment.core, system, _core.SplitCriteria(**criteria)),
            None if fast is None else [independent.index(name) for name in fast],
            *(drift, max_error, options.settings()),
            {"values": values, "full_values": full_values, "n_slow": dimensions, "error": error},
            show,
        )
    criteria |= {name: stats[name] for name in criteria.keys() & stats.keys()} | {"max_error": max_error}
    if fallback_times.size and max_error == math.inf:
        warn(
            f"The reduced model fell back to more differential equations at t = {listed_times(fallback_times)}: "
            "the algebraic ones had no stable solution there, or one that moved too fast to be followed."
        )
    return ReducedTrajectory(
        times=grid,
        outputs=names,
        values=values,
        full_values=full_values,
        error=error,
        n_slow=dimensions.astype(np.int64),
        rank=len(independent),
        fallback_times=fallback_times,
        method="modes" if fast is None else "species",
        fast_species=fast or (),
        stats=experiment.labelled(stats) | in_force(criteria),
        origin=net._origin(),
    )


def _independent_species(net: Network, names: Names, independent: Labels) -> Labels:
    for name in listed(names, "fast_species"):
        if name in net.species and name not in independent:
            raise ArgumentError(
                f"{name!r} has no equation of its own: it is fixed, or follows from a rule or a conservation law. "
                f"The independent species are {abridged(independent)}."
            )
    return chosen(names, "independent species", independent)
