"""From libSBML's syntax trees, which hold both MathML and typed formulas, to formulas."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from ._description import MAX_FORMULA_DEPTH, TIME, Formula
from ._errors import ModelError, UnsupportedError

AVOGADRO = 6.02214179e23  # as SBML level 3 fixes it

_CIRCULAR = ("sin", "cos", "tan", "sec", "csc", "cot")
_TRIGONOMETRIC = [f"{arc}{name}{h}" for name in _CIRCULAR for arc in ("", "arc") for h in ("", "h")]

# The fewest and the most arguments of each operator that MathML names.
ARITY: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("plus", "times", "and", "or", "xor"), (0, math.inf)),
    **dict.fromkeys(("min", "max", "piecewise", "eq", "lt", "leq", "gt", "geq"), (1, math.inf)),
    "minus": (1, 2),
    **dict.fromkeys(("divide", "power", "rem", "quotient", "neq", "implies", "root", "log"), (2, 2)),
    **dict.fromkeys(("not", "abs", "floor", "ceiling", "factorial", "exp", "ln", *_TRIGONOMETRIC), (1, 1)),
    "rateOf": (1, 1),
}
_IMPLIED_FIRST = {"root": 2.0, "log": 10.0}
_CONSTANTS: dict[str, Formula] = {
    "AST_NAME_TIME": TIME,
    "AST_NAME_AVOGADRO": AVOGADRO,
    "AST_CONSTANT_E": math.e,
    "AST_CONSTANT_PI": math.pi,
    "AST_CONSTANT_TRUE": 1.0,
    "AST_CONSTANT_FALSE": 0.0,
}


@cache
def node_types() -> dict[str, int]:
    """libSBML's type of node for each operator."""
    from ._libsbml import libsbml

    types = {"rateOf": libsbml.AST_FUNCTION_RATE_OF}
    for operator in ARITY:
        for group in ("", "LOGICAL_", "RELATIONAL_", "FUNCTION_"):
            if hasattr(libsbml, name := f"AST_{group}{operator.upper()}"):
                types[operator] = getattr(libsbml, name)
    return types


@cache
def _kinds() -> dict[int, Formula]:
    """For each type of node: its operator, a word for a special node, or its constant value."""
    from ._libsbml import libsbml

    special = {
        "AST_NAME": "name",
        "AST_INTEGER": "number",
        "AST_REAL": "number",
        "AST_RATIONAL": "number",
        "AST_REAL_E": "e-notation",
        "AST_FUNCTION": "call",
        "AST_POWER": "power",
        "AST_FUNCTION_DELAY": "delay",
    }
    kinds: dict[int, Formula] = {kind: operator for operator, kind in node_types().items()}
    return kinds | {getattr(libsbml, name): kind for name, kind in (special | _CONSTANTS).items()}


def apply(operator: str, arguments: list[Formula]) -> Formula:
    """The operator on its arguments, once their number is checked."""
    if len(arguments) == 1 and operator in _IMPLIED_FIRST:
        arguments = [_IMPLIED_FIRST[operator], *arguments]
    fewest, most = ARITY[operator]
    if not fewest <= len(arguments) <= most:
        raise ModelError(f"'{operator}' cannot take {len(arguments)} argument(s)")
    if operator == "rateOf" and not isinstance(arguments[0], str):
        raise ModelError("rateOf takes an id, not a formula or a number")
    return (operator, *arguments)


class TreeReader:
    """Converts trees. `name` gives the meaning of a name, and `call` that of a call which is no operator.

    Its errors are clauses: the caller says which formula is at fault.
    """

    def __init__(self, name: Callable[[str], Formula], call: Callable[[str, list[Formula]], Formula]) -> None:
        self._name = name
        self._call = call
        self._kinds = _kinds()

    def read(self, node: Any, depth: int = 1) -> Formula:
        kind = self._kinds.get(node.getType())
        if kind == "name":
            return self._name((node.getName() or "").strip())
        if kind == "number":
            return float(node.getValue())
        if kind == "e-notation":  # libSBML's own product with a power of ten is off by a rounding
            return _scientific(node.getMantissa(), node.getExponent())
        if kind is None or kind == "delay":
            raise UnsupportedError(f"{kind or node.getName() or 'this operator'}() is not supported")
        if not isinstance(kind, str):
            return kind
        if kind == "plus" and node.getNumChildren() == 1:
            return self.read(self._unwrapped(node), depth)
        if depth >= MAX_FORMULA_DEPTH:
            raise ModelError(f"it is nested deeper than the limit of {MAX_FORMULA_DEPTH} levels")
        if kind in ("plus", "minus", "times") and node.getNumChildren() >= 2:
            return self._chain(node, kind, depth)
        arguments = [self.read(node.getChild(i), depth + 1) for i in range(node.getNumChildren())]
        return self._call(node.getName() or "", arguments) if kind == "call" else apply(kind, arguments)

    def _unwrapped(self, node: Any) -> Any:
        """A sum of one term is that term. It is also how a pair of brackets reaches us."""
        while self._kinds.get(node.getType()) == "plus" and node.getNumChildren() == 1:
            node = node.getChild(0)
        return node

    def _chain(self, node: Any, operator: str, depth: int) -> Formula:
        """((a + b) - c) + d as one sum, and a product likewise, so that long is not deep."""
        family = ("times",) if operator == "times" else ("plus", "minus")
        later: list[tuple[bool, Any]] = []  # (is subtracted, operand), from the right
        while (kind := self._kinds.get(node.getType())) in family and (count := node.getNumChildren()) >= 2:
            if kind == "minus" and count > 2:
                raise ModelError(f"'minus' cannot take {count} argument(s)")
            later += [(kind == "minus", node.getChild(i)) for i in range(count - 1, 0, -1)]
            node = self._unwrapped(node.getChild(0))
        operands = [self.read(node, depth + 1)]
        if len(later) == 1:
            return (operator, operands[0], self.read(later[0][1], depth + 1))
        for subtracted, child in reversed(later):
            operands.append(
                ("minus", self.read(child, depth + 2)) if subtracted else self.read(child, depth + 1)
            )
        return (family[0], *operands)


def _scientific(mantissa: float, exponent: int) -> float:
    if not math.isfinite(mantissa):
        return mantissa
    digits, _, own_exponent = repr(mantissa).partition("e")
    return float(f"{digits}e{int(own_exponent or 0) + exponent}")
