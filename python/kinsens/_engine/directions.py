"""What the columns of an analysis are derivatives along."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from kinsens import _core
from kinsens._base.labels import Floats, Labels, Names
from kinsens._compiler.names import slot, wrt_names
from kinsens._network import Network


class Directions(NamedTuple):
    """Each column moves the core's inputs by its row of `inputs`, and the initial states by that of `states`."""

    labels: Labels = ()
    inputs: _core.SparseMatrix | None = None
    states: _core.SparseMatrix | None = None
    size: float = 0.0  # of a natural change; by default the value of what is moved
    displaced_at: float | None = None  # when the states are moved, after any events, if not initially


NO_COLUMNS = Directions()


def along_slots(net: Network, labels: Labels, slots: Sequence[int], size: float = 0.0) -> Directions:
    """A column for each of these inputs."""
    count = len(slots)
    return Directions(
        labels, _core.SparseMatrix(len(net._inputs), range(count + 1), slots, [1.0] * count), size=size
    )


def along_names(net: Network, wrt: Names | None) -> Directions:
    """A column for each name that `wrt` stands for. An `Experiment` gives the network the activities among them."""
    return along_slots(*_placed(net, wrt))


def nominal_values(net: Network, wrt: Names | None) -> tuple[Labels, Floats]:
    """The names that `wrt` stands for, and their values at t = 0."""
    net, names, slots = _placed(net, wrt)
    return names, net._compiled.nominal(net._inputs)[slots]


def widened(directions: Directions, net: Network) -> Directions:
    """The same columns for a network that has gained inputs."""
    if directions.inputs is None or directions.inputs.columns == len(net._inputs):
        return directions
    values, slots, starts = (array.tolist() for array in directions.inputs.arrays)
    return directions._replace(inputs=_core.SparseMatrix(len(net._inputs), starts, slots, values))


def _placed(net: Network, wrt: Names | None) -> tuple[Network, Labels, list[int]]:
    names = wrt_names(net._compiled.layout, net.parameters if wrt is None else wrt)
    net = net._knowing(names)
    return net, names, [slot(net._compiled.layout, name) for name in names]
