"""The rows of a PEtab table, each of which knows its place for messages."""

from __future__ import annotations

import difflib
import functools
import math
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kinsens._base.labels import abridged, quoted
from kinsens._base.sheets.rows import NUMBER, as_python
from kinsens._base.spreadsheet import read_cells
from kinsens._errors import ArgumentError, KinsensError, ModelError, suggestion
from kinsens._io._petab.formulas import parse
from kinsens._model.description import Formula

_NOTHING = {"", "nan", "NaN", "NAN", "NA"}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_ALIKE = 0.88  # of two headings
_ID = re.compile(r"[a-zA-Z_]\w*", re.ASCII)


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    has_others: bool = False  # with a meaning; otherwise they are notes
    foreign: tuple[str, ...] = ()  # which change the result in the other format


class Row(NamedTuple):
    file: Path
    line: str  # such as "line 3"
    cells: Mapping[str, float | str]

    @property
    def place(self) -> str:
        return f"{self.file}, {self.line}"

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
    return tuple(part if _ID.fullmatch(part) else float(as_python(part)) for part in parts)


class _Headings(Container[str]):
    """In any letter case, and with any marks between their words."""

    def __init__(self, headings: Iterable[str]) -> None:
        self._by_key = {_key(heading): heading for heading in headings}

    def __contains__(self, cell: object) -> bool:
        return isinstance(cell, str) and _key(cell) in self._by_key

    def spelled(self, cell: str) -> str:
        return self._by_key.get(_key(cell), cell)


def _key(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading).casefold()


def read_rows(paths: Iterable[Path], columns: Columns) -> Iterator[Row]:
    headings = _Headings(columns.required + columns.optional + columns.foreign)
    for path in paths:
        try:
            cells = read_cells(path, headings, has_notes=not columns.has_others)
        except ArgumentError as error:
            raise ModelError(str(error)) from None
        names = list(map(headings.spelled, cells.columns))
        _check_headings(path, names, columns)
        foreign = [name for name in names if name in columns.foreign]
        for line, *own in zip(cells.places, *cells.columns.values(), strict=True):
            row = Row(path, line, dict(zip(names, own, strict=True)))
            for name in foreign:
                if row.text(name) not in ("", "lin"):
                    raise row.fault(
                        f"{name} belongs to the other format of PEtab. Rewrite it, or check format_version."
                    )
            yield row


def _check_headings(path: Path, names: Sequence[str], columns: Columns) -> None:
    """A misspelt heading must not pass for that of a note."""
    known = columns.required + columns.optional
    notes = {} if columns.has_others else {_key(name): name for name in names if name not in known}
    for heading in known:
        if names.count(heading) > 1:
            raise ModelError(f"{path}: two columns have the name {heading!r}. Delete one.")
        if heading in names:
            continue
        if heading in columns.required:
            raise ModelError(f"{path}: the table needs a column {heading!r}. It has {abridged(names, 12)}.")
        for key in difflib.get_close_matches(_key(heading), notes, 1, _ALIKE):
            raise ModelError(
                f"{path}: the column {notes[key]!r} may be meant as {heading!r}. Rename it either way."
            )


def by_id(rows: Iterable[Row], heading: str) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        if (first := found.setdefault(row.id(heading), row)) is not row:
            raise row.fault(
                f"{heading} {row.id(heading)!r} is already in {first.place}. Rename or delete one."
            )
    return found
