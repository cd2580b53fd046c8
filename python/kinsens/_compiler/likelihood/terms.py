"""The formulas of a measurement: the simulated value, the noise, the residual and the term of the likelihood.

A run gives *readings*: the largest parts of those formulas that hold no estimated parameter and no number of the
measurement's own. The rest is applied afterwards, so a scale or an offset adds no column to an integration.
"""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from kinsens import _core
from kinsens._model.description import TIME, Formula, ids_in
from kinsens._model.study import LOG_OF_BASE, Observable, Scale
from kinsens._model.substitution import substituted

Pattern = tuple[str | None, ...]  # for each placeholder an id, or None for a number

_MEASURED = "the measured value"  # no id has spaces


class Terms(NamedTuple):
    readings: tuple[Formula, ...]
    formulas: _core.Outputs  # in the order of Series::Quantity


def plain_node(
    operators: _core.Operators, graph: _core.Graph, formula: Formula, leaves: Mapping[str, int]
) -> int:
    """For a formula that needs no model."""
    if isinstance(formula, tuple):
        return operators.apply(
            formula[0], [plain_node(operators, graph, item, leaves) for item in formula[1:]]
        )
    return leaves[formula] if isinstance(formula, str) else graph.constant(formula)


def _transformed(formula: Formula, scale: Scale) -> Formula:
    return formula if scale == "lin" else ("divide", ("ln", formula), LOG_OF_BASE[scale])


def _quantities(observable: Observable, simulated: Formula, noise: Formula) -> list[Formula]:
    scale = observable.transformation
    residual = ("divide", ("minus", _transformed(simulated, scale), _transformed(_MEASURED, scale)), noise)
    misfit: Formula
    if observable.distribution == "normal":
        misfit, constant = ("times", 0.5, residual, residual), math.log(2 * math.pi) / 2
    else:
        misfit, constant = ("abs", residual), math.log(2)
    # The density is that of the measured value, not of its logarithm.
    jacobian = 0.0 if scale == "lin" else ("ln", ("times", LOG_OF_BASE[scale], _MEASURED))
    return [simulated, noise, residual, ("plus", misfit, ("ln", noise), jacobian, constant)]


class TermCompiler:
    """`positions` are those of the parameters that are constant in this model."""

    def __init__(self, positions: Mapping[str, int], estimated: Container[str]) -> None:
        self._graph = _core.Graph()
        self._operators = _core.Operators(self._graph)
        self._parameters = {name: self._graph.parameter(k) for name, k in positions.items()}
        self._estimated = estimated

    def compile(self, observable: Observable, pattern: Pattern) -> Terms:
        placeholders = observable.placeholders + observable.noise_placeholders
        meanings = {
            name: given or f"the number for {name}" for name, given in zip(placeholders, pattern, strict=True)
        }
        numbers = [
            _MEASURED,
            *(meanings[name] for name, given in zip(placeholders, pattern, strict=True) if not given),
        ]
        readings: dict[Formula, str] = {}
        simulated, noise = (
            self._split(substituted(formula, meanings), numbers, readings)
            for formula in (observable.formula, observable.noise)
        )
        leaves = {name: self._graph.state(k) for k, name in enumerate([*readings.values(), *numbers])}
        leaves |= {name: self._operators.apply("hold", [leaves[name]]) for name in numbers}
        leaves |= {
            name: self._parameters[name]
            for x in (simulated, noise)
            for name in ids_in(x)
            if name not in leaves
        }
        nodes = [
            plain_node(self._operators, self._graph, formula, leaves)
            for formula in _quantities(observable, simulated, noise)
        ]
        return Terms(tuple(readings), _core.Outputs(self._graph, nodes, [""] * len(nodes), judged=0))

    def _split(self, formula: Formula, numbers: Sequence[str], readings: dict[Formula, str]) -> Formula:
        def is_whole(part: Formula) -> bool:
            return not any(
                name in numbers or (name in self._estimated and name in self._parameters)
                for name in ids_in(part)
            )

        def outer(part: Formula) -> Formula:
            if is_whole(part):
                is_fixed = all(name in self._parameters for name in ids_in(part))
                if is_fixed and substituted(part, {TIME: 0.0}) == part:
                    return part
                return readings.setdefault(part, f"the reading {len(readings)}")
            if not isinstance(part, tuple):
                return part
            operator, *arguments = part
            if operator in ("plus", "times") and len(together := list(filter(is_whole, arguments))) > 1:
                arguments = [(operator, *together), *(item for item in arguments if not is_whole(item))]
            return (operator, *map(outer, arguments))

        return outer(formula)
