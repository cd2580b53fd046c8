"""The Fisher information, taken apart."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from kinsens._base.arguments import positive
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._charts.draw import COLORS, Axes, axes, heatmap, label_rows, legend
from kinsens._charts.labels import names
from kinsens._charts.refusals import require_kind
from kinsens._charts.select import choose, most, share
from kinsens._errors import ArgumentError
from kinsens._results.fields import array, axis
from kinsens._results.result import Result

_SHOWN = 40
# In choosing a set, a weaker direction counts as this share of the best, or the errors of that would decide.
_LEAST_WEIGHT = 1e-4


class Identifiability(Result):
    """What data determine of some parameters, to first order, from `kinsens.identifiability` or a `Problem`.

    Everything is by relative changes of the parameters, so no unit matters. `i["k1"]` is one relative error.

    Attributes
    ----------
    wrt : tuple of str
        The names of the parameters.
    nominal : ndarray
        Their values, as [wrt].
    sizes : ndarray
        What their changes are relative to, as [wrt]: the magnitude of the value, or for a zero a change that matters.
    fisher : ndarray
        The Fisher information by those relative changes, as [wrt, wrt].
    rank : int
        How many directions the data determine: those with an error below a million.
    directions : ndarray
        Orthonormal, as [direction, wrt]: those that are determined, the best first, and then the open ones.
    errors : ndarray
        The relative standard error along each, as [direction]. It is 1/√eigenvalue of `fisher`, or infinite where
        that is within the error of the run.
    std : ndarray
        Each parameter's relative standard error when all are estimated, as [wrt]. It is infinite for one that an open
        direction moves, or whose value is zero.
    absolute_std : ndarray
        The same in the parameters' own units, as [wrt].

    Examples
    --------
    >>> i = ks.identifiability(ks.examples.pathway(), [np.inf], outputs="S2", wrt="v0", relative_noise=0.1)
    >>> print(round(i["v0"], 6), i.absolute_std.round(6))  # S2 settles at v0 / 2
    0.1 [0.4]
    """

    wrt: Labels = axis("wrt")
    nominal: Floats = array("wrt")
    sizes: Floats = array("wrt")
    fisher: Floats = array("wrt", "wrt")
    rank: int
    directions: Floats = array("direction", "wrt")
    errors: Floats = array("direction")
    std: Floats = array("wrt")
    absolute_std: Floats = array("wrt")

    _tabulated: ClassVar[Labels] = ("nominal", "std", "absolute_std")

    def __getitem__(self, name: str) -> float:
        return float(self.std[self._position(name, self.wrt, "wrt")])

    @property
    def open_directions(self) -> Floats:
        """The relative changes that the data cannot see, as [direction, wrt].

        Examples
        --------
        >>> ks.examples.conversion_problem().identifiability().open_directions.shape
        (1, 4)
        """
        return self.directions[self.rank :]

    @property
    def undetermined(self) -> Labels:
        """The parameters that an open direction moves.

        Examples
        --------
        >>> ks.examples.conversion_problem().identifiability().undetermined
        ('k_in', 'gain')
        """
        return tuple(self.wrt[j] for j in np.flatnonzero(np.isinf(self.absolute_std)))

    def estimable(self, max_error: float | None = None) -> Labels:
        """A largest set of parameters that can be estimated together, if the others are fixed.

        Parameters
        ----------
        max_error : float, optional
            The largest relative error that any of them may then have. They are chosen one by one, so a larger set may
            exist. By default there is no limit, and the set has `rank` members.

        Returns
        -------
        tuple of str
            In the order in which they were chosen: each adds most to those before it.

        Raises
        ------
        ArgumentError
            If `max_error` is not positive.

        Examples
        --------
        >>> len(ks.examples.conversion_problem().identifiability().estimable())
        3
        """
        from scipy.linalg import qr

        limit = np.inf if max_error is None else positive("max_error", max_error)
        if not self.rank:
            return ()
        basis, precisions = self.directions[: self.rank], 1 / self.errors[: self.rank, None]
        weights = np.maximum(precisions, _LEAST_WEIGHT * precisions[0])
        order = qr(weights * basis, mode="r", pivoting=True)[1][: self.rank]
        if max_error is not None:
            # With R of the chosen columns, the variances of the first k are the row sums of squares of R⁻¹[:k, :k].
            inverse = np.linalg.inv(np.linalg.qr(precisions * basis[:, order], mode="r"))
            order = order[np.cumsum(inverse**2, axis=1).max(axis=0) <= limit**2]
        return tuple(self.wrt[j] for j in order)

    def plot(
        self,
        kind: Literal["spectrum", "errors", "open"] = "spectrum",
        *,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the spectrum of the information, the parameters' errors, or the open directions.

        Parameters
        ----------
        kind : {"spectrum", "errors", "open"}, optional
            "spectrum", the default, has the eigenvalue of each direction. "open" maps which parameters the open
            directions move together.
        top : int, optional
            For the other two kinds, how many parameters to draw. By default 40.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If `kind` is unknown, `top` does not apply, or no direction is open for "open".

        Examples
        --------
        >>> ks.examples.conversion_problem().identifiability().plot().get_title("left")
        '3 of 4 directions are determined'
        """
        require_kind(kind, {"spectrum": [], "errors": ["top"], "open": ["top"]}, top=top)
        if kind == "spectrum":
            return _spectrum(self, ax)
        return (_errors if kind == "errors" else _open)(self, most(top, None, _SHOWN), ax)

    def _summary(self) -> dict[str, str]:
        rows = super()._summary()
        return {key: rows[key] for key in ("model", "wrt") if key in rows} | {
            "rank": f"{self.rank} of {len(self.wrt)}, {np.count_nonzero(self.errors < 1)} with an error below 1",
            "std": rows["std"],
            "undetermined": abridged(self.undetermined),
        }


def _spectrum(i: Identifiability, ax: Axes | None) -> Axes:
    ax, places = axes(ax), np.arange(1, len(i.wrt) + 1)
    ax.set_yscale("log")
    ax.plot(
        places[: i.rank], i.errors[: i.rank] ** -2.0, "o", color=COLORS[0], markersize=4, label="determined"
    )
    ax.axhline(1, color="black", linewidth=0.8, ls="--", label="relative error of 1")
    if len(rest := places[i.rank :]):
        along_the_axis: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(rest, np.zeros(len(rest)), "v", color=COLORS[1], markersize=5, label="open", **along_the_axis)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="direction", ylabel="eigenvalue of the information", xlim=(0.5, len(places) + 0.5))
    ax.set_title(f"{i.rank:,} of {len(places):,} directions are determined", loc="left", fontsize="small")
    return legend(ax)


def _errors(i: Identifiability, top: int | None, ax: Axes | None) -> Axes:
    chosen = choose(i.wrt, None, -i.std, top, "parameters")
    labels, std = names(i.origin, [i.wrt[j] for j in chosen]), i.std[chosen]
    ax = axes(ax, labels)
    ax.set_xscale("log")
    ax.axvline(1, color="black", linewidth=0.8, ls="--")
    ax.plot(std[finite := np.isfinite(std)], np.flatnonzero(finite), "o", color=COLORS[0])
    for row in np.flatnonzero(~finite).tolist():
        word = (
            "undetermined"
            if np.isinf(i.absolute_std[chosen[row]])
            else f"0 ± {i.absolute_std[chosen[row]]:.2g}"
        )
        ax.text(0.02, row, word, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    return label_rows(ax, labels, "relative standard error", "", share(chosen, i.std))


def _open(i: Identifiability, top: int | None, ax: Axes | None) -> Axes:
    """The projection on the open directions, which does not depend on their basis."""
    if not i.undetermined:
        raise ArgumentError("There is nothing to plot: no direction is open.")
    parts = np.linalg.norm(i.open_directions, axis=0)
    chosen = sorted(choose(i.wrt, i.undetermined, parts, top, "parameters"))
    labels, basis = names(i.origin, [i.wrt[j] for j in chosen]), i.open_directions[:, chosen]
    note = share(range(len(chosen)), np.ones(len(i.undetermined)))
    return heatmap(
        ax,
        labels,
        basis.T @ basis,
        labels,
        xlabel="",
        ylabel="",
        colorbar="projection on the open directions",
        note=note,
    )
