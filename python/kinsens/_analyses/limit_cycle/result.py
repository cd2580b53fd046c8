"""A limit cycle and its sensitivities."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from kinsens._analyses.limit_cycle.search import Search
from kinsens._analyses.response.result import PLOTS, Response, Trajectory, scale
from kinsens._base.labels import Floats, Labels, Names
from kinsens._base.terms import term
from kinsens._charts.draw import Axes, ranking, state_curves
from kinsens._charts.labels import about, cause, coefficient_kind
from kinsens._charts.refusals import require_kind
from kinsens._charts.select import choose, most
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._errors import ArgumentError
from kinsens._network import Network
from kinsens._results.fields import array, axis, unsaved

Complexes: TypeAlias = np.ndarray[Any, np.dtype[np.complex128]]

# With how many series they show.
_OWN_KINDS = {"orbit": 8, "period": 15, "amplitude": 15, "peak_phase": 15, "phase_response": 8}
# The arguments that each kind of plot reads.
_PLOTS = {
    "orbit": ("output",),
    "period": ("wrt",),
    "amplitude": ("output", "wrt"),
    "peak_phase": ("output", "wrt"),
    "phase_response": ("output", "wrt"),
} | PLOTS


class LimitCycle(Response):
    """A stable periodic orbit over one period, and its derivatives, from `kinsens.limit_cycle`.

    It is a `Response`, whose `values` are the orbit and whose `coefficients` are its response at a fixed share of the
    period, which stays bounded. Every sensitivity is unscaled unless `is_scaled`.

    Attributes
    ----------
    period : float
        The period T.
    period_sensitivity : ndarray
        Its derivatives, as [wrt].
    floquet_multipliers : ndarray
        The complex factors by which small displacements change in one period, as [mode], the largest first. For a free
        cycle that is 1.
    minimum, maximum, amplitude : ndarray
        The extremes and their difference, as [output].
    minimum_sensitivity, maximum_sensitivity, amplitude_sensitivity : ndarray
        Their derivatives, as [output, wrt].
    fourier : ndarray
        As [harmonic, output], from the mean on. An output is the real part of the sum of
        `fourier[n] * exp(2j * pi * n * t / period)`.
    fourier_sensitivity : ndarray
        Its derivatives, as [harmonic, output, wrt].
    peak_phase : ndarray or None
        The time of each output's maximum as a share of the period, from 0 to 1, as [output]. NaN if it is flat.
    peak_phase_sensitivity : ndarray or None
        Its derivatives, as [output, wrt].
    independent : tuple of str
        The independent species, and then the variables of rate rules, but for those that nothing reads.
    phase_response : ndarray or None
        The time gained for each unit added to a state, as [time, independent]. None for a forced cycle.
    parameter_phase_response : ndarray or None
        The time gained by a brief rise of a parameter, for each unit of its size times its length, as [time, wrt].
        None for a forced cycle.
    reference : str or None
        The state that rises through its mean at time 0. None for a forced cycle, which keeps the model's clock.

    Examples
    --------
    >>> cycle = ks.limit_cycle(ks.examples.oscillator(), [])
    >>> assert np.allclose(cycle.values[0], cycle.values[-1]) and cycle.times[-1] == cycle.period
    """

    period: float
    period_sensitivity: Floats = array("wrt")
    floquet_multipliers: Complexes = array("mode")
    minimum: Floats = array("output")
    maximum: Floats = array("output")
    amplitude: Floats = array("output")
    minimum_sensitivity: Floats = array("output", "wrt")
    maximum_sensitivity: Floats = array("output", "wrt")
    amplitude_sensitivity: Floats = array("output", "wrt")
    fourier: Complexes = array("harmonic", "output")
    fourier_sensitivity: Complexes = array("harmonic", "output", "wrt")
    independent: Labels = axis("independent")
    phase_response: Floats | None = array("time", "independent")
    reference: str | None
    peak_phase: Floats | None = array("output", default=None)
    peak_phase_sensitivity: Floats | None = array("output", "wrt", default=None)
    parameter_phase_response: Floats | None = array("time", "wrt", default=None)
    _network: Network | None = unsaved()
    _request: dict[str, Any] | None = unsaved()  # the arguments of `limit_cycle`, but for `wrt` and `outputs`

    _tabulated: ClassVar[Labels] = (
        "period",
        "period_sensitivity",
        "floquet_multipliers",
        "amplitude",
        "amplitude_sensitivity",
    )

    def control(
        self,
        *,
        perturbation: Perturbation = "relative",
        reactions: Names | None = None,
        outputs: Names | None = None,
    ) -> LimitCycle:
        """Repeats the analysis with reactions in place of parameters.

        Parameters
        ----------
        outputs : str or list of str, optional
            Ids, glob patterns or formulas, as in `kinsens.simulate`. By default those of this result.

        Returns
        -------
        LimitCycle
            With the reactions as `wrt`, unscaled. Its `scaled()` multiplies additive control by each mean rate.

        Raises
        ------
        ArgumentError
            If a name is unknown, or the result is from a file and has no model.
        UnsupportedError
            If an output has a kink or a jump.

        Examples
        --------
        Speeding up all reactions alike only shortens the period.

        >>> c = ks.limit_cycle(ks.examples.oscillator(), []).control()
        >>> assert np.isclose(c.scaled().period_sensitivity.sum(), -1)
        """
        if self._network is None or self._request is None:
            raise ArgumentError("A loaded cycle has no network. Compute it with kinsens.limit_cycle.")
        variant, directions = perturbed(self._network, perturbation, reactions)
        search = Search(variant, **self._request)
        fields = search.fields(self.outputs if outputs is None else outputs, directions)
        if perturbation == "additive":
            fields["nominal"] = search.means(directions.labels)
        fields["kind"] = f"{perturbation} control"
        return LimitCycle(**fields, origin=self.origin, _network=self._network, _request=self._request)

    def scaled(self) -> Self:
        """Every sensitivity as relative change per relative change.

        Those of phases are per relative change, and the phase response of the states stays as it is.
        Of a scaled Fourier sensitivity, the real part is that of the harmonic's size, and the imaginary part the change
        of its phase in radians.

        Returns
        -------
        LimitCycle
            With the same shapes, and NaN where a quantity is not resolved. One that is already scaled is returned
            as it is.

        Examples
        --------
        >>> cycle = ks.limit_cycle(ks.examples.oscillator(), "v0")  # v0 = 8
        >>> assert np.allclose(cycle.scaled().period_sensitivity, cycle.period_sensitivity * 8 / cycle.period)
        """
        if self.is_scaled:
            return self
        resolution = np.zeros(self.values.shape) if self.resolution is None else self.resolution
        limits = dict.fromkeys(("amplitude", "fourier"), resolution.max(axis=0)) | {
            name: np.take_along_axis(resolution, find(self.values, axis=0)[None], axis=0)[0]
            for name, find in (("minimum", np.argmin), ("maximum", np.argmax))
        }
        scaled: dict[str, Any] = {
            f"{name}_sensitivity": scale(
                getattr(self, f"{name}_sensitivity"), self.nominal, getattr(self, name), limit
            )
            for name, limit in limits.items()
        }
        scaled["period_sensitivity"] = self.period_sensitivity * self.nominal / self.period
        for name in ("peak_phase_sensitivity", "parameter_phase_response"):
            if (unscaled := getattr(self, name)) is not None:
                scaled[name] = unscaled * self.nominal
        return dataclasses.replace(super().scaled(), **scaled)

    def plot(
        self,
        kind: Literal[
            "orbit", "period", "amplitude", "peak_phase", "phase_response", "curves", "heatmap", "ranking"
        ] = "orbit",
        *,
        output: str | None = None,
        wrt: str | Sequence[str] | None = None,
        time: float | None = None,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws the orbit, the phase response, a ranking of sensitivities, or the bounded responses.

        Parameters
        ----------
        kind : str, optional
            "orbit", the default, or "phase_response" over time; a ranking for the "period" or an output's "amplitude"
            or "peak_phase"; or "curves", "heatmap" or "ranking" for the bounded responses, as in `Response.plot`.
        output : str, optional
            An output, or for the phase response a state. By default the orbit and the phase response show the `top`,
            "amplitude" and "peak_phase" take the largest swing, and a bounded response the first output that responds.
        wrt : str or list of str, optional
            Names or glob patterns. By default the `top` with the largest sensitivities. With these, the phase
            response is that to parameters.
        time : float, optional
            Only for "ranking", which is then at the nearest computed time, and by default over the period.
        top : int, optional
            How many to draw. By default 8 curves, 25 rows or 15 bars, or all that are named.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ArgumentError
            If a name or `kind` is unknown, an argument does not apply to the kind, or there is nothing of that kind,
            such as the phase response of a forced cycle.

        Examples
        --------
        >>> ks.limit_cycle(ks.examples.oscillator()).scaled().plot("period").get_xlabel()
        'scaled response of the period'
        """
        require_kind(kind, _PLOTS, output=output, wrt=wrt, time=time)
        if kind == "curves" or kind == "heatmap" or kind == "ranking":
            return super().plot(kind, output=output, wrt=wrt, time=time, top=top, ax=ax)
        top = most(
            top, wrt if kind in ("period", "amplitude", "peak_phase") else wrt or output, _OWN_KINDS[kind]
        )
        if kind == "orbit":
            orbit = Trajectory(times=self.times, outputs=self.outputs, values=self.values, origin=self.origin)
            return orbit.plot(outputs=output, top=top, ax=ax)
        if kind == "phase_response":
            return self._plot_phase_response(output, wrt, top, ax)
        quantity = f"{coefficient_kind(self.kind, self.is_scaled)} of the {kind.replace('_', ' ')}"
        by = cause(self.kind, self.wrt)
        if kind == "period":
            return ranking(ax, self.origin, self.period_sensitivity, self.wrt, quantity, top, wrt, by)
        slopes = getattr(self, f"{kind}_sensitivity")
        if slopes is None:
            raise ArgumentError(
                f"This result has no phases of peaks. Compute it again with {term('kinsens.limit_cycle')}."
            )
        sizes = np.where(np.isfinite(slopes).any(axis=1), self.amplitude, np.nan)
        row = (
            choose(self.outputs, None, sizes, 1, "outputs")[0]
            if output is None
            else self._position(output, self.outputs)
        )
        label = about(f"{quantity} of", self.origin, self.outputs[row])
        return ranking(ax, self.origin, slopes[row], self.wrt, label, top, wrt, by)

    def _plot_phase_response(
        self, state: str | None, wrt: str | Sequence[str] | None, top: int | None, ax: Axes | None
    ) -> Axes:
        if self.phase_response is None:
            raise ArgumentError("A forced cycle has no phase response: the forcing sets its phase.")
        if wrt is not None:
            if state is not None or self.parameter_phase_response is None:
                raise ArgumentError(
                    f"The phase response is either to a state, {term('output')}, or to parameters, {term('wrt')}, "
                    "for which an older result has to be computed again."
                )
            label = f"time gained per {'relative' if self.is_scaled else 'unit'} rise and unit of time"
            return state_curves(
                ax, self.origin, self.times, self.parameter_phase_response, self.wrt, label, top, wrt, "wrt"
            )
        series, label = self.phase_response, "time gained per unit added"
        return state_curves(ax, self.origin, self.times, series, self.independent, label, top, state)
