"""What a study's measurements determine."""

from __future__ import annotations

import numpy as np

from kinsens._analyses.estimation.likelihood import Likelihood
from kinsens._analyses.identifiability.information import Readouts, analyse
from kinsens._analyses.identifiability.result import Identifiability
from kinsens._base.labels import Floats
from kinsens._engine.options import Options
from kinsens._errors import ArgumentError, IntegrationError
from kinsens._model.origin import Origin


def information_at(
    likelihood: Likelihood, table: Floats, options: Options, origin: Origin
) -> Identifiability:
    """Noise that depends on the parameters tells of them too, so it is a readout beside the simulated value."""
    if not (count := len(likelihood.estimated)):
        raise ArgumentError("The problem estimates nothing. Mark a parameter in the column `estimate`.")
    point = likelihood.at(table, 2, "forward", options)
    if reason := likelihood.fault(point):
        raise IntegrationError(f"There is no information at this point. {reason}")
    assert point.jacobians is not None
    readouts = Readouts(
        np.concatenate([point.simulated, point.noise]),
        np.concatenate([point.resolution, np.zeros(len(point.noise))]),
        point.jacobians.reshape(-1, count),
    )
    weights = likelihood.weights(point).ravel()
    return analyse(readouts, weights, likelihood.estimated, table[:count], likelihood.stats(point), origin)
