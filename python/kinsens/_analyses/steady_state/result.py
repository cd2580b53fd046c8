"""A steady state, and the classical coefficients of metabolic control analysis."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.elasticities import elasticities
from kinsens._analyses.response.result import Kind, Response
from kinsens._analyses.steady_state.coefficients import Coefficients
from kinsens._analyses.steady_state.equilibrium import Equilibrium, steady_experiment
from kinsens._analyses.steady_state.relaxation import by_exponential, by_integration
from kinsens._base.arguments import time_grid
from kinsens._base.labels import Floats, Labels, Names, position
from kinsens._base.terms import term
from kinsens._charts.draw import COLORS, Axes, axes, bars
from kinsens._charts.labels import are_fluxes, with_unit, with_units
from kinsens._charts.refusals import require_kind
from kinsens._charts.select import choose, heights, most, share
from kinsens._compiler.lowering import sparse_rows
from kinsens._compiler.names import quantity, wrt_names
from kinsens._engine.directions import NO_COLUMNS, Directions
from kinsens._engine.options import Options
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._engine.run import warn_of_ties
from kinsens._errors import ArgumentError
from kinsens._network import Network
from kinsens._results.fields import array, axis, unsaved
from kinsens._results.result import Result

_BARS = 25


class SteadyState(Result):
    """A state at which nothing changes, from `kinsens.steady_state`. `s["S2"]` is an output or a flux.

    Attributes
    ----------
    outputs, reactions : tuple of str
        The names of the outputs, and of all reactions.
    values : ndarray
        The outputs, as [output].
    resolution : ndarray or None
        The size up to which a value is short of three digits, as [output]. None if it was not recorded.
    fluxes : ndarray
        The rates, as [reaction].
    laws : tuple of str
        The conservation laws, each named after its dependent species, as `total(S)`.
    totals : ndarray
        The conserved amounts, as [law].
    independent : tuple of str
        The independent species, and then the variables of rate rules.
    jacobian : ndarray or None
        The reduced Jacobian, as [independent, independent], in their own units. None without eigenvalues.
    eigenvalues : ndarray or None
        Its complex eigenvalues, as [mode], the largest real part first. None if they were not computed.
    stable : bool or None
        Whether every mode decays, but for those with the eigenvalue zero. None without eigenvalues.
    reached : bool or None
        Whether the trajectory from the initial values arrives here. None if it was not followed.

    Examples
    --------
    >>> s = ks.steady_state(ks.examples.pathway())
    >>> round(s["S2"], 6), round(s["J1"], 6), s.stable
    (2.0, 4.0, True)
    """

    outputs: Labels = axis("output")
    values: Floats = array("output")
    resolution: Floats | None = array("output", default=None)
    reactions: Labels = axis("reaction")
    fluxes: Floats = array("reaction")
    laws: Labels = axis("law")
    totals: Floats = array("law")
    independent: Labels = axis("independent")
    jacobian: Floats | None = array("independent", "independent")
    eigenvalues: np.ndarray[Any, np.dtype[np.complex128]] | None = array("mode")
    stable: bool | None
    reached: bool | None
    _network: Network | None = unsaved()  # with its clock stopped, if that was asked for
    _state: Floats | None = unsaved()  # in the core's units
    _rest: dict[str, Any] | None = unsaved()  # what else the core knows of it
    _threads: int | None = unsaved()

    _tabulated = ("values", "fluxes", "totals", "eigenvalues")

    def __getitem__(self, name: str) -> float:
        index = self._position(name, self.outputs + self.reactions, "outputs and reactions")
        return float(np.concatenate([self.values, self.fluxes])[index])

    def response(self, *, wrt: Names | None = None, outputs: Names | None = None) -> Coefficients:
        """Computes the derivatives of the steady state by parameters, initial values and totals.

        Parameters
        ----------
        wrt : str or list of str, optional
            As in `kinsens.response`, where an initial value acts only through the totals; or names in `laws`. By
            default the network's `parameters`.
        outputs : str or list of str, optional
            Ids, glob patterns or formulas, as in `kinsens.simulate`. By default those of this result.

        Returns
        -------
        Coefficients
            With unscaled `coefficients`, as [output, wrt].

        Raises
        ------
        ArgumentError
            If a name is unknown, or the result is from a file and has no model.

        Warns
        -----
        KinsensWarning
            If a derivative is NaN, because it does not settle or a switch is exactly on its threshold.

        Examples
        --------
        >>> c = ks.steady_state(ks.examples.pathway()).response(wrt="k2")  # S2 = v0 / k2
        >>> round(c.scaled()["S2", "k2"], 6)
        -1.0
        """
        net = self._equilibrium().net
        labels = wrt_names(net._compiled.layout, net.parameters if wrt is None else wrt, self.laws)
        net = net._knowing(labels)
        layout, values = net._compiled.layout, net._compiled.nominal(net._inputs)
        inputs: list[dict[int, float]] = [{} for _ in labels]
        states: list[dict[int, float]] = [{} for _ in labels]
        nominal = np.empty(len(labels))
        for column, name in enumerate(labels):
            if name.startswith("total(") and name not in layout.slots:
                nominal[column] = self.totals[position(name, self.laws, "laws")]
                # A law holds its own dependent species, and no other.
                states[column][layout.state_index[name.removeprefix("total(").removesuffix(")")]] = 1.0
            else:
                slot = layout.slots[quantity(layout, name)]
                nominal[column], inputs[column][slot] = values[slot], 1.0
        directions = Directions(
            labels, sparse_rows(inputs, len(values)), sparse_rows(states, len(layout.states))
        )
        return self._coefficients(net, directions, outputs, nominal, "response")

    def control(
        self,
        *,
        perturbation: Perturbation = "relative",
        reactions: Names | None = None,
        outputs: Names | None = None,
    ) -> Coefficients:
        """Computes the classical control coefficients. For flux control, name reactions among the outputs.

        Parameters
        ----------
        outputs : str or list of str, optional
            Ids, glob patterns or formulas, as in `kinsens.simulate`. By default those of this result.

        Returns
        -------
        Coefficients
            With unscaled `coefficients`, as [output, reaction]. Both perturbations give the same `scaled()`.

        Raises
        ------
        ArgumentError
            If a name is unknown, or the result is from a file and has no model.

        Examples
        --------
        >>> c = ks.steady_state(ks.examples.pathway()).control(outputs="J2").scaled()
        >>> round(c["J2", "J0"], 6)  # the inflow has all the control of the flux
        1.0
        """
        variant, directions = perturbed(self._equilibrium().net, perturbation, reactions)
        return self._coefficients(variant, directions, outputs, *self._sizes(perturbation, directions.labels))

    def elasticities(self, *, wrt: Names | None = None, reactions: Names | None = None) -> Coefficients:
        """Computes the partial derivatives of the rates at this state, as `kinsens.elasticities` does over time.

        Parameters
        ----------
        wrt : str or list of str, optional
            Species, in their own units, parameters or glob patterns. By default the species that reactions change, and
            then the variables of rate rules.

        Returns
        -------
        Coefficients
            With the rates as outputs, and unscaled `coefficients`, as [reaction, wrt].

        Raises
        ------
        ArgumentError
            If a name is unknown, or the result is from a file and has no model.

        Examples
        --------
        >>> ks.steady_state(ks.examples.pathway()).elasticities()["J1", "S2"]  # J1 = 3 S1 - 0.5 S2
        -0.5
        """
        equilibrium = self._equilibrium()
        found = elasticities(equilibrium.as_initial_values(), [0.0], wrt=wrt, reactions=reactions)
        rates = self._coefficients(equilibrium.net, NO_COLUMNS, found.outputs, found.nominal[0], "elasticity")
        return replace(rates, values=found.values[0], wrt=found.wrt, coefficients=found.coefficients[0])

    def relaxation(
        self,
        times: ArrayLike,
        *,
        perturbation: Perturbation = "relative",
        reactions: Names | None = None,
        outputs: Names | None = None,
    ) -> Response:
        """Computes the control coefficients over time, for a perturbation that begins at t = 0 in this state.

        They come from the closed form L (exp(J t) - I) J⁻¹ N_R, with a dense matrix exponential for each time. Where
        J is singular or the model depends on time, they are integrated.

        Parameters
        ----------
        times : array_like
            The times since the perturbation began, which never decrease.
        outputs : str or list of str, optional
            Ids, glob patterns or formulas, as in `kinsens.simulate`. By default those of this result.

        Returns
        -------
        Response
            With unscaled `coefficients`, as [time, output, reaction]. Every row of `values` is the steady state, but
            for what piles up.

        Raises
        ------
        ArgumentError
            If a name is unknown, or the result is from a file and has no model.
        IntegrationError
            If the coefficients overflow, as they do in time at an unstable state.

        Examples
        --------
        >>> s = ks.steady_state(ks.examples.pathway())
        >>> assert np.allclose(s.relaxation([0, 50]).coefficients[-1], s.control().coefficients)
        """
        grid, equilibrium = time_grid(times), self._equilibrium()
        if equilibrium.is_isolated:
            layout = equilibrium.net._compiled.layout
            held = [f"amount({name})" if layout.held_as_amount(name) else name for name in self.independent]
            final = self.control(perturbation=perturbation, reactions=reactions, outputs=outputs)
            of_states = self.control(perturbation=perturbation, reactions=final.wrt, outputs=held)
            names, wrt = final.outputs, final.wrt
            found = by_exponential(equilibrium, grid, final, of_states.coefficients)
        else:
            names = equilibrium.net._compiled.output_names(self.outputs if outputs is None else outputs)
            wrt = perturbed(equilibrium.net, perturbation, reactions)[1].labels
            found = by_integration(equilibrium, grid, perturbation, wrt, names)
        nominal, kind = self._sizes(perturbation, wrt)
        return Response(
            **found._asdict(), outputs=names, wrt=wrt, nominal=nominal, kind=kind, origin=self.origin
        )

    def plot(
        self,
        kind: Literal["values", "fluxes", "eigenvalues"] = "values",
        *,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the values or the fluxes as bars, or the eigenvalues in the complex plane.

        Parameters
        ----------
        kind : {"values", "fluxes", "eigenvalues"}, optional
            What to draw. By default the values.
        top : int, optional
            How many bars to draw, of the largest. By default 25.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If `kind` is unknown, `top` is given for the eigenvalues, or there is nothing of that kind.

        Examples
        --------
        >>> ks.steady_state(ks.examples.pathway()).plot("fluxes").get_xlabel()
        'flux at the steady state'
        """
        require_kind(kind, {"values": ["top"], "fluxes": ["top"], "eigenvalues": []}, top=top)
        if kind == "eigenvalues":
            return self._plot_eigenvalues(ax)
        ids, values = (self.reactions, self.fluxes) if kind == "fluxes" else (self.outputs, self.values)
        sizes = heights(values[None])
        shown = choose(
            ids, None, sizes, most(top, None, _BARS), "reactions" if kind == "fluxes" else "outputs"
        )
        drawn = [ids[i] for i in shown]
        labels, unit = with_units(self.origin, drawn)
        state = "unstable steady state" if self.stable is False else "steady state"
        xlabel = f"{'flux' if kind == 'fluxes' or are_fluxes(self.origin, drawn) else 'value'} at the {state}"
        return bars(
            ax,
            values[shown],
            labels,
            xlabel=with_unit(xlabel, unit),
            note=share(shown, sizes),
            infinite="unbounded",
        )

    def _plot_eigenvalues(self, ax: Axes | None) -> Axes:
        if self.eigenvalues is None or not self.eigenvalues.size:
            raise ArgumentError(
                f"There are no eigenvalues to plot. Ask for them with {term('eigenvalues=True')}."
            )
        ax = axes(ax)
        sizes = np.abs(self.eigenvalues)
        if sizes.max() > 100 * sizes.min() > 0:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(sizes.min())))
        real = self.eigenvalues.real
        ax.scatter(real, self.eigenvalues.imag, c=[COLORS[0] if part < 0 else COLORS[1] for part in real])
        ax.axvline(0, color="black", linewidth=0.8)
        rate = self.origin.time_unit and f"1/{self.origin.time_unit}"
        ax.set(
            xlabel=with_unit("real part of the eigenvalue", rate), ylabel=with_unit("imaginary part", rate)
        )
        return ax

    def _sizes(self, perturbation: Perturbation, reactions: Labels) -> tuple[Floats, Kind]:
        if perturbation == "relative":
            return np.ones(len(reactions)), "relative control"
        flux_of = dict(zip(self.reactions, self.fluxes, strict=True))
        return np.array([flux_of[name] for name in reactions]), "additive control"

    def _equilibrium(self) -> Equilibrium:
        if self._network is None or self._state is None:
            raise ArgumentError("A loaded steady state has no network. Compute it with kinsens.steady_state.")
        options = Options(self.stats["rtol"], self.stats["atol"], self._threads or 1, self.stats["max_steps"])
        return Equilibrium(self._network, {**(self._rest or {}), "state": self._state.tolist()}, options)

    def _coefficients(
        self, net: Network, directions: Directions, outputs: Names | None, nominal: Floats, kind: Kind
    ) -> Coefficients:
        experiment = steady_experiment(net, self.outputs if outputs is None else outputs, directions)
        found = self._equilibrium().respond(experiment)
        warn_of_ties(found.stats)
        return Coefficients(
            outputs=experiment.outputs,
            values=found.values[0],
            resolution=found.resolution[0],
            wrt=experiment.wrt,
            coefficients=found.coefficients[0],
            nominal=nominal,
            kind=kind,
            stats={**self.stats, **found.stats},
            origin=self.origin,
        )
