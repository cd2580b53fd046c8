"""The network that does what an experiment does."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from kinsens._analyses.response.response import simulate
from kinsens._compiler.likelihood.subject import since
from kinsens._engine.equilibration import depends_on_time, with_stopped_clock
from kinsens._errors import UnsupportedError
from kinsens._model.description import TIME, Description, Event, Formula, new_id
from kinsens._model.study import Changes, Overrides, Protocol, Study, with_rules
from kinsens._model.substitution import resized, substituted, with_clock_from
from kinsens._network import Network

_SAME_REST = 1e-6


def network_of(
    study: Study, model: str, name: str, protocol: Protocol, values: Mapping[str, float]
) -> Network:
    """Its time counts from the protocol's start. What a condition sets to a number stays a parameter."""
    numbers = {key: x for key, x in protocol.initial.items() if isinstance(x, float)}
    formulas = {key: x for key, x in protocol.initial.items() if key not in numbers}
    base = _with_observables(study, model, name)
    kept = {key: x for key, x in base.initial_assignments.items() if key not in numbers}
    base = dataclasses.replace(base, initial_assignments=kept | formulas)
    given = {key: value for key, value in values.items() if not math.isnan(value)} | numbers
    if protocol.equilibrates:
        _require_plain_rest(Network(base, given), protocol, name)
    if protocol.start != 0:
        base = with_clock_from(base, protocol.start)
    taken = {item.id for item in (*base.entries(), *base.events)}
    events = tuple(
        _event(base, new_id(f"period_{k}", taken), since(protocol.start, time), changes)
        for k, (time, changes) in enumerate(protocol.periods, 1)
        if changes
    )
    return Network(
        dataclasses.replace(base, events=events + base.events, starts_at_rest=protocol.equilibrates), given
    )


def _event(model: Description, name: str, time: float, changes: Changes) -> Event:
    """An event keeps amounts, and takes a concentration in the volume that it finds."""
    assignments = {**changes, **resized(model, changes)}
    return Event(name, ("geq", TIME, time), tuple(assignments.items()), None, math.inf, False)


def _with_observables(study: Study, model: str, experiment: str) -> Description:
    """Also with those whose placeholders have one meaning throughout the experiment."""
    table, base = study.measurements, study.models[model]
    meanings: dict[str, set[Overrides]] = {}
    for own, name, observable, given in zip(
        table.models, table.experiments, table.observables, table.overrides, strict=True
    ):
        if (own, name) == (model, experiment) and given:
            meanings.setdefault(observable, set()).add(given)
    rules: dict[str, Formula] = {}
    for name, (given, *others) in meanings.items():
        if not others:
            item = study.observables[name]
            rules[name] = substituted(item.formula, dict(zip(item.placeholders, given, strict=True)))
    return with_rules(base, rules, study.observables)


def _require_plain_rest(net: Network, protocol: Protocol, name: str) -> None:
    """A network rests with its clock stopped and without events, but in PEtab both go on."""
    if not depends_on_time(net):
        return
    layout = net._compiled.layout
    outputs = list(dict.fromkeys([*layout.states, *sorted(layout.event_targets)]))
    running, stopped = (
        simulate(each, [math.inf], outputs=outputs) for each in (net, with_stopped_clock(net, protocol.start))
    )
    assert running.resolution is not None
    blur = _SAME_REST * abs(running.values) + running.resolution
    with np.errstate(invalid="ignore"):
        differing = np.flatnonzero(abs(running.values - stopped.values) > blur)
    for k in differing[:1]:
        raise UnsupportedError(
            f"Before {name!r}, events or inputs change {outputs[k]!r} while the model comes to rest, and a network "
            "has neither at rest. For one that starts from the initial values, give equilibrate=False."
        )
