"""Which of many series, and which time, a chart shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from kinsens._base.arguments import count, ends_at_rest
from kinsens._base.labels import Floats, Names, expanded, is_pattern, matching, position
from kinsens._errors import ArgumentError

NEGLIGIBLE = 1e-9  # of the largest: such a series would be a flat line, and is often only rounding


def peaks(series: Floats) -> Floats:
    """The largest finite magnitude in each column of series[time, column]."""
    return np.asarray(np.abs(series).max(axis=0, initial=0.0, where=np.isfinite(series)))


def heights(series: Floats) -> Floats:
    """As `peaks`, but NaN for a column with no finite entry, which then ranks behind one of zeros."""
    return np.where(np.isfinite(series).any(axis=0), peaks(series), np.nan)


def moves(series: Floats) -> Floats:
    """How far each column of series[time, column] gets from its first finite value; NaN if it has none."""
    first = np.take_along_axis(series, np.isfinite(series).argmax(axis=0)[None], axis=0)
    with np.errstate(invalid="ignore"):
        return heights(series - first)


def largest(sizes: Floats, top: int) -> list[int]:
    """The positions of the `top` largest sizes, the largest first and NaN last."""
    return [int(i) for i in np.argsort(-sizes, kind="stable")[:top]]


def most(top: int | None, named: Names | None, default: int) -> int | None:
    """How many series a plot draws: the user's `top`, or else all that are named, or else the default."""
    return default if top is None and named is None else top


def choose(
    labels: Sequence[str],
    named: Names | None,
    sizes: Floats,
    top: int | None,
    what: str,
    display_names: Mapping[str, str] | None = None,
) -> list[int]:
    """The positions of the `top` with the largest `sizes`, of the `named` among `labels` or else of all.

    A size of NaN marks a series that is undefined throughout. Those are passed over, unless there are no others.
    """
    top = len(labels) if top is None else count("top", top, most=np.inf)
    if named is None:
        chosen = largest(sizes, min(top, int(np.count_nonzero(~np.isnan(sizes)))) or top)
    else:
        shown = display_names or {}
        keys = expanded(
            named, f"the {what} to plot", lambda: labels, lambda key: _is_glob(key, labels, shown), shown
        )
        chosen = [position(key, labels, what, shown) for key in keys]
        if len(chosen) > top:
            chosen = [chosen[i] for i in largest(sizes[chosen], top)]
    if not chosen:
        raise ArgumentError(f"There are no {what} to plot.")
    return chosen


def _is_glob(key: str, labels: Sequence[str], display_names: Mapping[str, str]) -> bool:
    return key not in labels and is_pattern(key) and bool(matching(key, labels, display_names))


def leading(
    labels: Sequence[str],
    named: Names | None,
    sizes: Floats,
    top: int | None,
    what: str,
    display_names: Mapping[str, str] | None = None,
) -> list[int]:
    """As `choose`, but the `top` are not filled up with those that are negligible."""
    chosen = choose(labels, named, sizes, top, what, display_names)
    return (
        chosen if named is not None else [i for i in chosen if not sizes[i] < NEGLIGIBLE * sizes[chosen[0]]]
    )


def share(shown: Sequence[int], sizes: Floats) -> str:
    """Says that a chart leaves series out, if it does, and how many of those have no size to be ranked by."""
    undefined = np.count_nonzero(np.isnan(np.delete(sizes, shown)))
    note = f"{len(shown)} of {len(sizes):,} shown" if len(shown) < len(sizes) else ""
    return f"{note}, {undefined:,} undefined" if undefined else note


def nearest_time(times: Floats, time: float | None) -> int:
    """The index of the computed time nearest to `time`, or of the last. No finite time is near the steady state."""
    if time is None or time == times[-1] == np.inf:
        return len(times) - 1
    if ends_at_rest(times):
        finite = times[:-1]
        if not (len(finite) and finite[0] <= time <= finite[-1]):
            span = f"{finite[0]:g} to {finite[-1]:g} and " if len(finite) else ""
            raise ArgumentError(f"t = {time:g} is outside the computed times, {span}inf.")
    if not times[0] <= time <= times[-1]:
        raise ArgumentError(f"t = {time:g} is outside the computed times, {times[0]:g} to {times[-1]:g}.")
    return int(np.argmin(np.abs(times - time)))
