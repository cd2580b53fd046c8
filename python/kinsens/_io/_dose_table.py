"""Reads a table of doses, from a mapping, a DataFrame or a file."""

from __future__ import annotations

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from kinsens._base.labels import quoted
from kinsens._base.spreadsheet import NOTE_HEADING, AnyCase, Cells, read_cells
from kinsens._compiler.compiled import Compiled
from kinsens._compiler.names import changeable
from kinsens._errors import ArgumentError, suggestion
from kinsens._model.description import Formula
from kinsens._model.doses import Dose, schedule
from kinsens._model.printer import format_formula

DoseTable: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | Any  # or a DataFrame

_NEEDED = ("time", "species", "amount")
_COLUMNS = (*_NEEDED, "duration")
_INDEX = ("", "unnamed: 0")  # as pandas and R write it, and pandas reads it again
# R writes NA for an empty cell. Models call Avogadro's number so, but nobody means that here.
_EMPTY = ("", "NA", "nan", "NaN")
_NO_FORMULA = re.compile(r"\d+([-/.]\d+){2}|[\d.]+ ?- ?[\d.]+|n/a|N/A")  # a date, a range, a gap


def read_doses(table: DoseTable, compiled: Compiled) -> list[Dose]:
    cells = _cells(table)
    reader = _Reader(compiled)
    columns = [cells.columns.get(name, [None] * len(cells.places)) for name in _COLUMNS]
    doses = []
    for place, *row in zip(cells.places, *columns, strict=True):
        try:
            if not all(map(_is_empty, row)):
                doses.append(reader.dose(*row))
        except ArgumentError as error:
            raise ArgumentError(f"In {place}: {error}") from None
    return doses


def require_fixed(compiled: Compiled, doses: Iterable[Dose] = ()) -> None:
    """Refuses a time or a duration that changes during a run, and likewise the amount of an infusion."""
    named = {formula: what for what, formula in reversed(list(schedule(compiled.description)))}
    for number, dose in enumerate(doses, 1):
        if dose.duration != 0 and not isinstance(dose.amount, float):
            named.setdefault(dose.amount, f"The amount of dose {number}, an infusion")
    suspects = list(named)
    if not suspects or not compiled.varies(*suspects):
        return
    while len(suspects) > 1:  # each question looks at the whole model
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        suspects = first if compiled.varies(*first) else second
    raise ArgumentError(
        f"{named[suspects[0]]}, {quoted(format_formula(suspects[0]))}, changes during a run. "
        "Write it in terms of constant parameters."
    )


def _cells(table: Any) -> Cells:
    """By the names in `_COLUMNS`."""
    if isinstance(table, str | os.PathLike):
        columns, places = read_cells(table, AnyCase(_COLUMNS))
        return Cells(_named(columns.items(), f"'{table}'"), [f"'{table}', {place}" for place in places])
    if not hasattr(table, "items"):
        raise ArgumentError(
            "Doses are a mapping such as {'time': [0, 12], 'species': 'X', 'amount': 5}, a DataFrame or the path of "
            f"a CSV or .xlsx file, not {type(table).__name__}."
        )
    if hasattr(table, "columns") and any(name in AnyCase(_COLUMNS) for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    named = _named(table.items(), "the doses")
    lists = {name: _as_list(name, column) for name, column in named.items() if _is_list(column)}
    lengths = {len(column): name for name, column in lists.items()}
    if len(lengths) > 1:
        found = " and ".join(f"{name!r} has {length}" for length, name in list(lengths.items())[:2])
        raise ArgumentError(f"Each column of the doses needs one value, or one for each dose, but {found}.")
    count = next(iter(lengths), 1)
    filled = {name: lists.get(name, [column] * count) for name, column in named.items()}
    return Cells(filled, [f"dose {row + 1}" for row in range(count)])


def _is_list(column: object) -> bool:
    return isinstance(column, Iterable) and not isinstance(column, str) and getattr(column, "ndim", 1) > 0


def _as_list(name: str, column: Any) -> list[Any]:
    if isinstance(column, Mapping | set | frozenset):
        raise ArgumentError(
            f"The column {name!r} of the doses must be a list, not a {type(column).__name__}."
        )
    return list(column)


def _named(columns: Iterable[tuple[object, Any]], source: str) -> dict[str, Any]:
    """A column that is not understood might change what the doses mean, so only notes are passed over."""
    named: dict[str, Any] = {}
    for heading, column in columns:
        name = str(heading).strip().casefold()
        if name in named:
            raise ArgumentError(f"The column {name!r} comes twice in {source}. Keep one.")
        if name in _COLUMNS:
            named[name] = column
        elif name not in _INDEX and not NOTE_HEADING.fullmatch(name):
            raise ArgumentError(
                f"The column {heading!r} of {source} is not time, species, amount or duration."
                f"{suggestion(name, _COLUMNS)} Rename it, delete it or head it 'note'. "
                "Numbers are in the model's units."
            )
    for name in _NEEDED:
        if name not in named:
            raise ArgumentError(
                f"There is no column {name!r} in {source}. Give time, species, amount and, for infusions, duration."
            )
    return named


def _is_empty(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip() in _EMPTY
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return cell is None or is_nan or cell is np.ma.masked or type(cell).__name__ == "NAType"  # of pandas


class _Reader:
    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._formulas: dict[str, Formula] = {}

    def dose(self, time: object, species: object, amount: object, duration: object) -> Dose:
        for name, cell in zip(_NEEDED, (time, species, amount), strict=True):
            if _is_empty(cell) and not (name == "species" and self._is_species(cell)):
                raise ArgumentError(f"the {name} is missing. Give one, or delete the row.")
        return Dose(
            self._time("time", time),
            self._target(species),
            self._value("amount", amount),
            0.0 if _is_empty(duration) else self._time("duration", duration),
        )

    def _is_species(self, cell: object) -> bool:
        """One may be called NA."""
        return isinstance(cell, str) and cell in self._compiled.layout.species

    def _target(self, cell: object) -> str:
        layout = self._compiled.layout
        name = changeable(layout, cell.strip() if isinstance(cell, str) else cell)
        if name in layout.assigned or name in layout.algebraic:
            rule = (
                "an algebraic rule"
                if name in layout.description.algebraic_rules
                else "an assignment rule or an input"
            )
            raise ArgumentError(f"{rule} sets {name!r} at all times. Dose a species that it reads instead.")
        if name not in layout.species and name not in layout.state_index:
            raise ArgumentError(
                f"{name!r} is no species, and has no rate rule. To change it over time, make it an input."
            )
        return name

    def _time(self, column: str, cell: object) -> Formula:
        value = self._value(column, cell)
        if isinstance(value, float) and value < 0:
            advice = "A run starts at 0, so shift the times" if column == "time" else "Give 0 for a bolus"
            raise ArgumentError(f"the {column} is {value:g}, but cannot be negative. {advice}.")
        return value

    def _value(self, column: str, cell: object) -> Formula:
        value: Formula = math.nan
        if isinstance(cell, str) and not _NO_FORMULA.fullmatch(text := cell.strip()):
            if text not in self._formulas:
                self._formulas[text] = self._compiled.parse(text, f"the {column}")
            value = self._formulas[text]
        elif isinstance(cell, numbers.Real) and not isinstance(cell, bool | np.timedelta64):
            value = float(cell)
        if isinstance(value, float) and not math.isfinite(value):
            raise ArgumentError(
                f"the {column} must be a finite number in the model's units, or a formula of parameters, "
                f"not {cell!r:.80}."
            )
        return value
