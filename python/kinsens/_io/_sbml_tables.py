"""Splines in SBML: each is a function of x, whose body is a tree of `piecewise`.

A recording has millions of MathML elements, which would take libSBML minutes. So they are written as text. The reader
takes a body for a spline only if writing that gives the very same text, and leaves any other to libSBML.
"""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Sequence

from kinsens._model.description import Description, Formula, Function, Spline

_BRANCHES = 32  # of a piecewise, so that other simulators find a piece by a few comparisons
_MARK = 6180339.25
_HEAD = b"<lambda><bvar><ci>x</ci></bvar>"
_START = '<piecewise class="table">'
_END = "</lambda>"
_STAND_IN = re.compile(
    rf"<apply>\s*<plus />\s*<cn>{_MARK}</cn>\s*<cn>(\d+)\.0</cn>\s*</apply>(?=\s*{_END})".encode()
)
_E_NOTATION = re.compile(r'<cn type="e-notation">([^<]*)<sep/>')
_NUMBER = re.compile(r"<cn>([^<]*)")
_PIECE = re.compile(r"^<piece>(?!<piecewise>).*", re.MULTILINE)
_BELOW = "<apply><lt/><ci>x</ci>{}</apply></piece>"


def stand_in(index: int) -> Function:
    """What the XML holds in place of a spline, while libSBML or ElementTree has it."""
    return Function(("x",), ("plus", _MARK, float(index)))


def with_tables(data: bytes, splines: Sequence[Spline]) -> bytes:
    return _STAND_IN.sub(lambda found: _text(splines[int(found[1])]).encode(), data) if splines else data


def without_tables(data: bytes) -> tuple[bytes, list[Spline]]:
    """The document with stand-ins, and with its line numbers kept; and their splines."""
    first, *rest = data.split(_START.encode())
    parts = [first]
    splines: list[Spline] = []
    for part in rest:
        body, end, after = part.partition(_END.encode())
        spline = _spline(_START + body.decode("latin-1").replace("\r", "").rstrip())
        if spline is None or not parts[-1][-400:].translate(None, b" \t\r\n").endswith(_HEAD):
            parts += [_START.encode(), part]
            continue
        mark = f"<apply><plus/><cn>{_MARK}</cn><cn>{len(splines)}</cn></apply>"
        parts += [mark.encode() + b"\n" * body.count(b"\n") + end, after]
        splines.append(spline)
    return b"".join(parts), splines


def with_splines(model: Description, splines: Sequence[Spline]) -> Description:
    """In place of their stand-ins."""
    if not splines:
        return model
    by_body: dict[Formula, Spline] = {stand_in(k).body: spline for k, spline in enumerate(splines)}
    found = {name: by_body[item.body] for name, item in model.functions.items() if item.body in by_body}
    functions = {name: Function(("x",), ("spline", name, "x")) for name in found}
    return dataclasses.replace(model, functions={**model.functions, **functions}, splines=found)


def _number(value: float) -> str:
    mantissa, _, exponent = repr(value).partition("e")
    if exponent:
        return f'<cn type="e-notation">{mantissa}<sep/>{int(exponent)}</cn>'
    return f"<cn>{mantissa}</cn>"


def _text(spline: Spline) -> str:
    """A line for each piece, which holds up to the next knot. The last holds up to infinity."""
    knots = [_number(float(knot)) for knot in spline.knots]
    ends = [_BELOW.format(knot) for knot in (*knots, "<infinity/>")]
    lines = [f"\n<piece><cn>0.0</cn>{ends[0]}"]
    for knot, end, (*lower, highest) in zip(knots, ends[1:], spline.pieces, strict=True):
        value = _number(float(highest))
        for coefficient in reversed(lower):
            offset = f"<apply><minus/><ci>x</ci>{knot}</apply>"
            value = (
                f"<apply><plus/>{_number(float(coefficient))}<apply><times/>{offset}{value}</apply></apply>"
            )
        lines.append(f"\n<piece>{value}{end}")
    while len(lines) > _BRANCHES:
        starts = range(0, len(lines), _BRANCHES)
        ends = [ends[min(first + _BRANCHES, len(ends)) - 1] for first in starts]
        lines = [
            f"\n<piece><piecewise>{''.join(lines[first : first + _BRANCHES])}\n</piecewise>{end}"
            for first, end in zip(starts, ends, strict=True)
        ]
    return f"{_START}{''.join(lines)}\n</piecewise>"


def _spline(text: str) -> Spline | None:
    lines = _PIECE.findall(_E_NOTATION.sub(r"<cn>\1e", text))
    try:
        rows = [tuple(map(float, _NUMBER.findall(line))) for line in lines]
        knots = tuple(row[-1] for row in rows[:-1])
        # The coefficients alternate with the knot, and the next knot follows them.
        spline = Spline(knots, tuple(row[::2] for row in rows[1:]))
        is_sound = len(set(map(len, spline.pieces))) == 1 and all(map(float.__lt__, knots, knots[1:]))
        is_sound = is_sound and all(all(map(math.isfinite, row)) for row in rows)
        return spline if is_sound and _text(spline) == text else None
    except (ValueError, IndexError):
        return None
