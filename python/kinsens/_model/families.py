"""Formulas that differ only in their numbers, as lag + 24 and lag + 48 do.

A run looks at every comparison of parameters in every step. So a long schedule has to get by with a few of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from kinsens._model.description import Formula


def _mapped(formula: Formula, change: Callable[[float], Formula]) -> Formula:
    """With `change` applied to those numbers in each of which the formula is linear."""
    if not isinstance(formula, tuple):
        return formula if isinstance(formula, str) else change(formula)
    operator, *arguments = formula
    linear = len(arguments) if operator in ("plus", "minus", "times") else int(operator == "divide")
    return (operator, *(_mapped(item, change) for item in arguments[:linear]), *arguments[linear:])


def coarse(formula: Formula) -> Formula:
    """One of about the same size, whose numbers are the next powers of two."""
    return _mapped(formula, lambda x: x and math.copysign(2.0 ** min(math.frexp(x)[1], 1023), x))


def extremes(formulas: Iterable[Formula]) -> set[Formula]:
    """Some of the formulas, among which is the least of all, whatever values their ids have."""
    families: dict[Formula, dict[tuple[float, ...], Formula]] = {}
    for formula in formulas:
        shape, numbers = _split(formula)
        families.setdefault(shape, {})[numbers] = formula
    kept: set[Formula] = set()
    for members in families.values():
        points = set(members)
        for place in range(len(next(iter(members)))):
            lines: dict[tuple[float, ...], list[tuple[float, ...]]] = {}
            for point in points:
                lines.setdefault(point[:place] + point[place + 1 :], []).append(point)
            points = {end(line) for line in lines.values() for end in (min, max)}
        kept.update(members[point] for point in points)
    return kept


def _split(formula: Formula) -> tuple[Formula, tuple[float, ...]]:
    numbers: list[float] = []

    def take(number: float) -> Formula:
        numbers.append(number)
        return 1.0

    return _mapped(formula, take), tuple(numbers)
