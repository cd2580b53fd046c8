"""Doses as SBML can say them: an event for each bolus, and one inflow for the infusions into a quantity."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kinsens._model.description import TIME, Description, Event, Formula, Parameter, Reaction, new_id
from kinsens._model.families import coarse, extremes

# An infusion is a bolus if it is too brief for the clock: up to about this share of its time, plus the floor.
_BRIEF, _BRIEF_FLOOR = 1e-9, 1e-12
# More than a tie moves a duration of 0. Rounding would spoil the derivative by so short a duration.
_BRIEF_FORMULA = 3e-7
_TERMS_IN_A_SUM = 100  # readers of SBML recurse over a sum
_CHECK = re.compile(r"(time|duration)_of_dose_(\d+)_*")


class Dose(NamedTuple):
    time: Formula
    target: str  # a species, or the variable of a rate rule
    amount: Formula
    duration: Formula


def dosed(model: Description, doses: Sequence[Dose]) -> Description:
    builder = _Builder(model, doses)
    for number, dose in enumerate(doses, 1):
        builder.add(number, dose)
    return builder.description()


def schedule(model: Description) -> Iterator[tuple[str, Formula]]:
    """The times and durations of doses that are formulas, each with its name for a message."""
    for event in model.events:
        if (found := _CHECK.fullmatch(event.id)) and event.delay is not None and not event.assignments:
            yield f"The {found[1]} of dose {found[2]}", event.delay


class _Builder:
    def __init__(self, model: Description, doses: Sequence[Dose]) -> None:
        self._model = model
        cells = (cell for dose in doses for cell in (dose.time, dose.duration))
        self._extremes = extremes(cell for cell in cells if not isinstance(cell, float))
        self._first_time = min((offset for dose in doses if (offset := _offset(dose.time)) > 0), default=0.0)
        self._species = {item.id: item for item in model.species}
        self._taken = {item.id for item in (*model.entries(), *model.events)} | set(model.functions)
        self._checks: dict[Formula, Event] = {}
        self._boluses: list[Event] = []
        self._pulses: dict[str, list[Formula]] = {}
        self._parts: dict[str, Formula] = {}

    def add(self, number: int, dose: Dose) -> None:
        time, target, amount, duration = dose
        self._check(f"time_of_dose_{number}", time)
        self._check(f"duration_of_dose_{number}", duration)
        is_brief = _is_brief(time, duration, self._first_time)
        if is_brief is not True:
            self._infusion(dose, *([] if is_brief is False else [("not", is_brief)]))
        if is_brief is not False:
            # In the middle of a brief infusion, a bolus has the same derivative by the duration.
            middle = time if duration == 0 else _linear(time, 0.5, duration)
            self._bolus(
                number, middle, target, amount if is_brief is True else ("piecewise", amount, is_brief, 0.0)
            )

    def _check(self, name: str, formula: Formula) -> None:
        """A negative delay stops a run, for any values that a sweep may bring."""
        if formula in self._extremes and formula not in self._checks:
            is_negative = ("not", ("geq", formula, 0.0))
            self._checks[formula] = Event(
                new_id(name, self._taken), is_negative, (), formula, initial_value=False
            )

    def _bolus(self, number: int, time: Formula, target: str, amount: Formula) -> None:
        """It reads its target as it executes, so that doses at one time add up."""
        added = (target, ("plus", target, self._in_own_unit(target, amount)))
        name = new_id(f"dose_{number}", self._taken)
        self._boluses.append(
            Event(name, ("geq", TIME, time), (added,), initial_value=False, values_from_trigger_time=False)
        )

    def _infusion(self, dose: Dose, *conditions: Formula) -> None:
        """It is off at its own time, so that one from t = 0 has no part in the rest before."""
        time, target, amount, duration = dose
        start = ("abs", time) if time in self._extremes else time  # off at rest on both sides of a time of 0
        is_on = ("and", *conditions, ("gt", TIME, start), ("leq", TIME, _linear(time, 1.0, duration)))
        self._pulses.setdefault(target, []).append(("piecewise", ("divide", amount, duration), is_on, 0.0))

    def _in_own_unit(self, target: str, amount: Formula) -> Formula:
        species = self._species.get(target)
        if species and species.compartment and not species.only_substance:
            return ("divide", amount, species.compartment)
        return amount

    def _sum(self, name: str, terms: list[Formula]) -> Formula:
        if len(terms) <= _TERMS_IN_A_SUM:
            return ("plus", *terms) if len(terms) > 1 else terms[0]
        parts = {
            new_id(f"{name}_part_{len(self._parts) + k}", self._taken): self._sum(
                name, terms[first : first + _TERMS_IN_A_SUM]
            )
            for k, first in enumerate(range(0, len(terms), _TERMS_IN_A_SUM), 1)
        }
        self._parts |= parts
        return self._sum(name, list(parts))

    def description(self) -> Description:
        model, rate_rules, inflows = self._model, dict(self._model.rate_rules), []
        freed = set()
        for target, pulses in self._pulses.items():
            name = new_id(f"infusion_{target}".replace(".", "_"), self._taken)
            rate = self._sum(name, pulses)
            if target in rate_rules:
                rate_rules[target] = ("plus", rate_rules[target], self._in_own_unit(target, rate))
                continue
            if factor := self._species[target].conversion_factor:
                rate = ("divide", rate, factor)
            inflows.append(Reaction(name, ((target, 1.0),), rate))
            if self._species[target].boundary:
                freed.add(target)
        rules = dict(model.reaction_rules)
        if rules and inflows:
            rules[""] = (*rules.get("", ()), *(item.id for item in inflows))
        model = _without_boundary(model, freed)
        return dataclasses.replace(
            model,
            parameters=(*model.parameters, *(Parameter(name, None, listed=False) for name in self._parts)),
            reactions=(*model.reactions, *inflows),
            assignment_rules={**model.assignment_rules, **self._parts},
            rate_rules=rate_rules,
            events=(*model.events, *self._checks.values(), *self._boluses),
            reaction_rules=rules,
        )


def _offset(time: Formula) -> float:
    """The 24 of 24 and of lag + 24."""
    terms = time[1:] if isinstance(time, tuple) and time[0] == "plus" else (time,)
    return sum(term for term in terms if isinstance(term, float))


def _is_brief(time: Formula, duration: Formula, first_time: float) -> bool | tuple[Any, ...]:
    """Whether a dose is a bolus, or the condition for that. A tie at `first_time` moves the duration at t = 0 too."""
    size = coarse(time) if isinstance(time, float) else ("abs", coarse(time))
    share = _BRIEF if isinstance(duration, float) else _BRIEF_FORMULA
    briefest = _linear(_BRIEF_FLOOR + share * first_time, share, size)
    if isinstance(duration, float) and isinstance(briefest, float):
        return duration <= briefest
    return duration == 0 or ("leq", duration, briefest)


def _linear(offset: Formula, slope: float, x: Formula) -> Formula:
    if isinstance(offset, float) and isinstance(x, float):
        return offset + slope * x
    return ("plus", offset, x if slope == 1 else ("times", slope, x))


def _without_boundary(model: Description, names: set[str]) -> Description:
    """An infusion may change these species, and the model's reactions still do not.

    A rate rule would not do, since a concentration under one misses a jump of its compartment's rule.
    """
    if not names:
        return model
    return dataclasses.replace(
        model,
        species=tuple(item._replace(boundary=False) if item.id in names else item for item in model.species),
        reactions=tuple(
            item._replace(stoichiometry=tuple(entry for entry in item.stoichiometry if entry[0] not in names))
            for item in model.reactions
        ),
    )
