"""Data against the model."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinsens._analyses.estimation.prediction import predict
from kinsens._analyses.uncertainty.gaussian import half_width
from kinsens._base.labels import Floats, Names, position
from kinsens._charts import infinity
from kinsens._charts.draw import COLORS, Axes, axes, band, label_rows, legend
from kinsens._charts.labels import display_name, names, plain, time_label
from kinsens._charts.select import choose, most, share
from kinsens._model.study import LOG_OF_BASE

_COURSES, _ROWS = 6, 40
_POINTS = 201
_MOST_ERROR_BARS = 100  # in a series


class Series(NamedTuple):
    """The measurements of an experiment that share their model and the observable's overrides."""

    label: str
    rows: list[int]


def fit(
    e: Any, observable: str | None, experiments: Names | None, level: float, top: int | None, ax: Axes | None
) -> Axes:
    counts = collections.Counter(e.observables)
    known = tuple(counts)
    name = (
        counts.most_common(1)[0][0]
        if observable is None
        else known[position(observable, known, "observables", e.origin.display_names)]
    )
    found = _series(e, name, experiments)
    is_course = any(len(set(e.times[series.rows])) > 1 for series in found)
    sizes = np.array([len(series.rows) for series in found], float)
    limit = most(top, experiments, _COURSES if is_course else _ROWS)
    chosen = sorted(choose([series.label for series in found], None, sizes, limit, "experiments"))
    label = display_name(e.origin, name) + (f"\nwith {100 * level:.4g}% band" if e._problem else "")
    draw = _courses if is_course else _by_experiment
    return draw(e, [found[k] for k in chosen], half_width(level), label, share(chosen, sizes), ax)


def _series(e: Any, observable: str, experiments: Names | None) -> list[Series]:
    table = e._problem and e._problem._study.measurements
    groups: dict[str, dict[Hashable, list[int]]] = {}
    for row, (name, experiment) in enumerate(zip(e.observables, e.experiments, strict=True)):
        if name == observable:
            variant = table and (table.models[row], table.overrides[row])
            groups.setdefault(experiment, {}).setdefault(variant, []).append(row)
    known = list(groups)
    if experiments is not None:
        known = [
            known[k]
            for k in choose(known, experiments, np.ones(len(known)), None, "experiments of the observable")
        ]
    return [
        Series(plain(f"{name or 'model'} ({k})" if len(groups[name]) > 1 else name or "model"), rows)
        for name in known
        for k, rows in enumerate(groups[name].values(), 1)
    ]


def _noise(e: Any, rows: Sequence[int]) -> Floats:
    """How far one unit of noise reaches below and above each measured value."""
    measured, noise = e.measured[rows], np.fmax(e.noise[rows], 0)
    if e._problem is None:  # then the transformation is unknown
        return np.zeros((2, len(rows)))
    scale = e._problem._study.observables[e.observables[rows[0]]].transformation
    if scale == "lin":
        return np.array([noise, noise])
    return np.asarray(abs(measured * np.expm1(np.outer([-1, 1], np.minimum(LOG_OF_BASE[scale] * noise, 10)))))


def _model(e: Any, rows: Sequence[int], times: Floats) -> tuple[Floats, Floats]:
    return predict(e._problem, e.origin.values, rows, times)


def _grid(e: Any, series: Series) -> Floats:
    measured = e.times[series.rows]
    if e._problem is None:
        return np.unique(measured)
    protocol = e._problem._study.protocols[e.experiments[series.rows[0]]]
    end = measured[np.isfinite(measured)].max(initial=protocol.start)
    jumps = [t for time, _ in protocol.periods for t in (time - 1e-9 * (end - protocol.start), time)]
    within = [time for time in jumps if protocol.start <= time <= end]
    return np.unique([*np.linspace(protocol.start, end, _POINTS), *measured, *within])


def _courses(e: Any, shown: Sequence[Series], width: float, label: str, note: str, ax: Axes | None) -> Axes:
    grids = [_grid(e, series) for series in shown]
    if e._problem is None:
        rows = [np.array(one.rows)[np.unique(e.times[one.rows], return_index=True)[1]] for one in shown]
        values, std = e.simulated[np.concatenate(rows)], np.full(sum(map(len, grids)), np.nan)
    else:
        samples = [series.rows[0] for series, grid in zip(shown, grids, strict=True) for _ in grid]
        values, std = _model(e, samples, np.concatenate(grids))
    ax, cuts = axes(ax, [series.label for series in shown]), np.cumsum([len(grid) for grid in grids])[:-1]
    parts = zip(shown, grids, np.split(values, cuts), np.split(width * std, cuts), strict=True)
    lines = []
    for k, (series, grid, mean, reach) in enumerate(parts):
        color, run = COLORS[k % len(COLORS)], np.isfinite(grid)
        ax.plot(grid[run], mean[run], color=color, label=series.label)
        lines.append((grid[run], mean[run] - reach[run], mean[run] + reach[run], color))
        times = e.times[series.rows]
        _data(ax, e, [row for row in series.rows if e.times[row] < np.inf], times[times < np.inf], color)
        if not run.all():
            side, place = infinity.strip(ax), infinity.places(len(shown))[k]
            at_rest = [row for row in series.rows if e.times[row] == np.inf]
            side.plot(place, mean[-1], "_", color=color, markersize=12)
            if np.isfinite(reach[-1]):
                side.vlines(
                    place, mean[-1] - reach[-1], mean[-1] + reach[-1], color=color, alpha=0.35, linewidth=5
                )
            _data(side, e, at_rest, np.full(len(at_rest), place), color)
    ax.set_ylim(ax.get_ylim())  # a wide band must not flatten the data
    for line in lines:
        band(ax, *line)
    ax.set(xlabel=time_label(e.origin), ylabel=label)
    return legend(ax, note)


def _data(ax: Axes, e: Any, rows: Sequence[int], places: Floats, color: str) -> None:
    if len(rows) > _MOST_ERROR_BARS:
        ax.plot(places, e.measured[rows], ".", color=color, markersize=1.5, alpha=0.5)
    elif len(rows):
        ax.errorbar(
            places, e.measured[rows], _noise(e, rows), fmt="o", color=color, markersize=3.5, linewidth=0.7
        )


def _by_experiment(
    e: Any, shown: Sequence[Series], width: float, label: str, note: str, ax: Axes | None
) -> Axes:
    firsts, labels = [series.rows[0] for series in shown], [series.label for series in shown]
    values, std = (e.simulated[firsts], np.nan) if e._problem is None else _model(e, firsts, e.times[firsts])
    ax, places = axes(ax, labels), np.arange(len(shown))
    rows = [row for series in shown for row in series.rows]
    heights = np.repeat(places, [len(series.rows) for series in shown])
    ax.errorbar(
        e.measured[rows], heights, xerr=_noise(e, rows), fmt="o", color="black", ms=3.5, lw=0.7, label="data"
    )
    ax.plot(values, places, "|", color=COLORS[0], markersize=14, markeredgewidth=2, label="model")
    low, high = ax.set_xlim(ax.get_xlim())
    left, right = np.clip([values - width * std, values + width * std], low, high)
    drawn = np.isfinite(left)
    ax.barh(places[drawn], (right - left)[drawn], 0.6, left=left[drawn], color=COLORS[0], alpha=0.25)
    return legend(label_rows(ax, labels, label, "experiment", note))


def residuals(e: Any, top: int | None, ax: Axes | None) -> Axes:
    """A row for each observable, the worst first."""
    known, owners = np.unique(e.observables, return_inverse=True)
    sizes = np.bincount(owners, np.nan_to_num(abs(e.residuals), nan=np.inf, posinf=np.inf)) / np.bincount(
        owners
    )
    chosen = choose(known.tolist(), None, sizes, most(top, None, _ROWS), "observables")
    labels = names(e.origin, known[chosen].tolist())
    ax = axes(ax, labels)
    ax.axvspan(-2, 2, color=COLORS[-1], alpha=0.2, linewidth=0)
    for place, k in enumerate(chosen):
        own = e.residuals[owners == k]
        ax.plot(own, place + np.linspace(-0.3, 0.3, len(own) + 2)[1:-1], ".", color=COLORS[0], markersize=3)
    return label_rows(ax, labels, "simulated minus measured, in units of the noise", "", share(chosen, sizes))
