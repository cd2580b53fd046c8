"""A model as the core has it, and the formulas that analyses add to it. The graph stays in here."""

from __future__ import annotations

import contextlib
import functools
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from kinsens import _core
from kinsens._base.labels import Floats, Labels, Names
from kinsens._base.terms import term
from kinsens._compiler.features import CALL, Feature, as_feature, lower_features
from kinsens._compiler.lowering import Lowered, assignment
from kinsens._compiler.names import output_names
from kinsens._compiler.slopes import Slopes
from kinsens._errors import ArgumentError, ModelError, UnsupportedError
from kinsens._model.description import Description, Formula
from kinsens._model.parser import parse_formula

_OUTPUT_SETS_KEPT = 16


class Outputs(NamedTuple):
    names: Labels
    core: _core.Outputs
    model: _core.Model | None = None  # their own, which features need


class Reads(NamedTuple):
    """What some formulas depend on along a trajectory."""

    states: list[int]
    slots: list[int]
    time: bool
    is_smooth: bool  # no kink or jump


class Compiled:
    """Networks that differ only in values share one, and so can threads. `inputs` are a network's values."""

    def __init__(self, description: Description) -> None:
        self._lowered = lowered = Lowered(description)
        self.description, self.layout, self.flux_formulas = description, lowered.layout, lowered.flux_formulas
        self._graph, self._scope = lowered.graph, lowered.scope
        self._lock = threading.RLock()  # for whoever reads the graph or adds to it
        self._outputs: dict[
            tuple[Feature | str, ...] | None, tuple[Outputs, tuple[int, ...]]
        ] = {}  # with their nodes

    @functools.cached_property
    def model(self) -> _core.Model:
        with self._lock:
            return _core.Model(self._graph, self._lowered.spec())

    @functools.cached_property
    def _batch_model(self) -> _core.Model:
        model = self.model
        with self._lock:
            return _core.batch_model(model, self._graph, self._lowered.spec())

    def batch(self, experiment: _core.Experiment) -> _core.Batch:
        """The model and an experiment's outputs, for several samples at once."""
        model = self._batch_model
        with self._lock:
            return _core.Batch(model, _core.batch_outputs(experiment, self._graph))

    @functools.cached_property
    def conservation(self) -> _core.Conservation:
        model = self.model
        with self._lock:
            return self._lowered.conservation(model)

    @functools.cached_property
    def states(self) -> _core.Outputs:
        """All of them, as the core holds them."""
        with self._lock:
            return _core.Outputs(
                self._graph, [*map(self._scope.leaf, self.layout.states)], self.layout.states
            )

    @functools.cached_property
    def long_run(self) -> _core.LongRun:
        model, states, conservation = self.model, self.states, None
        with contextlib.suppress(UnsupportedError):  # a stoichiometry varies
            conservation = self.conservation
        with self._lock:
            reacting = len(self.layout.reacting)
            return _core.LongRun(self._graph, self._lowered.spec(), model, conservation, states, reacting)

    @property
    def algebraic_states(self) -> list[int]:
        """Those whose rows the algebraic equations take."""
        return [item.pivot for item in self._scope.algebra.equations] if self.layout.has_algebra else []

    @functools.cached_property
    def slots_in_use(self) -> set[int]:
        """Those that reach the rates and the events other than through a state."""
        with self._lock:
            return self._slots_behind(
                self._graph.reads([*self._lowered.fluxes, *self._lowered.event_nodes])[1]
            )

    def inputs(self, overrides: Mapping[str, float]) -> Floats:
        """The core's inputs, given the values of some quantities by id."""
        inputs = np.array(self.layout.inputs)
        for name, value in overrides.items():
            inputs[self.layout.slots[name]] = value
            if name in self.layout.gates:
                inputs[self.layout.gates[name]] = 0
        return inputs

    def nominal(self, inputs: Floats) -> Floats:
        """The value in each slot at t = 0, once the initial assignments have been made."""
        self.require_values(inputs)
        return self.model.initial_point(inputs)[1]

    def parse(self, text: str, where: str) -> Formula:
        """An id or a formula that a user has typed. `where` names it in messages."""
        try:
            return self._parsed(text, where)
        except ModelError as error:
            call = CALL.search(text)
            if call and call[1] not in self.description.functions:
                analyses = ", ".join(map(term, ("kinsens.simulate", "kinsens.response", "kinsens.control")))
                raise ArgumentError(
                    f"In {where}: a feature such as {call[1]}(X) is no part of a formula. It is an output by itself, "
                    f"of {analyses}, {term('kinsens.sweep')} and {term('kinsens.propagate')}."
                ) from None
            raise ArgumentError(str(error)) from None

    def output_names(self, outputs: Names | None) -> Labels:
        """The names that `outputs` stands for."""
        if outputs is None:
            return tuple(
                dict.fromkeys([*self.layout.species, *self.layout.states, *self.description.algebraic_rules])
            )
        return output_names(self.layout, outputs, self._is_formula)

    def outputs(
        self, outputs: Names | Sequence[Feature] | None, inputs: Floats, features: bool = False
    ) -> Outputs:
        """Those that a user has named. Refuses a run that would read a quantity which has no value."""
        key = None if outputs is None else self._parts(outputs, features)
        with self._lock:
            if key not in self._outputs:
                if len(self._outputs) == _OUTPUT_SETS_KEPT:
                    del self._outputs[next(iter(self._outputs))]
                self._outputs[key] = self._lower_outputs(self.output_names(None) if key is None else key)
            found, nodes = self._outputs[key]
        self.require_values(inputs, nodes)
        return found

    def compile(self, formulas: Iterable[Formula], names: Labels, inputs: Floats) -> Outputs:
        """An analysis' own formulas, as outputs."""
        with self._lock:
            nodes = self._nodes(formulas)
            self.require_values(inputs, nodes)
            return Outputs(names, _core.Outputs(self._graph, nodes, names))

    def slopes(self, rates: Labels, wrt: Labels, inputs: Floats) -> tuple[Outputs, list[int], list[int]]:
        """Outputs for the rates, `wrt`, and the nodes and ties of `Slopes`; and the places of those two."""
        with self._lock:
            slopes = Slopes(self._scope, wrt)
            for row, node in enumerate(self._nodes(rates)):
                slopes.add(row, node)
            nodes = [*self._nodes((*rates, *wrt)), *slopes.nodes, *slopes.ties]
            self.require_values(inputs, nodes)
            names = ("",) * len(nodes)
            outputs = Outputs(names, _core.Outputs(self._graph, nodes, names, judged=len(rates)))
        return outputs, slopes.places, slopes.tied_places

    def add_period(self, experiment: _core.Experiment, start: float, changes: Mapping[str, Formula]) -> None:
        """From `start` on, each quantity has the value of its formula then. Amounts outlast a change of volume."""
        with self._lock:
            experiment.add_period(self._graph, start, assignment(self._by_leaf(changes)))

    def evaluate(self, formulas: Sequence[Formula], time: float, state: Floats, parameters: Floats) -> Floats:
        with self._lock:
            # What is held gets no slopes.
            held = [self._scope.apply("hold", node) for node in self._nodes(formulas)]
            outputs = _core.Outputs(self._graph, held, [""] * len(formulas))
        return outputs.at(time, state, parameters)

    def reads(self, *formulas: Formula) -> Reads:
        with self._lock:
            return Reads(*self._graph.reads(self._nodes(formulas)))

    def varies(self, *formulas: Formula) -> bool:
        """Whether any of them can change during a run."""
        read = self.reads(*formulas)
        jumping = {*map(self.layout.slots.get, self.layout.event_targets)}
        jumping |= set(map(self.layout.amount_slots.get, self.layout.event_targets))
        return read.time or bool(read.states) or not jumping.isdisjoint(read.slots)

    def is_read(self, name: str) -> bool:
        """Whether a quantity that varies reaches the rates or the events."""
        with self._lock:
            cone = self._graph.cone([*self._lowered.fluxes, *self._lowered.event_nodes])
            return self._nodes([name])[0] in cone

    def output_reads(self, name: str) -> Reads:
        return self.reads(self.parse(name, f"the output {name!r}"))

    def states_set_by(self, slot: int) -> list[str]:
        """The states whose initial values read an input."""
        with self._lock:
            starts = {name: self._lowered.initial[self._scope.leaf(name)] for name in self.layout.states}
            return [name for name, node in starts.items() if slot in self._graph.reads([node])[1]]

    def require_values(self, inputs: Floats, outputs: Sequence[int] = ()) -> None:
        """Refuses a run that would read a quantity which has no value."""
        if (name := self._missing_value(inputs, outputs)) is not None:
            setting = term(f"with_values({{{self.layout.settable_name(name)!r}: ...}})")
            raise ModelError(f"{name!r} has no value. Give it one in the model, or {setting}.")

    def _missing_value(self, inputs: Floats, outputs: Sequence[int]) -> str | None:
        layout, lowered = self.layout, self._lowered
        if not (missing := [name for name in lowered.unset if math.isnan(inputs[layout.slots[name]])]):
            return None
        with self._lock:
            leaf = self._scope.leaf
            read = self._graph.cone(
                [*lowered.fluxes, *lowered.event_nodes, *map(leaf, layout.states), *outputs]
            )
            held = {
                leaf(name) for name in layout.slots if name not in layout.gates or inputs[layout.gates[name]]
            }
            needed = self._slots_behind((), held.intersection(read))
        return next((name for name in missing if layout.slots[name] in needed), None)

    def _by_leaf(self, changes: Mapping[str, Formula]) -> dict[int, int]:
        values = self._nodes(("times", formula, self.layout.unit(name)) for name, formula in changes.items())
        return dict(zip(map(self._scope.leaf, changes), values, strict=True))

    def _parts(self, outputs: Names | Sequence[Feature], features: bool) -> tuple[Feature | str, ...]:
        if isinstance(outputs, list) and outputs and isinstance(outputs[0], Feature):
            return tuple(outputs)
        names = self.output_names(cast(Names, outputs))
        return tuple(as_feature(self.layout, name) or name for name in names) if features else names

    def _lower_outputs(self, parts: Sequence[Feature | str]) -> tuple[Outputs, tuple[int, ...]]:
        names = tuple(part if isinstance(part, str) else part.name for part in parts)
        texts, known = [part if isinstance(part, str) else part.signal for part in parts], self.layout.ids
        nodes = self._nodes(
            [text if text in known else self.parse(text, f"the output {text!r}") for text in texts]
        )
        if all(isinstance(part, str) for part in parts):
            return Outputs(names, _core.Outputs(self._graph, nodes, names)), nodes
        model, core = lower_features(self._lowered, parts, dict(zip(texts, nodes, strict=True)))
        return Outputs(names, core, model), nodes

    def _is_formula(self, text: str) -> bool:
        try:
            self._parsed(text, "an output")
        except (ModelError, UnsupportedError):
            return False
        return True

    def _parsed(self, text: str, where: str) -> Formula:
        known = self.layout.ids
        formula = text if text in known else parse_formula(text, known, functions=self.description.functions)
        with self._lock:
            self._scope.translate(formula, where)
        return formula

    def _nodes(self, formulas: Iterable[Formula]) -> tuple[int, ...]:
        nodes, translate = self._scope.nodes, self._scope.translate
        return tuple(
            nodes[item] if isinstance(item, str) and item in nodes else translate(item, "a formula")
            for item in formulas
        )

    def _slots_behind(self, slots: Iterable[int], leaves: Iterable[int] = ()) -> set[int]:
        """The inputs from which these parameters, and other leaves, get their values at t = 0."""
        starts = [self._lowered.initial.get(leaf, leaf) for leaf in (*map(self._scope.slot, slots), *leaves)]
        return set(self._graph.reads(starts)[1])
