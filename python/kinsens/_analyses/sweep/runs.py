"""The arrays of a sweep, and how they are indexed."""

from __future__ import annotations

from typing import Any

import numpy as np

from kinsens._analyses.sweep.job import DONE, FAILED, Kind
from kinsens._base.labels import Floats, Labels
from kinsens._compiler.features import FEATURES, Feature
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis, unsaved
from kinsens._results.result import Result


class _Runs(Result):
    """What the plots and rankings of a `Sweep` read. Its docstring describes the fields."""

    times: Floats = axis("time")
    outputs: Labels = axis("output")
    swept: Labels = axis("swept")
    samples: Floats = array("sample", "swept")
    labels: Labels | None = array("sample", default=None)  # of the rows of a file that has them
    status: np.ndarray[Any, np.dtype[np.int8]] = array("sample")
    messages: Labels = array("sample")
    values: Floats = array("sample", "time", "output")
    resolution: Floats | None = array("sample", "time", "output", default=None)  # beside coefficients
    wrt: Labels | None = axis("wrt", default=None)
    coefficients: Floats | None = array("sample", "time", "output", "wrt", default=None)
    nominal: Floats | None = array("sample", "wrt", default=None)
    rates: Floats | None = array("sample", "time", "wrt", default=None)  # in its place, for additive control
    kind: Kind = "simulation"
    is_scaled: bool = False
    store: str | None = unsaved()

    @property
    def ok(self) -> np.ndarray[Any, np.dtype[np.bool]]:
        """Whether each sample is done, as [sample].

        Examples
        --------
        >>> print(ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).ok)
        [ True  True]
        """
        return np.asarray(self.status == DONE)

    @property
    def failures(self) -> dict[int, str]:
        """The message of each sample that failed, by its number.

        Examples
        --------
        >>> ks.sweep(ks.examples.pathway(), [1], {"v0": [2, 4]}).failures
        {}
        """
        return {int(row): self.messages[row] for row in np.flatnonzero(self.status == FAILED)}

    def __getitem__(self, key: str | tuple[str, ...]) -> Floats:
        if isinstance(key, tuple) and len(key) > 1 and key[0] in FEATURES and key[0] not in self.outputs:
            feature = Feature(*key[:2]).name
            return self[(feature, *key[2:]) if len(key) > 2 else feature]
        if not isinstance(key, tuple):
            return self.values[:, :, self._position(key, self.outputs)]
        output, wrt = self._positions(key, self.outputs, self.wrt or ())
        return self._coefficients()[:, :, output, wrt]

    def _coefficients(self) -> Floats:
        if self.coefficients is None:
            raise ArgumentError(
                "A sweep of simulations has no coefficients. Use analysis='response' or 'control'."
            )
        return self.coefficients
