"""The section on slow and fast modes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kinsens._analyses.response.response import simulate
from kinsens._analyses.steady_state.equilibrium import Equilibrium, steady_experiment
from kinsens._analyses.time_scales.ildm import ildm
from kinsens._analyses.time_scales.own import own_time_scales
from kinsens._analyses.time_scales.result import Modes
from kinsens._base.labels import Floats
from kinsens._engine.changes import after_changes
from kinsens._engine.options import RTOL, Options
from kinsens._report._blocks import Block, curve, lines, table, text
from kinsens._report._study import LeftOut, Study

_WORK = 1.1e9  # independent states cubed, for one time
_WORK_OVER_TIME = 3e8  # times x that
_CHEAPER = 10  # the eigenvalues alone, than the split
_ROUNDING = 1e-12  # of the largest eigenvalue
_MAX_TIMES = 101
_MAX_MODES = 30
_MAX_ROWS = 15
_BY_MODE = "mode, the slowest first"


def time_scales(study: Study) -> Iterator[Block]:
    rank = len(study.net.structure._independent_states)
    if rank == 0:
        raise LeftOut("The model has no independent state.")
    unit = study.origin.time_unit
    axis = "time scale, 1 / |Re λ|" + (f" ({unit})" if unit else "")
    try:
        yield from _modes(study, rank, axis)
    except LeftOut as reason:
        yield text(f"The modes are left out. {reason}")
    yield from _own_time_scales(study)


def _modes(study: Study, rank: int, axis: str) -> Iterator[Block]:
    # The start is passed over: a rate such as √x has no derivative there, and nothing has settled yet.
    later = study.asked[1:]
    count = min(max(int(_WORK_OVER_TIME / rank**3), int(rank**3 <= _WORK)), len(later), _MAX_TIMES)
    if count == 0:
        # An event may have changed a parameter, which a state alone would not tell.
        if (
            rank**3 > _CHEAPER * _WORK
            or study.net._description.events
            or study.net._compiled.layout.has_algebra
        ):
            raise LeftOut(f"With {rank:,} independent states each time would take long. Run kinsens ildm.")
        yield from _spectrum(study, axis)
        return
    times = later[np.linspace(len(later) - 1, 0, count).round().astype(int)[::-1]]
    found = ildm(study.net, times, arrays="fast_space", **study.solver)
    fewest, most = found.n_slow.min(), found.n_slow.max()
    slow = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    when = f"At {count} times" if count > 1 else f"At t = {study.duration(times[0])}"
    yield text(
        f"{when}, {slow} of {rank:,} modes are slow. A fast mode lasts less than a hundredth of "
        "the run, has died out, and follows the slow ones."
    )
    if count == 1:
        curves = list(_split("modes", np.abs(found.time_scales[0]), found.modes < most))
        yield lines(found.modes.astype(float), curves, axis, log=True, across=_BY_MODE)
    else:
        if rank > _MAX_MODES:
            yield text(f"{_MAX_MODES} modes are drawn, evenly from the slowest to the fastest.")
        yield lines(times, list(_curves(found)), axis, log=True)


def _own_time_scales(study: Study) -> Iterator[Block]:
    net, end = study.net, float(study.times[-1])
    solver = study.solver
    start = {name: solver.pop(name, default) for name, default in (("start", "initial"), ("changes", None))}
    of_reactions, of_states = own_time_scales(
        net, study.asked[1:][:: math.ceil(len(study.asked) / _MAX_TIMES)], start, Options(**solver)
    )
    yield text(
        "A reaction's time scale is that in which it would reach equilibrium if no other ran, and a species' that in "
        "which it would settle if no other moved. These are the medians over the run"
        + (", and a rule has that of its fastest reaction." if net.reaction_rules else ".")
    )
    by_reaction = dict(zip(net.reactions, of_reactions.tolist(), strict=True))
    by_rule = {rule: min(map(by_reaction.__getitem__, ids)) for rule, ids in net.reaction_rules.items()}
    by_state = dict(zip(net._compiled.layout.states, of_states.tolist(), strict=True))
    for what, plural, scales in (
        (study.reaction, f"{study.reaction}s", by_rule or by_reaction),
        ("species", "species", by_state),
    ):
        fastest = sorted((name for name in scales if scales[name] < math.inf), key=scales.__getitem__)[
            :_MAX_ROWS
        ]
        rows = [
            [
                name.full,
                study.duration(scales[key], 2) if scales[key] else "algebraic",
                f"{scales[key] / end:.2g}",
            ]
            for key, name in zip(fastest, study.names(fastest), strict=True)
        ]
        if rows:
            yield table(
                f"The fastest of {len(scales):,} {plural}",
                [what.capitalize(), "Time scale", "Over the run's length"],
                rows,
            )


def _spectrum(study: Study, axis: str) -> Iterator[Block]:
    """The time scales at the last time, without their split into slow and fast."""
    net, end = after_changes(study.net, study.from_rest.get("changes")), float(study.times[-1])
    layout = net._compiled.layout
    held = [f"amount({name})" if layout.held_as_amount(name) else name for name in layout.states]
    [state] = simulate(study.net, [end], outputs=held, **study.solver).values
    point = Equilibrium(net, {"state": state.tolist(), "clock": end}, Options(RTOL, None, 1, 1))
    jacobian = point.jacobian(steady_experiment(net, held[:1]))
    if not np.isfinite(jacobian).all():
        raise LeftOut(f"A rate has no derivative at t = {study.duration(end)}.")
    rates = np.sort(abs(np.linalg.eigvals(jacobian).real))
    moving = np.flatnonzero(rates > _ROUNDING * rates[-1])
    yield text(
        f"At t = {study.duration(end)}, {len(moving):,} of {len(rates):,} modes grow or decay. With so many, their "
        "split into slow and fast ones would take long. Run kinsens ildm for that."
    )
    if len(moving):
        yield lines(
            moving.astype(float), [curve("modes", 1 / rates[moving])], axis, log=True, across=_BY_MODE
        )


def _curves(found: Modes) -> Iterator[Block]:
    rank = len(found.modes)
    for mode in np.linspace(0, rank - 1, min(rank, _MAX_MODES)).round().astype(int):
        yield from _split(f"mode {mode}", np.abs(found.time_scales[:, mode]), mode < found.n_slow)


def _split(name: str, scales: Floats, slow: np.ndarray[Any, np.dtype[np.bool]]) -> Iterator[Block]:
    for style, where in (("slow", slow), ("fast", ~slow)):
        if where.any():
            yield curve(name, np.where(where, scales, np.nan), style)
