"""The rows of a PEtab table, each of which knows its place for messages."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kinsens._base.labels import abridged, quoted
from kinsens._base.sheets.rows import NUMBER
from kinsens._base.spreadsheet import AnyCase, read_cells
from kinsens._errors import ArgumentError, KinsensError, ModelError, suggestion
from kinsens._io._petab.formulas import parse
from kinsens._model.description import Formula

_NOTHING = {"", "nan", "NaN", "NAN", "NA"}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_ID = re.compile(r"[a-zA-Z_]\w*", re.ASCII)


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    has_others: bool = False  # with a meaning; otherwise they are notes


class Row(NamedTuple):
    place: str
    cells: Mapping[str, float | str]

    def fault(self, cause: str) -> ModelError:
        return ModelError(f"{self.place}: {cause}")

    def has(self, heading: str) -> bool:
        return self.cells.get(heading, "") not in _NOTHING

    def text(self, heading: str) -> str:
        """Empty if the cell is."""
        return str(self.cells[heading]) if self.has(heading) else ""

    def id(self, heading: str) -> str:
        if not isinstance(cell := self.cells.get(heading, ""), str) or not _ID.fullmatch(cell):
            raise self._wrong(
                heading, "Write an id of letters, digits and underscores that starts with no digit."
            )
        return cell

    def reference(self, heading: str, known: Collection[str], table: str) -> str:
        if (name := self.id(heading)) not in known:
            raise self.fault(f"{heading} is {name!r}, which is not in {table}.{suggestion(name, known)}")
        return name

    def number(self, heading: str, default: float | None = None) -> float:
        if isinstance(cell := self.cells.get(heading, ""), float):
            return cell
        if _INFINITY.fullmatch(cell):
            return float(cell)
        if default is None or self.has(heading):
            raise self._wrong(heading, "Write a plain number.")
        return default

    def finite(self, heading: str) -> float:
        if not math.isfinite(value := self.number(heading)):
            raise self._wrong(heading, "Write a finite number.")
        return value

    def word(self, heading: str, choices: Collection[str], default: str | None = None) -> str:
        if default is not None and not self.has(heading):
            return default
        cell = self.cells.get(heading, "")
        typed = f"{cell:g}" if isinstance(cell, float) else cell.casefold()
        for choice in choices:
            if choice.casefold() == typed:
                return choice
        raise self._wrong(heading, f"Write one of {abridged(list(choices), 12)}.")

    def items(self, heading: str) -> tuple[float | str, ...]:
        """Numbers and ids, between semicolons."""
        cell = self.cells.get(heading, "")
        found = (cell,) if isinstance(cell, float) else _items(cell)
        if found is None:
            raise self._wrong(heading, "Write numbers or ids, with semicolons between them.")
        return found

    def formula(self, heading: str, known: Container[str]) -> Formula:
        if isinstance(cell := self.cells.get(heading, ""), float):
            return cell
        if not cell:
            raise self._wrong(heading, "Write a number or a formula.")
        try:
            return parse(cell, known)
        except KinsensError as error:
            raise type(error)(f"{self.place}: in {heading}: {error}") from None

    def _wrong(self, heading: str, advice: str) -> ModelError:
        cell = self.cells.get(heading, "")
        shown = f"{cell:g}" if isinstance(cell, float) else quoted(cell) if cell else "empty"
        return self.fault(f"{heading} is {shown}. {advice}")


@functools.lru_cache(maxsize=1024)
def _items(cell: str) -> tuple[float | str, ...] | None:
    parts = [] if cell in _NOTHING else [part.strip() for part in cell.rstrip("; ").split(";")]
    if not all(NUMBER.fullmatch(part) or _ID.fullmatch(part) for part in parts):
        return None
    return tuple(
        part if _ID.fullmatch(part) else float(part.replace(",", ".").replace("−", "-")) for part in parts
    )


def read_rows(paths: Iterable[Path], columns: Columns) -> Iterator[Row]:
    """Headings may have any letter case, but for those that are ids."""
    headings = {heading.casefold(): heading for heading in columns.required + columns.optional}
    for path in paths:
        try:
            cells = read_cells(path, AnyCase(headings), has_notes=not columns.has_others)
        except ArgumentError as error:
            raise ModelError(str(error)) from None
        names = [headings.get(name.casefold(), name) for name in cells.columns]
        for heading in headings.values():
            if names.count(heading) > 1:
                raise ModelError(f"{path}: two columns have the name {heading!r}. Delete one.")
            if heading in columns.required and heading not in names:
                raise ModelError(
                    f"{path}: the table needs a column {heading!r}. It has {abridged(names, 12)}."
                )
        for place, *row in zip(cells.places, *cells.columns.values(), strict=True):
            yield Row(f"{path}, {place}", dict(zip(names, row, strict=True)))


def by_id(rows: Iterable[Row], heading: str) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        if (first := found.setdefault(row.id(heading), row)) is not row:
            raise row.fault(
                f"{heading} {row.id(heading)!r} is already in {first.place}. Rename or delete one."
            )
    return found
