"""The result of time-scale separation: the modes along a trajectory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from kinsens._base.arguments import number, one_of
from kinsens._base.labels import Floats, Labels
from kinsens._base.terms import term
from kinsens._charts.draw import COLORS, Axes, axes, heatmap, legend
from kinsens._charts.influence import mean_sizes
from kinsens._charts.labels import at_time, names, time_label
from kinsens._charts.refusals import require_kind, require_values
from kinsens._charts.select import heights, leading, most, nearest_time, share
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis, own_fields
from kinsens._results.result import Result

if TYPE_CHECKING:
    import pandas as pd

When: TypeAlias = float | tuple[float, float] | None
Counts: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

_ROWS = 25
_LEAST_POINTER = 0.1


class Modes(Result):
    """The modes of the Jacobian along a trajectory, and their split into slow and fast ones, from `kinsens.ildm`.

    The arrays from `species_in_modes` on are the *tables*, each None if it was not asked for. All but the pointers
    are in percent. A pointer near 1 means that this species or reaction accounts for a whole fast mode.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    species : tuple of str
        Those that reactions change, and then the variables of rate rules.
    independent, reactions : tuple of str
        The independent ones among `species`, and the reactions.
    modes : ndarray
        The numbers of the modes, from 0 for the slowest.
    values, relaxed : ndarray
        The state in its own units, and the state once the fast modes have died out, as [time, species].
    eigenvalues, time_scales : ndarray
        λ and -1 / Re λ, as [time, mode]. A time scale is negative for a mode that grows, and infinite where Re λ is
        zero within rounding.
    rounding : ndarray
        The rounding error of a well-conditioned λ, as [time].
    n_slow : ndarray
        The number of slow modes, as [time].
    limited_by : tuple of str
        Why the next mode is not fast, for each time: "tolerance", "max_distance", "min_gap" or "faster_than" for a
        demand that fails, or "relaxation", "no decay", "equal rates", "conditioning" or "last mode".
    gap : ndarray
        The shortest slow time scale, in magnitude, over the longest fast one, as [time]. NaN if no mode is fast.
    condition : ndarray
        How much the split magnifies errors, as [time].
    error, relative_error : ndarray
        How far relaxing throws the slow modes off, as [time].
    distance, relative_distance : ndarray
        The largest difference between `values` and `relaxed`, as [time].
    reaction_time_scales, species_time_scales : ndarray or None
        The time in which a reaction would reach equilibrium if no other ran, as [time, reaction], and in which a
        species would settle if no other moved, as [time, species]. Infinite for what does not restrain itself. None if
        they were not recorded.
    species_in_modes : ndarray or None
        Which species make up a mode, as [time, mode, independent].
    modes_in_species : ndarray or None
        Which modes move a species, as [time, independent, mode].
    reactions_in_modes : ndarray or None
        Which reactions drive a mode, as [time, mode, reaction].
    modes_in_reactions : ndarray or None
        Which modes a reaction drives, as [time, reaction, mode].
    slow_space, fast_space : ndarray or None
        A species' part in all slow, or all fast, modes, as [time, independent].
    reactions_slow_space, reactions_fast_space : ndarray or None
        The same for a reaction, as [time, reaction].
    fast_species_pointer : ndarray or None
        The fast modes shared out among the species, as [time, species].
    fast_reaction_pointer : ndarray or None
        The same among the reactions, as [time, reaction].

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
    ... )
    >>> r = ks.ildm(net, [1])
    >>> print(r.time_scales.round(6), r.n_slow)
    [[1.    0.001]] [1]
    """

    times: Floats = axis("time")
    species: Labels = axis("species")
    independent: Labels = axis("independent")
    reactions: Labels = axis("reaction")
    modes: Counts = axis("mode")
    values: Floats = array("time", "species")
    eigenvalues: np.ndarray[Any, np.dtype[np.complex128]] = array("time", "mode")
    time_scales: Floats = array("time", "mode")
    rounding: Floats = array("time")
    n_slow: Counts = array("time")
    limited_by: Labels = array("time")
    gap: Floats = array("time")
    condition: Floats = array("time")
    error: Floats = array("time")
    relative_error: Floats = array("time")
    distance: Floats = array("time")
    relative_distance: Floats = array("time")
    relaxed: Floats = array("time", "species")
    reaction_time_scales: Floats | None = array("time", "reaction", default=None)
    species_time_scales: Floats | None = array("time", "species", default=None)
    species_in_modes: Floats | None = array("time", "mode", "independent", default=None)
    modes_in_species: Floats | None = array("time", "independent", "mode", default=None)
    reactions_in_modes: Floats | None = array("time", "mode", "reaction", default=None)
    modes_in_reactions: Floats | None = array("time", "reaction", "mode", default=None)
    slow_space: Floats | None = array("time", "independent", default=None)
    fast_space: Floats | None = array("time", "independent", default=None)
    reactions_slow_space: Floats | None = array("time", "reaction", default=None)
    reactions_fast_space: Floats | None = array("time", "reaction", default=None)
    fast_species_pointer: Floats | None = array("time", "species", default=None)
    fast_reaction_pointer: Floats | None = array("time", "reaction", default=None)

    _tabulated = ("n_slow", "gap", "relative_distance", "relative_error", "limited_by")

    def fast_species(self, when: When = None, *, share: float = 1.0) -> Labels:
        """The independent species with the largest `fast_space`, one for each fast mode.

        Parameters
        ----------
        when : float or (float, float), optional
            A time, of which the nearest computed one is taken, or `(start, end)`. By default the last time.
        share : float, optional
            The share of an interval's computed times at which one has to be fast. By default all of them.

        Returns
        -------
        tuple of str
            Those that are fast most often first, and among them the largest.

        Raises
        ------
        ArgumentError
            If `fast_space` was not computed, or `when` lies outside the computed times.

        Examples
        --------
        >>> net = ks.Network.from_reactions(
        ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
        ... )
        >>> ks.ildm(net, [0.5, 1]).fast_species((0.5, 1))
        ('B',)
        """
        rows = self._rows(when)
        scores = self._required("fast_space")[rows]
        ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        fast = ranks < len(self.modes) - self.n_slow[rows, None]
        return _ranked(self.independent, scores, fast, share)

    def fast_reactions(
        self, when: When = None, *, share: float = 1.0, threshold: float | None = None
    ) -> Labels:
        """The reactions with the largest `fast_reaction_pointer`, which make up 90% of the fast modes.

        Parameters
        ----------
        when : float or (float, float), optional
            A time, of which the nearest computed one is taken, or `(start, end)`. By default the last time.
        share : float, optional
            The share of an interval's computed times at which one has to be fast. By default all of them.
        threshold : float, optional
            Gives instead all whose pointer reaches this. Each fast mode has 1 to share out. By default one below 0.1
            never counts.

        Returns
        -------
        tuple of str
            Those that are fast most often first, and among them the largest.

        Raises
        ------
        ArgumentError
            If `fast_reaction_pointer` was not computed, or `when` lies outside the computed times.

        Examples
        --------
        >>> net = ks.Network.from_reactions(
        ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
        ... )
        >>> ks.ildm(net, [0.5, 1]).fast_reactions()
        ('loss',)
        """
        rows = self._rows(when)
        scores = self._required("fast_reaction_pointer")[rows]
        if threshold is None:
            order = np.argsort(-scores, axis=1, kind="stable")
            before = np.take_along_axis(scores, order, 1).cumsum(axis=1)
            before = np.take_along_axis(before, np.argsort(order, axis=1), 1) - scores
            is_needed = before < (1 - _LEAST_POINTER) * (len(self.modes) - self.n_slow[rows, None])
            fast = is_needed & (scores >= _LEAST_POINTER)
        else:
            fast = scores >= number("threshold", threshold, "a positive number", lambda x: x > 0)
        return _ranked(self.reactions, scores, fast, share)

    def ranking(self, of: Literal["reactions", "species"] = "reactions", when: When = None) -> pd.DataFrame:
        """A table of each reaction's or each species' own time scale, the fastest first.

        Parameters
        ----------
        of : {"reactions", "species"}, optional
            Whose. By default the reactions'.
        when : float or (float, float), optional
            A time, of which the nearest computed one is taken, or `(start, end)`. By default all times.

        Returns
        -------
        pandas.DataFrame
            A row for each id. "time_scale" is the median over those times, between "shortest" and "longest".

        Raises
        ------
        ArgumentError
            If `of` is unknown, `when` lies outside the computed times, or the result has no such time scales.

        Examples
        --------
        >>> net = ks.Network.from_reactions(
        ...     {"feed": ("A -> B", "A"), "loss": ("B ->", "1000 * B")}, species={"A": 1.0, "B": 0.0}
        ... )
        >>> ks.ildm(net, [0.5, 1]).ranking()["time_scale"].to_dict()
        {'loss': 0.001, 'feed': 1.0}
        """
        import pandas as pd

        one_of("of", of, ("reactions", "species"))
        scales = self.reaction_time_scales if of == "reactions" else self.species_time_scales
        if scales is None:
            raise ArgumentError("This result has no time scales of reactions and species. Compute it again.")
        ordered = np.sort(scales if when is None else scales[self._rows(when)], axis=0)
        columns = {"time_scale": ordered[len(ordered) // 2], "shortest": ordered[0], "longest": ordered[-1]}
        index = pd.Index(getattr(self, of), name="reaction" if of == "reactions" else of)
        return pd.DataFrame(columns, index).sort_values("time_scale", kind="stable")

    def plot(
        self,
        kind: str = "time_scales",
        *,
        time: float | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the time scales with the split marked, or a heat map of one table.

        Parameters
        ----------
        kind : str, optional
            "time_scales", the default, or the name of a table. A vector is drawn over time, and a matrix at one time.
        time : float, optional
            Only for a matrix, which is drawn at the nearest computed time. By default the last.
        top : int, optional
            How many species or reactions a heat map shows, of those with the largest entries. By default 25.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If the table is unknown or was not computed, an argument does not apply to it, or there are no modes of
            the kind that it is about.

        Examples
        --------
        >>> ks.ildm(ks.examples.oscillator(), np.linspace(0, 2, 21)).plot().get_ylabel()
        'time scale'
        """
        tables = {name: ["top", "time"] if "mode" in sides else ["top"] for name, sides in TABLES.items()}
        require_kind(kind, {"time_scales": [], **tables}, time=time, top=top)
        if len(self.modes) == 0:
            raise ArgumentError("Nothing in the model changes, so there are no modes to plot.")
        return _spectrum(self, ax) if kind == "time_scales" else _draw_table(self, kind, time, top, ax)

    def _required(self, name: str) -> Floats:
        table: Floats | None = getattr(self, name)
        if table is None:
            raise ArgumentError(
                f"This result has no {name}. Add {name!r} to {term('the arrays of kinsens.ildm')}."
            )
        return table

    def _rows(self, when: When) -> Counts:
        times = self.times
        if when is None:
            return np.arange(len(times))[-1:]
        given = when if isinstance(when, Sequence | np.ndarray) and len(when) in (1, 2) else [when]
        bounds = [number("when", bound, "a time or a pair (start, end)", lambda _: True) for bound in given]
        rows = np.flatnonzero((times >= bounds[0]) & (times <= bounds[-1]))
        if len(bounds) == 1 and (times <= bounds[0]).any() and (times >= bounds[0]).any():
            rows = np.argmin(np.abs(times - bounds[0]), keepdims=True)
        if rows.size == 0:
            raise ArgumentError(
                f"There is no computed time at {when!r}. Choose one within this result's times."
            )
        return rows


# The arrays over time, with their dimensions after the time; and those of them that can be left out.
ARRAYS = {
    field.name: field.metadata["dimensions"][1:]
    for field in own_fields(Modes)
    if "axis" not in field.metadata
}
TABLES = {
    field.name: ARRAYS[field.name]
    for field in own_fields(Modes)
    if field.default is None and not field.name.endswith("time_scales")
}


def _ranked(names: Labels, scores: Floats, fast: Flags, share: float) -> Labels:
    share = number("share", share, "above 0 and at most 1", lambda x: 0 < x <= 1)
    if fast.size == 0:
        return ()
    often = fast.mean(axis=0)
    return tuple(names[i] for i in np.lexsort((-scores.mean(axis=0), -often)) if often[i] >= share)


def _spectrum(r: Modes, ax: Axes | None) -> Axes:
    scales = np.where(np.isfinite(r.time_scales), np.abs(r.time_scales), np.nan)
    require_values(scales, why="no mode grows or decays at these times")
    ax, times = axes(ax), np.broadcast_to(r.times[:, None], scales.shape)
    fast = r.modes >= r.n_slow[:, None]
    growing = r.time_scales < 0
    groups = {"slow": ~fast & ~growing, "fast": fast, "growing": growing}
    for (label, members), color in zip(groups.items(), COLORS, strict=False):
        if members.any():
            dense = scales.size > 5000
            ax.plot(times[members], scales[members], ".", ms=4, color=color, label=label, rasterized=dense)
    # The gap reaches from the slowest fast mode to the fastest slow one, or off the chart if none decays.
    if fast.any():
        lower = np.fmax.reduce(np.where(fast, scales, np.nan), axis=1)
        upper = np.fmin(lower * r.gap, 10 * np.nanmax(scales))
        ax.fill_between(r.times, lower, upper, color=COLORS[-1], alpha=0.25, lw=0, label="gap")
    ax.set_yscale("log")
    ax.set(xlabel=time_label(r.origin), ylabel=time_label(r.origin, "time scale"))
    return legend(ax)


def _draw_table(r: Modes, kind: str, time: float | None, top: int | None, ax: Axes | None) -> Axes:
    table, dimensions = r._required(kind), TABLES[kind]
    [dimension] = set(dimensions) - {"mode"}
    ids = {"species": r.species, "independent": r.independent, "reaction": r.reactions}[dimension]
    moment = nearest_time(r.times, time)
    is_matrix = "mode" in dimensions
    if is_matrix:
        table = table[moment] if dimensions[0] == "mode" else table[moment].T
    else:
        speed = "fast" if "fast" in kind else "slow"
        counts = len(r.modes) - r.n_slow if speed == "fast" else r.n_slow
        advice = "Plot the time scales, to see where they are split."
        require_values(table[counts > 0], advice, f"no mode is {speed} at any of these times")
    sizes, what = (
        heights(table) if is_matrix else mean_sizes(r.times, table),
        "reaction" if dimension == "reaction" else "species",
    )
    shown = sorted(
        leading(ids, None, sizes, most(top, None, _ROWS), "reactions" if what == "reaction" else what)
    )
    is_pointer = kind.endswith("pointer")
    by_mode = f"mode {at_time(r.origin, r.times[moment])}, slowest first"
    ax = heatmap(
        ax,
        range(len(r.modes)) if is_matrix else r.times,
        table[:, shown],
        names(r.origin, [ids[i] for i in shown]),
        xlabel=by_mode if is_matrix else time_label(r.origin),
        ylabel=what,
        colorbar=kind.replace("_", " ") + ("" if is_pointer else " (%)"),
        note=share(shown, sizes),
        signed=is_pointer,
    )
    if is_matrix and r.n_slow[moment] < len(r.modes):
        ax.axvline(r.n_slow[moment] - 0.5, color=COLORS[1], linewidth=2)
    return ax
