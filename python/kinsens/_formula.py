"""Formulas as users type them, in the infix syntax of SBML level 3."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container, Mapping
from itertools import pairwise
from typing import Any

from ._description import MAX_FORMULA_DEPTH, TIME, Formula
from ._errors import KinsensError, ModelError, UnsupportedError
from ._math_tree import ARITY, AVOGADRO, TreeReader, apply

MAX_FORMULA_TOKENS = 20_000
MAX_BRACKET_DEPTH = 1000
_MAX_CHAIN = 10

NAME = r"[^\W\d]\w*"
NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})|(?P<name>{NAME}(?:\.{NAME})*)(?P<call>\s*\()?"
    r"|(?P<sign>\*\*|&&|\|\||[<>=!]=|[-+*/^%<>!(),])|\S"
)
_ONE_NAME = re.compile(NAME)
_BRACKET = "plus("

_CONSTANTS: dict[str, Formula] = {
    "time": TIME,
    "pi": math.pi,
    "exponentiale": math.e,
    "avogadro": AVOGADRO,
    "true": 1.0,
    "false": 0.0,
    **dict.fromkeys(("inf", "INF", "infinity"), math.inf),
    **dict.fromkeys(("nan", "NaN", "notanumber"), math.nan),
}
_ALIASES = {"pow": "power", "ceil": "ceiling"} | {f"a{name[3:]}": name for name in ARITY if name[:3] == "arc"}
_WITH_FIRST_ARGUMENT = {"sqrt": ("root", 2.0), "log10": ("log", 10.0), "log2": ("log", 2.0)}
_HINTS = {"=": "compare with ==", "&": "write && for 'and'", "|": "write || for 'or'"}

Builder = Callable[[list[Formula]], Formula]


def parse_formula(
    text: str,
    known: Container[str],
    *,
    functions: Container[str] | None = None,
    dialect: Mapping[str, Builder] | None = None,
) -> Formula:
    """Parses `text`, or raises a ModelError that quotes it. Unknown names are left for the caller to report.

    An id in `known` wins over a built-in constant, and one in `functions` (by default `known`) over a
    built-in function. `dialect` holds a file format's own functions.
    """
    text = text.strip()
    if _ONE_NAME.fullmatch(text):
        return _meaning(text, known)
    try:
        return _Parser(known, known if functions is None else functions, dialect or {}).parse(text)
    except KinsensError as error:
        raise type(error)(f"Cannot read the formula {quoted(text)}: {error}.") from None


def quoted(text: str) -> str:
    """A user's text, cut to the length of a message."""
    return repr(text if len(text) <= 120 else text[:117] + "...")


def read_number(text: str) -> float:
    if math.isinf(value := float(text)):
        raise ModelError(f"the number {quoted(text)} is too large")
    return value


def _meaning(name: str, known: Container[str]) -> Formula:
    return name if name in known else _CONSTANTS.get(name, name)


class _Parser:
    """libSBML parses the grammar alone: it sees each name and number as a placeholder.

    So ids may hold dots, none is taken for a built-in of another letter case, and numbers round correctly.
    Each pair of brackets becomes a sum of one term, which leaves it visible in the tree.
    """

    def __init__(
        self, known: Container[str], functions: Container[str], dialect: Mapping[str, Builder]
    ) -> None:
        self._known = known
        self._functions = functions
        self._dialect = dialect
        self._values: dict[str, Formula] = {}
        self._called: dict[str, str] = {}

    def parse(self, text: str) -> Formula:
        from ._libsbml import libsbml

        masked = self._mask(text)
        settings = libsbml.L3ParserSettings()
        settings.setParseUnits(False)
        settings.setParseModuloL3v2(True)
        tree = libsbml.parseL3FormulaWithSettings(masked, settings)
        if tree is None and "exhausted" in libsbml.getLastParseL3Error():
            raise ModelError(f"it is nested deeper than the limit of {MAX_FORMULA_DEPTH} levels")
        if tree is None:
            raise ModelError("an operator or an operand is missing (a product needs its *)")
        if "&&" in masked and "||" in masked:
            _refuse_ambiguity(tree)
        return TreeReader(self._values.__getitem__, self._call).read(tree)

    def _mask(self, text: str) -> str:
        pieces: list[str] = []
        for token in _TOKEN.finditer(text):
            pieces.append(self._placeholder(token, f"x{len(pieces)}"))
            if len(pieces) > MAX_FORMULA_TOKENS:
                raise ModelError(
                    f"it is longer than the limit of {MAX_FORMULA_TOKENS:,} names, numbers and signs"
                )
        _check_brackets(pieces)
        _check_comparisons(pieces)
        return " ".join(pieces)

    def _placeholder(self, token: re.Match[str], key: str) -> str:
        if token["sign"]:
            return {"**": "^", "(": _BRACKET}.get(token[0], token[0])
        if token["call"]:
            self._called[key] = token["name"]
            return f"{key}("
        if token["number"]:
            self._values[key] = read_number(token[0])
        elif token["name"]:
            self._values[key] = _meaning(token[0], self._known)
        else:
            hint = f"; {_HINTS[token[0]]}" if token[0] in _HINTS else ""
            raise ModelError(f"{token[0]!r} at position {token.start() + 1} has no meaning{hint}")
        return key

    def _call(self, key: str, arguments: list[Formula]) -> Formula:
        name = self._called[key]
        if name in self._dialect:
            return self._dialect[name](arguments)
        return ("call", name, *arguments) if name in self._functions else _built_in(name, arguments)


def _check_brackets(pieces: list[str]) -> None:
    opened: list[str] = []
    for previous, piece in pairwise(["", *pieces]):
        if piece.endswith("("):
            opened.append(piece)
            if len(opened) > MAX_BRACKET_DEPTH:
                raise ModelError(f"its brackets are nested deeper than the limit of {MAX_BRACKET_DEPTH}")
        elif piece == ")":
            if previous == _BRACKET or not opened:
                raise ModelError("a pair of brackets is empty" if opened else "its brackets do not match")
            opened.pop()
        elif piece == "," and (not opened or opened[-1] == _BRACKET):
            raise ModelError("a comma stands outside any function's arguments (the decimal mark is a point)")
    if opened or not pieces:
        raise ModelError("its brackets do not match" if opened else "it is empty")


def _check_comparisons(pieces: list[str]) -> None:
    """libSBML expands a < b <= c by copying b: cubic work for a long chain, and exponential for nested ones."""
    runs = [
        (0, 0)
    ]  # for each open bracket: the comparisons in its latest run, and the chains before that run
    chains = 0
    for piece in pieces:
        if piece.endswith("("):
            runs.append((0, chains))
        elif piece == ")":
            runs.pop()
        elif piece in ("&&", "||", ","):
            runs[-1] = (0, chains)
        elif piece in ("<", "<=", ">", ">=", "==", "!="):
            count, before = runs[-1]
            if count >= _MAX_CHAIN or (count and chains > before):
                raise ModelError("a chain of comparisons is too long, or holds another; join them with &&")
            chains += count > 0
            runs[-1] = (count + 1, before + (count > 0))


def _built_in(name: str, arguments: list[Formula]) -> Formula:
    if name == "log" and len(arguments) == 1:
        raise ModelError(
            "log(x) has base 10 in SBML and base e in Python; write ln(x), log10(x) or log(base, x)"
        )
    if name == "delay":
        raise UnsupportedError("delay() is not supported")
    if name in ("amount", "concentration"):
        if len(arguments) != 1 or not isinstance(arguments[0], str):
            raise ModelError(f"{name} takes the id of one species")
        return (name, arguments[0])
    if name in _WITH_FIRST_ARGUMENT:
        if len(arguments) != 1:
            raise ModelError(f"{name} takes one argument")
        return (*_WITH_FIRST_ARGUMENT[name], arguments[0])
    operator = _ALIASES.get(name, name)
    return apply(operator, arguments) if operator in ARITY else ("call", name, *arguments)


def _refuse_ambiguity(tree: Any) -> None:
    """SBML reads a || b && c as (a || b) && c; Python and C read it as a || (b && c)."""
    from ._libsbml import libsbml

    nodes = [tree]
    while nodes:
        node = nodes.pop()
        children = [node.getChild(i) for i in range(node.getNumChildren())]
        if node.getType() == libsbml.AST_LOGICAL_AND and children[0].getType() == libsbml.AST_LOGICAL_OR:
            raise ModelError("languages disagree on what a || b && c means; add brackets")
        nodes += children


# The sign and the binding strength of each infix operator.
_INFIX = {
    "or": (" || ", 1),
    "and": (" && ", 1),
    "eq": (" == ", 2),
    "neq": (" != ", 2),
    "lt": (" < ", 2),
    "leq": (" <= ", 2),
    "gt": (" > ", 2),
    "geq": (" >= ", 2),
    "plus": (" + ", 3),
    "minus": (" - ", 3),
    "times": (" * ", 4),
    "divide": (" / ", 4),
    "power": ("^", 6),
}
_NEGATION, _ATOM = 5, 7


def format_formula(formula: Formula) -> str:
    """The formula as one would type it."""
    return _format(formula, 0)


def _format(formula: Formula, needed: int) -> str:
    text, strength = _text_and_strength(formula)
    return text if strength >= needed else f"({text})"


def _text_and_strength(formula: Formula) -> tuple[str, int]:
    if isinstance(formula, str):
        return formula, _ATOM
    if not isinstance(formula, tuple):
        return repr(float(formula)).removesuffix(".0"), _NEGATION if formula < 0 else _ATOM
    operator, *arguments = formula
    if operator == "time":
        return "time", _ATOM
    if operator == "perturbation":
        return _text_and_strength(("times", "perturbation", arguments[1]))
    if operator == "minus" and len(arguments) == 1:
        return f"-{_format(arguments[0], _NEGATION + 1)}", _NEGATION
    if operator in _INFIX and len(arguments) >= 2:
        sign, strength = _INFIX[operator]
        text = _format(arguments[0], strength if strength in (3, 4) else strength + 1)
        for argument in arguments[1:]:
            if (
                operator == "plus"
                and isinstance(argument, tuple)
                and argument[0] == "minus"
                and len(argument) == 2
            ):
                text += " - " + _format(argument[1], strength + 1)
            else:
                text += sign + _format(argument, strength + 1)
        return text, strength
    if operator in ("call", "spline"):
        operator, *arguments = arguments
    return f"{operator}({', '.join([_format(argument, 0) for argument in arguments])})", _ATOM
