"""Finds as many assumptions as keep the outputs within an error, by simulating the networks in which they hold."""

from __future__ import annotations

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinsens._analyses.reduction.assumptions import Reducer
from kinsens._analyses.reduction.candidates import Assumption
from kinsens._analyses.response.response import simulate
from kinsens._analyses.response.result import Trajectory
from kinsens._analyses.time_scales.criteria import FAST_SHARE
from kinsens._base.labels import Floats, Names
from kinsens._engine.options import Options
from kinsens._errors import KinsensError
from kinsens._network import Network

# The initial layer lasts so many of the longest time scale that is taken away. But it is at most the first of these
# shares of the run or, if that leaves nothing to reduce, the second.
_TIME_SCALES_IN_A_LAYER = 20
_LAYER_SHARES = (FAST_SHARE, 0.05)
_PROBES = 200  # times between those asked for
_OFFSET = (math.sqrt(5) - 1) / 2  # of their spacing, so that none falls on a dose
_MARGIN = 0.999  # of the error allowed, for that of another run
# The trials of one search are limited by this over the number of species and reactions, within these bounds. One that
# is too hard to run counts as several.
_WORK, _FEWEST_TRIALS, _MOST_TRIALS = 40_000, 10, 150
_ATTEMPTS_FOR_A_TRIAL = 3  # some make no network


class Trial(NamedTuple):
    assumptions: list[Assumption]
    network: Network
    run: Trajectory  # at the times of the search
    layer: float
    errors: Floats  # [output]


class Search:
    def __init__(
        self, net: Network, times: Floats, outputs: Names | None, start: Mapping[str, Any], options: Options
    ) -> None:
        self._net, self._reducer, self._start, self._end = net, Reducer(net), start, float(times[-1])
        probes = self._end * (FAST_SHARE + (1 - FAST_SHARE) * (np.arange(_PROBES) + _OFFSET) / _PROBES)
        self._times, places = np.unique(np.concatenate([times, probes]), return_inverse=True)
        self.asked = places[: len(times)]
        self.full = simulate(net, self._times, outputs=outputs, **start, **options.arguments())
        # A network that is far harder to run than the full one is all but singular somewhere, and no gain.
        self._usual_steps = self.full.stats["steps"] + 100
        self._options = options.limited_to(3 * self._usual_steps)
        self.accepts: Callable[[Network], bool] = lambda _: True  # a further demand
        size = max(len(net.species) + len(net.reactions), 1)
        self._most_trials = min(max(_WORK // size, _FEWEST_TRIALS), _MOST_TRIALS)
        self._rounds = itertools.count(1)
        self.trials = 0
        self._trials_left = 0.0  # in this search
        self.is_complete = True  # every candidate has had its turn

    def best(
        self, candidates: Sequence[Assumption], max_error: float, show: Callable[[int, float], None]
    ) -> Trial:
        """An equilibrium says more than a steady species does, so those come first unless the other order gains."""
        unreduced = best = Trial([], self._net, self.full, 0.0, np.zeros(len(self.full.outputs)))
        for share in _LAYER_SHARES:
            for are_states in sorted({bool(item.state) for item in candidates}):
                ordered = sorted(candidates, key=lambda item: bool(item.state) != are_states)
                found = self._greedy(
                    unreduced, ordered, max_error, share, functools.partial(show, next(self._rounds))
                )
                best = max(best, found, key=lambda trial: len(trial.assumptions))
            if best.assumptions:
                break
        return best

    def _greedy(
        self,
        best: Trial,
        waiting: list[Assumption],
        max_error: float,
        layer_share: float,
        show: Callable[[float], None],
    ) -> Trial:
        """It adds them in batches, which double after a success and are halved after a failure."""
        total, self._trials_left = len(waiting), self._most_trials
        of_first_kind = (item for item in waiting if bool(item.state) == bool(waiting[0].state))
        size = max(sum(item.departure < max_error / 3 for item in of_first_kind), 1)
        for _ in range(_ATTEMPTS_FOR_A_TRIAL * self._most_trials):
            batch = self._reducer.compatible([*best.assumptions, *waiting])[len(best.assumptions) :][:size]
            if not batch:
                return best
            if self._trials_left <= 0:
                break
            show(max(1 - len(waiting) / total, 1 - self._trials_left / self._most_trials))
            trial = self._trial([*best.assumptions, *batch], layer_share)
            if (
                trial is not None
                and trial.errors.max(initial=0) <= _MARGIN * max_error
                and self.accepts(trial.network)
            ):
                best = trial
            if best is trial or len(batch) == 1:
                done = set(batch)
                waiting = [item for item in waiting if item not in done]
            size = 2 * len(batch) if best is trial else max(len(batch) // 2, 1)
        self.is_complete = False
        return best

    def _trial(self, assumptions: list[Assumption], layer_share: float) -> Trial | None:
        """None if the network cannot be made or run."""
        try:
            with warnings.catch_warnings(action="ignore"):
                if (net := self._reducer.network(assumptions)) is None:
                    return None
                self.trials += 1
                self._trials_left -= 1
                run = simulate(
                    net, self._times, outputs=self.full.outputs, **self._start, **self._options.arguments()
                )
        except KinsensError:
            return None
        if run.stats["steps"] > 3 * self._usual_steps:  # with those of its repetitions
            self._trials_left -= (run.stats["steps"] + 10 * run.stats["restarts"]) / self._usual_steps
            return None
        longest = max(max(item.first_time_scale, item.time_scale) for item in assumptions)
        layer = min(_TIME_SCALES_IN_A_LAYER * longest, layer_share * self._end)
        later = np.flatnonzero(self._times >= layer * (1 - 1e-9))
        errors = np.maximum(*(self._errors(run, rows) for rows in (later, np.intersect1d(later, self.asked))))
        return Trial(assumptions, net, run, layer, errors)

    def _errors(self, run: Trajectory, rows: Any) -> Floats:
        """Over the peaks within these times. Noise in what is never resolved is no error, nor is NaN in both."""
        assert run.resolution is not None
        assert self.full.resolution is not None
        values, full = run.values[rows], self.full.values[rows]
        noise = np.where(full.any(axis=0), self.full.resolution[rows], run.resolution[rows])
        with np.errstate(all="ignore"):
            gaps, peaks = abs(values - full), np.where(np.isfinite(full), abs(full), 0).max(axis=0)
            is_same = (
                (values == full)
                | (np.isnan(values) & np.isnan(full))
                | ((gaps <= noise) & (peaks <= noise.max(axis=0)))
            )
            return np.asarray(np.nan_to_num(np.where(is_same, 0, gaps / peaks), nan=np.inf).max(axis=0))
