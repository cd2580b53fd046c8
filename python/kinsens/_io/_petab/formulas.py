"""PEtab's formulas, where they differ from ours."""

from __future__ import annotations

from collections.abc import Container

from kinsens._errors import ModelError
from kinsens._model.description import Formula
from kinsens._model.parser import parse_formula

_OF_MODELS_ALONE = ("call", "rateOf", "amount", "concentration")


def _log(arguments: list[Formula]) -> Formula:
    """The base comes last, and is e by default."""
    if len(arguments) not in (1, 2):
        raise ModelError("log takes a value, and then perhaps a base")
    return ("ln", *arguments) if len(arguments) == 1 else ("log", *reversed(arguments))


def _sign(arguments: list[Formula]) -> Formula:
    if len(arguments) != 1:
        raise ModelError("sign takes one argument")
    return ("piecewise", 1.0, ("gt", arguments[0], 0.0), -1.0, ("lt", arguments[0], 0.0), 0.0)


def parse(text: str, known: Container[str]) -> Formula:
    formula = parse_formula(text, known, functions=(), dialect={"log": _log, "sign": _sign})
    level = {id(formula): formula}
    while nodes := [item for item in level.values() if isinstance(item, tuple)]:
        for operator, *arguments in nodes:
            if operator in _OF_MODELS_ALONE:
                raise ModelError(
                    f"PEtab has no function {arguments[0] if operator == 'call' else operator!r}."
                )
        level = {id(item): item for node in nodes for item in node[1:]}
    return formula
