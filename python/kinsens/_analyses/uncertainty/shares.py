"""Each parameter's part of the variance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kinsens._base.arguments import ends_at_rest, finite_part
from kinsens._base.labels import Floats, Labels
from kinsens._charts import infinity
from kinsens._charts.draw import COLORS, Axes, axes, bars, legend
from kinsens._charts.influence import mean_sizes, spans
from kinsens._charts.labels import about, at_time, names, time_label
from kinsens._charts.refusals import require_values
from kinsens._charts.select import choose, leading, peaks
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_CAUSE = "due to"


class VarianceShares(Result):
    """Each parameter's part of the variance, from `Uncertainty.shares`. `r["S2", "k1"]` is one series.

    Attributes
    ----------
    times : ndarray
        The computed times, as [time].
    outputs : tuple of str
        The names of the outputs.
    wrt : tuple of str
        The names of the uncertain parameters.
    shares : ndarray
        As [time, output, wrt]. They sum to 1 over `wrt`, or are NaN where the variance is zero. A parameter that
        offsets a correlated one can have a negative share.

    Examples
    --------
    >>> r = ks.propagate(ks.examples.pathway(), [50], cv=0.01).shares()  # S2 settles at v0 / k2
    >>> print(r["S2", "v0"].round(6), r["S2", "k2"].round(6))
    [0.5] [0.5]
    """

    times: Floats = axis("time")
    outputs: Labels = axis("output")
    wrt: Labels = axis("wrt")
    shares: Floats = array("time", "output", "wrt")

    _tabulated = ("shares",)

    def __getitem__(self, key: tuple[str, str]) -> Floats:
        return self.shares[:, *self._positions(key, self.outputs, self.wrt)]

    def plot(self, *, output: str | None = None, top: int = 7, ax: Axes | None = None) -> Axes:
        """Stacks the shares of one output over time, with negative ones below zero. A single time gets bars.

        Parameters
        ----------
        output : str, optional
            By default the first that is uncertain.
        top : int, optional
            How many parameters get a layer of their own. The rest share one.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If `output` is not among the outputs, or has no variance.

        Examples
        --------
        >>> r = ks.propagate(ks.examples.pathway(), np.linspace(0, 2, 21), cv=0.01)
        >>> r.shares().plot(output="S2").get_ylabel()
        'share of the variance of S2'
        """
        uncertain = np.sign(peaks(self.shares).max(axis=1))
        row = (
            choose(self.outputs, None, uncertain, 1, "outputs")[0]
            if output is None
            else self._position(output, self.outputs)
        )
        series = self.shares[:, row]
        require_values(
            series, "Choose another output.", f"the variance of {self.outputs[row]!r} is zero or undefined"
        )
        shown = leading(self.wrt, None, mean_sizes(self.times, series), top, "wrt")
        layers: list[Floats] = list(series[:, shown].T)
        labels = names(self.origin, [self.wrt[j] for j in shown])
        colors = [COLORS[i % (len(COLORS) - 1)] for i in range(len(shown))]
        if len(shown) < len(self.wrt):
            layers.append(np.delete(series, shown, axis=1).sum(axis=1))
            labels.append(f"{len(self.wrt) - len(shown)} more")
            colors.append(COLORS[-1])
        quantity, stacked = (
            about("share of the variance of", self.origin, self.outputs[row]),
            np.array(layers),
        )
        if not spans(self.times):  # layers would have no width
            xlabel = f"{quantity}\n{at_time(self.origin, self.times[-1])}"
            return bars(ax, stacked[:, -1], labels, xlabel=xlabel, ylabel=_CAUSE)
        ax, run = axes(ax, labels), finite_part(self.times)
        _stack(ax, self.times[run], stacked[:, run], colors, labels)
        if ends_at_rest(self.times):
            _stack(infinity.strip(ax), np.array([-1.0, 1.0]), stacked[:, [-1, -1]], colors)
        ax.set(xlabel=time_label(self.origin), ylabel=quantity)
        return legend(ax, _CAUSE)


def _stack(ax: Axes, x: Floats, layers: Floats, colors: list[str], labels: Sequence[str] = ()) -> None:
    ax.stackplot(x, np.maximum(layers, 0), labels=labels, colors=colors, linewidth=0)
    if (layers < 0).any():
        ax.stackplot(x, np.minimum(layers, 0), colors=colors, linewidth=0)
        ax.axhline(0, color="black", linewidth=0.8)
    ax.margins(0)
