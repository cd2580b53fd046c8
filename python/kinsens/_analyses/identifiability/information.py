"""From the derivatives of some readouts to the directions that they determine.

Each parameter is measured against its own size, so no unit matters. A direction is *unseen* if it moves no readout by
more than the error of that readout's derivatives. One that is seen, but has an enormous error, is *weak*: a band along
it would be that error times the error of a response. Both kinds are open.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kinsens._analyses.identifiability.result import Identifiability
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats, Labels
from kinsens._model.origin import Origin

TIGHT_RTOL = 1e-10

_GLOBAL_ERROR = 1e3  # of a derivative over rtol; likewise a resolution over its error
_SHARE_OF_VALUE = 1e-2  # below this, a relative derivative has only an absolute accuracy
_MARGIN = 100  # of what counts as a part along an open direction, over what counts as determined
_LEAST_TOLERANCE = 1e-9
_LARGEST_ERROR = 1e6  # relative, of a direction that is determined


class Readouts(NamedTuple):
    values: Floats  # [...]
    resolution: Floats  # likewise
    coefficients: Floats  # [..., wrt]

    def blur(self, tolerance: float) -> Floats:
        """The error of each row of the coefficients, which have to be relative."""
        size = abs(self.coefficients).max(axis=-1, initial=0.0) + _SHARE_OF_VALUE * abs(self.values)
        is_lost = self.resolution > abs(self.values)
        return np.asarray(tolerance * size + self.resolution / np.where(is_lost, 1, _GLOBAL_ERROR))


def _tolerance(rtol: float) -> float:
    return max(_GLOBAL_ERROR * rtol, _LEAST_TOLERANCE)


def analyse(
    readouts: Readouts,
    weights: Floats,
    wrt: Labels,
    nominal: Floats,
    stats: Mapping[str, Any],
    origin: Origin,
) -> Identifiability:
    """The Fisher information is the sum over the readouts of (weight × gradient)²."""
    count, tolerance = len(wrt), _tolerance(stats["rtol"])
    fisher = allocate("Choose fewer parameters", rows=count, columns=count)
    kept = readouts.coefficients.any(axis=1)
    readouts, weights = Readouts(*(array[kept] for array in readouts)), weights[kept, None]
    sizes = _sizes(readouts, nominal)
    relative = readouts._replace(coefficients=readouts.coefficients * sizes)
    lengths, basis = _principal(relative.coefficients / relative.blur(tolerance)[:, None])
    seen = int(np.count_nonzero(lengths > np.sqrt(len(weights))))
    weighted = weights * relative.coefficients
    precisions, turn = _principal(weighted @ basis[:seen].T)
    directions = np.vstack([turn @ basis[:seen], basis[seen:]])
    leading = np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        errors = np.append(1 / precisions, np.full(count - seen, np.inf))
    rank = int(np.count_nonzero(errors < _LARGEST_ERROR))
    is_open = np.linalg.norm(directions[rank:], axis=0) > _margin(tolerance) * tolerance
    std = np.where(is_open, np.inf, np.linalg.norm(errors[:rank, None] * directions[:rank], axis=0))
    return Identifiability(
        wrt=wrt,
        nominal=nominal,
        sizes=sizes,
        fisher=np.matmul(weighted.T, weighted, out=fisher),
        rank=rank,
        directions=directions * np.sign(leading) + 0.0,
        errors=errors,
        std=np.where(nominal == 0, np.inf, std),
        absolute_std=std * sizes,
        stats=stats,
        origin=origin,
    )


def _margin(tolerance: float) -> float:
    """A loose run must not let much pass."""
    return float(np.clip(1e-3 / tolerance, 1, _MARGIN))


def _sizes(readouts: Readouts, nominal: Floats) -> Floats:
    """A parameter of value zero gets the change that moves the readouts as much as the others move them."""
    sizes, is_zero = abs(nominal), nominal == 0
    if is_zero.any():
        reach = abs(readouts.values) + abs(readouts.coefficients * sizes).max(axis=1, initial=0.0)
        slopes = abs(readouts.coefficients[:, is_zero])
        # Of the readouts that it moves most.
        typical = (slopes**2).T @ reach, (slopes**3).sum(axis=0)
        sizes[is_zero] = np.divide(
            *typical, out=np.ones(is_zero.sum()), where=(typical[0] > 0) & (typical[1] > 0)
        )
    return sizes


def _principal(matrix: Floats) -> tuple[Floats, Floats]:
    """The singular values, and a whole basis of right singular vectors, as rows."""
    if not matrix.size:
        return np.empty(0), np.eye(matrix.shape[1])
    _, values, basis = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
    return values, basis


def undetermined(
    i: Identifiability, readouts: Readouts, peaks: Floats, columns: Any = slice(None)
) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """Which readouts an open direction moves. Their coefficients are relative, by these `columns` of `i.wrt`.

    A weak direction may rest on a measurement of what is next to nothing. So it counts against the output's peak.
    """
    tolerance = _tolerance(i.stats["rtol"])
    with np.errstate(invalid="ignore"):
        along = abs(readouts.coefficients @ i.directions[i.rank :, columns].T)
        is_weak = np.isfinite(i.errors[i.rank :])
        unseen, weak = (along[..., kind].max(axis=-1, initial=0.0) for kind in (~is_weak, is_weak))
        allowed = _margin(tolerance) * readouts.blur(tolerance)
        return np.asarray((unseen > allowed) | (weak > allowed + _margin(tolerance) * tolerance * peaks))


def deviations(i: Identifiability, readouts: Readouts) -> Floats:
    """Of one output."""
    relative = readouts._replace(coefficients=readouts.coefficients * i.sizes)
    loadings = relative.coefficients @ i.directions[: i.rank].T * i.errors[: i.rank]
    is_open = undetermined(i, relative, np.fmax.reduce(abs(readouts.values)))
    return np.where(is_open, np.inf, np.linalg.norm(loadings, axis=-1))
