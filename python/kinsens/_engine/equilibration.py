"""Pre-equilibration: the network comes to rest, and at t = 0 some of its values change."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from kinsens import _core
from kinsens._base.terms import term
from kinsens._errors import ArgumentError, UnsupportedError
from kinsens._model.description import Description
from kinsens._model.interpolation import before_jump
from kinsens._network import Network


def depends_on_time(net: Network) -> bool:
    return bool(net._description.events) or net._compiled.model.rates_read_time


def with_stopped_clock(net: Network, time: float) -> Network:
    """The network with its clock stopped at `time`, and events that never fire. It has the same inputs."""

    def edit(description: Description) -> Description:
        events = tuple(event._replace(trigger=0.0) for event in description.events)
        return dataclasses.replace(description, events=events, frozen_time=time)

    return net._variant("stopped" if time == 0 else None, edit)


def _at_rest(net: Network) -> Network:
    """The network before t = 0. An input that jumps there has not yet done so."""
    still = with_stopped_clock(net, 0.0) if depends_on_time(net) else net
    splines = {name: before_jump(spline) for name, spline in still._description.splines.items()}
    if all(spline is still._description.splines[name] for name, spline in splines.items()):
        return still
    return still._variant("before jumps", lambda model: dataclasses.replace(model, splines=splines))


def equilibrate(experiment: _core.Experiment, net: Network, changed: Mapping[str, float]) -> None:
    """Lets an experiment start from the steady state of `net`, from which it differs in the ids that are `changed`."""
    _require_effect(net, changed)
    layout = net._compiled.layout
    still = _at_rest(net)._compiled
    still.require_values(net._inputs)  # refuses a value that only the changes give
    slots = [table[name] for name in changed for table in (layout.slots, layout.gates) if name in table]
    before = _core.SparseMatrix(
        len(net._inputs), [0, len(slots)], slots, [net._inputs[slot] for slot in slots]
    )
    replaced = [layout.state_index[name] for name in changed if name in layout.state_index]
    # The integrals of `with_integrals` count from t = 0.
    unlisted = [item.id for item in net._description.parameters if not item.listed]
    integrals = [layout.state_index[name] for name in unlisted if name in layout.state_index]
    is_passive = still.long_run.is_passive
    experiment.equilibrate(
        still.long_run, before, replaced + [index for index in integrals if is_passive[index]]
    )


def _require_effect(net: Network, changed: Mapping[str, float]) -> None:
    """Refuses a change that would be lost, as the steady state replaces the initial values that it sets."""
    compiled, layout = net._compiled, net._compiled.layout
    for name in changed:
        if (unit := layout.unit(name)) != 1.0 and ((read := compiled.reads(unit)).time or read.states):
            raise UnsupportedError(
                f"{term('changes')} cannot set {name!r}, since the size of its compartment varies."
            )
        if name in layout.state_index or layout.slots[name] in compiled.slots_in_use:
            continue
        set_by_it = compiled.states_set_by(layout.slots[name])
        if set_by_it and changed.keys().isdisjoint(set_by_it):
            raise ArgumentError(
                f"{name!r} only sets initial values, which the steady state replaces. "
                f"In {term('changes')}, name {layout.settable_name(set_by_it[0])!r} instead."
            )
