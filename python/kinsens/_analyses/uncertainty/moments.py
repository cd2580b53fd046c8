"""Checks first-order uncertainty against runs of the nonlinear model, and finds how long it holds."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kinsens._analyses.uncertainty.distribution import Distribution
from kinsens._analyses.uncertainty.sigma_points import sigma_moments
from kinsens._base.arguments import allocate, count, one_of
from kinsens._base.labels import Floats
from kinsens._base.terms import term
from kinsens._core import BATCH
from kinsens._errors import ArgumentError

_POINTS = 1024
_MAX_POINTS = 2**24
_GROUPS = 8  # independent estimates, whose scatter is the sampling error
_SWEEP_SIZE = 2**22  # numbers that one sweep may return; only sums are kept
_MARGIN = 10  # by which a deviation has to exceed the solver's error to be judged by its own size
_LOOSER = 4

# From points[point, wrt] and a factor on the solver's tolerances, the nonlinear outputs [point, time, output].
Run: TypeAlias = Callable[[Floats, float], Floats]


class FirstOrder(NamedTuple):
    """What is to be checked."""

    parameters: Distribution
    mean: Floats  # [time, output]
    std: Floats
    noise: float  # what the solver's error may reach, as a share of an output's peak
    atol: float  # 0 unless the user set one


class _Moments(NamedTuple):
    mean: Floats
    std: Floats
    runs: int
    sampling_errors: tuple[Floats, Floats] | None = None


def compare(
    r: FirstOrder, run: Run, method: str, runs: int | None, random: np.random.Generator
) -> dict[str, Any]:
    """The nonlinear moments and the errors of first order, under their names in `CheckedUncertainty`."""
    one_of("method", method, ("sigma", "sobol", "samples"))
    if method == "sigma" and runs is not None:
        sobol = term("the method 'sobol'")
        raise ArgumentError(f"The number of sigma points is fixed. To choose the runs, use {sobol}.")
    runs = None if runs is None else count("runs", runs)
    [centre] = run(r.parameters.nominal[None], 1.0)
    noise = _solver_error(r, run, centre)
    resolution = _resolution(r, noise)
    if method == "samples":
        found = _sampled(r, run, _given_groups(r, runs, random))
    elif method == "sobol" and r.parameters.rank:
        found = _sampled(r, run, _sobol_groups(r, runs or _POINTS, random))
    else:
        found = _sigma(r, run, centre, resolution, random)
    unit = np.maximum(found.std, resolution)
    scatter = [_ratio(error, unit) for error in found.sampling_errors or ()]
    return {
        "nonlinear_mean": found.mean,
        "nonlinear_std": found.std,
        "mean_error": _ratio(r.mean - found.mean, unit),
        "std_error": _ratio(r.std - found.std, unit),
        "mean_sampling_error": scatter[0] if scatter else None,
        "std_sampling_error": scatter[1] if scatter else None,
        "solver_error": _ratio(noise, unit),
        "runs": found.runs,
    }


def worst(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.maximum(abs(first), abs(second)))


def horizon(times: Floats, mean: Floats, errors: Floats, tolerance: float) -> Floats:
    """The last time [output] up to which errors[time, output] are within `tolerance`, or infinity.

    A time at which the output itself is undefined has no band to judge. One with no derivative fails.
    """
    defined = np.isfinite(mean)
    fails = ~(errors <= tolerance) & (defined | ~defined.any(axis=0))
    before = np.concatenate([[0.0], times])
    return np.where(fails.any(axis=0), before[fails.argmax(axis=0)], np.inf)


def _sweeps(r: FirstOrder, total: int) -> Iterator[slice]:
    size = max(1, _SWEEP_SIZE // max(r.mean.size, len(r.parameters.wrt)))
    size -= size % BATCH if size > BATCH else 0
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def _sizes(r: FirstOrder) -> Floats:
    """A power of two [output] in which to count the changes, so that their squares do not overflow."""
    sizes = np.fmax(abs(r.mean), r.std)
    return np.asarray(np.ldexp(0.5, np.frexp(np.where(np.isfinite(sizes), sizes, 0.0).max(axis=0))[1]))


def _sigma(
    r: FirstOrder, run: Run, centre: Floats, resolution: Floats, random: np.random.Generator
) -> _Moments:
    parameters, sizes = r.parameters, _sizes(r)

    def changes(z: Floats) -> Iterator[tuple[slice, Floats]]:
        for batch in _sweeps(r, len(z)):
            yield batch, (run(parameters.values(z[batch]), 1.0) - centre) / sizes

    shift, std, runs = sigma_moments(changes, parameters.rank, resolution / sizes, random)
    return _Moments(centre + shift * sizes, std * sizes, runs)


def _sobol_groups(r: FirstOrder, runs: int, random: np.random.Generator) -> Sequence[Floats]:
    """Independently scrambled Sobol sets, each a power of two in size, mapped to the Gaussian."""
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    parameters = r.parameters
    if runs > _MAX_POINTS or parameters.rank > Sobol.MAXDIM:
        raise ArgumentError(
            f"The method 'sobol' takes at most {_MAX_POINTS:,} runs and {Sobol.MAXDIM:,} independent parameters, "
            f"not {runs:,} and {parameters.rank:,}."
        )
    power = max(1, math.ceil(math.log2(runs / _GROUPS)))
    groups = allocate(
        f"Lower {term('runs')}", groups=_GROUPS, points=2**power, parameters=len(r.parameters.wrt)
    )
    for group in groups:
        # The centre of each of the 2^30 cells, since the corner 0 would map to infinity.
        uniform = Sobol(parameters.rank, bits=30, seed=random).random_base2(power) + 2.0**-31
        group[:] = parameters.values(ndtri(uniform))
    return list(groups)


def _given_groups(r: FirstOrder, runs: int | None, random: np.random.Generator) -> Sequence[Floats]:
    """The user's samples in consecutive groups, so that the sampling error allows for a chain's memory."""
    if r.parameters.samples is None:
        raise ArgumentError(
            f"The method 'samples' needs {term('propagate(samples=...)')}. Use 'sigma' or 'sobol'."
        )
    rows = r.parameters.samples
    if runs is not None and runs < len(rows):
        rows = rows[np.sort(random.choice(len(rows), runs, replace=False))]
    if len(rows) < 2 * _GROUPS:
        raise ArgumentError(f"The method 'samples' needs at least {2 * _GROUPS} of them, not {len(rows)}.")
    return np.array_split(rows, _GROUPS)


def _sampled(r: FirstOrder, run: Run, groups: Sequence[Floats]) -> _Moments:
    """The moments of all the runs, and their standard errors from the scatter of the groups."""
    sums, squares = np.zeros((2, len(groups), *r.mean.shape))
    unit = _sizes(r)
    for k, group in enumerate(groups):
        for batch in _sweeps(r, len(group)):
            # From the mean, or rounding hides a small variance.
            offsets = (run(group[batch], 1.0) - r.mean) / unit
            sums[k] += offsets.sum(axis=0)
            squares[k] += (offsets**2).sum(axis=0)
    sizes = np.array([len(group) for group in groups])[:, None, None]
    runs = int(sizes.sum())
    shift = sums.sum(axis=0) / runs
    means = sums / sizes
    variances = (squares / sizes - 2 * shift * means + shift**2) * (runs / (runs - 1))
    std = np.sqrt(np.maximum(np.average(variances, axis=0, weights=sizes.ravel()), 0))
    of_mean, of_variance = (x.std(axis=0, ddof=1) / math.sqrt(len(groups)) for x in (means, variances))
    return _Moments(
        r.mean + shift * unit, std * unit, runs, (of_mean * unit, _ratio(of_variance, 2 * std) * unit)
    )


def _solver_error(r: FirstOrder, run: Run, centre: Floats) -> Floats:
    """An estimate [time, output], from how far apart the nominal runs are.

    The response and the plain run can take the very same steps, so a third run has looser tolerances.
    """
    [loose] = run(r.parameters.nominal[None], _LOOSER)
    return np.asarray(np.maximum(abs(centre - r.mean), abs(loose - centre) / _LOOSER))


def _resolution(r: FirstOrder, noise: Floats) -> Floats:
    """The smallest deviation [time, output] that the solver's own error lets us judge.

    That error follows the output's peak so far. An output that rises from nothing starts below the absolute
    tolerance, where only the measured `noise` shows it. Chaos amplifies that without bound, hence the cap.
    """
    so_far = r.noise * np.maximum.accumulate(np.where(np.isfinite(r.mean), abs(r.mean), 0.0))
    cap = np.maximum(so_far[-1], _MARGIN * r.atol)
    return np.asarray(_MARGIN * np.clip(_MARGIN * np.fmax.accumulate(noise), so_far, cap))


def _ratio(difference: Floats, unit: Floats) -> Floats:
    """The quotient, with 0 / 0 = 0: an output that is certain has no error."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.divide(difference, unit, out=np.zeros(unit.shape), where=difference != 0))
