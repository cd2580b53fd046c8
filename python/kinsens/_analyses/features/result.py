"""The features of some outputs, with their derivatives."""

from __future__ import annotations

import dataclasses
from typing import ClassVar, Literal, Self

import numpy as np

from kinsens._analyses.response.result import scale
from kinsens._base.arguments import one_of
from kinsens._base.labels import Floats, Labels, Names
from kinsens._charts.draw import Axes, heatmap, ranking
from kinsens._charts.labels import about, coefficient_kind, names
from kinsens._charts.select import heights, leading, share
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis
from kinsens._results.result import Result


class Features(Result):
    """The peak, the trough, their times, the area and the width of each output, from `kinsens.features`.

    `f["peak", "S2"]` is one feature, and `f["peak", "S2", "k1"]` its derivative.

    Attributes
    ----------
    end : float
        The features are those of the run from 0 to this time.
    features : tuple of str
        "peak", "time_of_peak", "trough", "time_of_trough", "area" and "width".
    outputs : tuple of str
        The names of the outputs.
    wrt : tuple of str
        The names of what was perturbed.
    values : ndarray
        The features, as [feature, output].
    resolution : ndarray
        The size up to which a value is short of three digits, as [feature, output].
    coefficients : ndarray
        The derivatives, as [feature, output, wrt]. They are unscaled unless `is_scaled`.
    nominal : ndarray
        The size of what was perturbed, as [wrt].
    is_scaled : bool
        Whether this result came from `scaled`.

    Examples
    --------
    >>> f = ks.features(ks.examples.pathway(), 5)  # S2 stays at 2
    >>> print(f.coefficients.shape, round(f["area", "S2"], 6))
    (6, 2, 4) 10.0
    """

    end: float
    features: Labels = axis("feature")
    outputs: Labels = axis("output")
    wrt: Labels = axis("wrt")
    values: Floats = array("feature", "output")
    resolution: Floats = array("feature", "output")
    coefficients: Floats = array("feature", "output", "wrt")
    nominal: Floats = array("wrt")
    is_scaled: bool = False

    @property
    def _tabulated(self) -> Labels:  # type: ignore[override]
        return ("values", "coefficients", "nominal") if self.wrt else ("values",)

    def __getitem__(self, key: tuple[str, str] | tuple[str, str, str]) -> float:
        if not isinstance(key, tuple) or len(key) not in (2, 3):
            raise ArgumentError(f"Write f[FEATURE, OUTPUT] or f[FEATURE, OUTPUT, WRT], not f[{key!r}].")
        axes = zip(key, (self.features, self.outputs, self.wrt), ("features", "outputs", "wrt"), strict=False)
        place = tuple(self._position(*each) for each in axes)
        return float((self.values if len(key) == 2 else self.coefficients)[place])

    def scaled(self) -> Self:
        """The coefficients times `nominal / values`: relative change per relative change.

        Returns
        -------
        Features
            Its `coefficients`, as [feature, output, wrt], are NaN where the feature is not above its `resolution`,
            as for a time of 0. A result that is already scaled is returned as it is.

        Examples
        --------
        >>> net = ks.examples.pathway().with_values({"S2(0)": 8})
        >>> print(round(ks.features(net, 5, wrt="S2(0)").scaled()["peak", "S2", "S2(0)"], 6))
        1.0
        """
        if self.is_scaled:
            return self
        coefficients = scale(self.coefficients, self.nominal, self.values, self.resolution)
        return dataclasses.replace(self, coefficients=coefficients, is_scaled=True)
