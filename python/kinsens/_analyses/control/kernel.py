"""The kernel of the control operator: when a brief push on a reaction matters."""

from __future__ import annotations

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.response import respond, simulate
from kinsens._analyses.response.result import Response
from kinsens._base.arguments import positive, time_grid
from kinsens._base.docstrings import documented
from kinsens._base.labels import Names
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._errors import ArgumentError
from kinsens._network import Network


@documented
def control_kernel(
    net: Network,
    times: ArrayLike,
    *,
    outputs: Names,
    at: float | None = None,
    perturbation: Perturbation = "additive",
    reactions: Names | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = MAX_STEPS,
) -> Response:
    """Computes the effect on the outputs, at one time, of a brief push on each reaction at each earlier time.

    A push e(t) changes an output by the integral of e(t) times the kernel, beyond what it adds to the output's own
    formula.

    Parameters
    ----------
    times : array_like
        The times of the pushes, which never decrease.
    outputs : str or list of str
        Ids, glob patterns or formulas, as in `kinsens.simulate`. There is no default.
    at : float, optional
        The time at which the outputs are read. By default the last of `times`, and never earlier.
    perturbation : {"additive", "relative"}, optional
        Whether a rate v becomes v + e, the default, or v (1 + e).

    Returns
    -------
    Response
        With unscaled `coefficients`, as [time, output, reaction]. Every row of `values` holds the outputs at `at`, so
        that `scaled()` is relative to those.

    Raises
    ------
    ArgumentError
        If a name is unknown, or `at` is 0 or comes before a push.
    UnsupportedError
        If the law of a fast reaction is zero whatever its species are.
    IntegrationError
        If the run fails, or a push moves a switch that is exactly on its threshold.

    Examples
    --------
    >>> decay = ks.Network.from_reactions({"loss": ("A ->", "A")}, species={"A": 1.0})
    >>> r = ks.control_kernel(decay, [0, 1, 2], outputs="A")
    >>> assert np.allclose(r["A", "loss"], -np.exp(r.times - 2))  # an early loss has mostly faded
    """
    grid = time_grid(times)
    end = positive("at", grid[-1] if at is None else at)
    if end < grid[-1]:
        raise ArgumentError(
            f"A push at t = {grid[-1]:g} comes after the outputs at t = {end:g}. End the times there."
        )
    variant, directions = perturbed(net, perturbation, reactions)
    experiment = Experiment(variant, grid, outputs, directions)
    options = Options(rtol, atol, threads, max_steps)
    kernel = respond(experiment, options, "adjoint", None, "control kernel", net._origin(), end)
    names, wrt, additive = kernel.outputs, kernel.wrt, perturbation == "additive"
    along = (*names, *(name for name in wrt if additive and name not in names))
    plain = simulate(net, [*grid, end], outputs=along, rtol=rtol, atol=atol, max_steps=max_steps)
    assert plain.resolution is not None
    column = {name: k for k, name in enumerate(along)}
    return dataclasses.replace(
        kernel,
        values=np.tile(plain.values[-1, : len(names)], (len(grid), 1)),
        resolution=np.tile(plain.resolution[-1, : len(names)], (len(grid), 1)),
        nominal=plain.values[:-1, [column[name] for name in wrt]] if additive else np.ones(len(wrt)),
        stats={**kernel.stats, "at": end, "perturbation": perturbation},
    )
