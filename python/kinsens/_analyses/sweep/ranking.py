"""The coefficients of one output at one time, ranked across a sweep's samples."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kinsens._analyses.sweep.runs import _Runs
from kinsens._base.labels import Floats, Names
from kinsens._charts.select import choose, largest

Counts: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

LEVELS = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}
_EQUAL = 1e-6  # relative: the solver's error must not decide between coefficients that a theorem makes equal


class Ranking(NamedTuple):
    """Each array is by rank, the leading name first."""

    names: list[str]
    quantiles: Floats  # [level, rank]
    first: Floats  # the share of the samples in which it leads
    defined: Counts  # in so many samples
    sizes: Floats  # what it is ranked by


def quantiles(series: Floats) -> Floats:
    """[level, column], of the finite entries of series[sample, column]; NaN for a column that has none."""
    found, finite = np.full((len(LEVELS), series.shape[1]), np.nan), np.isfinite(series)
    if (some := finite.any(axis=0)).any():
        found[:, some] = np.nanquantile(np.where(finite, series, np.nan)[:, some], [*LEVELS.values()], axis=0)
    return found


def rank(r: _Runs, output: str, wrt: Names | None, moment: int, signed: bool) -> Ranking:
    stored, labels = r._coefficients(), r.wrt or ()
    columns = list(range(len(labels)))
    if wrt is not None:
        columns = choose(labels, wrt, np.zeros(len(labels)), None, "wrt", r.origin.display_names)
    values = np.asarray(stored[:, moment, r._position(output, r.outputs)])[r.ok][:, columns]
    merits = values if signed else abs(values)
    sizes = quantiles(merits)[len(LEVELS) // 2]
    order = largest(sizes, len(sizes))
    return Ranking(
        [labels[columns[k]] for k in order],
        quantiles(values)[:, order],
        _first(merits)[order],
        np.isfinite(values).sum(axis=0)[order],
        sizes[order],
    )


def _first(merits: Floats) -> Floats:
    """A name that is never defined does not compete, and a sample that lacks any other has no winner."""
    shares, finite = np.full(merits.shape[1], np.nan), np.isfinite(merits)
    competing = finite.any(axis=0)
    whole = merits[finite[:, competing].all(axis=1)][:, competing]
    if whole.size:
        leads = whole >= whole.max(axis=1, keepdims=True) - _EQUAL * abs(whole).max(axis=1, keepdims=True)
        shares[competing] = (leads / leads.sum(axis=1, keepdims=True)).mean(axis=0)
    return shares
