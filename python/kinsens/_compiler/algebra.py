"""Algebraic rules and fast reactions as the core's algebraic equations; see `AlgebraSpec` in cpp/model/algebra.hpp."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kinsens._compiler.elimination import RIGHT, Elimination, Vector, solve
from kinsens._compiler.layout import Layout
from kinsens._compiler.scope import ONE, Scope
from kinsens._core import INERTIA
from kinsens._errors import UnsupportedError
from kinsens._model.algebraic_rules import best_matching
from kinsens._model.description import Formula, Reaction

_MOVERS_OF_A_HUB = 8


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
        self._unknowns = self._matched()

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
            for other, node in self._solved(self._coupled_with(place), slow_rate).items():
                self._rates.setdefault(other, node)
        return self._rates[place]

    def _solved(self, block: list[int], slow_rate: Callable[[str], int]) -> dict[int, int]:
        """The rate of a hub is an unknown too, after those of the equations, so that their system stays sparse."""
        apply, states, first_hub = self._scope.apply, self._layout.states, len(self.equations)
        rows: dict[int, Vector] = {}
        hubs: dict[int, Vector] = {}
        for k in block:
            terms: dict[int, list[int]] = collections.defaultdict(list)
            if self.equations[k].id in self._layout.fast:
                terms[k].append(self._graph.constant(-INERTIA))
            for leaf, slope in self._graph.gradient(self.equations[k].residual):
                if (state := self._states.get(leaf)) is None:
                    terms[RIGHT] += [slope] if self._graph.varies(leaf) else []
                elif state in self._hubs:
                    terms[first_hub + state].append(slope)
                    if first_hub + state not in hubs:
                        own = {first_hub + state: self._graph.constant(-1.0), RIGHT: slow_rate(states[state])}
                        hubs[first_hub + state] = dict(self._movers[state]) | own
                else:
                    terms[RIGHT].append(apply("times", slope, slow_rate(states[state])))
                    for other, weight in self._movers.get(state, ()):
                        terms[other].append(apply("times", slope, weight))
            rows[self._unknowns[k]] = {index: apply("plus", *parts) for index, parts in terms.items()}
        return solve(self._scope, rows, hubs)

    @functools.cached_property
    def _hubs(self) -> set[int]:
        """States that many equations move. No equation has two, since pivots could then be lost in their sum."""
        hubs, taken = set[int](), set[int]()
        for state in sorted(self._movers, key=lambda state: -len(self._movers[state])):
            if len(self._movers[state]) < _MOVERS_OF_A_HUB:
                break
            users = {k for k, _ in self._movers[state]} | {
                k for k, read in enumerate(self._read) if state in read
            }
            if taken.isdisjoint(users):
                hubs.add(state)
                taken |= users
        return hubs

    @functools.cached_property
    def _read(self) -> list[set[int]]:
        """The states that each residual reads."""
        return [set(self._graph.reads([item.residual])[0]) for item in self.equations]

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

    def _felt(self, equation: int) -> set[int]:
        """The equations whose directions change its residual."""
        return {k for state in self._read[equation] for k, _ in self._movers.get(state, ())}

    def _coupled_with(self, unknown: int) -> list[int]:
        """The equations that have to be solved for one unknown."""
        solver = {other: k for k, other in enumerate(self._unknowns)}
        found, waiting, seen = {solver[unknown]}, [solver[unknown]], set[int]()
        while waiting:
            states = self._read[waiting.pop()] - seen
            seen |= states
            new = {solver[k] for state in states for k, _ in self._movers.get(state, ())} - found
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

    def _matched(self) -> list[int]:
        """For each equation the one whose unknown it determines, if possible its own. That is what index 1 needs."""
        if all(
            not read.isdisjoint(item.direction) for item, read in zip(self.equations, self._read, strict=True)
        ):
            return list(range(len(self.equations)))
        options = [
            {str(other): 1.0 + (other != k) for other in self._felt(k)} for k in range(len(self.equations))
        ]
        matches = best_matching(options)
        for equation, felt, match in zip(self.equations, options, matches, strict=True):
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
        return [int(str(match)) for match in matches]
