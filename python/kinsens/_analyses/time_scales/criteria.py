"""What `ildm` and `simulate_reduced` share: the demands on a split, and the system that is split."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kinsens import _core
from kinsens._base.arguments import positive
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._engine.experiment import Experiment
from kinsens._errors import UnsupportedError
from kinsens._network import Network

# The algebra is dense: at this size one time takes about a minute.
_MAX_STATES = 2000
_DEFAULT_CRITERIA = {"relative_tolerance": 1e-3, "max_distance": 0.05, "min_gap": 2.0}
MAX_ERROR = 0.01
FAST_SHARE = 0.01  # of the run: the longest time scale that is fast


class Demands(NamedTuple):
    """On a split, as users give them."""

    tolerance: float | None = None
    relative_tolerance: float | None = None
    max_distance: float | None = None
    min_gap: float | None = None
    faster_than: float | None = None

    def checked(self, end: float = 0.0) -> dict[str, float]:
        """Every demand, with infinity, or a gap of 0, where there is none. By default, fast is short against `end`."""
        off = dict.fromkeys(self._fields, math.inf) | {"min_gap": 0.0}
        defaults = _DEFAULT_CRITERIA | {"faster_than": FAST_SHARE * end or math.inf}
        criteria = off | (defaults if self.tolerance is None else {})
        for name, value in self._asdict().items():
            if value is not None:
                is_off = np.isscalar(value) and value == off[name]
                criteria[name] = off[name] if is_off else positive(name, value)
        return criteria


def in_force(criteria: Mapping[str, float]) -> dict[str, float | None]:
    return {name: value if 0 < value < math.inf else None for name, value in criteria.items()}


def reduced_system(net: Network, experiment: Experiment) -> tuple[Labels, _core.Reduction]:
    """`net` has the values from t = 0 on, since a change may be one of a stoichiometry."""
    system = net._compiled.conservation.reduction(net._inputs, experiment.core)
    system = system.of_pools(net._compiled.model, net._inputs)
    independent = tuple(net._compiled.layout.states[row] for row in system.independent)
    if len(independent) > _MAX_STATES:
        raise UnsupportedError(
            f"The network has {len(independent):,} independent species, and time-scale separation takes at most "
            f"{_MAX_STATES:,}. Analyse a part of it."
        )
    return independent, system


def stoichiometry_of_states(net: Network) -> _core.SparseMatrix:
    """N, with an empty row for each state that is no reacting species."""
    matrix = net._compiled.conservation.stoichiometry(net._inputs)
    values, columns, starts = (array.tolist() for array in matrix.arrays)
    starts += starts[-1:] * (len(net._compiled.layout.states) + 1 - len(starts))
    return _core.SparseMatrix(matrix.columns, starts, columns, values)


def listed_times(times: Floats) -> str:
    return abridged([f"{time:.4g}" for time in times], 3)
