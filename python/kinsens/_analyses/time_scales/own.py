"""The reactions' and the states' own time scales, which need no modes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kinsens import _core
from kinsens._analyses.time_scales.criteria import stoichiometry_of_states
from kinsens._base.labels import Floats
from kinsens._engine.changes import after_changes
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._network import Network


def own_time_scales(
    net: Network, times: Floats, start: Mapping[str, Any], options: Options
) -> tuple[Floats, Floats]:
    """Their medians over the times, at a cost that grows no faster than the network."""
    experiment = Experiment(net, times, net.reactions, **start)
    stoichiometry = stoichiometry_of_states(after_changes(net, start["changes"]))
    with experiment.explaining():
        of_reactions, of_states, _ = _core.find_candidates(experiment.core, stoichiometry, options.settings())
    zero_the_algebraic(net, of_reactions[0], of_states[0])
    return of_reactions[0], of_states[0]


def zero_the_algebraic(net: Network, of_reactions: Floats, of_states: Floats) -> None:
    """What an algebraic equation holds takes no time."""
    of_reactions[..., [k for k, name in enumerate(net.reactions) if name in net._compiled.layout.fast]] = 0
    of_states[..., net._compiled.algebraic_states] = 0
