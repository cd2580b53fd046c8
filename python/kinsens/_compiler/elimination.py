"""Gaussian elimination on sparse vectors whose entries are nodes of the graph. Numbers among them stay numbers."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping

from kinsens._compiler.scope import ONE, ZERO, Scope
from kinsens._errors import UnsupportedError

Vector = dict[int, int]  # the nodes that are not zero, by index

_CANCELLED = 1e-12  # of its terms, a difference of numbers is rounding
MAX_OPERATIONS = 3_000_000


class Elimination:
    """Keeps a basis in which each vector has a 1 at its pivot, where all others have a 0.

    A negative index is no pivot. It may carry a right-hand side along, or record how vectors were combined.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope, self._number = scope, scope.graph.number
        self.basis: dict[int, Vector] = {}  # by pivot
        self._holders: dict[int, set[int]] = collections.defaultdict(
            set
        )  # the pivots whose vectors have an index
        self._operations = 0

    def add(self, vector: Mapping[int, int], choose: Callable[[Vector], int]) -> tuple[int | None, Vector]:
        """Returns the new pivot, or None if the vector depends on the basis; and what was left of the vector."""
        rest = {index: node for index, node in vector.items() if node != ZERO}
        for pivot in [index for index in rest if index in self.basis]:
            self._subtract(rest, rest[pivot], self.basis[pivot], pivot)
        if not (open_entries := {index: node for index, node in rest.items() if index >= 0}):
            return None, rest
        pivot = choose(open_entries)
        scaled = {index: self._scope.apply("divide", node, rest[pivot]) for index, node in rest.items()}
        scaled[pivot] = ONE
        for holder in sorted(self._holders.pop(pivot, ())):
            if pivot in (other := self.basis[holder]):
                self._subtract(other, other[pivot], scaled, pivot)
                self._note(holder, scaled)
        self.basis[pivot] = scaled
        self._note(pivot, scaled)
        return pivot, rest

    def _note(self, holder: int, vector: Vector) -> None:
        for index in vector:
            if index >= 0:
                self._holders[index].add(holder)

    def _subtract(self, target: Vector, factor: int, vector: Vector, pivot: int) -> None:
        self._operations += len(vector)
        if self._operations > MAX_OPERATIONS:
            raise UnsupportedError(
                f"The model is too large: its fast reactions take more than {MAX_OPERATIONS:,} operations to sort "
                "out. Give some of them finite rates."
            )
        del target[pivot]
        for index, node in vector.items():
            if index == pivot:
                continue
            before, term = target.pop(index, ZERO), self._scope.apply("times", factor, node)
            after = self._scope.apply("minus", before, term)
            size, left = self._number(term), self._number(after)
            if before != term and (size is None or left is None or abs(left) > _CANCELLED * abs(size)):
                target[index] = after
