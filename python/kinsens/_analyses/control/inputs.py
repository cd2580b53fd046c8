"""Reads the argument `y` of the control operator, in all its forms, into formulas."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.control.piecewise import Approximation, Interpolation, interpolate
from kinsens._base.arguments import number, one_of
from kinsens._base.labels import Floats, chosen
from kinsens._errors import ArgumentError
from kinsens._model.description import TIME, Formula, Spline
from kinsens._model.interpolation import Piecewise
from kinsens._network import Network

if TYPE_CHECKING:
    from scipy.sparse import sparray

_InTime: TypeAlias = tuple[ArrayLike, ArrayLike] | Callable[[float], ArrayLike]
_Column: TypeAlias = Mapping[str, float | str | _InTime]
Pushes: TypeAlias = "_Column | Mapping[str, _Column] | ArrayLike | sparray | _InTime"

Columns: TypeAlias = dict[str, dict[str, Formula]]  # by column and reaction; what is missing is zero


def _rank(value: object) -> int:
    if isinstance(value, list | tuple):
        return 1 + (_rank(value[0]) if value else 0)
    return getattr(value, "ndim", 0)


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and _rank(value[0]) == 1


class PushReader:
    """Pushes have to hold up to the last of the `times`. The columns read the `splines` that are kept here."""

    def __init__(self, net: Network, times: Floats, interpolation: Interpolation, rtol: float) -> None:
        one_of("interpolation", interpolation, ("linear", "cubic"))
        self._net = net
        self._times = times
        self._interpolation = interpolation
        self._rtol = rtol
        self.splines: dict[str, Spline] = {}

    def read(self, y: Any) -> Columns:
        if hasattr(y, "items") and _rank(y) <= 1:  # a mapping, or a series of pandas
            return self._named(dict(y.items()))
        if hasattr(y, "columns"):  # a table of pandas, whose rows are labelled
            return self._named({name: dict(column.items()) for name, column in y.items()})
        if hasattr(y, "tocoo"):
            matrix = y.tocoo(copy=True)
            matrix.sum_duplicates()
            places = zip(*matrix.coords, strict=True)
            return self._array(y.shape, zip(places, matrix.data, strict=True))
        if callable(y) or (_is_pair(y) and _rank(y[1]) > 1):
            fit = self._fit(y, "y")

            return self._array(fit.shape, ((place, fit.entry(place)) for place in np.ndindex(fit.shape)))
        try:
            entries = np.array(y, dtype=object)
        except ValueError:
            raise ArgumentError("The rows of y differ in shape. Give one row for each reaction.") from None
        return self._array(entries.shape, np.ndenumerate(entries))

    def _named(self, y: Mapping[Any, Any]) -> Columns:
        if not y:
            raise ArgumentError("y is empty. Give a push for at least one reaction, as in {'J1': 1.0}.")
        nested = [isinstance(value, Mapping) for value in y.values()]
        if any(nested) and not all(nested):
            raise ArgumentError(
                "y mixes pushes and columns. Write {reaction: push} or {column: {reaction: push}}."
            )
        columns = {
            str(label): self._column(pushes) for label, pushes in (y if any(nested) else {"y": y}).items()
        }
        if any(nested) and len(columns) < len(y):
            raise ArgumentError("Two columns of y have the same name. Rename one of them.")
        return columns

    def _column(self, pushes: Mapping[Any, Any]) -> dict[str, Formula]:
        column: dict[str, Formula] = {}
        rates = self._net._compiled.layout.rates
        for key, push in pushes.items():
            for name in [key] if key in rates else chosen([key], "reactions", rates):
                if name in column:
                    raise ArgumentError(f"y gives two pushes for {name!r} in one column. Keep one of them.")
                column[name] = self._formula(push, name)
        return {name: formula for name, formula in column.items() if formula != 0}

    def _array(self, shape: Sequence[int], entries: Iterator[tuple[tuple[int, ...], Any]]) -> Columns:
        count = len(self._net.reactions)
        if len(shape) not in (1, 2) or shape[0] != count:
            raise ArgumentError(
                f"y needs a row for each of the {count} reactions, but has the shape {tuple(shape)}. "
                "To push only some, name them, as in {'J1': 1.0}."
            )
        labels = ["y"] if len(shape) == 1 else [f"y{k}" for k in range(shape[1])]
        columns: Columns = {label: {} for label in labels}
        for (row, *rest), push in entries:
            name = self._net.reactions[row]
            if (formula := self._formula(push, name)) != 0:
                columns[labels[rest[0] if rest else 0]][name] = formula
        return columns

    def _formula(self, push: Any, reaction: str) -> Formula:
        where = f"y for {reaction!r}"
        if isinstance(push, str):
            return self._net._compiled.parse(push, where)
        if callable(push) or (_is_pair(push) and not isinstance(push, Spline)):
            fit = self._fit(push, where)
            if fit.shape:
                raise ArgumentError(
                    f"{where} must be one number at each time, but has the shape {fit.shape}."
                )
            push = fit.entry(())
        if isinstance(push, Spline):
            key = f"y[{reaction}, {len(self.splines)}]"
            self.splines[key] = push
            return ("spline", key, TIME)
        kinds = "a finite number, a formula, samples (grid, values) or a function of time"
        return number(where, bool(push) if isinstance(push, np.bool_) else push, kinds, math.isfinite)

    def _fit(self, y: Any, where: str) -> Piecewise:
        if callable(y):
            return Approximation(y, float(self._times[-1]), self._rtol, where).fit(self._times)
        return interpolate(y[0], y[1], float(self._times[-1]), self._interpolation, where)
