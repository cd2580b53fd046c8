"""The section on the theorems of control analysis."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kinsens._analyses.control.control import control
from kinsens._analyses.control.theorems import _obstacles, check_theorems
from kinsens._analyses.response.response import simulate
from kinsens._base.labels import Floats
from kinsens._charts.select import peaks
from kinsens._report._blocks import Block, curve, lines, table, text
from kinsens._report._study import LeftOut, Study

_TIMES = 21
_RUNS = 4  # each with about a column for each reaction
# For t ds/dt by differences of fourth order. The rates would magnify the error of a stiff model's state more.
_REFERENCE_RTOL = 1e-10
_STEP = 2e-3  # of a time
_STENCIL = np.array([25, -48, 36, -16, 3]) / (12 * _STEP)


def theorems(study: Study) -> Iterator[Block]:
    if study.from_rest:
        raise LeftOut("The check starts from the initial values, not from rest. Run kinsens theorems.")
    times, count = study.asked[:: math.ceil(len(study.asked) / _TIMES)], len(study.net.reactions)
    long = (
        f"With {count:,} reactions and {study.steps:,} steps the check would take long. Run kinsens theorems."
    )
    if _RUNS * count <= study.columns(len(times) * study.size):
        found = check_theorems(study.net, times, **study.solver)
        yield from _residuals(times, found._residuals(), found.not_applicable)
    elif (
        study.net.reaction_rules
        and len(study.reactions) <= study.columns(len(times) * study.states)
        and "time_stretch" not in _obstacles(study.net, study.stats)
    ):
        yield from _residuals(times, {"time_stretch": _stretch_by_rule(study, times)}, {})
        yield text(
            f"Only this is checked, for the species and by rule, since the others need all {count:,} reactions."
        )
    else:
        raise LeftOut(long)


def _stretch_by_rule(study: Study, times: Floats) -> Floats:
    """Each reaction is in one rule, so the control by all rules sums to t ds/dt too."""
    net = study.net
    species = net._compiled.layout.reacting
    found = control(net, times, reactions=study.reactions, outputs=species, **study.solver)
    tight: dict[str, Any] = study.solver | {"rtol": min(study.solver["rtol"], _REFERENCE_RTOL), "atol": None}
    moments, places = np.unique(np.outer(1 - _STEP * np.arange(len(_STENCIL)), times), return_inverse=True)
    values = simulate(net, moments, outputs=species, **tight).values[places.reshape(len(_STENCIL), -1)]
    gaps = abs(found.coefficients.sum(axis=2) - np.tensordot(_STENCIL, values, 1))
    sizes = peaks(abs(found.coefficients).sum(axis=2)) + peaks(found.values)
    return np.asarray((gaps / np.where(sizes > 0, sizes, np.inf)).max(axis=1))


def _residuals(times: Floats, found: Mapping[str, Floats], others: Mapping[str, str]) -> Iterator[Block]:
    residuals = {name.replace("_", " "): values for name, values in found.items()}
    yield text(
        "The gap between the two sides of each theorem of control analysis, relative to its terms. "
        "Only the time stretch tests the accuracy of the run."
    )
    rows = [[name, f"{np.fmax.reduce(values):.1e}"] for name, values in residuals.items()]
    rows += [[name.replace("_", " "), f"Does not apply: {why}."] for name, why in others.items()]
    yield table("Theorems", ["Theorem", "Largest residual"], rows)
    if any((values > 0).any() for values in residuals.values()):
        curves = [curve(name, np.where(values > 0, values, np.nan)) for name, values in residuals.items()]
        yield lines(times, curves, "residual", log=True)
