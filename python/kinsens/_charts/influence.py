"""How much each column matters for an output over a run: the integral of |p dy/dp| over that of |y|.

That is the mean of the scaled coefficient's magnitude, weighted by the output. So a time counts for little if it is
brief, or if the output is nearly zero then.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kinsens._base.arguments import ends_at_rest, finite_part
from kinsens._base.labels import Floats

_SPIKE = 3  # a value that is more than so many times both its neighbours is briefer than the grid shows


class Influence(NamedTuple):
    """Each array is by column, and NaN for one that is never defined."""

    size: Floats
    mean: Floats  # the same with the sign kept
    defined: Floats  # the share of the output's integral over which the column has a value

    def parts(self) -> tuple[Floats, Floats]:
        """What lowers the output, as a negative number, and what raises it. They lie `size` apart."""
        return (self.mean - self.size) / 2, (self.mean + self.size) / 2


def spans(times: Floats) -> bool:
    """Whether the finite times have any length."""
    run = times[finite_part(times)]
    return bool(len(run) and run[-1] > run[0])


def durations(times: Floats) -> Floats:
    """The share of the run that each time stands for, by the trapezoidal rule.

    The first time hands its share to the next, since a run often starts far from any state that lasts. A steady state
    counts as much as all finite times, and alone if those have no length.
    """
    shares = np.zeros(len(times))
    if spans(times):
        run = times[finite_part(times)]
        halves = np.diff(run) / (2 * (run[-1] - run[0]))
        shares[1 : len(run)] = halves + np.append(halves[1:], 0.0)
        later = np.argmax(run > run[0])
        shares[:later], shares[later] = 0.0, shares[later] + halves[later - 1]
    if ends_at_rest(times) or not spans(times):
        shares[-1:] = 1.0
    return shares / (shares.sum() or 1.0)


def weights(times: Floats, sizes: Floats) -> Floats:
    """As `durations`, but less where `sizes[time]` has a spike, and zero where it is not finite."""
    shares, run = durations(times), finite_part(times)
    finite = np.isfinite(sizes)
    sizes = np.where(finite, abs(sizes), 0.0)
    around = np.pad(sizes[run], 1)
    most = _SPIKE * np.maximum(around[:-2], around[2:])
    # A pulse between two zeros is all that there is to see.
    shares[run] *= np.divide(most, sizes[run], out=np.ones(len(most)), where=(most > 0) & (most < sizes[run]))
    return shares * finite


def level(times: Floats, values: Floats) -> float:
    """The mean magnitude of values[time], where that is defined."""
    defined = durations(times)[np.isfinite(values)].sum()
    return float(weights(times, values) @ _or_zero(abs(values)) / defined) if defined else np.nan


def mean_sizes(times: Floats, series: Floats) -> Floats:
    """The `level` of each column of series[time, column], for those that have no output to be measured by.

    A column that has a value only at the first time is zero.
    """
    finite = np.isfinite(series)
    sizes = _or_zero(abs(series))
    shares = weights(times, sizes.max(axis=1, initial=0.0))
    covered = shares @ finite
    return np.where(finite.any(axis=0), shares @ sizes / np.where(covered > 0, covered, 1.0), np.nan)


def influence(times: Floats, values: Floats, scaled: Floats) -> Influence:
    """Of the columns of the coefficients scaled[time, column] on values[time].

    A time at which a coefficient is not finite adds nothing, since the rest may be where the output is nearly zero.
    """
    areas = shares_of_area(times, values)
    defined, effects = areas @ np.isfinite(scaled), _or_zero(scaled)
    size, mean = np.where(defined > 0, [areas @ abs(effects), areas @ effects], np.nan)
    return Influence(size, mean, defined)


def shares_of_area(times: Floats, values: Floats) -> Floats:
    """Each time's part in the integral of the magnitude of values[time]."""
    areas = weights(times, values) * _or_zero(abs(values))
    return areas / (areas.sum() or 1.0)


def lone_time(times: Floats, values: Floats, scaled: Floats) -> float | None:
    """The time of a spike that makes up most of the influence of scaled[time], which is then only a guess."""
    parts, effects = (
        shares_of_area(times, values) * _or_zero(abs(scaled)),
        abs(_or_zero(scaled) * _or_zero(values)),
    )
    moment = int(parts.argmax())
    beside = np.pad(effects, 1)[[moment, moment + 2]].max()
    is_lone = spans(times) and parts[moment] > parts.sum() / 2 and effects[moment] > _SPIKE * beside
    return float(times[moment]) if is_lone else None


def _or_zero(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers, 0.0)
