"""Gaussian elimination on sparse vectors whose entries are nodes of the graph. Numbers among them stay numbers."""

from __future__ import annotations

import collections
import heapq
from collections.abc import Callable, Mapping

from kinsens._compiler.scope import ONE, ZERO, Scope
from kinsens._errors import UnsupportedError

Vector = dict[int, int]  # the nodes that are not zero, by index

_CANCELLED = 1e-12  # of its terms, a difference of numbers is rounding
_MAX_OPERATIONS = 2_000_000
RIGHT = -1  # the index of a row's constant term


class _Rows:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._number = scope, scope.graph.number
        self._operations = 0

    def subtract(self, target: Vector, vector: Vector, pivot: int) -> None:
        """Clears the target's entry at the pivot, where the vector has a 1."""
        self._operations += len(vector)
        if self._operations > _MAX_OPERATIONS:
            raise UnsupportedError(
                f"The model is too large: its fast reactions take more than {_MAX_OPERATIONS:,} operations to sort "
                "out. Give some of them finite rates."
            )
        factor = target.pop(pivot)
        for index, node in vector.items():
            if index == pivot:
                continue
            before, term = target.pop(index, ZERO), self._scope.apply("times", factor, node)
            after = self._scope.apply("minus", before, term)
            size, left = self._number(term), self._number(after)
            if before != term and (size is None or left is None or abs(left) > _CANCELLED * abs(size)):
                target[index] = after

    def scaled(self, vector: Vector, pivot: int) -> Vector:
        divisor = vector.get(pivot, ZERO)
        return {index: self._scope.apply("divide", node, divisor) for index, node in vector.items()} | {
            pivot: ONE
        }


def solve(scope: Scope, rows: Mapping[int, Vector], last: Mapping[int, Vector]) -> dict[int, int]:
    """The unknowns that make each row zero. A row is under the index of its pivot. Short rows go first."""
    work, left = _Rows(scope), {**rows, **last}
    holders: dict[int, set[int]] = collections.defaultdict(set)
    for pivot, row in left.items():
        for index in row:
            holders[index].add(pivot)
    queue = sorted((pivot in last, len(row), pivot) for pivot, row in left.items())
    done: dict[int, Vector] = {}
    while queue:
        is_last, length, pivot = heapq.heappop(queue)
        if length < len(left[pivot]):
            heapq.heappush(queue, (is_last, len(left[pivot]), pivot))
            continue
        row = done[pivot] = work.scaled(left.pop(pivot), pivot)
        for holder in sorted(holders.pop(pivot, set()) & left.keys()):
            if pivot in left[holder]:
                work.subtract(left[holder], row, pivot)
                for index in row:
                    holders[index].add(holder)
    values = {RIGHT: ONE}
    for pivot, row in reversed(done.items()):
        terms = (scope.apply("times", node, values[index]) for index, node in row.items() if index != pivot)
        values[pivot] = scope.apply("minus", scope.apply("plus", *terms))
    return {pivot: values[pivot] for pivot in rows}


class Elimination:
    """Keeps a basis in which each vector has a 1 at its pivot, where all others have a 0.

    A negative index is no pivot. It records how vectors were combined.
    """

    def __init__(self, scope: Scope) -> None:
        self._work = _Rows(scope)
        self.basis: dict[int, Vector] = {}  # by pivot
        self._holders: dict[int, set[int]] = collections.defaultdict(
            set
        )  # the pivots whose vectors have an index

    def add(self, vector: Mapping[int, int], choose: Callable[[Vector], int]) -> tuple[int | None, Vector]:
        """Returns the new pivot, or None if the vector depends on the basis; and what was left of the vector."""
        rest = {index: node for index, node in vector.items() if node != ZERO}
        for pivot in [index for index in rest if index in self.basis]:
            self._work.subtract(rest, self.basis[pivot], pivot)
        if not (open_entries := {index: node for index, node in rest.items() if index >= 0}):
            return None, rest
        pivot = choose(open_entries)
        scaled = self._work.scaled(rest, pivot)
        for holder in sorted(self._holders.pop(pivot, ())):
            if pivot in (other := self.basis[holder]):
                self._work.subtract(other, scaled, pivot)
                self._note(holder, scaled)
        self.basis[pivot] = scaled
        self._note(pivot, scaled)
        return pivot, rest

    def _note(self, holder: int, vector: Vector) -> None:
        for index in vector:
            if index >= 0:
                self._holders[index].add(holder)
