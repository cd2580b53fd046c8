"""Reads a table of numbers under a row of names, as spreadsheets and programs save it."""

from __future__ import annotations

import collections
import itertools
import os
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinsens._base.header import ROW_HEADING, Block, find_block
from kinsens._base.labels import Floats, Labels
from kinsens._base.sheets.files import opened
from kinsens._base.sheets.rows import (
    NUMBER,
    Date,
    Row,
    Sheet,
    Stored,
    as_python,
    count_numbers,
    damage,
    uncommented,
)

_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be a thousand and more
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_MISSING = re.compile(r"n[./]?[ad]\.?|nan|inf(inity)?|null|none|true|false", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]|#\d|\ufffd")
NOTE_HEADING = re.compile(r"(note|comment|remark)s?|date", re.IGNORECASE)


class Table(NamedTuple):
    columns: Labels
    values: Floats  # [row, column]
    row_labels: Labels | None


class Cells(NamedTuple):
    columns: dict[str, Any]  # by heading, a list of numbers and text
    places: list[str]  # of the rows, for messages


class AnyCase(Container[str]):
    """Headings in any letter case."""

    def __init__(self, headings: Iterable[str]) -> None:
        self._headings = {heading.casefold() for heading in headings}

    def __contains__(self, cell: object) -> bool:
        return isinstance(cell, str) and cell.casefold() in self._headings


class _Column(NamedTuple):
    position: int
    heading: str
    cells: Sequence[str]


def read_table(path: str | os.PathLike[str], numeric: Container[str] = (), *, unnamed: bool = False) -> Table:
    """Numbers have a decimal point or a decimal comma.

    Titles above the header, comments after `#`, and empty rows and columns are passed over. Columns of words,
    and a first column with no heading, are not data: the first of them labels the rows, and the others are notes.
    `numeric` has the headings that must have numbers, where the caller knows them. With `unnamed`, a file of
    numbers alone gives a table with no `columns`.
    """
    with opened(path, numeric) as sheets:
        block = find_block(sheets, numeric)
        if block and block.header:
            return _named(block, block.header, numeric)
        if block and unnamed and _is_bare(block.body):
            first = block.body[0]
            header = first._replace(cells=[f"column {j + 1}" for j in range(len(first.cells))])
            return Table((), _numbers(block, _columns(block, header)), None)
        raise ValueError(
            "it needs a row of names with rows of numbers below it, separated by commas, semicolons, tabs or spaces"
        )


def read_cells(path: str | os.PathLike[str], known: Container[str], *, has_notes: bool = True) -> Cells:
    """A table whose `known` columns may mix numbers, text and empty cells. A header alone gives no rows.

    The other columns are text, unless it `has_notes` in none.
    """
    with opened(path, known) as sheets:
        block = find_block(sheets, known)
        if not block or not block.header or not any(cell in known for cell in block.header.cells):
            block = _header_alone(sheets, known) or block
        if not block or not block.header:
            raise ValueError(
                "it needs a row of names with rows below it, separated by commas, semicolons, tabs or spaces"
            )
        _check_above(block, block.header, known)
        columns = _columns(block, block.header)
        named = [column for column in columns if column.heading or column is not columns[0]]
        _check_names(block, block.header, named)
        marks: dict[str, list[_Column]] = {",": [], ".": []}
        cells = {
            str(column.heading): _mixed(block, column, marks)
            if column.heading in known or not has_notes
            else column.cells
            for column in named
        }
        _check_decimal_mark(block, marks)
        return Cells(cells, [block.sheet.place(row) for row in block.body])


def _header_alone(sheets: list[Sheet], known: Container[str]) -> Block | None:
    filled = [sheet for sheet in sheets if sheet.rows]
    if len(filled) == 1 and any(cell in known for cell in uncommented(filled[0].rows[-1]).cells):
        return Block(filled[0], uncommented(filled[0].rows[-1]), [])
    return None


def _check_above(block: Block, header: Row, known: Container[str]) -> None:
    """A row of formulas has too few numbers for `find_block` to tell it from a title."""
    places = [j for j, cell in enumerate(header.cells) if cell in known]
    for row in itertools.takewhile(lambda row: row.line < header.line, block.sheet.rows):
        cells = [row.cells[j] for j in places if j < len(row.cells) and row.cells[j]]
        is_prose = block.sheet.separator == " " and len(row.cells) != len(header.cells)
        if not row.hashed and not is_prose and count_numbers(cells) and len(cells) >= max(3, len(places) - 1):
            raise ValueError(
                f"{block.sheet.place(row)} looks like data, but is above the names on {block.sheet.place(header)}. "
                "Move it below them, or start it with '# '"
            )


def _mixed(block: Block, column: _Column, marks: dict[str, list[_Column]]) -> list[float | str]:
    """Also adds the column's numbers to `marks`."""
    numbers = [cell if NUMBER.fullmatch(cell) else "" for cell in column.cells]
    for row, cell in zip(block.body, column.cells, strict=True):
        if cause := damage(cell):
            place = block.sheet.place(row, column.position)
            raise ValueError(f"on {place}, {column.heading!r} is {cell[:40]!r}, {cause}")
    for having in marks.values():
        having.append(column._replace(cells=numbers))
    return [
        float(as_python(number)) if number else str(cell)
        for number, cell in zip(numbers, column.cells, strict=True)
    ]


def _is_bare(rows: list[Row]) -> bool:
    """pandas heads columns that have no names with 0, 1, 2 and so on, which must not pass for data."""
    first = rows[0].cells
    return count_numbers(first) == len(first) and first != [str(j) for j in range(len(first))]


def _named(block: Block, header: Row, numeric: Container[str]) -> Table:
    if header.cells[-1] in numeric and block.sheet.separator != " ":
        # Words to the right of the last column are notes. After a column of words, they may have been pushed there.
        beyond = [row.cells[len(header.cells) :] for row in block.body]
        if all(_is_word(cell) for cells in beyond for cell in cells if cell):
            header = header._replace(cells=header.cells + [""] * max(map(len, beyond)))
    columns = _columns(block, header)
    is_text = [
        _holds_text(column, numeric) or (i == 0 and not column.heading) for i, column in enumerate(columns)
    ]
    labels = None
    if any(is_text) and not all(is_text):
        texts = list(itertools.compress(columns, is_text))
        _check_no_summary(block, texts, header.cells)
        labels = _labels(block, texts, is_text[0])
        columns = [column for column, text in zip(columns, is_text, strict=True) if not text]
    _check_names(block, header, columns)
    return Table(tuple(str(column.heading) for column in columns), _numbers(block, columns), labels)


def _columns(block: Block, header: Row) -> list[_Column]:
    """Each column that holds anything."""
    sheet, _, body = block
    width = len(header.cells)
    for row in body:
        if len(row.cells) > width:
            raise ValueError(
                f"{sheet.place(row)} has {len(row.cells)} cells, but {sheet.place(header)} has {width}. "
                "Name every column, that of the labels too. Put quotes around a cell that holds the separator, "
                "and use semicolons between numbers with decimal commas"
            )
    if width * len(body) > 10 * sum(len(row.cells) for row in body) + 10**6:
        raise ValueError(
            f"{sheet.place(header)} has {width} cells, but most rows have far fewer. Delete the empty columns"
        )
    cells = itertools.zip_longest(header.cells, *(row.cells for row in body), fillvalue="")
    return [_Column(j, column[0], column[1:]) for j, column in enumerate(cells) if any(column)]


def _holds_text(column: _Column, numeric: Container[str]) -> bool:
    """Numbers with units, and marks for missing numbers, are not text: their column must not go unnoticed."""
    _, heading, cells = column
    if heading in numeric:
        return False
    if numeric and (ROW_HEADING.fullmatch(heading) or NOTE_HEADING.fullmatch(heading) or not any(cells)):
        return True
    if any(map(NUMBER.fullmatch, cells)):
        return False
    return any(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return bool(_WORD.match(cell)) and not _MISSING.fullmatch(cell)


def _labels(block: Block, texts: list[_Column], leading: bool) -> Labels | None:
    column = next((column for column in texts if (any if leading else all)(column.cells)), None)
    if column is None:
        return None
    for row, cell in zip(block.body, column.cells, strict=True):
        if (cause := damage(cell)) and not (isinstance(cell, Date) and column.heading.lower() == "date"):
            raise ValueError(
                f"on {block.sheet.place(row, column.position)}, the label is {cell[:40]!r}, {cause}"
            )
    return tuple(map(str, column.cells))


def _check_no_summary(block: Block, texts: list[_Column], headings: Container[str]) -> None:
    for last in (column.cells[-1] for column in texts):
        if _SUMMARY.fullmatch(last) and last not in headings:
            raise ValueError(
                f"{block.sheet.place(block.body[-1])}, {last!r}, seems to sum up the others. Delete it or rename it"
            )


def _check_names(block: Block, header: Row, columns: list[_Column]) -> None:
    for position, name, _ in columns:
        if not name:
            raise ValueError(
                f"a column has no name on {block.sheet.place(header, position)}. Name it or delete it"
            )
        if cause := damage(name):
            raise ValueError(f"on {block.sheet.place(header, position)}, a name is {name[:40]!r}, {cause}")
    [(name, uses)] = collections.Counter(column.heading for column in columns).most_common(1)
    if uses > 1:
        raise ValueError(f"{block.sheet.place(header)} names {name!r} twice")


def _numbers(block: Block, columns: list[_Column]) -> Floats:
    sheet, _, body = block
    values = np.empty((len(body), len(columns)))
    marks: dict[str, list[_Column]] = {",": [], ".": []}  # the columns that have each
    for j, column in enumerate(columns):
        if not all(map(NUMBER.fullmatch, column.cells)):
            row, cell = next(
                pair for pair in zip(body, column.cells, strict=True) if not NUMBER.fullmatch(pair[1])
            )
            raise ValueError(
                f"on {sheet.place(row, column.position)}, {column.heading!r} is {_no_number(cell)}"
            )
        text = " ".join(column.cells)
        values[:, j] = list(map(float, as_python(text).split()))
        for i in np.flatnonzero(np.isinf(values[:, j]))[:1]:
            raise ValueError(
                f"on {sheet.place(body[i], column.position)}, the value of {column.heading!r} is too large"
            )
        for mark, having in marks.items():
            if mark in text:
                having.append(column)
    _check_decimal_mark(block, marks)
    return values


def _no_number(cell: str) -> str:
    if cause := damage(cell):
        return f"{cell[:40]!r}, {cause}"
    return (
        f"{repr(cell[:40]) if cell else 'empty'}. "
        "Write a plain number, with no unit or thousands separator, or delete the row or the column. "
        "If the column labels the rows, start each label with a letter"
    )


def _check_decimal_mark(block: Block, marks: dict[str, list[_Column]]) -> None:
    """The whole table must leave no doubt about it."""
    sheet, _, body = block
    first: dict[str, str] = {}  # where each mark is first used
    # That it separates no thousands. Text in a workbook may follow any convention.
    certain = {",": sheet.separator == ";", ".": sheet.separator not in (";", None)}
    for mark, columns in marks.items():
        uses = (
            (row, column, cell)
            for column in columns
            for row, cell in zip(body, column.cells, strict=True)
            if mark in cell and not isinstance(cell, Stored)
        )
        for row, column, cell in uses:
            if mark not in first:
                first[mark] = f"{cell!r} on {sheet.place(row, column.position)}"
            certain[mark] = certain[mark] or not _GROUPED.fullmatch(cell)
            if certain[mark]:
                break
    if len(first) == 2:
        raise ValueError(
            f"it has both {first[',']} and {first['.']}. Use one decimal mark, and no thousands separator"
        )
    for mark, where in first.items():
        if not certain[mark]:
            raise ValueError(
                f"in {where}, {mark!r} may mark decimals or thousands. "
                "Remove it if thousands are meant, and otherwise add a zero at the end"
            )
