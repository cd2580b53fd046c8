"""Rewrites dx/dt = N v as M dx/dt = N v, for a model with algebraic equations."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from kinsens import _core
from kinsens._compiler.quantities import Running
from kinsens._model.description import Formula

AddFlux = Callable[[int, str, Formula, Iterable[tuple[int, float]]], None]
_CANCELLED = 1e-12  # of its terms, a sum of coefficients is rounding


class MassForm:
    """The parts of the core's `AlgebraSpec`. Making it edits the `rows` of N, which so far has no fast reaction."""

    def __init__(
        self, scope: Running, rows: list[dict[int, float]], add_flux: AddFlux, fluxes: list[int]
    ) -> None:
        self._scope, self._rows, self._add_flux, self._fluxes = scope, rows, add_flux, fluxes
        algebra = scope.algebra
        self.mass = [*algebra.pools(), *algebra.extents()]
        self.directions = [
            (k, state, node)
            for k, item in enumerate(algebra.equations)
            for state, node in item.direction.items()
        ]
        self.effects = self._effects()
        self.effect_count = 1 + max(column for row in self.effects for column in row)
        slow = {item.pivot: rows[item.pivot] for item in algebra.equations}
        for pivot in slow:
            rows[pivot] = {}
        for row, pivot, node in self.mass:
            self._add(row, node, slow[pivot], _core.INERTIA if row in slow else 1.0)
        self.equations = []
        for item in algebra.equations:
            is_reaction = item.id in scope.layout.fast
            self.equations.append(_core.AlgebraicEquation(item.name, item.pivot, len(fluxes), is_reaction))
            add_flux(item.residual, item.name, item.formula, [(item.pivot, 1.0)])
        rows[:] = [dict(sorted(row.items())) for row in rows]

    def _effects(self) -> list[dict[int, float]]:
        """N with a column for each direction, and one for each entry of those that is a formula."""
        effects, first = [dict(row) for row in self._rows], len(self._fluxes)
        extra = first + len(self._scope.algebra.equations)
        for place, (k, state, node) in enumerate(self.directions):
            number = self._scope.graph.number(node)
            effects[state][extra + place if number is None else first + k] = 1.0 if number is None else number
        return [dict(sorted(row.items())) for row in effects]

    def _add(self, row: int, weight: int, source: dict[int, float], scale: float) -> None:
        target, number = self._rows[row], self._scope.graph.number(weight)
        for flux, coefficient in source.items():
            if number is None:
                node = self._scope.apply("times", weight, self._fluxes[flux])
                self._add_flux(
                    node, "a rate that changes a pool of fast species", 0.0, [(row, scale * coefficient)]
                )
                continue
            term = scale * number * coefficient
            total = target.get(flux, 0.0) + term
            target[flux] = total if abs(total) > _CANCELLED * abs(term) else 0.0
