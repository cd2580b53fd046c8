"""Control over time, after a perturbation that begins in a steady state."""

from __future__ import annotations

import numpy as np

from kinsens import _core
from kinsens._analyses.steady_state.coefficients import Coefficients
from kinsens._analyses.steady_state.equilibrium import Equilibrium, steady_experiment
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats, Labels
from kinsens._compiler.structure import to_scipy
from kinsens._engine.experiment import Experiment
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._engine.run import Arrays, run, warn_of_ties
from kinsens._errors import IntegrationError


def by_exponential(equilibrium: Equilibrium, times: Floats, final: Coefficients, of_states: Floats) -> Arrays:
    """C(t) = C - (dy/dx) L exp(J t) C_R, where C is `final`, and C_R that of the independent states."""
    from scipy.linalg import expm, matrix_balance

    coefficients = allocate(times=len(times), outputs=len(final.outputs), reactions=len(final.wrt))
    experiment = steady_experiment(equilibrium.net, final.outputs)
    jacobian, (sizes, _) = matrix_balance(equilibrium.jacobian(experiment), permute=False, separate=True)
    slopes = to_scipy(_core.state_slopes(experiment.core, equilibrium.rest))
    effects = (slopes @ to_scipy(equilibrium.reduction.link)).toarray() * sizes
    for row, time in zip(coefficients, times, strict=True):
        with np.errstate(all="ignore"):
            row[:] = final.coefficients - effects @ expm(jacobian * time) @ (of_states / sizes[:, None])
        if not np.isfinite(row).all():
            raise IntegrationError(f"The relaxation overflows at t = {time:g}. End it earlier.", time)
    values, resolution = (
        np.tile(np.asarray(row), (len(times), 1)) for row in (final.values, final.resolution)
    )
    return Arrays(times, values, resolution, coefficients, {"method": "matrix exponential"})


def by_integration(
    equilibrium: Equilibrium, times: Floats, perturbation: Perturbation, reactions: Labels, outputs: Labels
) -> Arrays:
    variant, directions = perturbed(equilibrium.as_initial_values(), perturbation, reactions)
    arrays = run(Experiment(variant, times, outputs, directions), equilibrium.options, lambda found: found)
    warn_of_ties(arrays.stats)
    return arrays
