"""The role of each quantity of a description: a state, a parameter, or a formula of those."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Mapping

from kinsens._errors import ModelError, suggestion
from kinsens._model.activities import activities_of, is_activity
from kinsens._model.algebraic_rules import explicit_solutions
from kinsens._model.description import Description, Formula, Species

_FIRST_GUESS = 1.0  # from which an algebraic rule is solved, if its variable has no value


class Layout:
    """Where the core keeps each quantity.

    The states are the amounts of the reacting species, and then the variables of rate rules and of those algebraic
    rules that have no explicit solution. Every quantity that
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
        solved = explicit_solutions(description)
        self.assigned = {**description.assignment_rules, **solved}
        self.algebraic = {
            name: rule for name, rule in description.algebraic_rules.items() if name not in solved
        }
        self.event_targets = {target for event in description.events for target, _ in event.assignments}
        self.ids = dict.fromkeys([*self.declared, *self.rates])
        self._check()
        ruled = self.assigned.keys() | description.rate_rules.keys() | self.algebraic.keys()
        self.reacting = tuple(
            item.id for item in description.species if not item.boundary and item.id not in ruled
        )
        in_order = dict.fromkeys([*self.species, *self.declared])
        self.states = self.reacting + tuple(
            name for name in in_order if name in description.rate_rules or name in self.algebraic
        )
        # One that changes nothing has nothing to bring to equilibrium.
        self.fast = {
            item.id: None
            for item in description.reactions
            if item.fast and not all(self.species[name].boundary for name, _ in item.stoichiometry)
        }
        self.has_algebra = bool(self.fast or self.algebraic)
        self.state_index = {name: k for k, name in enumerate(self.states)}
        self.slot_names: list[str] = []
        self.inputs: list[float] = []
        self.slots: dict[str, int] = {}
        self.gates: dict[str, int] = {}
        self.amount_slots: dict[str, int] = {}  # of boundary species that a changing compartment dilutes
        for name in self.algebraic:
            if self.declared[name] is None and name not in description.initial_assignments:
                self.declared[name] = _FIRST_GUESS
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
    def changes(self) -> Mapping[str, list[tuple[str, Formula, str]]]:
        """The terms of the rate of change of each species' amount."""
        terms: dict[str, list[tuple[str, Formula, str]]] = collections.defaultdict(list)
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
        assigned = description.assignment_rules
        rules = {"An assignment rule": assigned, "An algebraic rule": description.algebraic_rules}
        for setter, targets in (setters | rules).items():
            for name in targets:
                if name not in self.declared:
                    hint = suggestion(name, self.declared)
                    raise ModelError(
                        f"{setter} sets {name!r}, which is no species, parameter or compartment.{hint}"
                    )
                if setter != "An assignment rule" and name in assigned:
                    raise ModelError(
                        f"{setter} and an assignment rule both set {name!r}. Remove one of them."
                    )
                if setter in ("A rate rule", "An event") and name in description.algebraic_rules:
                    raise ModelError(f"{setter} and an algebraic rule both set {name!r}. Remove one of them.")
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
                    name in self.assigned or name in description.rate_rules or name in self.algebraic
                ):
                    raise ModelError(
                        f"Both a rule and reaction {reaction.id!r} change {name!r}. Make it a boundary species, "
                        "or remove the rule."
                    )
