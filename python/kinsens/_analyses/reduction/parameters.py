"""What a reduction does to the roles of the parameters."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinsens._analyses.reduction.search import Trial
from kinsens._analyses.response.response import response
from kinsens._base.labels import Floats, Labels
from kinsens._errors import IntegrationError, KinsensError, UnsupportedError
from kinsens._model.algebraic_rules import Dependencies
from kinsens._network import Network

_MOST_PARAMETERS = 256  # that are compared by default
_TIMES = 20
_COLUMNS_AT_ONCE = 64
# Of scaled responses: one that is below the first is none, and two that differ by less than the second are alike.
_NONE, _ALIKE = 1e-9, 1e-4
_WEAKEST = 1e-5  # from which the run gives one the digits for that


class Roles:
    """Compares the responses of a network with those of its reductions. `arguments` are those of each run."""

    def __init__(
        self,
        net: Network,
        times: Floats,
        span: tuple[float, float],
        outputs: Labels,
        wrt: Labels | None,
        arguments: Mapping[str, Any],
    ) -> None:
        self._net, self._times, self._span, self._outputs = net, times, span, outputs
        self._given, self._wrt, self._arguments = wrt, wrt or (), arguments
        self.failure = ""  # of the last comparison

    def of(self, trial: Trial) -> dict[str, Any]:
        """The fields of a `Reduction` that are about parameters."""
        values = trial.network.parameters
        places = {name: k for k, name in enumerate(values) if 0 < abs(values[name]) < np.inf}
        dependencies = Dependencies(self._net._model)
        reads = (dependencies.behind(dependencies.direct(item.law)) for item in trial.assumptions)
        groups = [sorted(read & places.keys(), key=places.__getitem__) for read in reads]
        leading = tuple(dict.fromkeys(itertools.chain(*groups, places)))[:_MOST_PARAMETERS]
        self._wrt, self.failure = leading if self._given is None else self._given, ""
        errors = np.zeros((len(self._outputs), len(self._wrt)))
        fields = {"ratios": (), "unused": (), "wrt": self._wrt, "response_errors": errors}
        if not trial.assumptions:
            return fields
        try:
            for first in range(0, len(self._wrt), _COLUMNS_AT_ONCE):
                some = slice(first, first + _COLUMNS_AT_ONCE)
                errors[:, some] = self._errors(trial, self._wrt[some])
            groups = [[name for name in group if name in leading] for group in groups]
            fields["ratios"], fields["unused"] = self._lost(trial.network, groups)
        except (IntegrationError, UnsupportedError) as error:
            self.failure = str(error)
            errors.fill(np.nan)
        return fields

    def responds(self, net: Network) -> bool:
        """Whether it has the responses that were last compared."""
        try:
            self._scaled(net, self._times[-1:], self._wrt, self._outputs)
        except KinsensError:
            return False
        return True

    def _scaled(self, net: Network, times: Floats, wrt: Labels, outputs: Labels) -> tuple[Floats, Floats]:
        """p dy/dp, and the peak of each output. That of one which is not resolved is infinite."""
        with warnings.catch_warnings(action="ignore"):
            found = response(net, times, wrt=wrt, outputs=outputs, **self._arguments)
        assert found.resolution is not None
        peaks = np.where(abs(found.values) > found.resolution, abs(found.values), 0).max(axis=0)
        scaled = found.coefficients * np.where(found.nominal == 0, 1, found.nominal)
        return scaled, np.where(peaks > 0, peaks, np.inf)

    def _errors(self, trial: Trial, wrt: Labels) -> Floats:
        later = self._times[self._times >= trial.layer]
        (full, peaks), (reduced, _) = (
            self._scaled(net, later, wrt, self._outputs) for net in (self._net, trial.network)
        )
        return np.asarray(abs(reduced - full).max(axis=0) / peaks[:, None])

    def _lost(self, reduced: Network, groups: Sequence[Sequence[str]]) -> tuple[Labels, Labels]:
        """The products of powers through which alone some parameters now act on the states, and those that do not act.

        Those of one assumption act through a product if their scaled responses are proportional.
        """
        if not (wrt := tuple(dict.fromkeys(itertools.chain(*groups)))):
            return (), ()
        times, states = np.linspace(*self._span, _TIMES), self._net._compiled.output_names(None)
        before, after = (
            dict(zip(wrt, (scaled / peaks[:, None]).reshape(-1, len(wrt)).T, strict=True))
            for scaled, peaks in (self._scaled(net, times, wrt, states) for net in (self._net, reduced))
        )
        unused = tuple(name for name in wrt if abs(after[name]).max() <= _NONE < abs(before[name]).max())
        products = []
        seen = {name for name in wrt if not abs(after[name]).max() > _WEAKEST}
        for group in groups:
            for first in itertools.filterfalse(seen.__contains__, group):
                powers = {
                    name: power
                    for name in group
                    if name not in seen and (power := _power(after[name], after[first]))
                }
                seen.update(powers)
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
