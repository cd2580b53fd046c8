"""The sections on where the network ends up: at rest, or on a cycle."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kinsens._analyses.control.control import control
from kinsens._analyses.limit_cycle.limit_cycle import limit_cycle
from kinsens._analyses.response.response import simulate
from kinsens._analyses.response.result import Response, Trajectory
from kinsens._analyses.steady_state.result import SteadyState
from kinsens._analyses.steady_state.steady_state import steady_state
from kinsens._base.labels import Floats, Labels
from kinsens._charts.select import peaks
from kinsens._errors import ArgumentError, UnsupportedError
from kinsens._report._blocks import Block, by_output, curve, finding, lines, table, text
from kinsens._report._influence import ranked_bars
from kinsens._report._study import LeftOut, Study

_BARS = 12
_MULTIPLIERS = 4
_ZERO = 1e-9  # of an output's peak along the trajectory
_STEPS_TO_REST = 50_000
_STEPS_TO_CYCLE = 200_000
_MAX_CYCLE_STATES = 200


def rest(study: Study) -> Iterator[Block]:
    net = study.net
    if study.from_rest:
        yield from _end_of_the_run(study)
        return
    options: dict[str, Any] = study.search(_STEPS_TO_REST) | {"outputs": study.outputs}
    stopped = None
    try:
        found = steady_state(net, **options)
    except UnsupportedError:  # a forcing never ends
        if net._description.events:
            raise
        stopped = float(study.times[-1])
        found = steady_state(net, time=stopped, **options)
    study.comes_to_rest = bool(found.reached) and found.stable is not False and stopped is None
    if stopped is not None:
        yield text(
            f"Some rates keep changing with the time. "
            f"This is the state with the clock stopped at t = {study.duration(stopped)}."
        )
    yield text(_stability(found))
    # Where the end depends on the path, each column has to follow that. At a root it costs about one step.
    by_path = net._description.events or not (found._rest or {}).get("is_regular", True)
    steps = max(found.stats["steps"], 1) if by_path else 1
    yield from _state(
        study, found, lambda some, of: found.control(reactions=some, outputs=of).scaled().coefficients, steps
    )


def _end_of_the_run(study: Study) -> Iterator[Block]:
    """`steady_state` would start from the initial values, and could find another state."""
    options = study.search(_STEPS_TO_REST)
    end = simulate(study.net, [np.inf], outputs=study.outputs, **options)
    study.comes_to_rest = True
    yield text("This is where the trajectory ends, after the changes.")

    def control_by(some: Labels, of: Labels = study.outputs) -> Response:
        return control(study.net, [np.inf], reactions=some, outputs=of, **options)

    steps = 1
    if not study.affords(len(study.reactions), end.stats["steps"]):
        # Only a column that has to follow the path adds steps.
        steps = max(control_by(study.reactions[:1]).stats["steps"] - end.stats["steps"], 1)
    yield from _state(study, end, lambda some, of: control_by(some, of).scaled().coefficients[0], steps)


def _state(
    study: Study, end: SteadyState | Trajectory, control_of: Callable[[Labels, Labels], Floats], steps: int
) -> Iterator[Block]:
    """The outputs' values, and their scaled control [output, reaction] by some reactions, of some outputs."""
    assert end.resolution is not None
    values = end.values.ravel()
    values = np.where(
        abs(values) <= np.fmin(end.resolution.ravel(), _ZERO * peaks(study.values)), 0.0, values
    )
    if study.comes_to_rest:
        yield by_output(
            [finding(_in_the_end(study, *pair))] for pair in zip(study.outputs, values, strict=True)
        )
    rows = [
        [name.full, f"{value:.6g}", study.origin.units.get(key, "")]
        for key, name, value in zip(study.outputs, study.names(study.outputs), values, strict=True)
    ]
    yield table("Values", ["Output", "Value", "Unit"], rows, folded=len(rows) > _BARS)
    if not study.net.reactions:
        return
    has_control = np.isfinite(values) & (abs(values) > _ZERO * peaks(study.values))
    scaled = np.full((len(values), len(study.reactions)), np.nan)
    if outputs := tuple(itertools.compress(study.outputs, has_control)):
        scaled[has_control] = np.hstack(
            [control_of(some, outputs) for some in study.reactions_at_rest(steps)]
        )

    def view(output: str, value: float, coefficients: Floats, peak: float) -> list[Block]:
        if np.isinf(value):
            return [text("This output grows without bound.")]
        if np.isnan(value):
            return [text("This output is undefined at the steady state.")]
        if not abs(value) > _ZERO * peak:
            return [
                text("This output is zero at the steady state, so it has no scaled control coefficients.")
            ]
        return [
            text(
                f"Here {study.name(output)} is {study.amount(output, value)}. "
                f"The bars give its change, in percent, when a {study.reaction} is 1% faster."
            ),
            *ranked_bars(study, study.reactions, coefficients, "control", study.name(output)),
        ]

    yield by_output(map(view, study.outputs, values, scaled, peaks(study.values)))


def _in_the_end(study: Study, output: str, value: float) -> str:
    if np.isfinite(value):
        return f"In the long run it settles at {study.amount(output, value)}."
    return f"In the long run it {'is undefined' if np.isnan(value) else 'grows without bound'}."


def _stability(found: SteadyState) -> str:
    arrival = f"The trajectory {'reaches' if found.reached else 'was not seen to reach'} this state."
    if found.eigenvalues is None or not found.eigenvalues.size:
        return arrival
    return (
        f"{arrival} It is {'stable' if found.stable else 'unstable'}: "
        f"the eigenvalue with the largest real part is {_number(found.eigenvalues[0])}."
    )


def _number(value: complex) -> str:
    return f"{value.real:.4g}" + (f" ± {abs(value.imag):.4g}i" if value.imag else "")


def _repeatable(study: Study) -> Labels | None:
    """The default outputs, if they have those of the study: of these, the search leaves out what piles up."""
    return None if set(study.outputs) <= set(study.net._compiled.output_names(None)) else study.outputs


def cycle(study: Study) -> Iterator[Block]:
    net = study.net
    if study.comes_to_rest:
        raise LeftOut("The network comes to rest.")
    if study.from_rest:
        raise LeftOut(
            "The search starts from the initial values, not from rest. Run kinsens limit-cycle with the new values."
        )
    if study.states > _MAX_CYCLE_STATES:
        raise LeftOut(f"With {study.states:,} states the search would take long. Run kinsens limit-cycle.")
    wrt = study.parameters[: study.columns()]
    options = study.search(_STEPS_TO_CYCLE)
    del options["rtol"]  # a cycle needs its own, tighter one
    try:
        found = limit_cycle(net, wrt, outputs=_repeatable(study), **options).scaled()
    except ArgumentError:
        raise LeftOut("The model is forced. If that repeats, run kinsens limit-cycle --period T.") from None
    moduli = ", ".join(f"{modulus:.4g}" for modulus in np.abs(found.floquet_multipliers[:_MULTIPLIERS]))
    yield text(
        f"The network settles on a cycle of period {study.duration(found.period)}. "
        f"The largest Floquet multipliers have the moduli {moduli}."
    )
    yield finding(f"The network settles on a cycle of period {study.duration(found.period, 4)}.")
    yield by_output(
        [lines(found.times, [curve(name, found[key])], study.quantity(key))]
        if key in found.outputs
        else [text("This output piles up, and is no part of the cycle.")]
        for key, name in zip(study.outputs, study.names(study.outputs), strict=True)
    )
    yield text(
        f"The change in the period, in percent, for 1% more of each of the leading among {len(wrt):,} parameters:"
    )
    yield from ranked_bars(study, wrt, found.period_sensitivity, "response", "the period")
