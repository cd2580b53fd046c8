"""Rows of cells. Each cell is text; a subclass tells what else a workbook knows of it."""

from __future__ import annotations

import re
from typing import NamedTuple

NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+−]?\d+)?", re.ASCII)


class Stored(str):
    """A number that was stored as one, so that its point marks decimals."""

    __slots__ = ()


class Date(str):
    """A date or a time of day, into which a spreadsheet may have turned what was typed."""

    __slots__ = ()


class Uncomputed(str):
    """A formula that was saved without its value."""

    __slots__ = ()


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, and without the empty ones at the end
    hashed: bool = False  # it starts with #, as a comment does, but also the label #1
    named: bool = False  # its first cell is in quotes and another is not, as R writes the name of a row


class Sheet(NamedTuple):
    rows: list[Row]  # those that hold anything
    separator: str | None = None  # of a text file
    name: str | None = None  # in a workbook

    def place(self, row: Row, column: int | None = None) -> str:
        if self.name is None:
            return f"line {row.line}"
        if column is None:
            return f"row {row.line} of {self.name!r}"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(column + 1)}{row.line} of {self.name!r}"


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_hashed(text: str) -> bool:
    """A spreadsheet's errors, such as #N/A, #DIV/0! and ####, are cells in every language."""
    return text.startswith("#") and not re.match(
        r"#(#+[,;\t]|(N/?[ABDV]|I/T|Н/Д)\b|[¡¿]?[A-ZÀ-ÞА-Я/0\ufffd]+[!?])", text
    )


def uncommented(row: Row) -> Row:
    """The row without its #."""
    first, *rest = row.cells
    return row._replace(cells=[first.lstrip("# "), *rest]) if row.hashed else row


def as_python(numbers: str) -> str:
    """Text that matches `NUMBER`, spelt as `float` reads it."""
    return numbers.replace(",", ".").replace("−", "-")


def count_numbers(cells: list[str]) -> int:
    return sum(1 for cell in cells if NUMBER.fullmatch(cell))


def damage(cell: str) -> str | None:
    """Why a cell may not be what was typed, and what to do. It matters only for cells that are used."""
    if isinstance(cell, Date):
        return (
            "which is stored as a date or a time. Format the cell as text or as a number, and type it again"
        )
    if isinstance(cell, Uncomputed):
        return "a formula with no saved value. Recalculate the workbook in a spreadsheet program, and save it"
    if "\ufffd" in cell:
        return "which is not in UTF-8. Save the file as UTF-8 ('CSV UTF-8' in Excel) or as .xlsx"
    return None
