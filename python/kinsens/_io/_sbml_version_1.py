"""Formulas for SBML level 3 version 1, the last that has fast reactions.

It lacks some operators, and keeps numbers and truth values apart.
"""

from __future__ import annotations

from kinsens._model.description import Formula

COMPARISONS = ("eq", "lt", "leq", "gt", "geq")
CONNECTIVES = ("and", "or", "xor", "not", "implies")
_TRUTHS = (*COMPARISONS, "neq", *CONNECTIVES)


def as_number(formula: Formula) -> Formula:
    if not isinstance(formula, tuple):
        return formula
    operator, *rest = formula
    if operator in _TRUTHS:
        return ("piecewise", 1.0, as_condition(formula), 0.0)
    if operator == "piecewise":
        return (operator, *(as_condition(part) if k % 2 else as_number(part) for k, part in enumerate(rest)))
    if operator == "call":
        return (operator, rest[0], *map(as_number, rest[1:]))
    if operator == "rateOf":
        return ("call", operator, *rest)
    arguments = list(map(as_number, rest))
    if operator in ("min", "max"):
        return _extreme("leq" if operator == "min" else "geq", arguments)
    if operator in ("quotient", "rem"):
        ratio = ("divide", *arguments)
        whole = ("piecewise", ("ceiling", ratio), ("lt", ratio, 0.0), ("floor", ratio))
        return whole if operator == "quotient" else ("minus", arguments[0], ("times", arguments[1], whole))
    return (operator, *arguments)


def as_condition(formula: Formula) -> Formula:
    if not isinstance(formula, tuple) or formula[0] not in _TRUTHS:
        return float(formula != 0) if isinstance(formula, float) else ("neq", as_number(formula), 0.0)
    operator, *rest = formula
    arguments = list(map(as_condition if operator in CONNECTIVES else as_number, rest))
    return ("or", ("not", arguments[0]), arguments[1]) if operator == "implies" else (operator, *arguments)


def _extreme(comparison: str, arguments: list[Formula]) -> Formula:
    if len(arguments) == 1:
        return arguments[0]
    half = len(arguments) // 2
    first, second = _extreme(comparison, arguments[:half]), _extreme(comparison, arguments[half:])
    return ("piecewise", first, (comparison, first, second), second)
