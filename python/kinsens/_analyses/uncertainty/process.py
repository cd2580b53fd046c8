"""The outputs as a Gaussian process, kept as the response S and a factor of the parameters' covariance."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.uncertainty.distribution import Distribution, Scale
from kinsens._analyses.uncertainty.gaussian import correlations, half_width, inner_products, or_nan
from kinsens._analyses.uncertainty.shares import VarianceShares
from kinsens._base.arguments import allocate, count, generator, number, require_mapping
from kinsens._base.labels import Floats, Labels, Names, abridged, listed
from kinsens._base.tabular import real_numbers
from kinsens._engine.options import RTOL
from kinsens._errors import ArgumentError, warn
from kinsens._pickling import public, restore, versioned
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_SAME_TIME = 1e-9  # relative: 0.3 finds the 0.30000000000000004 of a linspace
_SOLVER_NOISE = 100  # times rtol: what the error of a whole run may reach, as a share of an output's peak


@public
class Band(NamedTuple):
    """The edges of a pointwise band, from `Uncertainty.band`. It unpacks as a pair.

    Attributes
    ----------
    lower, upper : ndarray
        Each as [time, output].

    Examples
    --------
    >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
    >>> lower, upper = r.band()
    >>> assert np.allclose((lower + upper) / 2, r.mean)
    """

    lower: Floats
    upper: Floats

    def __getstate__(self) -> dict[str, Any]:
        return versioned({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, state)


class _Process(Result):
    """What `Uncertainty` answers without running the model. Its docstring describes the fields."""

    times: Floats = axis("time")
    outputs: Labels = axis("output")
    wrt: Labels = axis("wrt")
    mean: Floats = array("time", "output")
    std: Floats = array("time", "output")
    coefficients: Floats = array("time", "output", "wrt")
    nominal: Floats = array("wrt")
    spread: Floats = array("wrt")
    correlation_factor: Floats | None = array("wrt", "component")
    samples: Floats | None = array("sample", "wrt")
    scale: Scale

    def __getitem__(self, output: str) -> Floats:
        return self.mean[:, self._position(output, self.outputs)]

    def band(self, level: float = 0.95, *, outputs: Names | None = None) -> Band:
        """The edges within which a Gaussian output lies, at each time by itself.

        Parameters
        ----------
        level : float, optional
            The probability within the band, between 0 and 1.
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        Band
            `lower` and `upper`, each as [time, output].

        Raises
        ------
        ArgumentError
            If `level` is out of range, or a name is unknown.

        Warns
        -----
        KinsensWarning
            If the band reaches below zero for an output whose mean never does.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> print(r.band(0.95, outputs="S2").upper[-1].round(3))  # 2 + 1.96 * 0.2
        [2.392]
        """
        rows = self._rows(outputs)
        mean, width = self.mean[:, rows], half_width(level) * self.std[:, rows]
        noise = self._noise * abs(mean).max(axis=0, initial=0.0, where=np.isfinite(mean))
        crossing = (mean - width < -noise) & ~(mean < -noise).any(axis=0) & (noise > 0) & np.isfinite(width)
        if crossing.any():
            names = [self.outputs[rows[i]] for i in np.flatnonzero(crossing.any(axis=0))]
            warn(
                f"The {100 * level:.4g}% band reaches below zero from t = {self.times[crossing.any(axis=1)][0]:g} "
                f"for outputs whose mean never does: {abridged(names)}. If they cannot be negative, first order "
                "fails there; a check against the nonlinear model gives its horizon."
            )
        return Band(mean - width, mean + width)

    def covariance(self, t: float, u: float | None = None, *, outputs: Names | None = None) -> Floats:
        """The covariance of the outputs between two times, C(t, u) = S(t) Σ S(u)ᵀ.

        Parameters
        ----------
        t : float
            One of the computed times.
        u : float, optional
            Another. By default `t`.
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        ndarray
            As [output at t, output at u].

        Raises
        ------
        ArgumentError
            If a time was not computed, or a name is unknown.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> print(r.covariance(50, outputs="S2").round(6))
        [[0.04]]
        """
        covariance = inner_products(*self._pair(t, u, outputs))
        if u is None or self._moment(u) == self._moment(t):
            _mark_open(covariance, self.std[self._moment(t), self._rows(outputs)])
        return covariance

    def correlation(self, t: float, u: float | None = None, *, outputs: Names | None = None) -> Floats:
        """The correlation of the outputs between two times.

        Parameters
        ----------
        t : float
            One of the computed times.
        u : float, optional
            Another. By default `t`.
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        ndarray
            As [output at t, output at u]. NaN where either deviation is zero.

        Raises
        ------
        ArgumentError
            If a time was not computed, or a name is unknown.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> assert np.allclose(r.correlation(50), 1)  # one parameter raises both species
        """
        return correlations(*self._pair(t, u, outputs))

    def joint_covariance(self, *, times: ArrayLike | None = None, outputs: Names | None = None) -> Floats:
        """The covariance of many times and outputs at once.

        Parameters
        ----------
        times : array_like, optional
            Some of the computed times. By default all.
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        ndarray
            As [time, output, time, output].

        Raises
        ------
        ArgumentError
            If a time was not computed, a name is unknown, or the array does not fit in memory.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> assert np.allclose(r.joint_covariance()[1, :, 1, :], r.covariance(50))
        """
        moments = range(len(self.times)) if times is None else map(self._moment, np.ravel(times))
        block = self._loadings(places := np.ix_([*moments], self._rows(outputs)))
        flat = block.reshape(math.prod(block.shape[:2]), block.shape[2])
        return _mark_open(inner_products(flat, flat), self.std[places].ravel()).reshape(2 * block.shape[:2])

    def parameter_covariance(self) -> Floats:
        """The parameters' covariance Σ, or that of their logarithms if `scale` is "log".

        Returns
        -------
        ndarray
            As [wrt, wrt].

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [1], std={"v0": 0.5, "k2": 0.1})
        >>> assert np.allclose(r.parameter_covariance(), [[0.25, 0], [0, 0.01]])
        """
        factor = self.correlation_factor
        spread = np.where(np.isinf(self.spread), np.nan, self.spread)
        root = np.diag(spread) if factor is None else spread[:, None] * factor
        return _mark_open(inner_products(root, root), self.spread)

    def sample_paths(self, n: int, *, seed: int = 0, outputs: Names | None = None) -> Floats:
        """Draws paths of the Gaussian process, with no run of the model.

        Parameters
        ----------
        n : int
            The number of paths.
        seed : int, optional
            Of the random numbers. A seed draws the same parameters for any `outputs`.
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        ndarray
            As [path, time, output].

        Raises
        ------
        ArgumentError
            If a name is unknown, or the paths do not fit in memory.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> paths = r.sample_paths(10_000)
        >>> assert np.allclose(paths.std(axis=0), r.std, atol=0.01)
        """
        rows, parameters = self._rows(outputs), self._parameters
        paths = allocate(paths=count("n", n), times=len(self.times), outputs=len(rows))
        z = generator(seed).standard_normal(out=allocate(paths=len(paths), components=parameters.rank))
        for at, coefficients in enumerate(self.coefficients):
            paths[:, at] = self.mean[at, rows] + z @ parameters.loadings(coefficients[rows]).T
        paths[:, np.isinf(self.std[:, rows])] = np.nan
        return paths

    def predict(self, values: Mapping[str, ArrayLike]) -> Floats:
        """The linear prediction for other values of the parameters. On the log scale it is linear in their logarithms.

        Parameters
        ----------
        values : mapping of str to float or array_like
            For names in `wrt`, a value, or one for each sample. The others stay nominal.

        Returns
        -------
        ndarray
            As [time, output], or [sample, time, output] for arrays of values.

        Raises
        ------
        ArgumentError
            If a name is not in `wrt`, a value is not finite, or on the log scale one has another sign than its nominal.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [0, 50], std={"v0": 0.4})  # S2 settles at v0 / 2
        >>> print(r.predict({"v0": 5})[-1, 1].round(6))
        2.5
        """
        require_mapping("predict", values)
        shifts = dict(self._shift(name, value) for name, value in values.items())
        try:
            stacked = np.stack(np.broadcast_arrays(*shifts.values()), axis=-1) if shifts else np.zeros(0)
        except ValueError:
            raise ArgumentError("The arrays of values must all have the same length.") from None
        leading = stacked.shape[:-1]
        prediction = allocate(samples=math.prod(leading), times=len(self.times), outputs=len(self.outputs))
        prediction = prediction.reshape(*leading, *self.mean.shape)
        for at, coefficients in enumerate(self.coefficients):
            slopes = coefficients[:, list(shifts)].T
            defined = np.isfinite(slopes)  # the others matter only where their parameter moves
            change = np.where((stacked != 0) @ ~defined, np.nan, stacked @ np.where(defined, slopes, 0.0))
            prediction[..., at, :] = self.mean[at] + change
        return prediction

    def shares(self, *, outputs: Names | None = None) -> VarianceShares:
        """Each parameter's share of each variance, which for parameter j is Sⱼ (Σ Sᵀ)ⱼ / (S Σ Sᵀ).

        Two correlated parameters each take half of their cross term, so one that offsets another can be negative.

        Parameters
        ----------
        outputs : str or list of str, optional
            Some of this result's outputs. By default all.

        Returns
        -------
        VarianceShares
            Its `shares`, as [time, output, wrt], sum to 1, or are NaN where the variance is zero.

        Raises
        ------
        ArgumentError
            If a name is unknown.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), [1, 2], cv=0.01)
        >>> assert np.allclose(r.shares().shares.sum(axis=-1), 1)
        """
        rows, factor = self._rows(outputs), self.correlation_factor
        shares = allocate(times=len(self.times), outputs=len(rows), wrt=len(self.wrt))
        for at, coefficients in enumerate(self.coefficients):
            effects = self._parameters.effects(coefficients[rows]) / or_nan(self.std[at, rows])[:, None]
            shares[at] = effects * (effects if factor is None else effects @ factor @ factor.T)
        shares[np.isinf(self.std[:, rows])] = np.nan
        names = tuple(self.outputs[row] for row in rows)
        return VarianceShares(
            times=self.times, outputs=names, wrt=self.wrt, shares=shares, stats=self.stats, origin=self.origin
        )

    @property
    def _parameters(self) -> Distribution:
        return Distribution(*(getattr(self, name) for name in Distribution._fields))

    @property
    def _noise(self) -> float:
        return _SOLVER_NOISE * float(self.stats.get("rtol", RTOL))

    def _rows(self, outputs: Names | None) -> list[int]:
        if outputs is None:
            return list(range(len(self.outputs)))
        return [self._position(name, self.outputs) for name in listed(outputs, "outputs")]

    def _moment(self, time: Any) -> int:
        time = number("A time", time, "a finite number or inf", lambda t: t > -math.inf)
        at = len(self.times) - 1 if time == math.inf else int(np.argmin(abs(self.times - time)))
        if not math.isclose(self.times[at], time, rel_tol=_SAME_TIME):
            raise ArgumentError(
                f"t = {time:.12g} was not computed; the nearest time is {self.times[at]:.12g}. "
                "Add it to the times of propagate."
            )
        return at

    def _pair(self, t: float, u: float | None, outputs: Names | None) -> Floats:
        moments = [self._moment(t), self._moment(t if u is None else u)]
        return self._loadings(np.ix_(moments, self._rows(outputs)))

    def _loadings(self, places: Any) -> Floats:
        """At these places of [time, output]. What is undetermined has none."""
        loadings = self._parameters.loadings(self.coefficients[places])
        loadings[np.isinf(self.std[places])] = np.nan
        return loadings

    def _shift(self, name: str, given: ArrayLike) -> tuple[int, Floats]:
        """A parameter's column, and what multiplies dy/dp for these values of it."""
        column = self._position(name, self.wrt, "wrt")
        values, nominal = real_numbers(given, f"The value of {name!r}"), self.nominal[column]
        if not np.isfinite(values).all():
            raise ArgumentError(f"The value of {name!r} must be finite.")
        if self.scale == "linear" or (values == nominal).all():
            return column, values - nominal
        if (np.sign(values) * nominal <= 0).any():
            raise ArgumentError(
                f"On the log scale {name!r} keeps the sign of its nominal value, {nominal:g}."
            )
        return column, nominal * np.log(values / nominal)


def _mark_open(covariance: Floats, std: Floats) -> Floats:
    """What is undetermined has an infinite variance, and no covariances."""
    places = np.flatnonzero(np.isinf(std))
    covariance[places] = covariance[:, places] = np.nan
    covariance[places, places] = np.inf
    return covariance
