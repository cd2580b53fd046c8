"""What the condition table, and in format 2 the experiment table, say is done."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from kinsens._io._petab.initial_values import InitialValues
from kinsens._io._petab.rows import Row, by_id
from kinsens._model.description import TIME, Description, Formula, ids_in
from kinsens._model.study import Changes, Protocol
from kinsens._model.substitution import substituted


class Change(NamedTuple):
    value: Formula
    row: Row


Conditions = dict[str, dict[str, Change]]  # by condition and target


class Experiments(NamedTuple):
    name_of: Callable[[Row], str]  # a measurement's
    protocols: dict[str, Protocol]
    conditions_in: dict[str, list[str]]  # each experiment
    initial: dict[str, Changes]  # the conditions that can start a run


def read_conditions(
    rows: Sequence[Row], version: int, known: Container[str], aliases: Mapping[str, str]
) -> Conditions:
    conditions: Conditions = {name: {} for name in by_id(rows, "conditionId")} if version == 1 else {}
    for row in rows:
        changes = conditions.setdefault(row.id("conditionId"), {})
        for name, heading in _targets(row) if version == 1 else [(row.id("targetId"), "targetValue")]:
            if (target := aliases.get(name, name)) in changes:
                raise row.fault(
                    f"{name!r} is already set in {changes[target].row.place}. Delete one of the two."
                )
            changes[target] = Change(substituted(row.formula(heading, known), aliases), row)
    return conditions


def _targets(row: Row) -> Iterator[tuple[str, str]]:
    return (
        (name, name) for name in row.cells if name not in ("conditionId", "conditionName") and row.has(name)
    )


def _values(changes: Mapping[str, Change], time: float = 0.0) -> dict[str, Formula]:
    return {name: substituted(change.value, {TIME: time}) for name, change in changes.items()}


def experiments_1(
    conditions: Conditions, measurements: Sequence[Row], model: Description, parameters: Collection[str]
) -> Experiments:
    """An experiment has the name of its condition, unless that follows several equilibrations."""

    def pair_of(row: Row) -> tuple[str, str]:
        before, heading = "", "preequilibrationConditionId"
        if row.has(heading):
            before = row.reference(heading, conditions, "the condition table")
        return before, row.reference("simulationConditionId", conditions, "the condition table")

    pairs = dict.fromkeys(map(pair_of, measurements))
    uses = collections.Counter(name for _, name in pairs)
    names = {
        (before, name): f"{before}+{name}" if before and uses[name] > 1 else name for before, name in pairs
    }
    initial = InitialValues(model, parameters, {name for changes in conditions.values() for name in changes})
    given = {name: _values(changes) for name, changes in conditions.items()}
    starts: dict[str, Changes] = {name: initial.resolved(changes) for name, changes in given.items()}
    protocols = {
        name: Protocol(
            starts[before], True, 0.0, ((0.0, initial.after_rest(given[before], given[condition])),)
        )
        if before
        else Protocol(starts[condition])
        for (before, condition), name in names.items()
    }
    within = {name: list(filter(None, pair)) for pair, name in names.items()}
    return Experiments(lambda row: names[pair_of(row)], protocols, within, starts)


def experiments_2(conditions: Conditions, rows: Sequence[Row], parameters: Collection[str]) -> Experiments:
    periods: dict[str, dict[float, dict[str, Change]]] = {}
    within: dict[str, list[str]] = {"": []}
    for row in rows:
        name, time = row.id("experimentId"), row.number("time")
        if time == math.inf:
            raise row.fault("time is inf. Write a finite number, or -inf for an equilibration.")
        changes, used = periods.setdefault(name, {}).setdefault(time, {}), within.setdefault(name, [])
        if row.has("conditionId"):
            used.append(row.reference("conditionId", conditions, "the condition table"))
            for target in changes.keys() & conditions[used[-1]].keys():
                raise row.fault(
                    f"another condition sets {target!r} at the same time. Let only one of them do so."
                )
            changes |= conditions[used[-1]]

    def name_of(row: Row) -> str:
        return (
            row.reference("experimentId", periods, "the experiment table") if row.has("experimentId") else ""
        )

    protocols = {name: _protocol(name, own, parameters) for name, own in periods.items()}
    initial: dict[str, Changes] = {
        name: _values(changes)
        for name, changes in conditions.items()
        if not any(_strangers(changes, parameters))
    }
    return Experiments(name_of, protocols | {"": Protocol({})}, within, initial)


def _strangers(changes: Mapping[str, Change], parameters: Container[str]) -> Iterator[tuple[str, Row]]:
    return (
        (name, row) for value, row in changes.values() for name in ids_in(value) if name not in parameters
    )


def _protocol(
    name: str, periods: Mapping[float, Mapping[str, Change]], parameters: Container[str]
) -> Protocol:
    first, *later = sorted(periods)
    for stranger, row in _strangers(periods[first], parameters):
        raise row.fault(
            f"targetValue reads {stranger!r}, but the condition starts the experiment {name!r}, where only the "
            "parameter table has values. Add the parameter to that, or apply the condition later."
        )
    equilibrates = first == -math.inf
    return Protocol(
        _values(periods[first], 0.0 if equilibrates else first),
        equilibrates,
        next(iter(later), 0.0) if equilibrates else first,
        tuple((time, _values(periods[time], time)) for time in later),
    )
