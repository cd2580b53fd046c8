"""The families of priors: their densities as formulas, and their draws."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kinsens._base.labels import Floats
from kinsens._model.description import Formula
from kinsens._model.study import LOG_OF_BASE, Prior, TableParameter, off_scale, on_scale


class Family(NamedTuple):
    arguments: tuple[str, ...]  # all but a location or a bound are positive
    scipy: Callable[..., tuple[str, dict[str, float]]]  # its name and arguments there
    kernel: Callable[..., Formula]  # of u and the arguments: minus the log density, up to a constant


def _standard(u: Formula, location: float, scale: float) -> Formula:
    return ("divide", ("minus", u, location), scale)


def _half_square(z: Formula) -> Formula:
    return ("times", 0.5, z, z)


def _gamma(u: Formula, shape: float, scale: float) -> Formula:
    return ("plus", ("divide", u, scale), ("times", 1 - shape, ("ln", u)) if shape != 1 else 0.0)


FAMILIES = {
    "uniform": Family(
        ("lower bound", "upper bound"), lambda a, b: ("uniform", {"loc": a, "scale": b - a}), lambda *_: 0.0
    ),
    "normal": Family(
        ("location", "scale"),
        lambda a, b: ("norm", {"loc": a, "scale": b}),
        lambda *given: _half_square(_standard(*given)),
    ),
    "laplace": Family(
        ("location", "scale"),
        lambda a, b: ("laplace", {"loc": a, "scale": b}),
        lambda *given: ("abs", _standard(*given)),
    ),
    "cauchy": Family(
        ("location", "scale"),
        lambda a, b: ("cauchy", {"loc": a, "scale": b}),
        lambda *given: ("ln", ("plus", 1.0, ("power", _standard(*given), 2.0))),
    ),
    "gamma": Family(("shape", "scale"), lambda a, b: ("gamma", {"a": a, "scale": b}), _gamma),
    "exponential": Family(("scale",), lambda b: ("expon", {"scale": b}), lambda u, b: _gamma(u, 1.0, b)),
    "chisquare": Family(
        ("degrees of freedom",), lambda k: ("chi2", {"df": k}), lambda u, k: _gamma(u, k / 2, 2.0)
    ),
    "rayleigh": Family(
        ("scale",),
        lambda b: ("rayleigh", {"scale": b}),
        lambda u, b: ("minus", _half_square(("divide", u, b)), ("ln", u)),
    ),
}


class Truncated:
    """A parameter's prior, as a distribution of u: the parameter, or a logarithm of it."""

    def __init__(self, prior: Prior, parameter: TableParameter) -> None:
        from scipy import stats

        name, arguments = FAMILIES[prior.family].scipy(*prior.arguments)
        self._prior, self._scale = prior, parameter.scale
        self._whole: Any = getattr(stats, name)(**arguments)
        least, most = prior.arguments if prior.family == "uniform" else self._whole.support()
        self._bounds = parameter.lower, parameter.upper
        self._ends = (
            max(on_scale(parameter.lower, prior.of), least),
            min(on_scale(parameter.upper, prior.of), most),
        )
        # Far in the upper tail, only the survival function has digits.
        self._from_above = self._ends[0] > self._whole.median()
        self._levels = (self._whole.sf if self._from_above else self._whole.cdf)(self._ends)
        self.mass = abs(self._levels[1] - self._levels[0]) if self._ends[0] < self._ends[1] else 0.0

    @property
    def support(self) -> tuple[float, float]:
        """On the estimation scale. Where a bound of the parameter ends it, this is that very number."""
        of, scale = self._prior.of, self._scale

        def placed(end: float, bound: float) -> float:
            if end == on_scale(bound, of):
                return on_scale(bound, scale)
            return end if of == scale else on_scale(float(off_scale(np.array(end), of)), scale)

        return placed(self._ends[0], self._bounds[0]), placed(self._ends[1], self._bounds[1])

    def cost(self, x: Formula, evaluate: Callable[[Formula], float]) -> Formula:
        """Minus the log density, for a value `x` on the estimation scale. `evaluate` takes formulas of numbers."""
        prior, kernel = self._prior, FAMILIES[self._prior.family].kernel
        logarithm: Formula = ("ln", x) if self._scale == "lin" else ("times", LOG_OF_BASE[self._scale], x)
        if prior.of == self._scale:
            u = x
        else:
            u = ("exp", logarithm) if prior.of == "lin" else ("divide", logarithm, LOG_OF_BASE[prior.of])
        middle = float(self._quantiles(np.array(0.5)))
        constant = (
            math.log(self.mass) - self._whole.logpdf(middle) - evaluate(kernel(middle, *prior.arguments))
        )
        jacobian = 0.0 if prior.of == "lin" or prior.is_on_scale else logarithm
        return ("plus", kernel(u, *prior.arguments), jacobian, float(constant))

    def draws(self, uniform: Floats) -> Floats:
        """On the estimation scale."""
        u, of = self._quantiles(uniform), self._prior.of
        if of != self._scale:
            u = np.array([on_scale(value, self._scale) for value in off_scale(u, of)])
        return u.clip(*self.support)

    def _quantiles(self, shares: Floats) -> Floats:
        levels = self._levels[0] + shares * (self._levels[1] - self._levels[0])
        return np.asarray((self._whole.isf if self._from_above else self._whole.ppf)(levels))
