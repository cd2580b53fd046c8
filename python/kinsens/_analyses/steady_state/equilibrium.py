"""A steady state in the core's units, and what the core derives from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kinsens import _core
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats, Labels, Names
from kinsens._compiler.structure import to_scipy
from kinsens._engine.directions import NO_COLUMNS, Directions
from kinsens._engine.equilibration import depends_on_time, with_stopped_clock
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._engine.run import Arrays
from kinsens._model.description import Formula
from kinsens._network import Network


def steady_experiment(net: Network, outputs: Names | None, directions: Directions = NO_COLUMNS) -> Experiment:
    return Experiment(net, [math.inf], outputs, directions, to_rest=True)


class Equilibrium(NamedTuple):
    net: Network
    rest: dict[str, Any]  # the fields of the core's `Rest`; only "state" has to be there
    options: Options

    @property
    def reduction(self) -> _core.Reduction:
        return self.net._compiled.long_run.reduction(self.net._inputs)

    @property
    def independent(self) -> Labels:
        """The states that have differential equations of their own."""
        return tuple(self.net._compiled.layout.states[row] for row in self._pools.independent)

    @property
    def _pools(self) -> _core.Reduction:
        return self.reduction.of_pools(self.net._compiled.model, self.net._inputs)

    @property
    def totals(self) -> Floats:
        """Those of the initial values, unless events have changed them."""
        initial, _ = self.net._compiled.model.initial_point(self.net._inputs)
        state = np.array(self.rest["state"]) if self.rest.get("has_jumped") else initial
        return np.asarray(to_scipy(self.reduction.laws) @ state)

    @property
    def is_isolated(self) -> bool:
        """Whether the Jacobian is regular, and says all about the network near this state."""
        compiled = self.net._compiled
        is_plain = not any(compiled.long_run.is_passive) and not compiled.layout.has_algebra
        return self.rest.get("is_regular", True) and is_plain and not depends_on_time(self.net)

    def respond(self, experiment: Experiment) -> Arrays:
        """The outputs and their derivatives, at one time. The stats have the columns that lack any."""
        arrays = Arrays.empty(experiment)
        with experiment.explaining():
            stats = _core.steady_response(
                experiment.core, self.rest, self.options.settings(), arrays._asdict()
            )
        lacking: dict[str, Any] = {name: stats[name] for name in ("ties", "unsettled") if name in stats}
        return arrays._replace(stats=experiment.labelled(lacking))

    def evaluate(self, formulas: Sequence[Formula]) -> Floats:
        compiled = self.net._compiled
        state, parameters = np.array(self.rest["state"], dtype=float), compiled.nominal(self.net._inputs)
        for values, name in ((state, "unbounded"), (parameters, "assigned")):
            for index, value in self.rest.get(name, {}).items():
                values[index] = value
        return compiled.evaluate(formulas, self.rest.get("clock", 0.0), state, parameters)

    def jacobian(self, experiment: Experiment) -> Floats:
        """N_R (dv/ds) L, dense and in the core's units."""
        pools = self._pools
        size = len(pools.independent)
        dense = allocate("Leave out the eigenvalues", rows=size, columns=size)
        to_scipy(_core.reduced_jacobian(experiment.core, pools, self.rest)).toarray(out=dense)
        return dense

    def as_initial_values(self) -> Network:
        """The network that starts here, with all else held where it is."""
        net, layout = self.net, self.net._compiled.layout
        names = list(
            dict.fromkeys([*layout.states, *layout.gates, *layout.amount_slots, *layout.event_targets])
        )
        pairs = zip(names, self.evaluate(names), strict=True)
        still = with_stopped_clock(net, self.rest.get("clock", 0.0)) if depends_on_time(net) else net
        return still.with_values(
            {layout.settable_name(name): value for name, value in pairs if math.isfinite(value)}
        )
