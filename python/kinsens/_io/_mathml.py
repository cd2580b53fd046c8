"""Formulas as MathML. Numbers keep every digit, where libSBML's writer would keep 15."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, SubElement

from kinsens._errors import UnsupportedError
from kinsens._io._sbml_version_1 import COMPARISONS, CONNECTIVES, as_condition, as_number
from kinsens._model.description import TIME, Description, Formula, Function

SBML_ID = re.compile(r"[A-Za-z_]\w*", re.ASCII)

_MATHML = "http://www.w3.org/1998/Math/MathML"
_SYMBOLS = "http://www.sbml.org/sbml/symbols/"
_QUALIFIERS = {"root": "degree", "log": "logbase"}

TOO_LARGE = (
    "A formula is too large for SBML once the functions that read more than their arguments are written out. "
    "Pass what they read as arguments, or name parts of the formula by rules."
)
_MAX_WRITTEN_OUT = 2_000_000  # operations; functions that call each other twice double them at each level

Names = Mapping[str, Formula]


class MathWriter:
    def __init__(
        self,
        description: Description,
        function_ids: Mapping[str, str],
        table_ids: Mapping[str, str],
        renamed: Mapping[str, str],
        version: int,
    ) -> None:
        """The mappings hold the ids in the file: of each function, of each spline, and of some quantities."""
        self._function_ids = function_ids
        self._table_ids = table_ids
        self._renamed = renamed
        self._version = version
        self.calls_rate_of = False  # as a function, which version 1 has to define
        self._written_out = 0
        self._species = {species.id: species for species in description.species}
        self._functions = description.functions
        self._closed: dict[str, bool] = {}

    def is_closed(self, name: str) -> bool:
        """Whether a function reads only its arguments, as SBML demands. The others are written out in place."""
        if name not in self._closed:
            self._closed[name] = False
            function = self._functions[name]
            is_plain = len(set(function.arguments)) == len(function.arguments)
            is_plain &= all(map(SBML_ID.fullmatch, function.arguments))
            self._closed[name] = is_plain and self._reads_only(function.body, function.arguments)
        return self._closed[name]

    def _takes(self, name: str, count: int) -> bool:
        return name in self._functions and len(self._functions[name].arguments) == count

    def _reads_only(self, formula: Formula, names: tuple[str, ...]) -> bool:
        if not isinstance(formula, tuple):
            return not isinstance(formula, str) or formula in names
        operator, *arguments = formula
        if operator in ("time", "rateOf", "amount", "concentration", "spline"):
            return False
        if operator == "call":  # a function that nothing calls has not been checked
            name = arguments.pop(0)
            if not self._takes(name, len(arguments)) or not self.is_closed(name):
                return False
        return all(self._reads_only(argument, names) for argument in arguments)

    def math(self, formula: Formula, names: Names | None = None, *, condition: bool = False) -> Element:
        """`names` replaces ids, for the local parameters of a rate."""
        formula = self.expanded(formula, names, condition)
        return wrapped("math", _condition(formula) if condition else _element(formula), xmlns=_MATHML)

    def definition(self, function: Function) -> Element:
        arguments = [wrapped("bvar", _element(argument)) for argument in function.arguments]
        body = _element(self.expanded(function.body))
        return wrapped("math", wrapped("lambda", *arguments, body), xmlns=_MATHML)

    def expanded(self, formula: Formula, names: Names | None = None, condition: bool = False) -> Formula:
        """The formula without what SBML lacks."""
        self._written_out = 0
        formula = self._expanded(formula, names or {})
        self._written_out = 0
        for _ in nodes(formula):  # an argument is now there as often as it is read
            self._count()
        if self._version == 1:
            formula = as_condition(formula) if condition else as_number(formula)
            for part in nodes(formula):
                self._count()
                self.calls_rate_of |= isinstance(part, tuple) and part[:2] == ("call", "rateOf")
        return formula

    def _count(self) -> None:
        self._written_out += 1
        if self._written_out > _MAX_WRITTEN_OUT:
            raise UnsupportedError(TOO_LARGE)

    def _expanded(self, formula: Formula, names: Names) -> Formula:
        self._count()
        if not isinstance(formula, tuple):
            return (
                names.get(formula, self._renamed.get(formula, formula))
                if isinstance(formula, str)
                else formula
            )
        operator = formula[0]
        if operator == "spline":
            return ("call", self._table_ids[formula[1]], self._expanded(formula[2], names))
        head = formula[:2] if operator == "call" else formula[:1]
        arguments = [self._expanded(argument, names) for argument in formula[len(head) :]]
        if operator == "call" and not self._takes(formula[1], len(arguments)):
            raise UnsupportedError(
                f"No function {formula[1]!r} takes {len(arguments)} argument(s). Define it."
            )
        if operator == "call" and not self.is_closed(formula[1]):
            function = self._functions[formula[1]]
            return self._expanded(function.body, dict(zip(function.arguments, arguments, strict=True)))
        if operator in ("amount", "concentration"):
            if (species := self._species.get(str(arguments[0]))) is None:
                raise UnsupportedError(f"A formula takes {operator}() of what is no species. Give it one.")
            if species.compartment is None or species.only_substance == (operator == "amount"):
                return species.id
            return ("times" if operator == "amount" else "divide", species.id, species.compartment)
        if operator == "call":
            return (operator, self._function_ids[formula[1]], *arguments)
        if operator in COMPARISONS and len(arguments) == 1:  # libSBML demands two
            return ("and",)
        return (operator, *arguments)


def nodes(formula: Formula) -> Iterator[Formula]:
    """An expanded formula and all its parts."""
    waiting = [formula]
    while waiting:
        yield (item := waiting.pop())
        if isinstance(item, tuple):
            waiting += item[2:] if item[0] == "call" else item[1:]


def wrapped(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _leaf(tag: str, text: str, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.text = text
    return element


def _symbol(name: str) -> Element:
    return _leaf("csymbol", name, encoding="text", definitionURL=_SYMBOLS + name)


def _number(value: float) -> Element:
    if math.isnan(value):
        return Element("notanumber")
    if math.isinf(value):
        return Element("infinity") if value > 0 else wrapped("apply", Element("minus"), Element("infinity"))
    mantissa, _, exponent = repr(float(value)).partition("e")
    if not exponent:
        return _leaf("cn", mantissa)
    element = _leaf("cn", mantissa, type="e-notation")
    SubElement(element, "sep").tail = str(int(exponent))
    return element


def _condition(formula: Formula) -> Element:
    """Level 3 version 2 takes a number for a condition, but many tools do not."""
    if isinstance(formula, float) and formula in (0, 1):
        return Element("true" if formula else "false")
    return _element(formula)


def _element(formula: Formula) -> Element:
    if not isinstance(formula, tuple):
        return _leaf("ci", formula) if isinstance(formula, str) else _number(formula)
    if formula == TIME:
        return _symbol("time")
    operator, *arguments = formula
    if operator == "piecewise":
        pairs = zip(arguments[::2], arguments[1::2], strict=False)
        pieces = [wrapped("piece", _element(value), _condition(condition)) for value, condition in pairs]
        otherwise = [wrapped("otherwise", _element(arguments[-1]))] if len(arguments) % 2 else []
        return wrapped("piecewise", *pieces, *otherwise)
    children = list(map(_condition if operator in CONNECTIVES else _element, arguments))
    if operator in _QUALIFIERS:
        children[0] = wrapped(_QUALIFIERS[operator], children[0])
    if operator != "call":
        children.insert(0, _symbol(operator) if operator == "rateOf" else Element(operator))
    return wrapped("apply", *children)
