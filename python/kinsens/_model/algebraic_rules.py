"""The structure of algebraic rules: which variable each determines, and which can be solved once and for all."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from kinsens._model.description import Description, Formula
from kinsens._model.substitution import substituted


class Dependencies:
    """What formulas read at one instant. The rate of change of `x` counts as the id `rateOf(x)`."""

    def __init__(self, model: Description) -> None:
        self._model = model
        self._formulas = {**model.assignment_rules, **{item.id: item.rate for item in model.reactions}}
        self._movers: dict[str, list[Formula]] = collections.defaultdict(list)
        for name, formula in model.rate_rules.items():
            self._movers[f"rateOf({name})"].append(formula)
        for reaction in model.reactions:
            for name, _ in reaction.stoichiometry:
                self._movers[f"rateOf({name})"].append(reaction.id)
        reacts = {item.id for item in model.species if not item.boundary} - model.rate_rules.keys()
        reacts -= {*model.assignment_rules, *model.algebraic_rules}
        # What is kept as an amount follows the size of its compartment.
        self._volumes = {
            item.id: item.compartment
            for item in model.species
            if item.compartment and not item.only_substance and item.id in reacts
        }

    def direct(self, formula: Formula) -> set[str]:
        """With the ids in the functions that it calls."""
        found: set[str] = set()
        called: set[str] = set()
        waiting: list[tuple[Formula, Sequence[str]]] = [(formula, ())]
        while waiting:
            item, bound = waiting.pop()
            if isinstance(item, str) and item not in bound:
                found.add(item)
            elif isinstance(item, tuple) and item[0] == "rateOf":
                found.add(f"rateOf({item[1]})")
            elif isinstance(item, tuple) and item[0] != "perturbation":
                waiting += [(part, bound) for part in item[2 if item[0] in ("call", "spline") else 1 :]]
                if item[0] == "call" and item[1] in self._model.functions.keys() - called:
                    called.add(item[1])
                    function = self._model.functions[item[1]]
                    waiting.append((function.body, function.arguments))
        return found

    def behind(self, names: Iterable[str], *, with_volumes: bool = False) -> set[str]:
        """These ids, and all from which assignment rules and reactions compute them."""
        found, waiting = set(names), list(names)
        while waiting:
            new = set(self.sources(waiting.pop(), with_volumes)) - found
            found |= new
            waiting += new
        return found

    def sources(self, name: str, with_volumes: bool = True) -> Iterator[str]:
        yield from self.direct(("plus", self._formulas.get(name, 0.0), *self._movers.get(name, ())))
        if with_volumes and name in self._volumes:
            yield self._volumes[name]


def best_matching(options: Sequence[Mapping[str, float]]) -> list[str | None]:
    """One of its options for as many rows as possible, none twice, at the least cost. Costs are small and positive."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    names = sorted({name for row in options for name in row})
    places = {name: k for k, name in enumerate(names)}
    entries = [(k, places[name], cost) for k, row in enumerate(options) for name, cost in row.items()]
    entries += [(k, len(names) + k, 100.0 * len(options)) for k in range(len(options))]  # for none
    rows, columns, costs = zip(*entries, strict=True)
    matrix = csr_array((costs, (np.array(rows, np.intc), np.array(columns, np.intc))))
    _, chosen = min_weight_full_bipartite_matching(matrix)
    return [names[column] if column < len(names) else None for column in chosen]


def explicit_solutions(model: Description) -> dict[str, Formula]:
    """Of the rules that are linear in their variables, and need not be solved together with others."""
    if not model.algebraic_rules:
        return {}
    dependencies = Dependencies(model)
    looped = _on_cycles(model, dependencies)
    solutions: dict[str, Formula] = {}
    for name, formula in model.algebraic_rules.items():
        if name not in looped and (line := _Lines(model, dependencies, name).of(formula)) and line[0] != 0:
            solutions[name] = ("divide", ("minus", 0.0, line[1]), line[0])
    return solutions


def _on_cycles(model: Description, dependencies: Dependencies) -> set[str]:
    """The ids that are computed from themselves, other than by a rule's reading its own variable."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    places = {name: k for k, name in enumerate(model.algebraic_rules)}
    names, edges = list(places), [(0, 0)]
    for name in names:  # it grows
        if name in model.algebraic_rules:
            sources = dependencies.direct(model.algebraic_rules[name])
        else:
            sources = set(dependencies.sources(name))
        for source in sorted(sources):
            if source not in places:
                places[source] = len(names)
                names.append(source)
            edges.append((places[name], places[source]))
    graph = csr_array((np.ones(len(edges)), tuple(np.array(edges, np.intc).T)), shape=(len(names),) * 2)
    _, blocks = connected_components(graph, connection="strong")
    sizes = np.bincount(blocks)
    return {name for name, block in zip(names, blocks, strict=True) if sizes[block] > 1}


_Line = tuple[Formula, Formula]  # the slope and the offset
_MOST_CALLS = 100  # that are written out, in one rule


class _Lines:
    """Formulas as slope y + offset."""

    def __init__(self, model: Description, dependencies: Dependencies, variable: str) -> None:
        self._functions, self._dependencies, self._variable = model.functions, dependencies, variable
        self._calls = 0

    def of(self, formula: Formula) -> _Line | None:
        if formula == self._variable:
            return 1.0, 0.0
        read = self._dependencies.direct(formula)
        if not isinstance(formula, tuple) or read.isdisjoint({self._variable, f"rateOf({self._variable})"}):
            return 0.0, formula
        operator, *arguments = formula
        if operator == "call":
            return self._of_call(arguments[0], arguments[1:])
        if operator not in ("plus", "minus", "times", "divide"):
            return None
        lines = [line for argument in arguments if (line := self.of(argument))]
        sloped = [k for k, line in enumerate(lines) if line[0] != 0]
        if len(lines) < len(arguments):
            return None
        slopes, offsets = zip(*lines, strict=True)
        if operator in ("plus", "minus"):
            return (operator, *slopes), (operator, *offsets)
        if len(sloped) != 1 or (operator == "divide" and sloped != [0]):
            return None
        [k] = sloped
        return (operator, *offsets[:k], slopes[k], *offsets[k + 1 :]), (operator, *offsets)

    def _of_call(self, name: str, arguments: Sequence[Formula]) -> _Line | None:
        function = self._functions.get(name)
        self._calls += 1
        if function is None or len(function.arguments) != len(arguments) or self._calls > _MOST_CALLS:
            return None
        return self.of(substituted(function.body, dict(zip(function.arguments, arguments, strict=True))))
