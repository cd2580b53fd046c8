"""Minus the log density of the priors, on the estimation scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kinsens import _core
from kinsens._base.labels import Floats
from kinsens._compiler.likelihood.terms import plain_node
from kinsens._compiler.scope import ZERO
from kinsens._model.description import Formula
from kinsens._model.priors import Truncated
from kinsens._model.study import TableParameter

_NO_STATE = np.empty(0)


class PriorCosts:
    def __init__(self, estimated: Sequence[TableParameter]) -> None:
        graph = _core.Graph()
        operators = _core.Operators(graph)

        def number(formula: Formula) -> float:
            node = plain_node(operators, graph, formula, {})
            return float(_core.Outputs(graph, [node], [""]).at(0, _NO_STATE, _NO_STATE)[0])

        def slope(node: int) -> int:
            return next((found for _, found in graph.gradient(node)), ZERO)

        priors = {k: Truncated(item.prior, item) for k, item in enumerate(estimated) if item.prior}
        costs = [
            plain_node(operators, graph, prior.cost("x", number), {"x": graph.parameter(k)})
            for k, prior in priors.items()
        ]
        slopes = list(map(slope, costs))
        nodes = [*costs, *slopes, *map(slope, slopes)]
        self.positions = np.array(list(priors), int)
        self._supports = np.reshape([prior.support for prior in priors.values()], (-1, 2)).T
        self._formulas = _core.Outputs(graph, nodes, [""] * len(nodes), judged=0)

    def __call__(self, x: Floats) -> Floats:
        """As [value, slope or curvature, position]."""
        found, own = self._formulas.at(0, _NO_STATE, x).reshape(3, -1), x[self.positions]
        found[0, (own < self._supports[0]) | (own > self._supports[1])] = np.inf
        return found
