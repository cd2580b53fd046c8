"""The fundamental matrix: how a displacement of the state at one time is carried to later ones."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from kinsens import _core
from kinsens._base.arguments import moment, time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats, Labels
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, state_curves
from kinsens._charts.labels import about, at_time
from kinsens._charts.select import most
from kinsens._compiler.lowering import sparse_rows
from kinsens._engine.directions import Directions
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.run import Arrays, run, warn_of_ties
from kinsens._errors import ArgumentError, UnsupportedError
from kinsens._network import Network, require_network
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_CURVES = 8


class FundamentalMatrix(Result):
    """What becomes of a displacement of the state, from `kinsens.fundamental_matrix`. `r["S2", "S1"]` is one series.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    independent : tuple of str
        The states: the independent species, and then the variables of rate rules.
    matrices : ndarray
        The derivative of state i at a time by state j at `since`, as [time, i, j], unscaled and in their own units.
    since : float
        The time of the displacement.

    Examples
    --------
    >>> r = ks.fundamental_matrix(ks.examples.pathway(), [0, 1, 2])
    >>> r.independent, r.matrices.shape
    (('S1', 'S2'), (3, 2, 2))
    """

    times: Floats = axis("time")
    independent: Labels = axis("state")
    matrices: Floats = array("time", "state", "state")
    since: float

    _tabulated = ("matrices", "since")

    def __getitem__(self, key: tuple[str, str]) -> Floats:
        return self.matrices[
            :, *self._positions(key, self.independent, self.independent, ("independent states",) * 2)
        ]

    def plot(
        self,
        *,
        displaced: str | None = None,
        states: str | Sequence[str] | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws one column over time: what becomes of a displacement of one state.

        Parameters
        ----------
        displaced : str, optional
            That state. By default the first.
        states : str or list of str, optional
            Names or glob patterns. By default the `top` that respond most.
        top : int, optional
            How many to draw. By default 8, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name is not among the independent states, or there are none.

        Examples
        --------
        >>> r = ks.fundamental_matrix(ks.examples.pathway(), np.linspace(0, 2, 21))
        >>> r.plot(displaced="S2").get_ylabel()
        'response to S2 at t = 0'
        """
        if not self.independent:
            raise ArgumentError("There are no independent states to plot.")
        column = 0 if displaced is None else self._position(displaced, self.independent, "independent states")
        label = about("response to", self.origin, self.independent[column], at_time(self.origin, self.since))
        series = self.matrices[:, :, column]
        return state_curves(
            ax, self.origin, self.times, series, self.independent, label, most(top, states, _CURVES), states
        )


@documented
def fundamental_matrix(
    net: Network,
    times: ArrayLike,
    *,
    since: float = 0.0,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> FundamentalMatrix:
    """Computes Φ(t, since), which carries a small displacement of the state along the trajectory.

    A displacement keeps the conserved totals: the dependent species make up for it.

    Parameters
    ----------
    times : array_like
        The times to report, which never decrease, from `since` on. The trajectory starts at 0 in any case.
    since : float, optional
        The time of the displacement, which comes after any event then.

    Returns
    -------
    FundamentalMatrix
        With unscaled `matrices`, as [time, i, j], which are the identity at `since`.

    Raises
    ------
    ArgumentError
        If a time comes before `since`.
    UnsupportedError
        If a compartment's size follows the amounts so that the concentrations do not determine the state.
    IntegrationError
        If the run fails. Its `partial` is the result up to there.

    Warns
    -----
    KinsensWarning
        If a derivative is NaN because a switch is exactly on its threshold.

    Examples
    --------
    >>> decay = ks.Network.from_reactions({"loss": ("A ->", "A")}, species={"A": 1.0})
    >>> assert np.allclose(ks.fundamental_matrix(decay, [1, 3], since=1)["A", "A"], np.exp([0, -2]))
    """
    require_network(net)
    grid = time_grid(times)
    since = moment("since", since)
    if grid[0] < since:
        raise ArgumentError(
            f"times holds {grid[0]:g}, which is before since = {since:g}. Leave out such times."
        )
    names, link = _coordinates(net)
    directions = Directions(names, states=link.transposed(), displaced_at=since)
    experiment = Experiment(net, np.append(since, grid), names, directions)
    options = Options(rtol, atol, threads, max_steps, linear_solver)
    sizes = _volumes(net, names, since, options) if net._compiled.layout.has_algebra else None

    def finish(arrays: Arrays) -> FundamentalMatrix:
        return FundamentalMatrix(
            times=arrays.times[1:],
            independent=names,
            matrices=_in_own_units(arrays.coefficients) if sizes is None else arrays.coefficients[1:] * sizes,
            since=since,
            stats=arrays.stats,
            origin=net._origin(),
        )

    result = run(experiment, options, finish)
    warn_of_ties(result.stats)
    return result


def _coordinates(net: Network) -> tuple[Labels, _core.SparseMatrix]:
    """The independent states and L. Where the stoichiometry changes over time, every state is independent."""
    try:
        return net.structure._independent_states, net.structure._reduction.link
    except UnsupportedError:
        names = net._compiled.layout.states
        return names, sparse_rows([{row: 1.0} for row in range(len(names))], len(names))


def _volumes(net: Network, names: Labels, time: float, options: Options) -> Floats:
    """The amount in a unit of each state. Algebraic equations undo a part of a displacement at once, and so hide it."""
    compiled = net._compiled
    units = [compiled.layout.unit(name) for name in names]
    if compiled.reads(*units).states:
        raise UnsupportedError(
            "The model has algebraic equations, and a compartment whose size follows the state. "
            f"Use {term('kinsens.response')}, with initial values as {term('wrt')}."
        )
    outputs = compiled.compile(units, names, net._inputs)
    return run(Experiment(net, [time], outputs), options, lambda arrays: np.asarray(arrays.values[0]))


def _in_own_units(columns: Floats) -> Floats:
    """From displacements of amounts to those of the states in their own units. The first matrix relates the two.

    It is diagonal, but for the dilution by a compartment whose size is a state or follows one.
    """
    matrices = columns[1:]
    if not matrices.size:
        return matrices
    units = np.diag(columns[0])
    if np.count_nonzero(columns[0]) == np.count_nonzero(units) == len(units):
        matrices /= units
    elif np.linalg.slogdet(columns[0])[0] == 0:
        raise UnsupportedError(
            "A compartment's size follows the amounts so that the concentrations do not determine the state. "
            f"Use {term('kinsens.response')}, with amount(S) as outputs."
        )
    else:
        matrices[:] = matrices @ np.linalg.inv(columns[0])
    return matrices
