"""A model of a study, whose runs can take up the state in which another has come to rest."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence

from kinsens import _core
from kinsens._compiler.compiled import Compiled
from kinsens._compiler.lowering import assignment
from kinsens._compiler.scope import ZERO
from kinsens._errors import ModelError
from kinsens._model.description import TIME, Description, Formula, Parameter
from kinsens._model.printer import format_formula
from kinsens._model.study import Changes, Protocol
from kinsens._model.substitution import resized, substituted, with_clock_from

_CLOCK = "the start of the experiment"  # every run counts its own time from 0


class Subject(Compiled):
    def __init__(self, model: Description, parameters: Sequence[str], protocols: Sequence[Protocol]) -> None:
        self._is_shifted = any(protocol.start != 0 for protocol in protocols)
        if self._is_shifted:
            model = dataclasses.replace(model, parameters=(*model.parameters, Parameter(_CLOCK, 0.0)))
        super().__init__(with_clock_from(model, _CLOCK) if self._is_shifted else model)
        varying = self.layout.state_index.keys() | self.layout.event_targets
        self.constants = {name: k for k, name in enumerate(parameters) if name not in varying}
        self._given = dict.fromkeys(parameters, 0.0)
        self._carried: list[tuple[int, int]] = []
        self._at_rest: list[int] = []
        if any(protocol.equilibrates for protocol in protocols):
            self._make_resumable()
        self._sets: dict[tuple[Formula, ...], tuple[_core.Outputs, tuple[int, ...]]] = {}
        self._checked: set[tuple[frozenset[str], tuple[int, ...]]] = set()

    def _make_resumable(self) -> None:
        """The states, what events assign and the triggers each get an input for their values at rest."""
        layout, lowered, scope = self.layout, self._lowered, self._scope
        for name in dict.fromkeys([*layout.states, *sorted(layout.event_targets)]):
            leaf, slot, gate = scope.leaf(name), layout.add_slot(name), layout.add_slot(name)
            own = lowered.initial.get(leaf, leaf)
            lowered.initial[leaf] = scope.apply("select", scope.slot(gate), scope.slot(slot), own)
            self._carried.append((slot, gate))
            self._at_rest.append(leaf)
        for event, spec in zip(self.description.events, lowered.events, strict=True):
            spec.initial_value_in = slot = layout.add_slot(event.id, event.initial_value)
            self._carried.append((slot, slot))
            self._at_rest.append(spec.trigger)

    def add_to(self, problem: _core.Problem, ends_at_rest: bool) -> None:
        states = map(self._scope.leaf, self.layout.states)
        problem.add_subject(
            self.model,
            self.long_run if ends_at_rest else None,
            self.inputs(self._given),
            [self.layout.slots[name] for name in self._given],
            sorted(self.slots_in_use | self._slots_behind((), states)),
            self._carried,
        )

    def add_equilibration(self, problem: _core.Problem, protocol: Protocol) -> None:
        self._add(problem, self._rest_outputs, self._at_rest, [math.inf], protocol.initial, [], None)

    def add_trial(
        self,
        problem: _core.Problem,
        protocol: Protocol,
        readings: tuple[Formula, ...],
        times: Sequence[float],
        equilibration: int | None,
    ) -> None:
        """`times` count from the protocol's start."""
        if readings not in self._sets:
            clock = {TIME: ("plus", TIME, _CLOCK)} if self._is_shifted else {}
            nodes = self._nodes(substituted(formula, clock) for formula in readings)
            self._sets[readings] = (
                _core.Outputs(self._graph, nodes, list(map(format_formula, readings))),
                nodes,
            )
        initial, periods = protocol.initial, [(since(protocol.start, t), own) for t, own in protocol.periods]
        if protocol.start != 0 and protocol.equilibrates:
            periods[0] = (0.0, {**periods[0][1], _CLOCK: protocol.start})
        elif protocol.start != 0:
            initial = {**initial, _CLOCK: protocol.start}
        self._add(problem, *self._sets[readings], times, initial, periods, equilibration)

    @functools.cached_property
    def _rest_outputs(self) -> _core.Outputs:
        names = [self.layout.slot_names[slot].strip("'") for slot, _ in self._carried]
        return _core.Outputs(
            self._graph, self._at_rest, names, judged=len(names) - len(self.description.events)
        )

    def _add(
        self,
        problem: _core.Problem,
        outputs: _core.Outputs,
        nodes: Sequence[int],
        times: Sequence[float],
        initial: Changes,
        periods: Sequence[tuple[float, Changes]],
        equilibration: int | None,
    ) -> None:
        layout, scope = self.layout, self._lowered.initial_scope
        settings = {
            scope.slot(layout.slots[name]): scope.translate(x, "a condition") for name, x in initial.items()
        }
        settings |= {scope.slot(layout.gates[name]): ZERO for name in initial if name in layout.gates}
        changes = [(start, self._by_leaf(self._resized(own))) for start, own in periods if own]
        read = [*nodes, *(node for _, own in changes for node in own.values())]
        self._require_values([*initial, *(name for _, own in periods for name in own)], read)
        problem.add_trial(
            self._graph,
            outputs,
            times,
            assignment(settings),
            [(start, assignment(own)) for start, own in changes],
            sorted(self._slots_behind(self._graph.reads(read)[1])),
            equilibration,
        )

    def _resized(self, changes: Changes) -> Changes:
        """Concentrations outlast a change of volume."""
        return {**changes} | {
            name: formula
            for name, formula in resized(self.description, changes).items()
            if self.layout.held_as_amount(name)
        }

    def _require_values(self, targets: Sequence[str], read: Sequence[int]) -> None:
        if (key := (frozenset(targets), tuple(read))) not in self._checked:
            name = self._missing_value(self.inputs(self._given | dict.fromkeys(targets, 0.0)), read)
            if name is not None:
                raise ModelError(
                    f"{name!r} has no value. Give it one in a condition or in the parameter table."
                )
            self._checked.add(key)


def since(start: float, time: float) -> float:
    """The time of a run at which its clock has reached `time`, however the sum is rounded."""
    elapsed = time - start
    while elapsed + start < time:
        elapsed = math.nextafter(elapsed, math.inf)
    return elapsed
