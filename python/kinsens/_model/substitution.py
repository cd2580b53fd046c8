"""Formulas with some of their ids, or the time, replaced by other formulas."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from kinsens._model.description import TIME, Description, Formula, ids_in

_OF_AN_ID = ("rateOf", "amount", "concentration")


def substituted(formula: Formula, meanings: Mapping[Any, Formula]) -> Formula:
    """The keys of `meanings` are ids or `TIME`."""
    if isinstance(formula, str) or formula == TIME:
        return meanings.get(formula, formula)
    if not isinstance(formula, tuple) or formula[0] in _OF_AN_ID:
        return formula
    first = 2 if formula[0] in ("call", "spline") else 1
    return (*formula[:first], *(substituted(item, meanings) for item in formula[first:]))


def with_clock_from(model: Description, start: Formula) -> Description:
    """The model in which the time is `start` when a run begins."""

    def shifted(formula: Any) -> Any:
        return formula and substituted(formula, {TIME: ("plus", TIME, start)})

    def all_shifted(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
        return {name: shifted(formula) for name, formula in formulas.items()}

    def pairs(items: tuple[tuple[str, Formula], ...]) -> tuple[tuple[str, Formula], ...]:
        return tuple((name, shifted(formula)) for name, formula in items)

    return dataclasses.replace(
        model,
        reactions=tuple(
            item._replace(stoichiometry=pairs(item.stoichiometry), rate=shifted(item.rate))
            for item in model.reactions
        ),
        functions={name: item._replace(body=shifted(item.body)) for name, item in model.functions.items()},
        initial_assignments=all_shifted(model.initial_assignments),
        assignment_rules=all_shifted(model.assignment_rules),
        rate_rules=all_shifted(model.rate_rules),
        algebraic_rules=all_shifted(model.algebraic_rules),
        events=tuple(
            item._replace(
                trigger=shifted(item.trigger),
                assignments=pairs(item.assignments),
                delay=shifted(item.delay),
                priority=shifted(item.priority),
            )
            for item in model.events
        ),
        constraints=tuple(item._replace(condition=shifted(item.condition)) for item in model.constraints),
    )


def resized(model: Description, changes: Mapping[str, Formula]) -> dict[str, Formula]:
    """For each concentration whose compartment these changes resize: its new value × new size / old size."""
    after: dict[str, Formula] = dict(changes)

    def resolve(name: str) -> None:
        if name not in after and name in model.assignment_rules:
            rule = after[name] = model.assignment_rules[name]
            for other in ids_in(rule):
                resolve(other)
            new = substituted(rule, after)
            after[name] = name if new == rule else new

    for compartment in model.compartments:
        resolve(compartment.id)
    return {
        item.id: (
            "times",
            changes.get(item.id, item.id),
            ("divide", after[item.compartment], item.compartment),
        )
        for item in model.species
        if item.compartment
        and after.get(item.compartment, item.compartment) != item.compartment
        and not item.only_substance
        and item.id not in model.assignment_rules
    }
