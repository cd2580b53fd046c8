"""Opens the file of a table, whose content tells its format."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Container, Iterator

import webencodings

from kinsens._base.files import local_path
from kinsens._base.sheets.rows import Sheet
from kinsens._base.sheets.text import text_sheet
from kinsens._errors import ArgumentError


@contextlib.contextmanager
def opened(path: str | os.PathLike[str], known: Container[str] = ()) -> Iterator[list[Sheet]]:
    """The sheets of a workbook, or the one of a text file, whose separator `known` headings help to find.

    A ValueError, here or in the block, becomes an ArgumentError that names the file.
    """
    try:
        yield _sheets(local_path(path).read_bytes(), known)
    except OSError as error:
        raise ArgumentError(f"Cannot read '{path}': {error.strerror or error}.") from error
    except ValueError as error:
        raise ArgumentError(f"Cannot read '{path}' as a table: {error}.") from None


def _sheets(data: bytes, known: Container[str]) -> list[Sheet]:
    if data.startswith(b"PK\x03\x04"):
        from kinsens._base.sheets.workbook import workbook_sheets

        return workbook_sheets(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an .xls workbook, or has a password. Save it as .xlsx, without a password")
    # Nothing tells one legacy code page from another, so their letters become U+FFFD, which `damage` reports.
    text, _ = webencodings.decode(data, "utf-8", errors="replace")
    return [text_sheet(text, known)]
