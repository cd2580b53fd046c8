"""Lowers a description to the core's model: the hybrid system M dx/dt = N v(x, p, t)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kinsens import _core
from kinsens._base.labels import quoted
from kinsens._compiler.layout import Layout
from kinsens._compiler.mass_form import MassForm
from kinsens._compiler.quantities import Initial, Running
from kinsens._compiler.scope import ONE
from kinsens._errors import ModelError, UnsupportedError
from kinsens._model.description import Description, Event, Formula, Reaction
from kinsens._model.printer import format_formula


class Lowered:
    """The formulas of a description as nodes of one graph. Making it checks the description."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.layout = layout = Layout(description)
        self.graph = _core.Graph()
        self.scope = Running(layout, self.graph, _core.Operators(self.graph, description.frozen_time))
        for name in layout.assigned:
            self.scope.translate(name, f"the rule for {name!r}")
        # The columns of the core's N: reactions, those parts of them whose stoichiometry is a formula, and rate rules.
        self.fluxes: list[int] = []
        self.flux_names: list[str] = []
        self.flux_formulas: list[Formula] = []
        self._rows: list[dict[int, float]] = [{} for _ in layout.states]
        self._add_reactions()
        for name, formula in description.rate_rules.items():
            where = f"the rate rule for {name!r}"
            self._add_flux(
                self.scope.translate(formula, where), where, formula, [(layout.state_index[name], 1.0)]
            )
        self._mass_form = (
            MassForm(self.scope, self._rows, self._add_flux, self.fluxes) if layout.has_algebra else None
        )
        self.event_nodes: list[int] = []
        self.events = [self._lower_event(event) for event in description.events]
        self.initial_scope = Initial(layout, self.graph, _core.Operators(self.graph))
        self.initial = self._lower_initial(self.initial_scope)
        self._require_no_guess_is_read()
        self._units = [self.scope.unit(name) for name in layout.states]
        self.unset = [
            name for name in layout.slots if layout.declared[name] is None and name not in layout.gates
        ]
        self._constraints = self._lower_constraints()

    def spec(self, integrands: Mapping[str, int] | None = None) -> _core.ModelSpec:
        """After its own states, the model has the integral of each of these outputs."""
        layout, integrands = self.layout, integrands or {}
        fluxes = [*self.fluxes, *integrands.values()]
        areas = [{flux: 1.0} for flux in range(len(self.fluxes), len(fluxes))]
        spec = _core.ModelSpec(
            state_names=[*map(repr, layout.states), *(f"the area of {name!r}" for name in integrands)],
            flux_names=[*self.flux_names, *(f"the output {name!r}" for name in integrands)],
            parameter_names=layout.slot_names,
            stoichiometry=sparse_rows(self._rows + areas, len(fluxes)),
            fluxes=fluxes,
            state_units=self._units + [ONE] * len(integrands),
            initial=assignment(self.initial),
            events=self.events,
            species=[self.scope.leaf(name) for name in layout.species if name in layout.slots],
            constraint_names=list(self._constraints),
            constraints=list(self._constraints.values()),
        )
        if form := self._mass_form:
            columns = form.effect_count + len(areas)
            effects = sparse_rows(
                form.effects + [{k: 1.0} for k in range(form.effect_count, columns)], columns
            )
            spec.algebra = _core.AlgebraSpec(form.equations, form.mass, form.directions, effects)
        return spec

    def conservation(self, model: _core.Model) -> _core.Conservation:
        layout = self.layout
        rows: list[dict[int, float]] = [{} for _ in layout.reacting]
        terms = []
        changed = {self.scope.leaf(name) for name in layout.event_targets}
        for column, reaction in enumerate(self.description.reactions):
            for row, factor, number in self._effects(reaction):
                if factor == 1.0:
                    rows[row][column] = rows[row].get(column, 0.0) + number
                    continue
                node = self.scope.node(("times", factor, number))
                if self.graph.varies(node) or not changed.isdisjoint(self.graph.cone([node])):
                    raise UnsupportedError(
                        f"The stoichiometry of {reaction.id!r} changes over time, so the network has no fixed N. "
                        "Trajectories, responses and control coefficients do not need one."
                    )
                terms.append((row, column, node))
        return _core.Conservation(self.graph, model, sparse_rows(rows, len(layout.rates)), terms)

    def _effects(self, reaction: Reaction) -> Iterator[tuple[int, Formula, float]]:
        """Each state that a reaction changes, with its coefficient as a formula times a number."""
        layout = self.layout
        for name, coefficient in reaction.stoichiometry:
            if not (species := layout.species[name]).boundary:
                formula, number = (
                    (1.0, coefficient) if isinstance(coefficient, float | int) else (coefficient, 1.0)
                )
                yield layout.state_index[name], layout.coefficient(species, formula), number

    def _add_flux(self, node: int, name: str, formula: Formula, effects: Iterable[tuple[int, float]]) -> None:
        flux = len(self.fluxes)
        self.fluxes.append(node)
        self.flux_names.append(name)
        self.flux_formulas.append(formula)
        for state, number in effects:
            row = self._rows[state]
            row[flux] = row.get(flux, 0.0) + number

    def _add_reactions(self) -> None:
        scope = self.scope
        for reaction in self.description.reactions:
            if reaction.id in self.layout.fast:
                continue
            where = f"the rate of {reaction.id!r}"
            rate = scope.nodes[reaction.id] = scope.translate(reaction.rate, where)
            by_factor: dict[Formula, list[tuple[int, float]]] = {}
            for state, factor, number in self._effects(reaction):
                by_factor.setdefault(factor, []).append((state, number))
            for factor, effects in by_factor.items():
                if factor == 1.0:
                    self._add_flux(rate, where, reaction.rate, effects)
                else:
                    scaled = scope.translate(
                        ("times", factor, reaction.id), f"the stoichiometry of {reaction.id!r}"
                    )
                    self._add_flux(scaled, where, ("times", factor, reaction.rate), effects)

    def _lower_constraints(self) -> dict[str, int]:
        """By their names in messages. One that reads a quantity which has no value says nothing."""
        nodes = {}
        for item in self.description.constraints:
            node = self.scope.translate(item.condition, "a constraint")
            if set(map(self.scope.leaf, self.unset)).isdisjoint(self.graph.cone([node])):
                message = f" ({quoted(item.message)})" if item.message else ""
                nodes[f"the constraint {quoted(format_formula(item.condition))}{message}"] = node
        return nodes

    def _lower_initial(self, initial: Initial) -> dict[int, int]:
        """The value of each leaf that is not simply its input."""
        layout = self.layout
        values = {}
        for name in dict.fromkeys(itertools.chain(layout.gates, layout.states, layout.amount_slots)):
            where = f"the initial value of {name!r}"
            own = initial.translate(name, where)
            if name in layout.gates:
                values[initial.slot(layout.slots[name])] = own
            values[self.scope.leaf(name)] = initial.translate(layout.held(name), where)
        return values

    def _require_no_guess_is_read(self) -> None:
        """The algebraic rules are solved after the initial assignments, which so would see only the first guess."""
        layout, start = self.layout, self.initial_scope
        if not (guesses := {start.slot(layout.slots[name]): name for name in layout.algebraic}):
            return
        others = [
            name
            for name in (*layout.gates, *layout.states, *layout.amount_slots)
            if name not in layout.algebraic
        ]
        for name in others:
            for node in guesses.keys() & self.graph.cone([self.initial[self.scope.leaf(name)]]):
                raise UnsupportedError(
                    f"The initial value of {name!r} needs {guesses[node]!r}, whose algebraic rule has no explicit "
                    "solution. Give it a number, or solve the rule for its variable."
                )

    def _lower_event(self, event: Event) -> _core.EventSpec:
        layout, scope = self.layout, self.scope
        name = f"event {event.id!r}"

        def node(formula: Formula, part: str) -> int:
            self.event_nodes.append(scope.translate(formula, f"{part} of {name}"))
            return self.event_nodes[-1]

        held = {target: scope.slot(layout.add_slot(target)) for target, _ in event.assignments}
        values = {
            held[target]: node(formula, f"the assignment to {target!r}")
            for target, formula in event.assignments
        }
        return _core.EventSpec(
            name=name,
            trigger=scope.apply("truth", node(event.trigger, "the trigger")),
            delay=None if event.delay is None else node(event.delay, "the delay"),
            priority=None if event.priority is None else node(event.priority, "the priority"),
            values=assignment(values),
            steps=[assignment(step) for step in self._event_steps(held) if step],
            initial_value=event.initial_value,
            persistent=event.persistent,
            values_from_trigger_time=event.values_from_trigger_time,
        )

    def _event_steps(self, held: Mapping[str, int]) -> tuple[dict[int, int], dict[int, int]]:
        """First the assignments. Then what is kept as a concentration follows a compartment that has changed."""
        layout, scope = self.layout, self.scope
        assign = {
            scope.leaf(target): scope.apply("times", value, scope.unit(target))
            for target, value in held.items()
        }
        dilute = {}
        for name in self.description.rate_rules:
            volume = scope.volume(name)
            if volume != ONE and not assign.keys().isdisjoint(self.graph.cone([volume])):
                before = scope.slot(layout.add_slot(name))
                assign[before] = volume
                dilute[scope.leaf(name)] = scope.apply(
                    "times", scope.leaf(name), scope.apply("divide", before, volume)
                )
        return assign, dilute


def assignment(values: Mapping[int, int]) -> _core.AssignmentSpec:
    return _core.AssignmentSpec(list(values), list(values.values()))


def sparse_rows(rows: Sequence[Mapping[int, float]], columns: int) -> _core.SparseMatrix:
    """The matrix of rows that map increasing columns to values."""
    kept = [[entry for entry in row.items() if entry[1] != 0] for row in rows]
    entries = list(itertools.chain.from_iterable(kept))
    if not all(math.isfinite(value) for _, value in entries):
        raise ModelError("A stoichiometry is not a finite number. Give each reactant and product one.")
    starts = [0, *itertools.accumulate(map(len, kept))]
    return _core.SparseMatrix(
        columns, starts, [column for column, _ in entries], [value for _, value in entries]
    )
