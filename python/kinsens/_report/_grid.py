"""The times of a report: the user's, and more where those miss much of an output, as they do a brief pulse."""

from __future__ import annotations

import numpy as np

from kinsens._base.labels import Floats
from kinsens._charts.influence import durations

# The shares of the run at which the outputs are probed. Most brief events come at its start.
_PROBES = np.append(np.linspace(0, 1, 2001)[1:-1], np.geomspace(1e-7, 1e-2, 101))
_MISSED = 0.05  # of an output's area, by the lines between the times
_MOST_ADDED = 200


def probes(times: Floats) -> Floats:
    """These times, and many between them."""
    return np.union1d(times, times[0] + _PROBES * (times[-1] - times[0]))


def refined(times: Floats, fine: Floats, values: Floats) -> tuple[list[int], list[int]]:
    """The positions among the `fine` times to keep, and the columns of values[fine, column] that those still miss."""
    shares = durations(fine)[:, None]
    areas = (shares * abs(values)).sum(axis=0)
    values = values / np.where(areas > 0, areas, 1.0)
    kept = set(np.searchsorted(fine, times).tolist())
    room = len(kept) + _MOST_ADDED
    while True:
        at = sorted(kept)
        gaps = abs(values - np.column_stack([np.interp(fine, fine[at], column[at]) for column in values.T]))
        missed = (shares * gaps).sum(axis=0)
        if missed.max() <= _MISSED or len(kept) == room:
            return at, np.flatnonzero(missed > _MISSED).tolist()
        # The worst time of the worst interval, as when a line is simplified.
        worst = gaps[:, missed.argmax()]
        interval = np.add.reduceat(shares[:, 0] * worst, at[:-1]).argmax()
        kept.add(at[interval] + int(worst[at[interval] : at[interval + 1]].argmax()))
