"""Algebraic rules and fast reactions as the core's algebraic equations; see `AlgebraSpec` in cpp/model/algebra.hpp."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kinsens._compiler.elimination import Elimination, Vector
from kinsens._compiler.layout import Layout
from kinsens._compiler.scope import ONE, ZERO, Scope
from kinsens._core import INERTIA
from kinsens._errors import UnsupportedError
from kinsens._model.algebraic_rules import best_matching
from kinsens._model.description import Formula, Reaction


class Equation(NamedTuple):
    """The residual is zero, and is made so by a move along the direction."""

    id: str  # of a fast reaction, or of a rule's variable
    name: str
    formula: Formula
    residual: int
    direction: Vector  # by state
    pivot: int  # the state whose row it takes


class Algebra:
    """A fast reaction whose stoichiometry is a sum of others' has no equation: it adds its law to theirs."""

    def __init__(self, layout: Layout, scope: Scope) -> None:
        self._layout, self._scope, self._graph = layout, scope, scope.graph
        self._elimination = Elimination(scope)
        self._looped: set[str] = set()  # fast reactions that form a loop, which leaves their fluxes open
        self._rates: dict[int, int] = {}  # by equation
        self.equations: list[Equation] = []
        for reaction in layout.description.reactions:
            if reaction.id in layout.fast:
                self._add_reaction(reaction)
        for name, formula in layout.algebraic.items():
            where, state = f"the algebraic rule for {name!r}", layout.state_index[name]
            self.equations.append(
                Equation(name, where, formula, scope.translate(formula, where), {state: ONE}, state)
            )
        self._require_index_one()

    def pools(self) -> Iterator[tuple[int, int, int]]:
        """The entries of I - D W off its diagonal: the row, the pivot and the node."""
        for pivot, vector in self._elimination.basis.items():
            for row, node in vector.items():
                if row >= 0 and row != pivot:
                    yield row, pivot, self._scope.apply("minus", node)

    def extents(self) -> Iterator[tuple[int, int, int]]:
        """Those of W, each in the row of its equation."""
        for pivot, vector in self._elimination.basis.items():
            for index, node in vector.items():
                if index < 0:
                    yield self.equations[~index].pivot, pivot, node

    def rate(self, name: str, slow_rate: Callable[[str], int]) -> int:
        """The flux u of a fast reaction, or the rate of change of a rule's variable.

        With dx/dt = f + D u, where `slow_rate` gives f, g stays zero if (dg/dx) D u = -(dg/dx) f - dg/dt.
        """
        if name in self._looped:
            return self._graph.constant(math.nan)
        place = self._places[name]
        if place not in self._rates:
            self._rates = self._solved(self._coupled_with(place), slow_rate) | self._rates
        return self._rates[place]

    def _solved(self, block: list[int], slow_rate: Callable[[str], int]) -> dict[int, int]:
        apply, system = self._scope.apply, Elimination(self._scope)
        for k in block:
            terms: dict[int, list[int]] = collections.defaultdict(list)
            if self.equations[k].id in self._layout.fast:
                terms[k].append(self._graph.constant(-INERTIA))
            for leaf, slope in self._graph.gradient(self.equations[k].residual):
                if (state := self._states.get(leaf)) is not None:
                    terms[-1].append(apply("times", slope, slow_rate(self._layout.states[state])))
                    for other, weight in self._movers.get(state, ()):
                        terms[other].append(apply("times", slope, weight))
                elif self._graph.varies(leaf):
                    terms[-1].append(slope)
            row = {index: apply("plus", *parts) for index, parts in terms.items()}
            system.add(row, functools.partial(_own_or_first, k))
        undefined = {-1: self._graph.constant(math.nan)}
        return {k: apply("minus", system.basis.get(k, undefined).get(-1, ZERO)) for k in block}

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {equation.id: k for k, equation in enumerate(self.equations)}

    @functools.cached_property
    def _states(self) -> dict[int, int]:
        """By their leaves."""
        return {self._graph.state(k): k for k in range(len(self._layout.states))}

    @functools.cached_property
    def _movers(self) -> dict[int, list[tuple[int, int]]]:
        """The equations whose directions have each state, with its weight."""
        movers: dict[int, list[tuple[int, int]]] = {}
        for k, equation in enumerate(self.equations):
            for state, weight in equation.direction.items():
                movers.setdefault(state, []).append((k, weight))
        return movers

    @functools.cached_property
    def _felt(self) -> list[set[int]]:
        """For each equation, those whose directions change its residual."""
        return [
            {k for state in self._graph.reads([item.residual])[0] for k, _ in self._movers.get(state, ())}
            for item in self.equations
        ]

    def _coupled_with(self, first: int) -> list[int]:
        """The equations that have to be solved for the unknown of one."""
        found, waiting = {first}, [first]
        while waiting:
            new = self._felt[waiting.pop()] - found
            found |= new
            waiting += new
        return sorted(found)

    def _add_reaction(self, reaction: Reaction) -> None:
        scope, graph, name = self._scope, self._graph, f"the fast reaction {reaction.id!r}"
        law, direction = (
            scope.translate(reaction.rate, f"the rate of {reaction.id!r}"),
            self._direction(reaction),
        )
        read = set(graph.reads([law])[0])

        def choose(entries: Vector) -> int:
            """A complex is the best pivot, since the pools of its parts are then sums."""
            numbers = {state: graph.number(node) or 0.0 for state, node in entries.items()}
            sides = collections.Counter(number > 0 for number in numbers.values())
            return min(entries, key=lambda i: (i not in read, not numbers[i], sides[numbers[i] > 0], -i))

        own = ~len(self.equations)
        pivot, rest = self._elimination.add(direction | {own: ONE}, choose)
        if pivot is not None:
            self.equations.append(Equation(reaction.id, name, reaction.rate, law, direction, pivot))
            return
        del rest[own]
        self._looped.add(reaction.id)
        for index, weight in rest.items():
            other = self.equations[~index]
            residual = scope.apply("minus", other.residual, scope.apply("times", weight, law))
            self.equations[~index] = other._replace(residual=residual)
            self._looped.add(other.id)

    def _direction(self, reaction: Reaction) -> Vector:
        layout, terms = self._layout, collections.defaultdict(list)
        for name, coefficient in reaction.stoichiometry:
            if not layout.species[name].boundary:
                terms[layout.state_index[name]].append(layout.coefficient(layout.species[name], coefficient))
        where = f"the stoichiometry of {reaction.id!r}"
        direction = {state: self._scope.translate(("plus", *parts), where) for state, parts in terms.items()}
        if any(map(self._graph.varies, direction.values())):
            raise UnsupportedError(
                f"The stoichiometry of the fast reaction {reaction.id!r} changes between events. Give it a finite rate."
            )
        return {state: node for state, node in direction.items() if self._graph.number(node) != 0}

    def _require_index_one(self) -> None:
        if all(k in felt for k, felt in enumerate(self._felt)):
            return
        options = [{str(other): 1.0 + (other != k) for other in felt} for k, felt in enumerate(self._felt)]
        for equation, felt, match in zip(self.equations, self._felt, best_matching(options), strict=True):
            if match is not None:
                continue
            subject = equation.name[0].upper() + equation.name[1:]
            if equation.id in self._layout.fast:
                raise UnsupportedError(
                    f"{subject} has no equilibrium to find: its law reads no species that it alone can change. "
                    "Give it a finite rate."
                )
            fault = (
                "it reads only variables that other rules determine"
                if felt
                else "it reads no such variable, so the system has an index above 1, or no solution"
            )
            raise UnsupportedError(
                f"{subject} does not determine {equation.id!r}: {fault}. Write it in terms of {equation.id!r}, "
                "differentiating it if need be."
            )


def _own_or_first(own: int, entries: Vector) -> int:
    return own if own in entries else min(entries)
