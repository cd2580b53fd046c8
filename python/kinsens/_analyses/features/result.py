"""The features of some outputs, with their derivatives."""

from __future__ import annotations

import dataclasses
from typing import Literal, Self

import numpy as np

from kinsens._analyses.response.ranking import scale
from kinsens._base.labels import Floats, Labels, Names
from kinsens._charts.draw import Axes, heatmap, ranking
from kinsens._charts.labels import about, cause, coefficient_kind, names
from kinsens._charts.refusals import require_kind
from kinsens._charts.select import choose, heights, leading, most, share
from kinsens._errors import ArgumentError
from kinsens._model.activities import is_activity
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_SHOWN = 15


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
    >>> f = ks.features(ks.examples.pathway().with_values({"S1(0)": 0, "S2(0)": 0}), 5)
    >>> print(f.coefficients.shape, f["time_of_peak", "S2"])  # S2 rises throughout
    (6, 2, 4) 5.0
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
        >>> print(round(ks.features(net, 5, "S2", "S2(0)").scaled()["peak", "S2", "S2(0)"], 6))
        1.0
        """
        if self.is_scaled:
            return self
        coefficients = scale(self.coefficients, self.nominal, self.values, self.resolution)
        return dataclasses.replace(self, coefficients=coefficients, is_scaled=True)

    def plot(
        self,
        kind: Literal["ranking", "heatmap"] = "ranking",
        *,
        output: str | None = None,
        feature: str | None = None,
        wrt: Names | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws what the features of one output depend on. If the units differ, take `scaled()` first.

        Parameters
        ----------
        kind : {"ranking", "heatmap"}, optional
            Bars for one feature, the default, or a map of all. The map is always scaled, as their units differ.
        output : str, optional
            By default the one whose peak is furthest above its trough.
        feature : str, optional
            Only for a ranking. By default "peak".
        wrt : str or list of str, optional
            Names or glob patterns. By default the `top` with the largest coefficients.
        top : int, optional
            How many to draw. By default 15, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, `feature` is given for a map, or no value is defined.

        Examples
        --------
        >>> f = ks.features(ks.examples.oscillator(), 2, wrt="activity(*)").scaled()
        >>> f.plot(output="S2", feature="area").get_xlabel()
        'scaled control of the area of S2'
        """
        require_kind(kind, {"ranking": ("feature",), "heatmap": ()}, feature=feature)
        ranges = self.values[self.features.index("peak")] - self.values[self.features.index("trough")]
        [column] = (
            choose(self.outputs, None, ranges, 1, "outputs")
            if output is None
            else [self._position(output, self.outputs)]
        )
        origin, name, count = self.origin, self.outputs[column], most(top, wrt, _SHOWN)
        what = "control" if all(map(is_activity, self.wrt)) else "response"
        by = "control by reaction" if what == "control" else cause(what, self.wrt)
        if kind == "ranking":
            row = self._position(feature or "peak", self.features, "features")
            label = about(
                f"{coefficient_kind(what, self.is_scaled)} of the {_words(self.features[row])} of",
                origin,
                name,
            )
            return ranking(ax, origin, self.coefficients[row, column], self.wrt, label, count, wrt, by)
        table = self.scaled().coefficients[:, column]
        rows = np.flatnonzero(np.isfinite(table).any(axis=1))  # a feature of zero has no relative change
        sizes = heights(table)
        shown = leading(self.wrt, wrt, sizes, count, "wrt", origin.display_names)
        return heatmap(
            ax,
            [_words(self.features[row]) for row in rows],
            table[rows][:, shown],
            names(origin, [self.wrt[i] for i in shown]),
            xlabel=about("feature of", origin, name),
            ylabel=by,
            colorbar=coefficient_kind(what, True),
            note=share(shown, sizes),
        )


def _words(feature: str) -> str:
    return feature.replace("_", " ")
