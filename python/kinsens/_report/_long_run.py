"""The sections on where the network ends up: at rest, or on a cycle."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kinsens._analyses.control.control import control
from kinsens._analyses.limit_cycle.limit_cycle import limit_cycle
from kinsens._analyses.response.response import simulate
from kinsens._analyses.steady_state.result import SteadyState
from kinsens._analyses.steady_state.steady_state import steady_state
from kinsens._base.labels import Floats, Labels
from kinsens._charts.select import heights, largest, peaks
from kinsens._errors import ArgumentError, UnsupportedError
from kinsens._report._blocks import Block, bars, by_output, curve, lines, table, text
from kinsens._report._influence import unranked
from kinsens._report._study import LeftOut, Study

_BARS = 12
_MULTIPLIERS = 4
_ZERO = 1e-9  # of an output's peak along the trajectory
_NEGLIGIBLE = 1e-9  # a scaled coefficient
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
    yield from _state(study, found.values, lambda some: found.control(reactions=some).scaled().coefficients)


def _end_of_the_run(study: Study) -> Iterator[Block]:
    """`steady_state` would start from the initial values, and could find another state."""
    options: dict[str, Any] = study.search(_STEPS_TO_REST) | {"outputs": study.outputs}
    [values] = simulate(study.net, [np.inf], **options).values
    study.comes_to_rest = True
    yield text("This is where the trajectory ends, after the changes.")
    yield from _state(
        study,
        values,
        lambda some: control(study.net, [np.inf], reactions=some, **options).scaled().coefficients[0],
    )


def _state(study: Study, values: Floats, control_of: Callable[[Labels], Floats]) -> Iterator[Block]:
    """The outputs' values, and their scaled control [output, reaction] by some reactions at a time."""
    rows = [
        [name.full, f"{value:.6g}", study.origin.units.get(key, "")]
        for key, name, value in zip(study.outputs, study.names(study.outputs), values, strict=True)
    ]
    yield table("Values", ["Output", "Value", "Unit"], rows, folded=len(rows) > _BARS)
    if not study.net.reactions:
        return
    scaled = np.hstack([control_of(some) for some in study.reactions_at_rest()])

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
                f"{study.quantity(output)} is {value:.4g} here. "
                "The bars give its change, in percent, when a reaction is 1% faster."
            ),
            *_ranking(study, study.net.reactions, coefficients, "scaled control coefficient"),
        ]

    yield by_output(map(view, study.outputs, values, scaled, peaks(study.values)))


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


def _ranking(study: Study, ids: Labels, values: Floats, axis: str) -> list[Block]:
    sizes = heights(values[None])
    undefined = unranked(study, ids, sizes)
    if undefined and np.isnan(sizes).all():
        return undefined
    shown = [i for i in largest(sizes, _BARS) if sizes[i] > _NEGLIGIBLE]
    if not shown:
        return [text(f"The {axis} is zero for all {'else ' * len(undefined)}that was examined."), *undefined]
    return [bars(study.names([ids[i] for i in shown]), values[shown], axis), *undefined]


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
    shown = [
        (key, values)
        for key, values in zip(found.outputs, found.values.T, strict=True)
        if key in study.outputs
    ]
    moduli = ", ".join(f"{modulus:.4g}" for modulus in np.abs(found.floquet_multipliers[:_MULTIPLIERS]))
    yield text(
        f"The network settles on a cycle of period {study.duration(found.period)}. "
        f"The largest Floquet multipliers have the moduli {moduli}."
    )
    yield by_output(
        [lines(found.times, [curve(study.names([key])[0], values)], study.quantity(key))]
        for key, values in shown
    )
    yield text(
        f"The change in the period, in percent, for 1% more of each of the leading among {len(wrt):,} parameters:"
    )
    yield from _ranking(study, wrt, found.period_sensitivity, "scaled response of the period")
