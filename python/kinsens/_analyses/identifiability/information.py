"""From the derivatives of some readouts to the directions that they determine.

Each parameter is measured against its own size, so no unit matters. A direction is open if it moves no readout by more
than the error of that readout's derivatives. The noise has no say in that: it gives the others their precision.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kinsens._analyses.identifiability.result import Identifiability
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats, Labels
from kinsens._engine.options import RTOL
from kinsens._model.origin import Origin

TIGHT_RTOL = 1e-10

_GLOBAL_ERROR = 1e3  # of a derivative over rtol; likewise a resolution over its error
_SHARE_OF_VALUE = 1e-2  # below this, a relative derivative has only an absolute accuracy
_MARGIN = 100  # of what counts as a part along an open direction, over what counts as determined
_LEAST_TOLERANCE = 1e-9


class Readouts(NamedTuple):
    values: Floats  # [...]
    resolution: Floats  # likewise
    coefficients: Floats  # [..., wrt]

    def blur(self, relative: Floats, tolerance: float) -> Floats:
        """The error of each row of the relative derivatives."""
        size = abs(relative).max(axis=-1, initial=0.0) + _SHARE_OF_VALUE * abs(self.values)
        return np.asarray(tolerance * size + self.resolution / _GLOBAL_ERROR)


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
    relative = readouts.coefficients * sizes
    resolved = relative / readouts.blur(relative, tolerance)[:, None]
    lengths, basis = _principal(resolved)
    rank = int(np.count_nonzero(lengths > np.sqrt(len(resolved))))
    weighted = weights * relative
    precisions, turn = _principal(weighted @ basis[:rank].T)
    directions = np.vstack([turn @ basis[:rank], basis[rank:]])
    leading = np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        errors = np.append(1 / precisions, np.full(count - rank, np.inf))
        is_open = np.linalg.norm(directions[rank:], axis=0) > _open_share(tolerance)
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


def _open_share(tolerance: float) -> float:
    return min(_MARGIN * tolerance, max(tolerance, 1e-3))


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
    i: Identifiability, readouts: Readouts, rtol: float = RTOL, columns: Any = slice(None)
) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """Which readouts an open direction moves. Their coefficients are relative, by these `columns` of `i.wrt`."""
    relative = readouts.coefficients
    tolerance = max(_open_share(_tolerance(i.stats["rtol"])), min(_tolerance(rtol), 1e-3))
    with np.errstate(invalid="ignore"):
        along = abs(relative @ i.directions[i.rank :, columns].T).max(axis=-1, initial=0.0)
        return np.asarray(along > readouts.blur(relative, tolerance))


def deviations(i: Identifiability, readouts: Readouts) -> Floats:
    relative = readouts._replace(coefficients=readouts.coefficients * i.sizes)
    loadings = relative.coefficients @ i.directions[: i.rank].T * i.errors[: i.rank]
    return np.where(undetermined(i, relative), np.inf, np.linalg.norm(loadings, axis=-1))
