"""Reads the courses of inputs, from a mapping, pandas or a file."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from kinsens._base.arguments import number, one_of
from kinsens._base.labels import Floats, abridged
from kinsens._base.spreadsheet import read_table
from kinsens._base.tabular import real_numbers
from kinsens._base.terms import term
from kinsens._compiler.compiled import Compiled
from kinsens._compiler.layout import Layout
from kinsens._compiler.names import changeable
from kinsens._errors import ArgumentError, warn
from kinsens._model.description import Formula, Spline, ids_in
from kinsens._model.interpolation import held, lowest

Inputs: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | Any  # or a DataFrame, or a Series
Joining: TypeAlias = Literal["linear", "step", "cubic"]

_TIME = ("time", "Time", "TIME", "times", "Times", "t", "T")
_ROUNDING = 1e-12  # of the largest value


def read_inputs(inputs: Inputs, interpolation: Joining, compiled: Compiled) -> dict[str, Formula | Spline]:
    """By id."""
    one_of("interpolation", interpolation, ("linear", "step", "cubic"))
    courses: dict[str, Formula | Spline] = {}
    for name, course in _named(inputs, compiled.layout):
        key, where = changeable(compiled.layout, name), f"the input {name!r}"
        if key in courses:
            raise ArgumentError(f"The inputs name {key!r} twice. Keep one.")
        if isinstance(course, str):
            courses[key] = compiled.parse(course, where)
        elif _is_series(course):
            courses[key] = _joined(_index(course, where), course, interpolation, where)
        elif _is_pair(course):
            courses[key] = _joined(course[0], course[1], interpolation, where)
        else:
            kinds = "a finite number, a formula, a Series or a tuple (times, values)"
            courses[key] = number(f"The input {name!r}", course, kinds, math.isfinite)
    return courses


def warn_of_initial_readers(compiled: Compiled, names: Mapping[str, object]) -> None:
    """An initial assignment, as of BioNetGen's derived constants, does not follow an input that it reads."""
    layout = compiled.layout
    for target, formula in compiled.description.initial_assignments.items():
        for name in dict.fromkeys(ids_in(formula)):
            if name not in names or not compiled.varies(name):
                continue
            if target not in layout.state_index or not compiled.is_read(name):
                warn(
                    f"The initial assignment to {target!r} reads the input {name!r} only at t = 0. "
                    f"To let {target!r} follow, make it an input too, with its formula."
                )
                return


def _is_series(value: object) -> bool:
    return hasattr(value, "index") and hasattr(value, "dtype")


def _is_pair(value: Any) -> bool:
    """A list of two tuples is more likely to be two points."""
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    return isinstance(value, tuple) or not all(isinstance(item, tuple) and len(item) == 2 for item in value)


def _named(inputs: Any, layout: Layout) -> Iterator[tuple[object, Any]]:
    """A table gives a pair for each column but that of the times."""
    if isinstance(inputs, str | os.PathLike):
        table = read_table(inputs, {*_TIME, *layout.declared, *layout.displayed_as})
        columns = list(zip(table.columns, table.values.T, strict=True))
    elif _is_series(inputs) and isinstance(inputs.name, str) and inputs.index.dtype.kind in "iufmM":
        columns = [(inputs.name, inputs)]
    elif _is_series(inputs) and inputs.index.dtype.kind in "iufmM":
        raise ArgumentError("The Series has no name. Say what follows it, as in {'EGF': series}.")
    elif hasattr(inputs, "items"):
        columns = list(inputs.items())
    else:
        raise ArgumentError(
            "Inputs are a mapping such as {'EGF': (times, values)}, a DataFrame or the path of a CSV or .xlsx file, "
            f"not {type(inputs).__name__}."
        )
    is_file = isinstance(inputs, str | os.PathLike)
    clocks = [name for name, _ in columns if _is_clock(name, layout, is_file or hasattr(inputs, "columns"))]
    if len(clocks) > 1 or (is_file and not clocks):
        raise ArgumentError(
            "A table of inputs needs one column headed 'time', in the model's unit, but has the columns "
            f"{abridged([repr(name) for name, _ in columns])}."
        )
    if not clocks:
        return iter(columns)
    if len(columns) == 1:
        raise ArgumentError("The table of inputs has only times. Add a column of numbers, headed by an id.")
    times = dict(columns)[clocks[0]]
    return ((name, (times, values)) for name, values in columns if name != clocks[0])


def _is_clock(name: object, layout: Layout, in_table: bool) -> bool:
    """An id such as T wins. So does a parameter named time, but not in a table."""
    text = str(name).strip().casefold()
    return text in ("time", "times", "t") and (name not in layout.declared or (in_table and text == "time"))


def _index(series: Any, where: str) -> Any:
    if series.index.name is None and type(series.index).__name__ == "RangeIndex":
        raise ArgumentError(
            f"There are no times for {where}: its index only counts the rows. "
            "Give a column or an index named 'time', or a tuple (times, values)."
        )
    return series.index


def _numbers(source: Any, what: str) -> Floats:
    if _holds_dates(source):
        raise ArgumentError(f"{what} are dates or spans of time. Give numbers, in the model's unit.")
    values = real_numbers(source, what)
    return np.where(np.ma.getmask(source), np.nan, values) if np.ma.isMaskedArray(source) else values


def _holds_dates(source: Any) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    return getattr(getattr(first, "dtype", None), "kind", "f") in "mM"


def _joined(grid: Any, samples: Any, kind: Joining, where: str) -> float | Spline:
    times, values = _numbers(grid, f"The times of {where}"), _numbers(samples, f"The values of {where}")
    if times.ndim != 1 or values.shape != times.shape or not times.size:
        raise ArgumentError(
            f"The times of {where} have the shape {times.shape}, and its values {values.shape}. "
            "Give a list of one time or more, and a list with a value for each."
        )
    for at in np.flatnonzero(~np.isfinite(times) | ~np.isfinite(values))[:1]:
        raise ArgumentError(
            f"Sample {at + 1} of {where} is missing or not finite: it is {values[at]:g} at t = {times[at]:g}. "
            "Fill it in or leave it out, as dropna() does for a Series."
        )
    _check_order(times, values, where)
    course = held(times, values, kind)
    if isinstance(course, Spline) and kind == "cubic" and values.min() >= 0:
        time, least = lowest(course)
        if least < -_ROUNDING * values.max():
            wanted = term("interpolation='linear'")
            raise ArgumentError(
                f"No sample of {where} is negative, but the cubic spline through them falls to {least:.3g} at "
                f"t = {time:.6g}. Use {wanted}."
            )
    return course


def _check_order(times: Floats, values: Floats, where: str) -> None:
    gaps = np.diff(times)
    for at in np.flatnonzero(gaps < 0)[:1]:
        raise ArgumentError(
            f"The times of {where} must not decrease, but {times[at + 1]:g} follows {times[at]:g}. Sort them."
        )
    advice = "A time that comes twice is a jump. If these are replicates, give their mean."
    for at in np.flatnonzero((gaps[1:] == 0) & (gaps[:-1] == 0))[:1]:
        raise ArgumentError(f"The time {times[at]:g} comes more than twice in {where}. {advice}")
    # The corners of steps come in pairs too, but are level between them.
    is_paired = len(times) > 2 and len(times) % 2 == 0 and not gaps[::2].any()
    if is_paired and (values[1:-1:2] != values[2::2]).any():
        warn(f"Every time comes twice in {where}. {advice}")
