"""A study as an optimiser sees it: on the estimation scale, with its priors."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.estimation.likelihood import Likelihood
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats
from kinsens._base.tabular import real_numbers
from kinsens._compiler.likelihood.priors import PriorCosts
from kinsens._engine.options import MAX_STEPS, RTOL, Options
from kinsens._engine.run import Method
from kinsens._errors import ArgumentError, IntegrationError, warn
from kinsens._model.priors import Truncated
from kinsens._model.study import LOG_OF_BASE, Study, on_scale


class Infinite(float):
    """The value at a point that has none. It pickles as a plain float."""

    reason: str

    def __reduce__(self) -> tuple[Any, ...]:
        return float, ("inf",)


class _NoValueError(Exception):
    pass


class Objective:
    def __init__(self, study: Study) -> None:
        self._estimated = estimated = study.estimated
        self.table = np.array([item.nominal for item in study.parameters], float)
        scaled = [
            [on_scale(x, item.scale) for x in (item.nominal, item.lower, item.upper)] for item in estimated
        ]
        columns = np.reshape(scaled, (-1, 3))
        columns.flags.writeable = False
        self.nominal, self.bounds = columns[:, 0], columns[:, 1:]
        self._bases = np.array([LOG_OF_BASE.get(item.scale, 0.0) for item in estimated])
        self._is_log, self._is_log10 = self._bases > 0, self._bases > 1
        self._has_priors = any(item.prior for item in estimated)
        self._has_warned = False

    def linear(self, x: ArrayLike) -> Floats:
        return self._linear(self._checked(x))

    def __call__(
        self,
        likelihood: Likelihood,
        x: ArrayLike,
        hessian: bool,
        *,
        method: Method = "auto",
        rtol: float = RTOL,
        atol: float | None = None,
        threads: int | None = None,
        max_steps: int = MAX_STEPS,
    ) -> tuple[Any, ...]:
        try:
            return self._at(
                likelihood, self._checked(x), hessian, method, Options(rtol, atol, threads, max_steps)
            )
        except (IntegrationError, _NoValueError) as error:
            value = Infinite("inf")
            value.reason = str(error)
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"The objective is infinite at a point, as it may be at later ones without a warning. {value.reason}"
            )
        count = len(self._estimated)
        return value, np.full(count, np.nan), *([np.full((count, count), np.nan)] if hessian else [])

    def starts(self, n: int, random: np.random.Generator) -> Floats:
        points = random.random(out=allocate(starts=n, parameters=len(self._estimated)))
        for item, (lower, upper), column in zip(self._estimated, self.bounds, points.T, strict=True):
            if item.start_prior:
                column[:] = Truncated(item.start_prior, item).draws(column)
            elif math.isfinite(upper - lower):
                column[:] = lower + column * (upper - lower)
            else:
                raise ArgumentError(
                    f"{item.id!r} has an infinite bound on its scale. Give it finite ones, or a prior."
                )
        return points

    def _checked(self, x: ArrayLike) -> Floats:
        given = real_numbers(x, "x")
        if given.shape != self.nominal.shape:
            raise ArgumentError(
                f"x needs {len(self.nominal)} numbers, for `estimated`, but has the shape {given.shape}."
            )
        return given

    def _linear(self, x: Floats) -> Floats:
        values = x.copy()
        with np.errstate(over="ignore"):
            np.exp(x, out=values, where=self._is_log)
            return np.power(10.0, x, out=values, where=self._is_log10)

    @functools.cached_property
    def _priors(self) -> PriorCosts:
        return PriorCosts(self._estimated)

    def _at(
        self, likelihood: Likelihood, x: Floats, hessian: bool, method: Method, options: Options
    ) -> tuple[Any, ...]:
        table = self.table.copy()
        values = table[: len(x)] = self._linear(x)
        if not np.isfinite(values).all():
            j = np.flatnonzero(~np.isfinite(values))[0]
            raise _NoValueError(f"{self._estimated[j].id!r} is {values[j]}.")
        costs = self._costs(x, values) if self._has_priors else None
        point = likelihood.at(table, 2 if hessian else 1, method, options)
        if reason := likelihood.fault(point):
            raise _NoValueError(reason)
        slopes = np.where(self._is_log, self._bases * values, 1.0)
        value, gradient = point.nllh, point.gradient * slopes
        if costs is not None:
            value += float(costs[0].sum())
            gradient += costs[1]
        if point.jacobians is None:
            return value, gradient
        rows = (point.jacobians * likelihood.weights(point)[..., None] * slopes).reshape(-1, len(x))
        return value, gradient, rows.T @ rows + (0 if costs is None else np.diag(np.maximum(costs[2], 0)))

    def _costs(self, x: Floats, values: Floats) -> Floats:
        costs = np.zeros((3, len(x)))
        costs[:, self._priors.positions] = self._priors(x)
        for j in np.flatnonzero(~np.isfinite(costs[:2]).all(axis=0))[:1]:
            raise _NoValueError(
                f"{self._estimated[j].id!r} is {values[j]:g}, which is outside its prior or its bounds."
            )
        return costs
