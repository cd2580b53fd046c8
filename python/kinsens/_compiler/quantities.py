"""The quantities of a layout as nodes of the graph: at the start, and along the trajectory."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping

from kinsens._compiler.algebra import Algebra
from kinsens._compiler.layout import Layout
from kinsens._compiler.scope import ONE, ZERO, Scope, UnknownNameError
from kinsens._core import Graph, Operators
from kinsens._errors import UnsupportedError, suggestion
from kinsens._model.description import Formula


class _Quantities(Scope):
    def __init__(
        self, layout: Layout, graph: Graph, operators: Operators, formulas: Mapping[str, Formula]
    ) -> None:
        super().__init__(
            layout.description, graph, operators, {**layout.rates, **layout.assigned, **formulas}
        )
        self.layout = layout

    def known(self) -> Iterator[str]:
        return iter(self.layout.ids)

    def slot(self, index: int) -> int:
        return self.graph.parameter(index)

    def volume(self, name: str) -> int:
        """What turns the quantity's own unit into an amount."""
        compartment = self.layout.volume_of(name)
        return self.symbol(compartment) if compartment else ONE

    def amount(self, name: str) -> int:
        return self.apply("times", self.symbol(name), self.volume(name))

    def measure(self, kind: str, name: str) -> int:
        if kind == "rateOf":
            return self._rate_of(name)
        species = self.layout.species.get(name)
        if species is None:
            raise UnknownNameError(
                f"{kind}() takes a species, not {name!r}.{suggestion(name, self.layout.species)}"
            )
        if kind == "amount":
            return self.amount(name)
        if species.only_substance and species.compartment:
            return self.apply("divide", self.symbol(name), self.symbol(species.compartment))
        return self.symbol(name)

    def _rate_of(self, name: str) -> int:
        layout = self.layout
        if name in self.description.rate_rules:
            return self.node(self.description.rate_rules[name])
        if name not in layout.slots or name in layout.algebraic:
            return self.rate_of_formula(name)
        if not layout.held_as_amount(name):
            return ZERO
        change: Formula = ("plus", *(layout.changes.get(name, ()) if name in layout.state_index else ()))
        if compartment := layout.volume_of(name):
            change = ("divide", ("minus", change, ("times", name, ("rateOf", compartment))), compartment)
        return self.node(change)

    def rate_of_formula(self, name: str) -> int:
        self.symbol(name)
        raise UnsupportedError(
            f"The initial values need rateOf({name}), but a formula sets {name!r}. Write its rate out."
        )


class Running(_Quantities):
    """Quantities along the trajectory, as formulas of the time, the states and the parameters."""

    def __init__(self, layout: Layout, graph: Graph, operators: Operators) -> None:
        super().__init__(layout, graph, operators, {})

    def leaf(self, name: str) -> int:
        """Where the quantity is kept."""
        layout = self.layout
        if name in layout.state_index:
            return self.graph.state(layout.state_index[name])
        return self.slot(layout.amount_slots.get(name, layout.slots[name]))

    @functools.cached_property
    def algebra(self) -> Algebra:
        return Algebra(self.layout, self)

    def _slow_rate(self, name: str) -> int:
        """Of a state, without what the algebraic equations add."""
        slow = (term for term in self.layout.changes.get(name, ()) if term[-1] not in self.layout.fast)
        is_reacting = self.layout.state_index[name] < len(self.layout.reacting)
        return self.node(self.description.rate_rules.get(name, ("plus", *slow) if is_reacting else 0.0))

    def define(self, name: str) -> int:
        if name in self.layout.fast:
            return self.algebra.rate(name, self._slow_rate)
        if name not in self.layout.slots:
            return self.node(self._formulas[name])
        return self.apply("divide", self.leaf(name), self.unit(name))

    def perturbation(self, index: int, shape: Formula) -> int:
        size, node = self.slot(self.layout.perturbation_slots[index]), self._unperturbed.node(shape)
        # The slopes of the shape count for nothing, and must stay out of J where they are infinite.
        return self.apply("times", size, self.apply("hold", node))

    @functools.cached_property
    def _unperturbed(self) -> Running:
        return _Unperturbed(self.layout, self.graph, self.operators)

    def unit(self, name: str) -> int:
        """The leaf divided by this is the quantity in its own unit."""
        return self.volume(name) if self.layout.held_as_amount(name) else ONE

    def amount(self, name: str) -> int:
        return self.leaf(name) if self.layout.held_as_amount(name) else super().amount(name)

    def rate_of_formula(self, name: str) -> int:
        layout = self.layout
        states = {self.leaf(state): state for state in layout.states}
        terms = []
        for leaf, slope in self.graph.gradient(self.symbol(name)):
            if (state := states.get(leaf)) in layout.algebraic:
                terms.append(self.apply("times", slope, self.algebra.rate(str(state), self._slow_rate)))
            elif state is not None:
                rate = self.description.rate_rules.get(state, ("plus", *layout.changes.get(state, ())))
                terms.append(self.apply("times", slope, self.node(rate)))
            elif self.graph.varies(leaf):
                terms.append(slope)
        return self.apply("plus", *terms)


class _Unperturbed(Running):
    """Where the shape of a perturbation is read."""

    def __init__(self, layout: Layout, graph: Graph, operators: Operators) -> None:
        super().__init__(layout, graph, operators)
        self._slopes: dict[str, dict[int, int]] = {}

    def perturbation(self, index: int, shape: Formula) -> int:
        return ZERO

    def node(self, formula: Formula, bound: Mapping[str, int] | None = None) -> int:
        if not isinstance(formula, tuple) or formula[0] != "elasticity":
            return super().node(formula, bound)
        _, reaction, species = formula
        if reaction not in self._slopes:
            self._slopes[reaction] = dict(self.graph.gradient(self.symbol(reaction)))
        return self._slopes[reaction].get(self.leaf(species), ZERO)


class Initial(_Quantities):
    """Quantities at t = 0, as formulas of the inputs."""

    def __init__(self, layout: Layout, graph: Graph, operators: Operators) -> None:
        given = layout.description.initial_assignments
        super().__init__(
            layout, graph, operators, {name: given[name] for name in given if name in layout.slots}
        )

    def define(self, name: str) -> int:
        layout = self.layout
        if name not in layout.slots:
            return self.node(self._formulas[name])
        if name not in layout.gates:
            return self.slot(layout.slots[name])
        formula = self._formulas.get(name)
        if formula is None:
            species = layout.species[name]
            formula = (
                "divide" if species.initial_is_amount else "times",
                layout.declared[name],
                species.compartment,
            )
        return self._gated(name, self.node(formula), ONE)

    def amount(self, name: str) -> int:
        species = self.layout.species[name]
        if name in self.layout.gates and name not in self._formulas and species.initial_is_amount:
            return self._gated(name, self.node(species.initial or 0.0), self.volume(name))
        return super().amount(name)

    def perturbation(self, index: int, shape: Formula) -> int:
        return ZERO

    def _gated(self, name: str, value: int, unit: int) -> int:
        shift = self.apply("times", self.slot(self.layout.slots[name]), unit)
        return self.apply(
            "plus", self.apply("select", self.slot(self.layout.gates[name]), value, ZERO), shift
        )
