"""The partial derivatives of rates by quantities in their own units, as nodes of the graph."""

from __future__ import annotations

from typing import NamedTuple

from kinsens._base.labels import Labels
from kinsens._compiler.quantities import Running
from kinsens._compiler.scope import ONE, ZERO

_SAME_SHARE = 1e-9  # of two one-sided slopes or values, which differ by rounding at most


class _Move(NamedTuple):
    """A column moves a leaf at this speed."""

    column: int
    speed: int


class Slopes:
    """The nodes of the entries that are not zero, and for each that a kink may spoil, one that says if it does."""

    def __init__(self, scope: Running, labels: Labels) -> None:
        self._scope = scope
        self._layout, self._graph, self._labels = scope.layout, scope.graph, labels
        self.nodes: list[int] = []
        self.places: list[int] = []
        self.ties: list[int] = []
        self.tied_places: list[int] = []
        self._moves = {scope.leaf(name): [_Move(k, scope.unit(name))] for k, name in enumerate(labels)}
        sizes = {
            scope.leaf(name): k for k, name in enumerate(labels) if not self._layout.held_as_amount(name)
        }
        # The core holds amounts. At a fixed concentration, one grows with its compartment.
        for name in (*self._layout.reacting, *self._layout.amount_slots):
            for leaf, slope in self._graph.gradient(scope.unit(name)) if sizes else ():
                if leaf in sizes:
                    move = _Move(sizes[leaf], scope.apply("times", scope.symbol(name), slope))
                    self._moves.setdefault(scope.leaf(name), []).append(move)

    def add(self, row: int, rate: int) -> None:
        found = self._gradient(rate)
        if self._graph.has_kinks(rate):
            read = set(self._graph.cone([rate]))
            for column, name in enumerate(self._labels):
                if self._scope.leaf(name) in read:
                    found[column] = self._from_above(row, column, rate)
        self.nodes += found.values()
        self.places += [row * len(self._labels) + column for column in found]

    def _gradient(self, rate: int) -> dict[int, int]:
        terms: dict[int, list[int]] = {}
        for leaf, slope in self._graph.gradient(rate):
            for column, speed in self._moves.get(leaf, ()):
                terms.setdefault(column, []).append(self._scope.apply("times", slope, speed))
        return {column: self._scope.apply("plus", *parts) for column, parts in terms.items()}

    def _from_above(self, row: int, column: int, rate: int) -> int:
        """Also notes when that from below differs, or the rate jumps. A species at zero can only rise."""
        name, apply = self._labels[column], self._scope.apply
        above, below = (self._graph.one_sided(rate, self._scope.leaf(name), side) for side in (1.0, -1.0))
        upper, lower = (self._gradient(side).get(column, ZERO) for side in (above, below))
        can_fall = apply("neq", self._scope.leaf(name), ZERO) if name in self._layout.species else ONE
        differs_below = apply("or", self._differ(below, rate), self._differ(upper, lower))
        self.ties.append(apply("or", self._differ(above, rate), apply("and", can_fall, differs_below)))
        self.tied_places.append(row * len(self._labels) + column)
        return upper

    def _differ(self, a: int, b: int) -> int:
        apply = self._scope.apply
        allowed = apply("times", self._graph.constant(_SAME_SHARE), apply("abs", a))
        return ZERO if a == b else apply("gt", apply("abs", apply("minus", a, b)), allowed)
