"""The role of each quantity of a description: a state, a parameter, or a formula of those."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Iterator, Mapping

from kinsens._compiler.scope import ONE, ZERO, Scope, UnknownNameError
from kinsens._core import Graph, Operators
from kinsens._errors import ModelError, UnsupportedError, suggestion
from kinsens._model.activities import activities_of, is_activity
from kinsens._model.description import Description, Formula, Species


class Layout:
    """Where the core keeps each quantity.

    The states are the amounts of the reacting species, and then the variables of rate rules. Every quantity that
    can be set has a slot among the inputs, in its own unit. Where a formula gives its value, a second slot, the
    gate, is 1, and the first slot is a shift, normally 0: so a column can move it, and a value can replace it.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        self.species = {item.id: item for item in description.species}
        self.declared: dict[str, float | None] = {
            **{item.id: item.size for item in description.compartments},
            **{item.id: item.initial for item in description.species},
            **{item.id: item.value for item in description.parameters},
        }
        self.rates = {reaction.id: reaction.rate for reaction in description.reactions}
        self.assigned = description.assignment_rules
        self.event_targets = {target for event in description.events for target, _ in event.assignments}
        self.ids = dict.fromkeys([*self.declared, *self.rates])
        self._check()
        ruled = self.assigned.keys() | description.rate_rules.keys()
        self.reacting = tuple(
            item.id for item in description.species if not item.boundary and item.id not in ruled
        )
        in_order = dict.fromkeys([*self.species, *self.declared])
        self.states = self.reacting + tuple(name for name in in_order if name in description.rate_rules)
        self.state_index = {name: k for k, name in enumerate(self.states)}
        self.slot_names: list[str] = []
        self.inputs: list[float] = []
        self.slots: dict[str, int] = {}
        self.gates: dict[str, int] = {}
        self.amount_slots: dict[str, int] = {}  # of boundary species that a changing compartment dilutes
        for name, value in self.declared.items():
            if name not in self.assigned:
                self._place(name, value, ruled)
        self.perturbation_slots = [self.add_slot("a perturbation") for _ in range(description.perturbations)]

    def add_slot(self, name: str, value: float = 0.0) -> int:
        self.slot_names.append(repr(name))
        self.inputs.append(value)
        return len(self.inputs) - 1

    def _place(self, name: str, value: float | None, ruled: set[str]) -> None:
        species = self.species.get(name)
        converted = species and species.compartment and species.initial_is_amount != species.only_substance
        if name in self.description.initial_assignments or (converted and value is not None):
            self.slots[name] = self.add_slot(name)
            self.gates[name] = self.add_slot(name, 1.0)
        else:
            self.slots[name] = self.add_slot(name, math.nan if value is None else value)
        volume = self.volume_of(name)
        if volume and name not in self.state_index and (volume in ruled or volume in self.event_targets):
            self.amount_slots[name] = self.add_slot(name)

    def settable_name(self, name: str) -> str:
        """What users call the initial value of a quantity."""
        return f"{name}(0)" if name in self.species else name

    def volume_of(self, name: str) -> str | None:
        """The compartment of a species whose id means its concentration."""
        species = self.species.get(name)
        return species.compartment if species and not species.only_substance else None

    def held_as_amount(self, name: str) -> bool:
        return name in self.amount_slots or self.state_index.get(name, math.inf) < len(self.reacting)

    def unit(self, name: str) -> Formula:
        """What the core holds of a quantity, over the quantity in its own unit."""
        return (self.held_as_amount(name) and self.volume_of(name)) or 1.0

    def held(self, name: str) -> Formula:
        """A quantity as the core holds it."""
        return ("amount", name) if self.held_as_amount(name) else name

    def coefficient(self, species: Species, stoichiometry: Formula) -> Formula:
        return (
            ("times", stoichiometry, species.conversion_factor)
            if species.conversion_factor
            else stoichiometry
        )

    @functools.cached_property
    def activities(self) -> Mapping[str, tuple[str, ...]]:
        """The reactions of each activity, whether or not those have slots here."""
        return activities_of(self.description)

    @functools.cached_property
    def lacks_activities(self) -> bool:
        """Whether they can still be added. A perturbation has to come after them, since it is not scaled."""
        return (
            bool(self.rates) and not self.description.perturbations and not any(map(is_activity, self.slots))
        )

    @functools.cached_property
    def display_names(self) -> Mapping[str, str]:
        """Of the species that have one."""
        return {key: item.name for key, item in self.species.items() if item.name}

    @functools.cached_property
    def displayed_as(self) -> Mapping[str, list[str]]:
        """The species that have each display name."""
        ids: dict[str, list[str]] = {}
        for key, text in self.display_names.items():
            ids.setdefault(text, []).append(key)
        return ids

    @functools.cached_property
    def changes(self) -> Mapping[str, list[Formula]]:
        """The terms of the rate of change of each species' amount."""
        terms: dict[str, list[Formula]] = collections.defaultdict(list)
        for reaction in self.description.reactions:
            for name, number in reaction.stoichiometry:
                terms[name].append(("times", self.coefficient(self.species[name], number), reaction.id))
        return dict(terms)

    def _check(self) -> None:
        description = self.description
        items = (description.compartments, description.species, description.parameters, description.reactions)
        if sum(map(len, items)) != len(self.ids):
            [(name, _)] = collections.Counter(item.id for kind in items for item in kind).most_common(1)
            raise ModelError(f"The id {name!r} is used twice. Rename one of them.")
        setters = {
            "An initial assignment": description.initial_assignments,
            "A rate rule": description.rate_rules,
            "An event": self.event_targets,
        }
        for setter, targets in {**setters, "An assignment rule": self.assigned}.items():
            for name in targets:
                if name not in self.declared:
                    hint = suggestion(name, self.declared)
                    raise ModelError(
                        f"{setter} sets {name!r}, which is no species, parameter or compartment.{hint}"
                    )
                if setter in setters and name in self.assigned:
                    raise ModelError(
                        f"{setter} and an assignment rule both set {name!r}. Remove one of them."
                    )
        compartments = {item.id for item in description.compartments}
        for species in description.species:
            if species.compartment is not None and species.compartment not in compartments:
                raise ModelError(
                    f"Species {species.id!r} is in {species.compartment!r}, which is no compartment."
                )
        for reaction in description.reactions:
            for name, _ in reaction.stoichiometry:
                if name not in self.species:
                    hint = suggestion(name, self.species)
                    raise ModelError(f"Reaction {reaction.id!r} changes {name!r}, which is no species.{hint}")
                if not self.species[name].boundary and (
                    name in self.assigned or name in description.rate_rules
                ):
                    raise ModelError(
                        f"Both a rule and reaction {reaction.id!r} change {name!r}. Make it a boundary species, "
                        "or remove the rule."
                    )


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
        if name not in layout.slots:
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

    def define(self, name: str) -> int:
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
            if (state := states.get(leaf)) is not None:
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
        super().__init__(layout, graph, operators, layout.description.initial_assignments)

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
                species.initial,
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
