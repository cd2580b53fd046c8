"""The solver's options, for analyses that make several runs and adapt them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._arguments import settings
from ._errors import IntegrationError
from ._network import Network
from ._run import compiled_outputs

_Result = TypeVar("_Result")

_ATOL_SHARE = 1e-6  # of rtol times a state's size, as in the core's default


class Options(NamedTuple):
    """As the user gave them. Unlike the core's settings, they pickle and can be edited."""

    rtol: float
    atol: float | None
    threads: int | None
    max_steps: int
    linear_solver: Literal["auto", "exact"] = "auto"

    def settings(self) -> _core.Settings:
        return settings(*self)

    def impatient(self, simulation: Mapping[str, Any]) -> Options:
        """For a run with columns, which has stalled if it needs far more steps than these stats of a plain one."""
        return self._replace(max_steps=min(self.max_steps, 20 * simulation["steps"] + 10_000))


def within_rounding(
    net: Network,
    simulation: Mapping[str, Any],
    options: Options,
    attempt: Callable[[_core.Settings], _Result],
) -> _Result:
    """Runs displacements or pushes, with a fixed atol if the default one stalls.

    The default follows a state that stays tiny, for which it repeats the `simulation`. But a displacement is not
    tiny there, and its rounding error alone can exceed that tolerance.
    """
    if options.atol is not None or not simulation.get("repeated_tiles"):
        return attempt(options.settings())
    try:
        return attempt(options.impatient(simulation).settings())
    except IntegrationError:
        lowered = net._lowered
        _, states = compiled_outputs(net, lowered.layout.states)
        sizes = np.abs(states.at(0.0, *lowered.model.initial_point(net._inputs)))
        atol = _ATOL_SHARE * options.rtol * min(sizes[sizes > 0], default=1.0)
    return attempt(options._replace(atol=atol).settings())
