"""The theorems of time-varying control analysis, as residuals along a trajectory."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._base.arguments import time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, covered, curves
from kinsens._charts.labels import time_label
from kinsens._charts.view import whole
from kinsens._compiler.structure import to_core
from kinsens._engine.directions import Directions
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import MAX_STEPS, RTOL, LinearSolver, Options
from kinsens._engine.perturbation import Perturbation, perturbed, pushed
from kinsens._engine.run import Arrays, run
from kinsens._errors import IntegrationError, UnsupportedError
from kinsens._model.description import TIME, Formula
from kinsens._network import Network, require_network
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

THEOREMS = ("summation", "connectivity", "control_matrix", "time_stretch")

# Rates of change magnify the error of a stiff model's state, so the run that gives them is very tight.
_REFERENCE_RTOL = 1e-13
_STEP = 1e-3  # of a time, for differences
# The shares of the run at which the sizes of the species and the rates are taken, whatever times are asked for.
_SURVEY = np.concatenate([np.linspace(0, 1, 65), np.geomspace(1e-8, 1, 49)])
_DECADES = np.array([0, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1])


class TheoremResiduals(Result):
    """How far the two sides of each theorem differ, from `kinsens.check_theorems`.

    A residual is the largest gap, over the species' amounts and the rates, relative to the size of its terms. It is
    None if the theorem does not apply, or its run fails.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    summation : ndarray or None
        That a push along the kernel K moves no species, and adds only itself to the fluxes. As [time].
    connectivity : ndarray or None
        That displacing the species acts like a push of the elasticities. As [time].
    control_matrix : ndarray or None
        That both hold at once. As [time].
    time_stretch : ndarray or None
        That speeding up all reactions alike only speeds up the clock. As [time].
    not_applicable : mapping of str to str
        The reason for each that is None, by its name.

    Examples
    --------
    >>> r = ks.check_theorems(ks.examples.phototransduction(), [0, 150])
    >>> r.time_stretch, r.not_applicable
    (None, {'time_stretch': 'a rate depends on the time itself'})
    """

    times: Floats = axis("time")
    summation: Floats | None = array("time")
    connectivity: Floats | None = array("time")
    control_matrix: Floats | None = array("time")
    time_stretch: Floats | None = array("time")
    not_applicable: Mapping[str, str]

    _tabulated = ("summation", "connectivity", "control_matrix", "time_stretch")

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draws the residuals over time, on a logarithmic scale. One of zero lies at the level of rounding.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Examples
        --------
        >>> ks.check_theorems(ks.examples.oscillator(), [0, 0.5, 1]).plot().get_ylabel()
        'relative residual'
        """
        residuals = self._residuals()
        # A logarithmic axis cannot show zero, so what is exact lies at the level of rounding.
        series = np.maximum(np.column_stack(list(residuals.values())), np.finfo(float).eps)
        labels = [theorem.replace("_", " ") for theorem in residuals]
        xlabel, hides = time_label(self.origin), covered(np.log(series))
        ax = curves(
            ax,
            self.times,
            series,
            labels,
            xlabel=xlabel,
            ylabel="relative residual",
            hides=hides,
            framing=whole,
        )
        ax.set_yscale("log")
        return ax

    def _residuals(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in THEOREMS if name not in self.not_applicable}

    def _summary(self) -> dict[str, str]:
        rows = super()._summary()
        del rows["not_applicable"]
        rows |= {name: f"at most {residual.max():.1e}" for name, residual in self._residuals().items()}
        return rows | {name: f"does not apply: {reason}" for name, reason in self.not_applicable.items()}


@documented
def check_theorems(
    net: Network,
    times: ArrayLike,
    *,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
    linear_solver: LinearSolver = "auto",
) -> TheoremResiduals:
    """Computes both sides of summation, connectivity, the control-matrix equation and the time-stretch sum.

    The first three hold for any elasticities, so only the last tests the accuracy of a run with these settings.

    Returns
    -------
    TheoremResiduals
        With a relative residual, as [time], for each theorem that applies, and the reason for each that does not.

    Raises
    ------
    UnsupportedError
        If no theorem applies, as when there is no reaction or a rate reads another.
    IntegrationError
        If the simulation fails, or the runs of every theorem that applies.

    Examples
    --------
    >>> r = ks.check_theorems(ks.examples.oscillator(), [0, 0.5, 1])
    >>> assert r.summation.max() < 1e-6 and r.time_stretch.max() < 1e-5
    """
    require_network(net)
    grid = time_grid(times)
    if not net.reactions:
        raise UnsupportedError("The theorems are about reactions, and this model has none.")
    check = _Check(net, grid, Options(rtol, atol, threads, max_steps, linear_solver))
    reasons = _obstacles(net, check.survey.stats)
    if len(reasons) == len(THEOREMS):
        raise UnsupportedError(
            f"No theorem applies to this model: {'; '.join(dict.fromkeys(reasons.values()))}."
        )
    residuals: dict[str, Floats | None] = dict.fromkeys(THEOREMS)
    for name in THEOREMS:
        try:
            residuals[name] = None if name in reasons else getattr(check, name)()
        except IntegrationError as error:
            # The advice to raise max_steps would be of no use, since these runs have a limit of their own.
            limited = error.cause == "step limit"
            reason = "its run failed " + (f"(it stalled at t = {error.time:g})" if limited else f"({error})")
            # The control matrix is made of the first two, and would only repeat their run.
            failed = (name,) if name == "time_stretch" else (name, "control_matrix")
            reasons = dict.fromkeys(failed, reason) | reasons
            if len(reasons) == len(THEOREMS):
                message = f"No theorem was checked. For the last, {reason}. A looser {term('rtol')} may help."
                raise IntegrationError(message, error.time) from None
    return TheoremResiduals(
        times=grid, **residuals, not_applicable=reasons, stats=check.stats, origin=net._origin()
    )


def _obstacles(net: Network, stats: Mapping[str, Any]) -> dict[str, str]:
    """Why each theorem that does not apply fails to, given the stats of a simulation."""
    compiled, ruled = net._compiled, net._description.rate_rules
    species = len(compiled.layout.reacting)
    reader = next(
        (name for name in ruled if min(compiled.reads(ruled[name]).states, default=species) < species), None
    )
    timed = compiled.model.rates_read_time or compiled.reads(*net.reactions).time
    jumps = compiled.model.rates_switch_with_state and stats["restarts"] > 0
    of_elasticities = ("connectivity", "control_matrix")
    found = [
        *_readers_of_rates(net),
        (_changing_stoichiometry(net), THEOREMS[:3]),
        (stats["events"] and "an event fires, and changes what no reaction does", THEOREMS[1:]),
        (compiled.layout.has_algebra and "algebraic equations tie the states together", of_elasticities),
        (reader and f"the rate rule for {reader!r} reads a species, but is no reaction", of_elasticities),
        (jumps and "a rate switches with the state, and the elasticities lack its jump", of_elasticities),
        (
            ruled and f"the rate rule for {next(iter(ruled))!r} does not speed up with the reactions",
            THEOREMS[3:],
        ),
        (timed and "a rate depends on the time itself", THEOREMS[3:]),
    ]
    reasons = {name: [why for why, blocked in found if why and name in blocked] for name in THEOREMS}
    return {name: str(whys[0]) for name, whys in reasons.items() if whys}


def _readers_of_rates(net: Network) -> Iterator[tuple[str, Sequence[str]]]:
    """A perturbation that reaches anything but its own reaction's column of N breaks the theorems.

    The time stretch survives a fast reaction whose law is a weighted sum of rates, since it keeps that sum's zeros.
    """
    compiled, model = perturbed(net, "additive")[0]._compiled, net._description
    perturbations, reactions = set(compiled.layout.perturbation_slots), set(net.reactions)

    def rates_in(*formulas: Formula) -> int:
        return len(perturbations.intersection(compiled.reads(*formulas).slots))

    def is_sum(law: Formula) -> bool:
        if not isinstance(law, tuple):
            return law in reactions
        parts = [part for part in law[1:] if rates_in(part)] if law[0] == "times" else law[1:]
        is_linear = law[0] in ("plus", "minus") or (law[0] == "times" and len(parts) == 1)
        return is_linear and all(map(is_sum, parts))

    for reaction, pushed_one in zip(model.reactions, compiled.description.reactions, strict=True):
        if rates_in(pushed_one.rate) > 1:
            blocked = THEOREMS[:3] if reaction.fast and is_sum(reaction.rate) else THEOREMS
            yield f"the rate of {reaction.id!r} reads that of another reaction", blocked
    others = [*model.rate_rules.values(), *model.algebraic_rules.values()]
    for event in model.events:
        others += [
            event.trigger,
            event.delay or 0.0,
            event.priority or 0.0,
            *dict(event.assignments).values(),
        ]
    if rates_in(*others):
        yield "a rate rule, an algebraic rule or an event reads a reaction's rate", THEOREMS


def _changing_stoichiometry(net: Network) -> str | None:
    try:
        _ = net.structure.stoichiometry
    except UnsupportedError:
        return "the stoichiometry changes over time"
    return None


def _residual(gaps: Floats, sizes: Floats) -> Floats:
    """The largest of gaps[time, row] / sizes[row] at each time."""
    return np.asarray((gaps / np.where(sizes > 0, sizes, np.finfo(float).tiny)).max(axis=1, initial=0.0))


def _largest(matrices: Floats) -> Floats:
    """The largest magnitude in each row of matrices[time, row, column]."""
    return np.array([np.abs(matrix).max(axis=1, initial=0.0) for matrix in matrices])


class _Check:
    """Each side of a theorem has a run of its own. The rows are the species' amounts, and then the rates."""

    def __init__(self, net: Network, times: Floats, options: Options) -> None:
        self._net = net
        self._times = times
        self._species = net._compiled.layout.reacting
        self._rows: list[Formula] = [*(("amount", name) for name in self._species), *net.reactions]
        try:
            moments = np.sort(np.append(times, _SURVEY * times[-1]))
            self.survey = self._run(net, Directions(), options, moments)
        except IntegrationError as error:
            error.partial = None  # a simulation is no partial result
            raise
        self.stats = self.survey.stats
        # A run with columns has stalled if it needs far more steps than a plain one.
        self._options = options.limited_to(20 * self.stats["steps"] + 10_000)
        self._reference = Options(
            min(options.rtol, _REFERENCE_RTOL), None, options.threads, options.max_steps, "exact"
        )

    def summation(self) -> Floats:
        """C^s K = 0 and C^J K = K, with the matrices of additive coefficients."""
        return _residual(*self._summed)

    def connectivity(self) -> Floats:
        """The operator on -eps L is L (I - Phi) for the species, and -eps L Phi for the rates."""
        return self._operator[1]

    def control_matrix(self) -> Floats:
        """The same beside the operator on K, which is 0 for the species and K for the rates."""
        on_kernel, connectivity = self._operator
        return np.maximum(connectivity, _residual(on_kernel, self._summed[1]))

    def time_stretch(self) -> Floats:
        """Speeding up every reaction speeds up time: relative coefficients sum to t ds/dt, or v + t dv/dt."""
        control = self._control("relative")
        terms = np.array([np.abs(matrix).sum(axis=1) for matrix in control])
        sizes = terms.max(axis=0) + np.abs(self.survey.values).max(axis=0)
        gaps = np.abs(control.sum(axis=2) - self._stretched()).min(axis=0)
        return _residual(gaps, self._with_neighbours(sizes))

    def _with_neighbours(self, sizes: Floats) -> Floats:
        """The flux of a fast reaction is what is left of those at its species, so it has their rounding."""
        net, count = self._net, len(self._species)
        at_species: dict[str, float] = collections.defaultdict(float)
        for reaction, size in zip(net._description.reactions, sizes[count:], strict=True):
            for name, _ in reaction.stoichiometry:
                at_species[name] = max(at_species[name], size)
        for row, reaction in enumerate(net._description.reactions, count):
            if reaction.id in net._compiled.layout.fast:
                sizes[row] = max(at_species[name] for name, _ in reaction.stoichiometry)
        return sizes

    def _stretched(self) -> Floats:
        """Two estimates [estimate, time, row] of the right side: by the chain rule, and by differences in time.

        The first multiplies the state's error by the square of a fast rate constant, and the second is of low order.
        """
        changes = self._net._compiled.layout.changes
        formulas: list[Formula] = [
            *(("times", TIME, ("plus", *changes.get(name, ()))) for name in self._species),
            *(("plus", name, ("times", TIME, ("rateOf", name))) for name in self._net.reactions),
            *self._rows,
        ]
        moments, places = np.unique(np.outer(1 - _STEP * np.arange(3), self._times), return_inverse=True)
        values = self._run(self._net, Directions(), self._reference, moments, formulas).values
        (exact, _, _), (now, before, earlier) = np.split(values[places.reshape(3, -1)], 2, axis=2)
        for at, row in np.argwhere(~np.isfinite(exact))[:1]:
            name, time = (*self._species, *self._net.reactions)[row], float(self._times[at])
            raise IntegrationError(f"At t = {time:g}, {name!r} has no derivative in time.", time)
        differences = (3 * now - 4 * before + earlier) / (2 * _STEP)
        differences[:, len(self._species) :] += now[:, len(self._species) :]
        return np.array([exact, differences])

    @functools.cached_property
    def _operator(self) -> tuple[Floats, Floats]:
        """The gaps[time, row] of the operator on K, and the residual of that on -eps L."""
        net, count = self._net, len(self._species)
        kernel, link = net.structure.kernel, net.structure.link
        on_fluxes: list[dict[str, Formula]] = [{} for _ in range(kernel.shape[1])]
        for (row, column), value in kernel.todok().items():
            on_fluxes[column][net.reactions[row]] = float(value)
        pushes = {str(k): column for k, column in enumerate([*on_fluxes, *self._minus_elasticities()])}
        operated = self._run(*pushed(net, pushes, {}), self._options, self._times).coefficients
        displaced = Directions(net.structure.independent, states=to_core(link.T), displaced_at=0.0)
        # A rate's terms may be over before the first of the times.
        moments = np.union1d(self._times, _DECADES * self._times[-1])
        carried = self._run(net, displaced, self._options, moments).coefficients
        on_kernel, on_slopes = np.split(operated, [len(on_fluxes)], axis=2)
        sizes = np.maximum(_largest(carried).max(axis=0), _largest(on_slopes).max(axis=0))
        on_kernel[:, count:] -= kernel.toarray()
        on_slopes[:, :count] -= link.toarray()
        on_slopes += carried[np.searchsorted(moments, self._times)]
        return _largest(on_kernel), _residual(_largest(on_slopes), sizes)

    @functools.cached_property
    def _summed(self) -> tuple[Floats, Floats]:
        """The gaps[time, row] of summation, and the sizes[row] of its terms."""
        control, kernel = self._control("additive"), self._net.structure.kernel
        gaps, dense = np.zeros(control.shape[:2]), kernel.toarray()
        for gap, matrix in zip(gaps, control, strict=True):
            product = matrix @ kernel
            product[len(self._species) :] -= dense
            gap[:] = np.abs(product).max(axis=1, initial=0.0)
        return gaps, _largest(control).max(axis=0) * np.abs(dense).max(initial=0.0)

    def _control(self, perturbation: Perturbation) -> Floats:
        arrays = self._run(*perturbed(self._net, perturbation), self._options, self._times)
        self.stats = arrays.stats
        return arrays.coefficients

    def _minus_elasticities(self) -> list[dict[str, Formula]]:
        """The columns of -eps L, as formulas."""
        link = self._net.structure.link
        terms: list[dict[str, list[Formula]]] = [{} for _ in range(link.shape[1])]
        for reaction in self._net.reactions:
            for row in self._net._compiled.reads(reaction).states:
                for k in range(*link.indptr[row : row + 2]) if row < len(self._species) else ():
                    slope = ("times", -float(link.data[k]), ("elasticity", reaction, self._species[row]))
                    terms[link.indices[k]].setdefault(reaction, []).append(slope)
        return [{reaction: ("plus", *parts) for reaction, parts in column.items()} for column in terms]

    def _run(
        self,
        net: Network,
        directions: Directions,
        options: Options,
        times: Floats,
        formulas: Sequence[Formula] = (),
    ) -> Arrays:
        """The `formulas` are by default the rows, and otherwise several sets with one for each row."""
        formulas = formulas or self._rows
        names = (*self._species, *net.reactions) * (len(formulas) // len(self._rows))
        outputs = net._compiled.compile(formulas, names, net._inputs)
        return run(Experiment(net, times, outputs, directions), options, lambda arrays: arrays)
