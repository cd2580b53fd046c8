"""What the ids in a formula mean, as nodes of the core's graph."""

from __future__ import annotations

import abc
from collections.abc import Iterator, Mapping, Sequence

from kinsens._core import Graph, Operators
from kinsens._errors import ModelError, suggestion
from kinsens._model.arity import ARITY
from kinsens._model.description import Description, Formula, ids_in

# Functions that call each other twice over double their work at each level.
MAX_CALLS = 1_000_000
ZERO, ONE = 0, 1  # the nodes of these numbers in every graph
_OPERATORS = {*ARITY, "time"} - {"rateOf"}  # those that need only the nodes of their arguments


class UnknownNameError(ModelError):
    """A formula uses an id that the model lacks."""


class _Arguments(dict[str, int]):
    """The nodes of a function's arguments. Equal quantities share a node, so `ids` keeps which one was meant."""

    def __init__(self, names: Sequence[str], nodes: Sequence[int], ids: Sequence[str | None]) -> None:
        super().__init__(zip(names, nodes, strict=True))
        self.ids = dict(zip(names, ids, strict=True))


def _id_of(formula: Formula, bound: Mapping[str, int] | None) -> str | None:
    """The id of the model that a formula stands for; None if it is a number or is computed."""
    if not isinstance(formula, str):
        return None
    return bound.ids.get(formula, formula) if isinstance(bound, _Arguments) else formula


class Scope(abc.ABC):
    """Translates formulas. The same id has one meaning at the start and another along the trajectory."""

    def __init__(
        self, description: Description, graph: Graph, operators: Operators, formulas: Mapping[str, Formula]
    ) -> None:
        """`formulas` holds those of the ids that are computed from others."""
        self.description = description
        self.operators = operators
        self.graph = graph
        self.nodes: dict[str, int] = {}
        self._formulas = formulas
        self._open: dict[str, None] = {}  # what is being defined, in order
        self._calls: dict[tuple[str | int | None, ...], int] = {}

    @abc.abstractmethod
    def define(self, name: str) -> int:
        """The node of an id, or KeyError."""

    @abc.abstractmethod
    def measure(self, kind: str, name: str) -> int:
        """The node of rateOf, amount or concentration of an id."""

    @abc.abstractmethod
    def perturbation(self, index: int, shape: Formula) -> int:
        """The node of ("perturbation", index, shape)."""

    @abc.abstractmethod
    def known(self) -> Iterator[str]:
        """All ids."""

    def translate(self, formula: Formula, where: str) -> int:
        """`where` names the formula in messages, as in "the rate of 'J1'"."""
        depth = len(self._open)
        try:
            return self.node(formula)
        except ModelError as error:
            raise type(error)(f"In {where}: {error}") from None
        except RecursionError:
            raise ModelError(f"In {where}: functions or rates of change are nested too deeply.") from None
        finally:
            while len(self._open) > depth:
                self._open.popitem()

    def node(self, formula: Formula, bound: Mapping[str, int] | None = None) -> int:
        if isinstance(formula, str):
            found = bound.get(formula) if bound else None
            return self.symbol(formula) if found is None else found
        if not isinstance(formula, tuple):
            return self.graph.constant(formula)
        operator = formula[0]
        if operator in _OPERATORS:
            return self.operators.apply(operator, [self.node(argument, bound) for argument in formula[1:]])
        if operator == "call":
            return self._call(formula[1], formula[2:], bound)
        if operator == "spline":
            return self.operators.spline(*self.description.splines[formula[1]], self.node(formula[2], bound))
        if operator == "perturbation":
            return self.perturbation(*formula[1:])
        return self._measure(operator, formula[1], bound)

    def symbol(self, name: str) -> int:
        """Defines what the id reads first, with no recursion, so that a chain of rules may have any length."""
        if (found := self.nodes.get(name)) is not None:
            return found
        path = [self._enter(name)]
        while path:
            current, needs = path[-1]
            needed = next((other for other in needs if other not in self.nodes), None)
            if needed is not None:
                path.append(self._enter(needed))
                continue
            try:
                self.nodes[current] = self.define(current)
            except KeyError:
                user = f", which {path[-2][0]!r} reads," if len(path) > 1 else ""
                hint = suggestion(current, self.known())
                raise UnknownNameError(f"{current!r}{user} is not in the model.{hint}") from None
            self._open.popitem()
            path.pop()
        return self.nodes[name]

    def _enter(self, name: str) -> tuple[str, Iterator[str]]:
        if name in self._open:
            opened = list(self._open)
            cycle = opened[opened.index(name) :]
            shown = cycle if len(cycle) <= 8 else [*cycle[:7], "..."]
            raise ModelError(
                f"the definitions {' -> '.join([*shown, name])} form a cycle. Give one of them a value."
            )
        self._open[name] = None
        return name, ids_in(self._formulas.get(name, 0.0))

    def _measure(self, kind: str, argument: str, bound: Mapping[str, int] | None) -> int:
        name = _id_of(argument, bound)
        if name is None:
            function = next(reversed(self._open)).removesuffix("()")
            raise ModelError(
                f"the function {function!r} takes {kind}({argument}), so {argument!r} must be given an id, not a "
                "formula or a number. Call it with an id, and do the arithmetic outside the call."
            )
        key = f"{kind}({name})"
        if key not in self.nodes:
            self._enter(key)
            self.nodes[key] = self.measure(kind, name)
            self._open.popitem()
        return self.nodes[key]

    def _call(self, name: str, arguments: Sequence[Formula], bound: Mapping[str, int] | None) -> int:
        nodes = [self.node(argument, bound) for argument in arguments]
        ids = [_id_of(argument, bound) for argument in arguments]
        key = (name, *nodes, *ids)
        if key in self._calls:
            return self._calls[key]
        function = self.description.functions.get(name)
        if function is None:
            hint = suggestion(name, [*self.description.functions, *sorted(_OPERATORS)])
            raise UnknownNameError(f"there is no function {name!r}.{hint}")
        if len(arguments) != len(function.arguments):
            raise ModelError(f"{name!r} takes {len(function.arguments)} arguments, not {len(arguments)}.")
        if len(self._calls) > MAX_CALLS:
            raise ModelError(f"the functions expand to more than {MAX_CALLS:,} calls.")
        self._enter(f"{name}()")
        self._calls[key] = self.node(function.body, _Arguments(function.arguments, nodes, ids))
        self._open.popitem()
        return self._calls[key]

    def apply(self, operator: str, *nodes: int) -> int:
        return self.operators.apply(operator, nodes)
