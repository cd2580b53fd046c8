"""The result of a reduction: the network, what it assumes, and how far it is off."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from kinsens._analyses.time_scales.reduced_model import _BesideTheFullModel
from kinsens._base.labels import Floats, Labels, abridged
from kinsens._errors import ArgumentError
from kinsens._network import Network
from kinsens._results.fields import array, axis, unsaved

_LISTED = 30


class Reduction(_BesideTheFullModel):
    """A reduced network with its `Trajectory`, beside that of the full one, from `kinsens.reduce`.

    Attributes
    ----------
    fast_reactions, fast_species : tuple of str
        The reactions that are held at equilibrium, and the species and variables that are held steady.
    assumptions : tuple of str
        The same in words, a sentence for each equation that is removed.
    rank, n_slow : int
        The number of differential equations of the full network, and of the reduced one.
    full_values : ndarray
        The outputs of the full network, as [time, output].
    layer : float
        The end of the initial layer, in which the full network settles and the reduced one has done so already.
    errors : ndarray
        The largest difference after that, over the output's peak, as [output].
    ratios : tuple of str
        Products such as "kon/koff". Their parameters now act only through them.
    unused : tuple of str
        The parameters that no longer act.
    wrt : tuple of str
        The parameters whose responses were compared.
    response_errors : ndarray
        The largest difference of p dy/dp after the layer, over the output's peak, as [output, wrt].

    Examples
    --------
    >>> net = ks.Network.from_reactions(
    ...     {"swap": ("A <-> B", "on*A - off*B"), "loss": ("B ->", "B")},
    ...     species={"A": 1.0, "B": 0.0},
    ...     parameters={"on": 3000.0, "off": 1000.0},
    ... )
    >>> r = ks.reduce(net, np.linspace(0, 4, 41))
    >>> print(r.fast_reactions, r.ratios, r.n_slow, r.rank)
    ('swap',) ('on/off',) 1 2
    """

    fast_reactions: Labels
    fast_species: Labels
    assumptions: Labels
    rank: int
    n_slow: int
    layer: float
    errors: Floats = array("output")
    ratios: Labels
    unused: Labels
    wrt: Labels = axis("wrt")
    response_errors: Floats = array("output", "wrt")
    _network: Network | None = unsaved()

    _tabulated: ClassVar[Labels] = ("values", "full_values")

    @property
    def network(self) -> Network:
        """The reduced network, with the values of the full one.

        Raises
        ------
        ArgumentError
            If the result is from a `.nc` file, which holds no model.

        Examples
        --------
        >>> net = ks.examples.pathway().with_values({"k2": 1e4})
        >>> ks.reduce(net, [1, 2]).network.to_sbml("reduced.xml")
        >>> ks.load("reduced.xml").reactions
        ('J0', 'J1', 'J2', 'steady_S2')
        """
        if self._network is None:
            raise ArgumentError(
                "A loaded reduction has no network. Keep that with reduction.network.to_sbml(path)."
            )
        return self._network

    @property
    def error(self) -> np.float64:
        """The largest of the `errors`, which is at most `max_error`.

        Examples
        --------
        >>> net = ks.examples.pathway().with_values({"k2": 1e4})
        >>> assert 0 < ks.reduce(net, [1, 2]).error < 0.001
        """
        return np.float64(self.errors.max(initial=0.0))

    def summary(self) -> str:
        """Says what was assumed, and what that does to the outputs and their responses.

        Returns
        -------
        str
            A few lines of text.

        Examples
        --------
        >>> net = ks.examples.pathway().with_values({"k2": 1e4})
        >>> print(ks.reduce(net, [1, 2]).summary().splitlines()[1])
        - S2 is steady: it is made as fast as it is used. It relaxes in 0.0001.
        """
        if not self.assumptions:
            return self._outcome()
        lines = [self._outcome(), *(f"- {text}" for text in self.assumptions[:_LISTED])]
        if len(self.assumptions) > _LISTED:
            lines.append(f"- ... and {len(self.assumptions) - _LISTED} more.")
        since = f"{self.layer:.2g} {self.origin.time_unit}".rstrip()
        worst = self.outputs[self.errors.argmax()]
        lines.append(
            f"From t = {since} on, the largest error is {100 * self.error:.2g}% of the peak of {worst}."
        )
        if not self.stats["complete"]:
            lines.append("The search ran out of trials. Reducing the new network again may remove more.")
        if self.ratios:
            lines.append(f"Some parameters now act only through {abridged(self.ratios, _LISTED)}.")
        if self.unused:
            lines.append(f"These no longer act: {abridged(self.unused, _LISTED)}.")
        if np.isfinite(self.response_errors).any():
            row, column = np.unravel_index(np.nanargmax(self.response_errors), self.response_errors.shape)
            lines.append(
                f"The responses differ most in that of {self.outputs[row]} to {self.wrt[column]}: by "
                f"{self.response_errors[row, column]:.2g}% of its peak for each 1% of the parameter."
            )
        return "\n".join(lines)

    def _outcome(self) -> str:
        if self.assumptions:
            return f"{self.n_slow} of {self.rank} differential equations are left."
        return (
            "Nothing can be reduced: no equilibrium or steady species was found that keeps the outputs within "
            f"{100 * self.stats['max_error']:g}% of their peaks."
        )

    def _summary(self) -> dict[str, str]:
        return {"outcome": self._outcome(), "error": f"{self.error:.3g}"} | super()._summary()
