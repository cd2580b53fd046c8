"""BioNetGen's table functions: `tfun([x, ...], [y, ...], index)` and `tfun('file', index)`."""

from __future__ import annotations

import math
import re
from collections.abc import Container
from itertools import pairwise

from kinsens._base.labels import quoted
from kinsens._errors import ModelError, UnsupportedError
from kinsens._io._source import Source
from kinsens._model.description import TIME, Formula
from kinsens._model.parser import NAME, NUMBER, read_number

MAX_TABLE_POINTS = 200_000  # of all the tables of a model

_Points = list[tuple[float, float]]

SIGNED_NUMBER = re.compile(rf"[-+]?{NUMBER}")
_ARGUMENTS = re.compile(
    r"""\s*(?:\[(?P<x>[^][]*)\]\s*,\s*\[(?P<y>[^][]*)\]|(?P<quote>['"])(?P<file>[^'"]+)(?P=quote))"""
    rf"""(?:\s*,\s*(?P<index>{NAME})(?:\(\))?)?(?:\s*,\s*method\s*=>\s*['"]?(?P<method>\w+)['"]?)?\s*\)"""
)
_CLOCKS = ("time", "t")  # in any letter case


class Tables:
    def __init__(self, source: Source, names: Container[str]) -> None:
        self._source = source
        self._names = names
        self._files: dict[str, list[str]] = {}
        self._points_left = MAX_TABLE_POINTS

    def read(self, text: str, start: int) -> tuple[Formula, int]:
        """The table whose arguments begin at `start`, and the end of its call."""
        call = _ARGUMENTS.match(text, start)
        if call is None:
            raise ModelError(
                f"Cannot read the table in {quoted(text)}. Write tfun([0,1], [5,7], time) or tfun('file', time), "
                'with the name of a parameter or a group for another index, and method=>"step" last for steps.'
            )
        method, index = (call["method"] or "linear").lower(), call["index"] or "time"
        if method not in ("linear", "step"):
            raise UnsupportedError(f"A table's method is 'linear' or 'step', not {quoted(call['method'])}.")
        points = self._in_file(call["file"], index) if call["file"] else self._inline(call["x"], call["y"])
        if len(points) < 2:
            raise ModelError(f"A table needs two points or more, and this one has {len(points)}.")
        for (before, _), (after, _) in pairwise(points):
            if after <= before:
                raise ModelError(f"A table's index must increase, but {after:.15g} follows {before:.15g}.")
        return _interpolated(points, self._index(index), method == "step"), call.end()

    def _index(self, name: str) -> Formula:
        if name.lower() not in _CLOCKS:
            return name
        if name != "time" and name in self._names:
            raise ModelError(
                f"As a table's index, {name!r} may mean the time or the model's own {name!r}. "
                "Write 'time', or give the other a new name."
            )
        return TIME

    def _inline(self, x: str, y: str) -> _Points:
        if x.count(",") != y.count(","):
            raise ModelError(
                f"A table has {x.count(',') + 1} values of its index, but {y.count(',') + 1} of its own."
            )
        self.count(x.count(",") + 1)
        return [(_number(a), _number(b)) for a, b in zip(x.split(","), y.split(","), strict=True)]

    def _in_file(self, reference: str, index: str) -> _Points:
        path = self._source.locate(reference)
        if path not in self._files:
            self._files[path] = self._source.folder.read(path).text().rstrip().split("\n", MAX_TABLE_POINTS)
        self.count(len(self._files[path]))
        points: _Points = []
        for number, line in enumerate(self._files[path], 1):
            data, _, comment = line.partition("#")
            try:
                if cells := data.split():
                    points.append(_point(cells))
                elif not points:
                    _check_heading(comment, index)
            except ModelError as error:
                raise ModelError(f"In line {number} of {quoted(path)}: {error}") from None
        return points

    def count(self, points: int) -> None:
        self._points_left -= points
        if self._points_left < 0:
            raise ModelError(f"The tables have more than the limit of {MAX_TABLE_POINTS:,} rows in all.")


def _point(cells: list[str]) -> tuple[float, float]:
    if len(cells) != 2 or not all(map(SIGNED_NUMBER.fullmatch, cells)):
        raise ModelError(
            f"{quoted(' '.join(cells))} should be two numbers, with a decimal point and with blanks between them. "
            "A heading starts with #."
        )
    return read_number(cells[0]), read_number(cells[1])


def _check_heading(heading: str, index: str) -> None:
    names = heading.replace("()", "").split()
    is_index = [name == index or (name.lower() in _CLOCKS and index.lower() in _CLOCKS) for name in names]
    if is_index == [False, True]:
        raise ModelError(f"the index {names[1]!r} heads the second column. Make it the first.")


def _number(text: str) -> float:
    if not SIGNED_NUMBER.fullmatch(text.strip()):
        raise ModelError(f"A table holds only numbers, not {quoted(text.strip())}.")
    return read_number(text)


def _interpolated(points: _Points, index: Formula, is_step: bool) -> Formula:
    """A step holds from its point on. The first and the last value hold outside the table."""
    pieces: list[Formula] = [] if is_step else [points[0][1], ("lt", index, points[0][0])]
    for (x, y), (next_x, next_y) in pairwise(points):
        value: Formula = y
        if not is_step and next_y != y:
            slope = (next_y - y) / (next_x - x)
            if not math.isfinite(slope) or math.isinf(next_x - x):
                raise ModelError(f"A table's slope overflows after {x:.15g}.")
            value = ("plus", y, ("times", slope, ("minus", index, x)))
        pieces += [value, ("lt", index, next_x)]
    return ("piecewise", *pieces, points[-1][1])
