"""The independent states of a network, and the link from them to all states."""

from __future__ import annotations

from . import _core
from ._network import Network
from ._result import Labels
from ._structure import to_core


def reduction(net: Network) -> tuple[Labels, _core.Reduction]:
    """The names of the independent species and then of the rate rules' variables, and the core's reduced system."""
    from scipy.sparse import block_diag, eye_array

    layout, structure = net._lowered.layout, net.structure
    ruled = layout.states[len(layout.reacting) :]
    names = structure.independent + ruled
    link = block_diag([structure.link, eye_array(len(ruled))], format="csr")
    return names, _core.Reduction([layout.state_index[name] for name in names], to_core(link))
