"""SBML does not say which variable an algebraic rule determines. It is one that nothing else does."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import NoReturn

from kinsens._base.labels import abridged, quoted
from kinsens._errors import ModelError, UnsupportedError
from kinsens._model.algebraic_rules import Dependencies, best_matching
from kinsens._model.description import Description, Formula
from kinsens._model.printer import format_formula


def with_algebraic_rules(
    model: Description, rules: Sequence[Formula], varying: Collection[str]
) -> Description:
    """`varying` has the ids that the file does not call constant."""
    dependencies, costs = Dependencies(model), _free_variables(model, varying)
    reads = [dependencies.behind(dependencies.direct(rule)) for rule in rules]
    options = [{name: costs[name] for name in read if name in costs} for read in reads]
    chosen = best_matching(options)
    for rule, read, name in zip(rules, reads, chosen, strict=True):
        if name is None:
            _refuse_unmatched(rule, sorted(read.intersection(varying)))
    variables = list(map(str, chosen))
    _require_unique(rules, options, variables)
    return dataclasses.replace(
        model,
        algebraic_rules=dict(zip(variables, rules, strict=True)),
        species=tuple(
            item._replace(boundary=True) if item.id in variables else item for item in model.species
        ),
    )


def _free_variables(model: Description, varying: Collection[str]) -> dict[str, float]:
    """Each with a cost. Files often omit `constant`, so what has no value comes first, and a boundary species last."""
    boundary = {item.id for item in model.species if item.boundary}
    reacting = {name for item in model.reactions for name, _ in item.stoichiometry} - boundary
    set_by_events = {target for event in model.events for target, _ in event.assignments}
    taken = {*model.assignment_rules, *model.rate_rules, *reacting, *set_by_events}
    unset = {
        entry[0] for entry in (*model.compartments, *model.species, *model.parameters) if entry[1] is None
    }
    unset -= model.initial_assignments.keys()
    return {
        name: 1.0 if name in unset else 3.0 if name in boundary else 2.0
        for name in varying
        if name not in taken
    }


def _refuse_unmatched(rule: Formula, varying: Sequence[str]) -> NoReturn:
    subject = f"The algebraic rule 0 = {quoted(format_formula(rule))} has no variable to determine"
    if not varying:
        raise ModelError(f"{subject}: all that it reads is constant. Set constant='false' for one of them.")
    raise UnsupportedError(
        f"{subject}: reactions, events or other rules set {abridged([repr(name) for name in varying])}. The system "
        "is overdetermined, or of an index above 1. Remove the rule, or differentiate it until it reads its variable."
    )


def _require_unique(
    rules: Sequence[Formula], options: Sequence[Mapping[str, float]], variables: Sequence[str]
) -> None:
    """A variable that no rule has could replace any that a chain of rules links it to."""
    readers: dict[str, list[int]] = {}
    for k, row in enumerate(options):
        for name in row:
            readers.setdefault(name, []).append(k)
    for spare in sorted(readers.keys() - set(variables)):
        reached, cost = list(readers[spare]), options[readers[spare][0]][spare]
        seen = set(reached)
        for k in reached:  # it grows
            if options[k][variables[k]] == cost:
                raise UnsupportedError(
                    f"The algebraic rules do not determine their variables: 0 = {quoted(format_formula(rules[k]))} "
                    f"leaves a choice between {variables[k]!r} and {spare!r}. Make one of them constant, or add a rule."
                )
            reached += sorted(set(readers[variables[k]]) - seen)
            seen.update(readers[variables[k]])
