"""Conditions of format 1 in the terms of format 2.

In format 1 a run that follows an equilibration has the constants that the model would start with under its own
condition: an empty cell means the model's value, and initial assignments are made again. Format 2 only has changes.
"""

from __future__ import annotations

import collections
from collections.abc import Collection
from typing import Any

from kinsens._errors import ModelError
from kinsens._model.description import TIME, Description, Formula, Species, ids_in
from kinsens._model.study import Changes
from kinsens._model.substitution import substituted

MAX_IDS_WRITTEN_OUT = 100_000


class InitialValues:
    """`targets` are all that any condition sets."""

    def __init__(self, model: Description, parameters: Collection[str], targets: Collection[str]) -> None:
        formulas = {item.id: item.rate for item in model.reactions} | dict(model.assignment_rules)
        jumping = {name for event in model.events for name, _ in event.assignments}
        # These keep their values from the equilibration.
        self._kept = {*(item.id for item in model.species), *model.rate_rules, *jumping}
        self._own: dict[str, Formula | None] = {
            **{item.id: item.size for item in model.compartments},
            **{item.id: _declared(item) for item in model.species},
            **{item.id: item.value for item in model.parameters},
            **formulas,
            **model.initial_assignments,
        }
        for name in parameters:
            self._own.pop(name, None)
        readers = collections.defaultdict(list)
        for name, formula in self._own.items():
            for other in ids_in(formula or 0.0):
                readers[other].append(name)
        moved, waiting = dict.fromkeys(sorted(targets)), sorted(targets)
        while waiting:
            new = [name for name in readers[waiting.pop()] if name not in moved]
            moved |= dict.fromkeys(new)
            waiting += new
        self._constants = [name for name in moved if name not in self._kept and name not in formulas]
        self._unsettled = {*moved, *self._kept, *formulas}.difference(parameters)

    def resolved(self, changes: Changes, names: Collection[str] | None = None) -> dict[str, Formula]:
        """The initial values of `names` under a condition, as formulas of ids that are the same in every run."""
        known: dict[Any, Formula] = {TIME: 0.0}
        sizes: dict[str, int] = {}

        def resolve(name: str) -> None:
            formula = changes.get(name, name)
            own = self._own.get(name) if formula == name else formula
            read = list(ids_in(own or 0.0))
            for other in read:
                if other in self._unsettled and other not in known:
                    resolve(other)
            sizes[name] = sum(sizes.get(other, 1) for other in read)
            if sizes[name] > MAX_IDS_WRITTEN_OUT:
                raise RecursionError
            known[name] = name if own is None else substituted(own, known)

        wanted = changes if names is None else names
        for name in wanted:
            try:
                resolve(name)
            except RecursionError:
                raise ModelError(
                    f"The initial value of {name!r} depends on itself, or on too long a chain of formulas. "
                    "Give it a number in the condition table."
                ) from None
        return {name: known[name] for name in wanted}

    def after_rest(self, before: Changes, after: Changes) -> dict[str, Formula]:
        old = self.resolved(before, self._constants)
        new = self.resolved(after, dict.fromkeys([*after, *self._constants]))
        return {name: formula for name, formula in new.items() if old.get(name) != formula}


def _declared(species: Species) -> Formula | None:
    """In the unit that its id has in formulas."""
    if (
        species.initial is None
        or not species.compartment
        or species.initial_is_amount == species.only_substance
    ):
        return species.initial
    return ("divide" if species.initial_is_amount else "times", species.initial, species.compartment)
