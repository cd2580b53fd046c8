"""The values that an SBML model leaves unset. The standard gives them none; these are libRoadRunner's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from kinsens._base.labels import abridged
from kinsens._errors import warn
from kinsens._model.description import Description, Formula, ids_in

_MOST_NAMES = 20


def with_defaults(model: Description, omitted: Sequence[str]) -> Description:
    """A species is 0, and a compartment or a stoichiometry 1. `omitted` names the stoichiometries that have no id.

    A size or a stoichiometry on which nothing depends stays unset, and so does a parameter.
    """
    given = {*model.initial_assignments, *model.assignment_rules, *model.algebraic_rules}
    species = {item.id: None for item in model.species if item.initial is None and item.id not in given}
    sizes = [item.id for item in model.compartments if item.size is None and item.id not in given]
    named = [
        item.id
        for item in model.parameters
        if not item.listed and item.value is None and item.id not in given
    ]
    ones = {*sizes, *named}
    if ones:
        ones &= _needed(model)
    kinds = {
        "the initial value 0 for": [*map(repr, species)],
        "the size 1 for": [repr(name) for name in sizes if name in ones],
        "the stoichiometry 1 for": [*omitted, *(repr(name) for name in named if name in ones)],
    }
    if not any(kinds.values()):
        return model
    taken = "; ".join(f"{kind} {abridged(names, _MOST_NAMES)}" for kind, names in kinds.items() if names)
    warn(f"The model leaves values unset, and is read with {taken}. Set them in the file if it means others.")
    return dataclasses.replace(
        model,
        defaulted=(*species, *sorted(ones)),
        compartments=tuple(
            item._replace(size=1.0) if item.id in ones else item for item in model.compartments
        ),
        species=tuple(item._replace(initial=0.0) if item.id in species else item for item in model.species),
        parameters=tuple(item._replace(value=1.0) if item.id in ones else item for item in model.parameters),
    )


def _needed(model: Description) -> set[str]:
    """The ids that the equations read, and the compartments that convert between an amount and a concentration."""
    needed = {name for formula in formulas(model) for name in ids_in(formula)} | set(model.rate_rules)
    needed |= {
        name for item in model.functions.values() for name in ids_in(item.body) if name not in item.arguments
    }
    set_by_events = {target for event in model.events for target, _ in event.assignments}
    for item in model.species:
        if item.compartment is None or item.id in model.assignment_rules:
            continue
        is_converted = (
            item.initial_is_amount != item.only_substance and item.id not in model.initial_assignments
        )
        reacts = not item.boundary and item.id not in model.rate_rules
        if is_converted or (not item.only_substance and (reacts or item.compartment in set_by_events)):
            needed.add(item.compartment)
    return needed


def formulas(model: Description) -> Iterator[Formula]:
    """Those of the equations, without the bodies of functions."""
    for assignments in (
        model.initial_assignments,
        model.assignment_rules,
        model.rate_rules,
        model.algebraic_rules,
    ):
        yield from assignments.values()
    fixed = {item.id for item in model.species if item.boundary}
    for reaction in model.reactions:
        yield reaction.rate
        yield from (coefficient for name, coefficient in reaction.stoichiometry if name not in fixed)
    for event in model.events:
        yield from (part for part in (event.trigger, event.delay, event.priority) if part is not None)
        yield from (formula for _, formula in event.assignments)
