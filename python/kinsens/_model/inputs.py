"""Inputs: quantities that follow a formula or a measured course, in place of whatever set them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from kinsens._model.description import TIME, Description, Formula, Spline, new_id


def following(model: Description, inputs: Mapping[str, Formula | Spline]) -> Description:
    """With an assignment rule for each input."""
    rules, splines = dict(model.assignment_rules), dict(model.splines)
    for name, course in sorted(inputs.items()):  # so that their order is no part of the hash
        if (old := rules.get(name)) in [("spline", key, TIME) for key in splines] and isinstance(old, tuple):
            del splines[old[1]]
        if isinstance(course, Spline):
            key = new_id(f"{name}_table", set(splines))
            splines[key], rules[name] = course, ("spline", key, TIME)
        else:
            rules[name] = course

    def others(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
        return {name: formula for name, formula in formulas.items() if name not in inputs}

    events = (
        event._replace(assignments=kept)
        for event in model.events
        if (kept := tuple(item for item in event.assignments if item[0] not in inputs))
        or not event.assignments
    )
    return dataclasses.replace(
        model,
        species=tuple(item._replace(boundary=True) if item.id in inputs else item for item in model.species),
        splines=splines,
        initial_assignments=others(model.initial_assignments),
        assignment_rules=rules,
        rate_rules=others(model.rate_rules),
        algebraic_rules=others(model.algebraic_rules),
        events=tuple(events),
    )
