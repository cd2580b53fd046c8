"""The search for a steady state."""

from __future__ import annotations

import contextlib
from typing import Any, Literal

import numpy as np

from kinsens import _core
from kinsens._analyses.steady_state.equilibrium import Equilibrium, steady_experiment
from kinsens._analyses.steady_state.result import SteadyState
from kinsens._base.arguments import moment, one_of
from kinsens._base.docstrings import documented
from kinsens._base.labels import Names, abridged
from kinsens._base.terms import term
from kinsens._engine.equilibration import with_stopped_clock
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import RTOL, Options
from kinsens._errors import ArgumentError, IntegrationError, UnsupportedError, warn
from kinsens._network import Network, require_network

_MAX_STEPS = 300_000
_EIGENVALUES_UP_TO = 500  # independent states, unless they are asked for
_ON_THE_AXIS = 1e-9  # the real part of an eigenvalue, as a share of its size
_NEUTRAL = 1e-7  # of the largest eigenvalue. The core judges those below, block by block.


@documented
def steady_state(
    net: Network,
    *,
    outputs: Names | None = None,
    method: Literal["auto", "newton"] = "auto",
    time: float | None = None,
    eigenvalues: bool | None = None,
    rtol: float = RTOL,
    atol: float | None = None,
    threads: int | None = None,
    max_steps: int = _MAX_STEPS,
) -> SteadyState:
    """Finds the state at which the trajectory from the initial values ends, after the last event or input.

    A state that nothing reads, such as a waste product, is infinite if it grows for good. The tolerances and
    `max_steps` are those of the integration.

    Parameters
    ----------
    method : {"auto", "newton"}, optional
        With "auto", the default, the trajectory is followed. "newton" first tries Newton's method from the initial
        values, whose root may be unstable or in another basin.
    time : float, optional
        Stops the model's clock at this time, and lets no event fire.
    eigenvalues : bool, optional
        Whether to compute the Jacobian and its eigenvalues. By default for up to 500 independent states.

    Returns
    -------
    SteadyState
        With `values`, as [output], and `fluxes`, as [reaction]. Its methods give the coefficients.

    Raises
    ------
    UnsupportedError
        If a rate or a trigger never stops changing with the time.
    IntegrationError
        If no state is found.

    Warns
    -----
    KinsensWarning
        If the state is unstable, the trajectory does not reach it, or a species ends below zero.

    Examples
    --------
    >>> s = ks.steady_state(ks.examples.pathway().with_values({"v0": 8}))  # S2 = v0 / 2
    >>> round(s["S2"], 6), s.reached
    (4.0, True)
    """
    require_network(net)
    options = Options(rtol, atol, threads, max_steps).checked()
    one_of("method", method, ("auto", "newton"))
    if not isinstance(eigenvalues, bool | None):
        raise ArgumentError(f"eigenvalues must be True, False or None, not {eigenvalues!r}.")
    still = net if time is None else with_stopped_clock(net, moment("time", time))
    experiment = steady_experiment(still, outputs)
    rest, reached, stats = _find(experiment, method, options)
    equilibrium = Equilibrium(still, rest, options)
    layout, independent = still._compiled.layout, equilibrium.independent
    jacobian = spectrum = stable = None
    if len(independent) <= _EIGENVALUES_UP_TO if eigenvalues is None else eigenvalues:
        # A fast reaction that does nothing has left other modes than those of the pools.
        with contextlib.suppress(*([] if eigenvalues else [UnsupportedError])):
            jacobian = equilibrium.jacobian(experiment)
    if jacobian is not None:
        units = equilibrium.evaluate([layout.unit(name) for name in independent])
        spectrum = np.sort_complex(np.linalg.eigvals(jacobian))[::-1].astype(np.complex128)
        clear = spectrum[abs(spectrum) > _NEUTRAL * abs(spectrum).max(initial=0)]
        stable = not rest["unstable"] and bool((clear.real < -_ON_THE_AXIS * abs(clear)).all())
        jacobian *= units / units[:, None]
    free, readings = set(equilibrium.reduction.independent), equilibrium.respond(experiment)
    result = SteadyState(
        outputs=experiment.outputs,
        values=readings.values[0],
        resolution=readings.resolution[0],
        reactions=net.reactions,
        fluxes=equilibrium.evaluate(net.reactions),
        laws=tuple(f"total({name})" for k, name in enumerate(layout.states) if k not in free),
        totals=equilibrium.totals,
        independent=independent,
        jacobian=jacobian,
        eigenvalues=spectrum,
        stable=stable,
        reached=reached,
        _network=still,
        _state=np.array(rest["state"], dtype=float),
        _rest={name: value for name, value in rest.items() if name != "state"},
        _threads=options.threads,
        stats=stats | {"time": time},
        origin=net._origin(),
    )
    _warn_if_unfit(result, [layout.states[index] for index in rest["unstable"]])
    return result


def _find(
    experiment: Experiment, method: str, options: Options
) -> tuple[dict[str, Any], bool | None, dict[str, Any]]:
    try:
        with experiment.explaining():
            rest, reached, stats = _core.find_steady_state(
                experiment.core, method == "newton", options.settings()
            )
    except IntegrationError as error:
        if error.cause != "endless forcing":
            raise
        raise UnsupportedError(f"{error} To stop the clock, give a time, such as {term('time=0')}.") from None
    # The scratch slots of events come after those of the perturbations, and so differ between variants.
    layout = experiment.net._compiled.layout
    named = {*layout.slots.values(), *layout.amount_slots.values()} if rest["assigned"] else set()
    rest["assigned"] = {slot: value for slot, value in rest["assigned"].items() if slot in named}
    return rest, reached, stats


def _warn_if_unfit(result: SteadyState, unstable: list[str]) -> None:
    if unstable or result.stable is False:
        mode = (
            f"a mode grows among {abridged([repr(name) for name in unstable])}"
            if result.eigenvalues is None
            else f"it has the eigenvalue {result.eigenvalues[0]:.4g}"
        )
        advice = (
            "The network stays there only while nothing disturbs it. To see where it goes, change an initial value."
            if result.reached
            else "Its coefficients do not describe where the network goes. If that oscillates, use "
            f"{term('kinsens.limit_cycle')}."
        )
        warn(f"The steady state is unstable: {mode}. {advice}")
    elif result.reached is False:
        warn(
            f"The trajectory from the initial values did not reach this steady state in {result.stats['steps']} "
            f"steps. It may oscillate, or grow without bound: look at it with {term('kinsens.simulate')}."
        )
