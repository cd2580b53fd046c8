"""What a reduction does to the roles of the parameters."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinsens._analyses.reduction.candidates import Assumption
from kinsens._analyses.response.response import response
from kinsens._base.labels import Floats, Labels
from kinsens._model.algebraic_rules import Dependencies
from kinsens._network import Network

_TIMES = 20
_COLUMNS_AT_ONCE = 64
# Of scaled responses: one that is below the first is none, and two that differ by less than the second are alike.
_NONE, _ALIKE = 1e-9, 1e-4
_WEAKEST = 1e-5  # from which the run gives one the digits for that


def read_by(net: Network, assumptions: Sequence[Assumption]) -> list[Labels]:
    """For each assumption, the parameters that its law reads and that are not zero."""
    dependencies, values = Dependencies(net._model), net.parameters
    places = {name: k for k, name in enumerate(values) if 0 < abs(values[name]) < np.inf}
    laws = (dependencies.behind(dependencies.direct(item.law)) for item in assumptions)
    return [tuple(sorted(read & places.keys(), key=places.__getitem__)) for read in laws]


def _scaled(net: Network, times: Floats, wrt: Labels, **arguments: Any) -> tuple[Floats, Floats]:
    """p dy/dp, and the peak of each output. That of one which is not resolved is infinite."""
    with warnings.catch_warnings(action="ignore"):
        found = response(net, times, wrt=wrt, **arguments)
    assert found.resolution is not None
    peaks = np.fmax.reduce(np.where(abs(found.values) > found.resolution, abs(found.values), 0), axis=0)
    return found.coefficients * np.where(found.nominal == 0, 1, found.nominal), np.where(
        peaks > 0, peaks, np.inf
    )


def response_errors(
    nets: tuple[Network, Network], times: Floats, wrt: Labels, arguments: Mapping[str, Any]
) -> Floats:
    """The largest difference of p dy/dp between the full and the reduced network, over the peak of y: [output, wrt]."""
    parts = [np.empty((len(arguments["outputs"]), 0))]
    for first in range(0, len(wrt), _COLUMNS_AT_ONCE):
        some = wrt[first : first + _COLUMNS_AT_ONCE]
        (full, peaks), (reduced, _) = (_scaled(net, times, some, **arguments) for net in nets)
        parts.append(abs(reduced - full).max(axis=0) / peaks[:, None])
    return np.hstack(parts)


def lost_roles(
    nets: tuple[Network, Network],
    span: tuple[float, float],
    groups: Sequence[Labels],
    arguments: Mapping[str, Any],
) -> tuple[Labels, Labels]:
    """The products of powers in which alone some parameters now act on the states, and those that no longer act.

    Within a group, parameters act through one such product if their scaled responses are proportional.
    """
    if not (wrt := tuple(dict.fromkeys(name for group in groups for name in group))):
        return (), ()
    columns = []
    for net in nets:
        coefficients, peaks = _scaled(net, np.linspace(*span, _TIMES), wrt, **arguments)
        columns.append(dict(zip(wrt, (coefficients / peaks[:, None]).reshape(-1, len(wrt)).T, strict=True)))
    before, after = columns
    unused = tuple(name for name in wrt if abs(after[name]).max() <= _NONE < abs(before[name]).max())
    products = []
    seen = {name for name in wrt if not abs(after[name]).max() > _WEAKEST}
    for group in groups:
        for first in group:
            if first in seen:
                continue
            powers = {name: _power(after[name], after[first]) for name in group if name not in seen}
            powers = {name: power for name, power in powers.items() if power}
            seen |= powers.keys()
            if len(powers) > 1:
                products.append(_product(powers))
    return tuple(products), unused


def _power(column: Floats, first: Floats) -> float:
    """The whole or half multiple of the first that a column is; or 0."""
    power = round(2 * float(column @ first / (first @ first))) / 2 if np.isfinite(column).all() else 0.0
    return power if abs(column - power * first).max() <= _ALIKE * abs(column).max() else 0.0


def _product(powers: Mapping[str, float]) -> str:
    """Such as "a*b/(c*d^2)"."""
    above, below = (
        [
            name + (f"^{abs(power):g}" if abs(power) != 1 else "")
            for name, power in powers.items()
            if sign * power > 0
        ]
        for sign in (1, -1)
    )
    divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{name}" for name in below)
    return "*".join(above) + divisor
