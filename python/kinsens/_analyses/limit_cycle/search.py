"""Checks what is asked of a cycle, and has the core find and analyse it."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from kinsens import _core
from kinsens._analyses.response.secular_growth import MAX_CYCLE_STATES
from kinsens._base.arguments import allocate, count, positive
from kinsens._base.labels import Floats, Labels, Names, chosen
from kinsens._base.terms import term
from kinsens._engine.directions import NO_COLUMNS, Directions
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._engine.run import warn_of_ties
from kinsens._errors import ArgumentError, IntegrationError, UnsupportedError
from kinsens._network import Network

_LOOSEST_RTOL = 1e-6
_MAX_POINTS = 100_000
_MAX_HARMONICS = 1000


class Search:
    """Takes the arguments of `limit_cycle`."""

    def __init__(
        self,
        net: Network,
        period: float | str | None,
        reference: str | None,
        points: int,
        harmonics: int,
        **options: Any,
    ) -> None:
        self._net, self._reference, self._options = net, reference, Options(**options).checked()
        self._period = (
            period if period is None or isinstance(period, str) else repr(positive("period", period))
        )
        self._points = count("points", points, 2, _MAX_POINTS)
        self._harmonics = count("harmonics", harmonics, 1, _MAX_HARMONICS)
        if self._options.rtol > _LOOSEST_RTOL:
            raise ArgumentError(
                f"{term('rtol')} must be {_LOOSEST_RTOL:g} or less, to tell a cycle from a slow spiral."
            )
        long_run = net._compiled.long_run
        if period is not None and not long_run.reads_time:
            raise ArgumentError(
                f"{term('period')} is that of a forcing, but no rate or trigger depends on time. Leave it out."
            )
        if reference is not None and (period is not None or not isinstance(reference, str)):
            raise ArgumentError(f"{term('reference')} names one state of a cycle that is not forced.")
        states = len(long_run.reduction(net._inputs).independent)
        if states > MAX_CYCLE_STATES:
            raise UnsupportedError(
                f"A limit cycle takes up to {MAX_CYCLE_STATES:,} independent states, not {states:,}."
            )
        if states < (1 if long_run.reads_time or long_run.has_events else 2):
            raise UnsupportedError(
                f"The network has too few independent states for a cycle. Use {term('kinsens.steady_state')}."
            )

    def fields(self, outputs: Names | None, directions: Directions) -> dict[str, Any]:
        """Those of a `LimitCycle` that the core gives."""
        smooth = self._smooth_outputs(outputs, bool(directions.labels))
        return self._analyse(smooth, directions, self._points, self._harmonics, outputs is not None)

    def means(self, outputs: Labels) -> Floats:
        """Over one period."""
        return np.asarray(self._analyse(outputs, NO_COLUMNS, 2, 0, True)["fourier"][0].real)

    def _smooth_outputs(self, outputs: Names | None, with_columns: bool) -> Labels:
        """A jump that moves adds to a Fourier coefficient what no value at a fixed phase shows."""
        compiled = self._net._compiled
        names = compiled.output_names(outputs)
        if not with_columns and outputs is not None:
            return names
        rough = [name for name in names if not compiled.output_reads(name).is_smooth]
        if rough and outputs is not None:
            raise UnsupportedError(
                f"The output {rough[0]!r} has a kink or a jump, which its sensitivities on a cycle cannot follow. "
                "Leave it out."
            )
        return tuple(name for name in names if name not in rough)

    def _forcing(self) -> _core.Outputs | None:
        if self._period is None:
            return None
        compiled, inputs = self._net._compiled, self._net._inputs
        formula = compiled.parse(self._period, "the period")
        if (reads := compiled.reads(formula)).time or reads.states:
            raise ArgumentError(
                f"{term('period')} must be a number or a formula of parameters, not {self._period!r}."
            )
        forcing = compiled.compile([formula], (self._period,), inputs).core
        positive("period", float(forcing.at(0.0, *compiled.model.initial_point(inputs))[0]))
        return forcing

    def _analyse(
        self, outputs: Labels, directions: Directions, points: int, harmonics: int, are_named: bool
    ) -> dict[str, Any]:
        experiment = Experiment(self._net, [math.inf], outputs, directions, to_rest=True)
        states, reference = self._net._compiled.layout.states, self._reference
        marker = -1 if reference is None else states.index(chosen(reference, "changing states", states)[0])
        arrays = _empty_arrays(points, harmonics, len(outputs), len(experiment.wrt), len(states))
        try:
            with experiment.explaining():
                period, multipliers, marker, independent, repeats, stats = _core.limit_cycle(
                    experiment.core, self._forcing(), marker, self._options.settings(), arrays
                )
        except IntegrationError as error:
            if error.cause != "endless forcing":
                raise
            raise ArgumentError(
                f"{error} Give the period with which that repeats, as in {term('period=24')}."
            ) from None
        if are_named and not all(repeats):
            raise UnsupportedError(
                f"The output {outputs[repeats.index(False)]!r} does not repeat with the cycle: it reads the time, a "
                "count of events, or a state that piles up. Leave it out."
            )
        _tidy(arrays, repeats, [*stats.get("ties", ()), *stats.get("unsettled", ())])
        stats = experiment.labelled(stats)
        warn_of_ties(stats)
        is_free = self._period is None
        return arrays | {
            "times": np.linspace(0, period, points),
            "outputs": tuple(itertools.compress(outputs, repeats)),
            "wrt": experiment.wrt,
            "nominal": experiment.core.nominal(),
            "period": period,
            "floquet_multipliers": multipliers,
            "independent": tuple(states[index] for index in independent),
            "phase_response": arrays["phase_response"][:, independent] if is_free else None,
            "parameter_phase_response": arrays["parameter_phase_response"] if is_free else None,
            "reference": states[marker] if is_free else None,
            "stats": stats,
        }


# The dimensions of the core's arrays.
_SHAPES = {
    "coefficients": ("points", "outputs", "columns"),
    "values": ("points", "outputs"),
    "resolution": ("points", "outputs"),
    "period_sensitivity": ("columns",),
    "extremes": ("ends", "outputs"),
    "extreme_sensitivity": ("ends", "outputs", "columns"),
    "fourier": ("harmonics", "outputs", "parts"),
    "fourier_sensitivity": ("harmonics", "outputs", "columns", "parts"),
    "peak_phase": ("outputs",),
    "peak_phase_sensitivity": ("outputs", "columns"),
    "phase_response": ("points", "states"),
    "parameter_phase_response": ("points", "columns"),
}


def _empty_arrays(points: int, harmonics: int, outputs: int, columns: int, states: int) -> dict[str, Any]:
    sizes = {
        "points": points,
        "harmonics": harmonics + 1,
        "outputs": outputs,
        "columns": columns,
        "states": states,
    }
    sizes |= {"ends": 2, "parts": 2}
    arrays = {name: allocate(**{key: sizes[key] for key in shape}) for name, shape in _SHAPES.items()}
    return {
        name: array.view(complex)[..., 0] if "parts" in _SHAPES[name] else array
        for name, array in arrays.items()
    }


def _tidy(arrays: dict[str, Any], repeats: list[bool], lacking: list[int]) -> None:
    """Keeps the outputs that repeat, blanks what does not exist, and gives the extremes their own names."""
    for name, shape in _SHAPES.items():
        if "columns" in shape:
            arrays[name][..., lacking] = np.nan
        if "outputs" in shape and not all(repeats):
            arrays[name] = np.compress(repeats, arrays[name], axis=shape.index("outputs"))
    for suffix, name in (("", "extremes"), ("_sensitivity", "extreme_sensitivity")):
        low, high = arrays.pop(name)
        arrays |= {f"minimum{suffix}": low, f"maximum{suffix}": high, f"amplitude{suffix}": high - low}
    is_flat = arrays["amplitude"] <= arrays["resolution"].max(axis=0)
    arrays["peak_phase"][is_flat] = arrays["peak_phase_sensitivity"][is_flat] = np.nan
