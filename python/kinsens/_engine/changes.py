"""Where a value belongs when a run starts from rest: a name in `changes` takes it after t = 0, any other throughout."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from kinsens._base.arguments import require_mapping
from kinsens._compiler.names import quantity
from kinsens._network import Network

Changes: TypeAlias = Mapping[str, float] | None


def before_changes(net: Network, changes: Changes) -> Network:
    """The network as it is, with inputs for the activities that change."""
    if changes is None:
        return net
    require_mapping("changes", changes)
    return net._knowing(name for name, _ in changes.items())


def after_changes(net: Network, changes: Changes) -> Network:
    """The network with the values that hold from t = 0 on."""
    if changes is None:
        return net
    require_mapping("changes", changes)
    return net.with_values(changes)


def changed_as(net: Network, changes: Changes, name: str) -> str | None:
    """The name under which `stats.changes` has this quantity, if it is among the changes."""
    if changes is None:
        return None
    require_mapping("changes", changes)
    layout = net._compiled.layout
    key = quantity(layout, name)
    is_changed = any(quantity(layout, changed) == key for changed, _ in changes.items())
    return layout.settable_name(key) if is_changed else None


def with_values(net: Network, changes: Changes, values: Mapping[str, float]) -> tuple[Network, Changes]:
    """The network at rest and the changes, each with those of the values that belong to it."""
    if changes is None:
        return net.with_values(values), None
    names = {name: changed_as(net, changes, name) for name in values}
    at_rest = net.with_values({name: values[name] for name, changed in names.items() if not changed})
    new = {changed: values[name] for name, changed in names.items() if changed}
    kept = {name: value for name, value in changes.items() if changed_as(net, changes, name) not in new}
    return at_rest, kept | new
