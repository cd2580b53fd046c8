"""What a section is made of, as the plain data that page.js draws. Text in it is never markup."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kinsens._base.labels import Floats
from kinsens._charts.draw import covered
from kinsens._charts.view import view

Block: TypeAlias = dict[str, Any]

_MAX_ROWS = 200
_DIGITS = 6


class Name(NamedTuple):
    short: str  # for a legend
    full: str  # on hovering


class Section(NamedTuple):
    title: str
    blocks: list[Block]
    left_out: str  # the reason, or nothing


def numbers(values: Floats) -> list[float | None]:
    return [float(f"{value:.{_DIGITS}g}") if math.isfinite(value) else None for value in values.tolist()]


def text(words: str) -> Block:
    return {"kind": "text", "text": words}


def finding(words: str) -> Block:
    """A sentence for the top of the page, in which "it" is the chosen output."""
    return {"kind": "finding", "text": words}


def listing(items: Sequence[str]) -> str:
    """Such as "A, B and C"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def caution(words: str) -> Block:
    return {"kind": "caution", "text": words}


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], *, folded: bool = False) -> Block:
    count = f"{len(rows):,}" if len(rows) <= _MAX_ROWS else f"the first {_MAX_ROWS} of {len(rows):,}"
    return {
        "kind": "table",
        "title": f"{title} ({count})" if rows else title,
        "header": header,
        "rows": rows[:_MAX_ROWS],
        "folded": folded,
    }


def curve(name: Name | str, values: Floats, style: str = "line") -> Block:
    """`style` is "line", "dashed", "slow" or "fast"; or "lower" and then "upper" for the edges of a band."""
    short, full = (name, name) if isinstance(name, str) else name
    return {"name": short, "full": full, "y": numbers(values), "style": style}


def lines(
    x: Floats,
    curves: Sequence[Block],
    axis: str,
    *,
    log: bool = False,
    horizon: float | None = None,
    across: str | None = None,
    legend: str = "",
) -> Block:
    """Curves over time, or over what `across` names. Plain ones that would hide others get gaps."""
    heights = np.array([item["y"] for item in curves], dtype=float).T
    shown = None if log or across else view(x, heights)
    if len(curves) > 1 and all(item["style"] == "line" for item in curves):
        hidden = covered(np.log(heights) if log else heights, shown)
        curves = [item | {"hides": count} for item, count in zip(curves, hidden, strict=True)]
    return {
        "kind": "lines",
        "x": x.tolist(),
        "curves": curves,
        "axis": axis,
        "across": across,
        "log": log,
        "horizon": horizon,
        "legend": legend,
        "view": shown and shown._asdict(),
    }


def bars(names: Sequence[Name], values: Floats, axis: str, rows: str) -> Block:
    """`axis` is the title of the values, and `rows` that of the names."""
    return {"kind": "bars", "names": names, "values": numbers(values), "axis": axis, "rows": rows}


def opposed_bars(names: Sequence[Name], low: Floats, high: Floats, axis: str, rows: str) -> Block:
    """Bars that reach from `low` through zero to `high`. Their values are their whole lengths."""
    return bars(names, high - low, axis, rows) | {"low": numbers(low), "high": numbers(high)}


def grid(columns: Sequence[str], names: Sequence[Name], cells: Floats, axis: str, rows: str) -> Block:
    """A heat map of cells[name, column], with the numbers written in it."""
    return {
        "kind": "grid",
        "columns": columns,
        "names": names,
        "cells": list(map(numbers, cells)),
        "axis": axis,
        "rows": rows,
    }


def by_output(views: Iterable[list[Block]]) -> Block:
    """The blocks to show for each of the outputs that the reader can choose."""
    return {"kind": "by_output", "views": list(views)}
