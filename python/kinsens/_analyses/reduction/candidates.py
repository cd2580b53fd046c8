"""The reactions that may be at equilibrium along a run, and the species that may be steady."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from kinsens import _core
from kinsens._analyses.time_scales.criteria import stoichiometry_of_states
from kinsens._base.labels import Floats
from kinsens._compiler.lowering import sparse_rows
from kinsens._engine.changes import after_changes, before_changes
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._model.description import Formula
from kinsens._network import Network

_TIMES = 100  # at which the candidates are judged
# A candidate relaxes within this share of the run, and is never further from that end than this share of a peak.
_SLOWEST, _FURTHEST = 0.1, 0.5
_LEAST_SHARE = 0.01  # of a carrier, in restoring its species

Vector: TypeAlias = Mapping[int, float]
_Item = TypeVar("_Item")


@dataclasses.dataclass(frozen=True, eq=False)
class Channel:
    """Reactions that make one change, or its reverse, as a binding and an unbinding do."""

    weights: dict[str, float]  # the first is 1
    direction: Vector  # by state

    @property
    def rate(self) -> Formula:
        return (
            "plus",
            *(name if weight == 1 else ("times", weight, name) for name, weight in self.weights.items()),
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Assumption:
    """That a channel is at equilibrium, or that a state is steady."""

    state: str  # empty for an equilibrium
    # That at equilibrium; or those that restore the state, the strongest first. The variable of a rate rule has none.
    channels: tuple[Channel, ...]
    law: Formula  # it is zero
    balance: Vector  # the law as a sum of rates, by which two laws are seen to say the same
    time_scale: float
    first_time_scale: float
    departure: float


def candidates(
    net: Network, span: tuple[float, float], start: Mapping[str, Any], options: Options
) -> list[Assumption]:
    """Those that are fast over this span of time, the nearest to holding first."""
    net = before_changes(net, start["changes"])
    compiled, layout, rules = net._compiled, net._compiled.layout, net._description.rate_rules
    running = after_changes(net, start["changes"])
    channels = channels_of(running)
    effects = sparse_rows([channel.direction for channel in channels], len(layout.states)).transposed()
    rates = compiled.compile([channel.rate for channel in channels], ("",) * len(channels), running._inputs)
    experiment = Experiment(net, np.linspace(*span, _TIMES), rates, **start)
    with experiment.explaining():
        of_channels, of_states, shares = _core.find_candidates(experiment.core, effects, options.settings())
    found = [
        Assumption("", (channel,), channel.rate, {k: 1.0}, *merits)
        for k, channel, merits in _fit(channels, of_channels, span[1])
    ]
    tied = {i for channel in channels_of(running, fast=True) for i in channel.direction}
    balances, restoring = list(_rows(effects)), list(_rows(shares))
    for i, name, merits in _fit(layout.states, of_states, span[1]):
        strongest = sorted(restoring[i], key=restoring[i].__getitem__, reverse=True)
        carriers = tuple(channels[k] for k in strongest if restoring[i][k] >= _LEAST_SHARE)
        if name in rules and name not in layout.event_targets:
            found.append(Assumption(name, (), rules[name], {len(channels) + i: 1.0}, *merits))
        elif carriers and i not in tied:
            found.append(Assumption(name, carriers, ("plus", *layout.changes[name]), balances[i], *merits))
    return sorted(found, key=lambda item: (item.departure, item.time_scale))


def channels_of(net: Network, fast: bool = False) -> list[Channel]:
    """Of the reactions that are fast already, or of the others. A stoichiometry with a formula stays by itself."""
    layout, found = net._compiled.layout, dict[object, Channel]()
    columns = _rows(stoichiometry_of_states(net).transposed())
    for reaction, column in zip(net._description.reactions, columns, strict=True):
        if not column or (reaction.id in layout.fast) != fast:
            continue
        first, size = next(iter(column.items()))
        is_plain = all(isinstance(number, float | int) for _, number in reaction.stoichiometry)
        key = tuple((i, number / size) for i, number in column.items()) if is_plain else reaction.id
        channel = found.setdefault(key, Channel({}, column))
        channel.weights[reaction.id] = size / channel.direction[first]
    return list(found.values())


def _fit(
    items: Sequence[_Item], merits: Sequence[Floats], end: float
) -> Iterator[tuple[int, _Item, list[float]]]:
    time_scales, _, departures = merits
    for k in np.flatnonzero((time_scales <= _SLOWEST * end) & (departures <= _FURTHEST)).tolist():
        yield k, items[k], [float(merit[k]) for merit in merits]


def _rows(matrix: _core.SparseMatrix) -> Iterator[dict[int, float]]:
    values, columns, starts = (array.tolist() for array in matrix.arrays)
    for first, last in itertools.pairwise(starts):
        yield dict(zip(columns[first:last], values[first:last], strict=True))
