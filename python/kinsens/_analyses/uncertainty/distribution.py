"""The uncertainty of the parameters: from the ways in which users state it, to a spread and a factor."""

from __future__ import annotations

import collections
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.identifiability.result import Identifiability
from kinsens._analyses.uncertainty.gaussian import lengths
from kinsens._base.arguments import allocate, number
from kinsens._base.labels import Floats, Labels, Names, abridged
from kinsens._base.tabular import Tabular, labelled_table, positions, real_numbers, square_table
from kinsens._base.terms import term
from kinsens._compiler.names import headings, quantity, wrt_names
from kinsens._engine.directions import along_names, nominal_values
from kinsens._errors import ArgumentError, warn
from kinsens._network import Network

Scale: TypeAlias = Literal["linear", "log"]
Sizes: TypeAlias = ArrayLike | Mapping[str, float]

# What a correlation may be off by: a matrix that was printed with six digits still passes.
_ROUNDING = 1e-5


class Distribution(NamedTuple):
    """The covariance, on `scale`, is diag(spread) F F' diag(spread), with F = `correlation_factor`.

    A parameter that data leave open has an infinite spread. It counts as 1 there, so that its row of F is how the
    parameter moves along the directions that are determined.
    """

    wrt: Labels
    nominal: Floats
    spread: Floats
    correlation_factor: Floats | None  # [wrt, component]; None is the identity
    scale: Scale
    samples: Floats | None = None

    @property
    def rank(self) -> int:
        """The number of independent standard normal components z that make up the Gaussian."""
        factor = self.correlation_factor
        return int(np.count_nonzero(self.spread)) if factor is None else factor.shape[1]

    @property
    def finite_spread(self) -> Floats:
        return np.where(np.isinf(self.spread), 1.0, self.spread)

    def effects(self, coefficients: Floats) -> Floats:
        """From dy/dp[..., wrt], the change in y for one standard deviation of each parameter.

        One that is certain has no effect, even where y has no derivative by it. An infinite one gives NaN.
        """
        sizes = self.finite_spread * (self.nominal if self.scale == "log" else 1.0)
        return np.where(sizes == 0, 0.0, np.where(np.isinf(coefficients), np.nan, coefficients) * sizes)

    def loadings(self, coefficients: Floats) -> Floats:
        """From dy/dp[..., wrt], dy/dz[..., component]. Their inner products are the covariances."""
        effects, factor = self.effects(coefficients), self.correlation_factor
        if factor is None:
            return effects if self.spread.all() else effects[..., self.spread > 0]
        return effects @ factor

    def values(self, z: Floats) -> Floats:
        """The parameters [sample, wrt] at z[sample, component]."""
        if self.correlation_factor is None:
            shifts = np.zeros((len(z), len(self.wrt)))
            shifts[:, self.spread > 0] = z
        else:
            shifts = z @ self.correlation_factor.T
        shifts *= self.finite_spread
        return self.nominal * np.exp(shifts) if self.scale == "log" else self.nominal + shifts


def from_covariance(net: Network, wrt: Names | None, covariance: Tabular, scale: Scale) -> Distribution:
    what = term("covariance")
    labels, matrix = square_table(covariance, what, headings(net._compiled.layout))
    names = _names(net, wrt, labels)
    if labels is None:
        _require_shape(matrix, (len(names), len(names)), what, names)
    else:
        order = positions(names, labels, what)
        matrix = matrix[np.ix_(order, order)]
    _require_finite(matrix, what, names)
    for j in np.flatnonzero(matrix.diagonal() < 0)[:1]:
        raise ArgumentError(
            f"{what} is not positive semi-definite: the variance of {names[j]!r} is {matrix[j, j]:g}."
        )
    spread = np.sqrt(matrix.diagonal())
    factor = _factor(matrix, spread, what, names)
    return Distribution(names, _nominal(net, names), spread, factor, scale)


def from_sizes(
    net: Network, wrt: Names | None, what: str, sizes: Sizes, correlation: Tabular | None, scale: Scale
) -> Distribution:
    """`what` is "std" or "cv"."""
    names, spread = _sizes(net, wrt, sizes, term(what))
    for j in np.flatnonzero(~(np.isfinite(spread) & (spread >= 0)))[:1]:
        raise ArgumentError(
            f"The {term(what)} of {names[j]!r} must be finite and not negative, but is {spread[j]:g}."
        )
    nominal = _nominal(net, names)
    if what == "cv":
        if scale == "linear":
            warn_of_zeros(names, nominal, spread)
        # A log-normal quantity has cv^2 = exp(sigma^2) - 1.
        spread = spread * abs(nominal) if scale == "linear" else np.sqrt(np.log1p(spread**2))
    factor = None
    if correlation is not None:
        factor = _factor(_correlation(correlation, names), np.ones(len(names)), term("correlation"), names)
    return Distribution(names, nominal, spread, factor, scale)


def from_samples(net: Network, wrt: Names | None, samples: Tabular, scale: Scale) -> Distribution:
    what = term("samples")
    _, labels, table = labelled_table(samples, what, headings(net._compiled.layout))
    names = _names(net, wrt, labels)
    if labels is not None:
        table = table[:, positions(names, labels, what)]
    _require_shape(table, (*table.shape[:1], len(names)), what, names)
    if len(table) < 2:
        raise ArgumentError(f"{what} needs at least two rows to have a spread, but has {len(table)}.")
    for row, j in np.argwhere(~np.isfinite(table) | ((table <= 0) & (scale == "log")))[:1]:
        need = "positive: give the values, not their logarithms" if scale == "log" else "finite"
        raise ArgumentError(f"Sample {row + 1} of {names[j]!r} is {table[row, j]:g}. Samples must be {need}.")
    # Measured from the first row, a column that is constant has a spread of exactly zero.
    offsets = np.log(table / table[0]) if scale == "log" else table - table[0]
    centre, spread = offsets.mean(axis=0), offsets.std(axis=0, ddof=1)
    standard = (offsets - centre) / np.where(spread > 0, spread, 1.0) / math.sqrt(len(table) - 1)
    _, roots, directions = np.linalg.svd(standard, full_matrices=False)
    nominal = table[0] * np.exp(centre) if scale == "log" else table[0] + centre
    return Distribution(names, nominal, spread, _significant(roots**2, directions.T), scale, table)


def from_information(net: Network, wrt: Names | None, fisher: Identifiability) -> Distribution:
    """On the log scale, unless a value is zero. A subset of the parameters has its marginal distribution."""
    if not isinstance(fisher, Identifiability):
        raise ArgumentError(
            f"{term('fisher')} takes what {term('kinsens.identifiability')} or a problem's identifiability gives, "
            f"not a {type(fisher).__name__}."
        )
    try:
        names = _names(net, wrt, fisher.wrt)
    except ArgumentError as error:
        advice = f" Take the network from the problem, or name in {term('wrt')} those parameters that it has."
        raise ArgumentError(f"{error}{advice if wrt is None else ''}") from None
    rows, nominal = positions(names, fisher.wrt, term("fisher")), _nominal(net, names)
    if moved := [names[j] for j in np.flatnonzero(~np.isclose(nominal, fisher.nominal[rows], _ROUNDING, 0))]:
        warn(
            f"The network and the information differ in the value of {abridged(moved)}. The network's values count, "
            "with the same relative errors. For the bands of a fit, give both the fitted values."
        )
    is_log = nominal.all() and fisher.nominal[rows].all()
    factor = fisher.directions[: fisher.rank, rows].T * fisher.errors[: fisher.rank]
    factor *= (np.sign(nominal) if is_log else relative_to(fisher, rows, nominal))[:, None]
    is_open = np.isinf(fisher.absolute_std[rows])
    spread = np.where(is_open, 1.0, lengths(factor))
    factor /= np.where(spread > 0, spread, 1.0)[:, None]
    return Distribution(
        names, nominal, np.where(is_open, np.inf, spread), factor, "log" if is_log else "linear"
    )


def relative_to(fisher: Identifiability, rows: Sequence[int], nominal: Floats) -> Floats:
    """The sizes of the information, for a network with these values."""
    return np.where(fisher.nominal[rows] == 0, fisher.sizes[rows], abs(nominal))


def warn_of_zeros(names: Labels, nominal: Floats, relative: Floats) -> None:
    if zeros := [names[j] for j in np.flatnonzero((nominal == 0) & (relative > 0))]:
        warn(
            f"A relative uncertainty leaves a value of zero certain: {abridged(zeros)}. Give a {term('std')} on the "
            f"linear scale, or leave these out of {term('wrt')}."
        )


def _names(net: Network, wrt: Names | None, labels: Iterable[str] | None) -> Labels:
    default = net.parameters if labels is None else labels
    names = wrt_names(net._compiled.layout, default if wrt is None else wrt)
    keys = [quantity(net._compiled.layout, name) for name in names]
    if not names:
        raise ArgumentError(
            f"Nothing is uncertain. Name a parameter, or an initial value such as 'S1(0)', in {term('wrt')}."
        )
    [(key, uses)] = collections.Counter(keys).most_common(1)
    if uses > 1:
        twins = [name for name, own in zip(names, keys, strict=True) if own == key]
        raise ArgumentError(f"{twins[0]!r} and {twins[1]!r} are the same quantity. Name it once.")
    return names


def _nominal(net: Network, names: Labels) -> Floats:
    _, values = nominal_values(net, names)
    for j in np.flatnonzero(~np.isfinite(values))[:1]:
        raise ArgumentError(
            f"{names[j]!r} has no finite value to vary. Give it one, or leave it out of {term('wrt')}."
        )
    return values


def _sizes(net: Network, wrt: Names | None, sizes: Any, what: str) -> tuple[Labels, Floats]:
    """One number for all, a number for each by position, or numbers by name or pattern, of which the last wins."""
    if hasattr(sizes, "to_pandas"):
        sizes = sizes.to_pandas()
    if not hasattr(sizes, "items"):
        names, values = _names(net, wrt, None), real_numbers(sizes, what)
        if values.ndim:
            _require_shape(values, (len(names),), what, names)
        return names, np.full(len(names), values)
    by_name: dict[str, float] = {}
    for key, size in sizes.items():
        size = number(f"The {what} of {key!r}", size, "a number", lambda _: True)
        by_name |= dict.fromkeys(along_names(net, [key]).labels, size)
    names = _names(net, wrt, by_name)
    return names, np.array([*by_name.values()])[positions(names, tuple(by_name), what)]


def _correlation(correlation: Any, names: Labels) -> Floats:
    """The whole matrix. Parameters that a labelled one leaves out are independent."""
    what = term("correlation")
    if isinstance(correlation, Mapping) and all(isinstance(key, tuple) for key in correlation):
        labels, matrix = _from_pairs(correlation)
    else:
        labels, matrix = square_table(correlation, what, set(names))
    if labels is None:
        _require_shape(matrix, (len(names), len(names)), what, names)
    else:
        given, order = matrix, positions(labels, names, term("wrt"))
        matrix = allocate(f"Name fewer in {term('wrt')}", rows=len(names), columns=len(names))
        matrix.fill(0)
        np.fill_diagonal(matrix, 1)
        matrix[np.ix_(order, order)] = given
    _require_finite(matrix, what, names)
    for j in np.flatnonzero(abs(matrix.diagonal() - 1) > _ROUNDING)[:1]:
        raise ArgumentError(
            f"The correlation of {names[j]!r} with itself must be 1, not {matrix[j, j]:g}. Is this a covariance?"
        )
    return matrix


def _from_pairs(pairs: Mapping[Any, Any]) -> tuple[Labels | None, Floats]:
    labels = tuple(dict.fromkeys(name for pair in pairs for name in pair))
    index, matrix = {name: j for j, name in enumerate(labels)}, np.eye(len(labels))
    for pair, value in pairs.items():
        if len(pair) != 2 or not isinstance(value, numbers.Real):
            raise ArgumentError(f"Write a correlation as {{('k1', 'k2'): 0.5}}, not {pair!r}: {value!r}.")
        matrix[index[pair[0]], index[pair[1]]] = value
        if pair[::-1] not in pairs:
            matrix[index[pair[1]], index[pair[0]]] = value
    return labels, matrix


def _factor(matrix: Floats, spread: Floats, what: str, names: Labels) -> Floats | None:
    """F with F F' = the correlations of `matrix`. Testing those, not `matrix`, makes units irrelevant."""
    bound = np.outer(spread, spread)
    for i, j in np.argwhere(abs(matrix - matrix.T) > _ROUNDING * bound)[:1]:
        raise ArgumentError(
            f"{what} is not symmetric: it has {matrix[i, j]:.8g} for {names[i]!r} and {names[j]!r}, but "
            f"{matrix[j, i]:.8g} the other way round. Give both triangles the same numbers."
        )
    for i, j in np.argwhere(abs(matrix) > (1 + _ROUNDING) * bound)[:1]:
        raise ArgumentError(
            f"{what} is not positive semi-definite: it has {matrix[i, j]:.8g} for {names[i]!r} and {names[j]!r}, "
            f"but can be at most {bound[i, j]:.8g} in size, which is perfect correlation."
        )
    if np.count_nonzero(matrix) == np.count_nonzero(spread):
        return None
    variances, directions = np.linalg.eigh((matrix + matrix.T) / 2 / np.where(bound > 0, bound, 1.0))
    if variances[0] < -_ROUNDING * variances[-1]:
        weights = abs(directions[:, 0])
        involved = [names[j] for j in np.argsort(-weights) if weights[j] > 0.1 * weights.max()]
        raise ArgumentError(
            f"{what} is not positive semi-definite: the correlations among {abridged(involved)} contradict each "
            f"other (eigenvalue {variances[0]:.3g}). If they were rounded, give more digits."
        )
    return _significant(variances[::-1], directions[:, ::-1])


def _significant(variances: Floats, directions: Floats) -> Floats | None:
    """The factor from principal directions, largest first, without those that are only rounding."""
    kept = variances > len(directions) * np.finfo(float).eps * variances[0]
    return directions[:, kept] * np.sqrt(variances[kept]) if kept.any() else None


def _require_shape(values: Floats, shape: tuple[int, ...], what: str, names: Labels) -> None:
    if values.shape != shape:
        raise ArgumentError(
            f"{what} has the shape {values.shape}, but needs {shape} for {abridged(names)}. "
            f"Numbers without labels follow the order of {term('wrt')}."
        )


def _require_finite(matrix: Floats, what: str, names: Labels) -> None:
    for i, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise ArgumentError(
            f"{what} needs a finite number for {names[i]!r} and {names[j]!r}, not {matrix[i, j]}."
        )
