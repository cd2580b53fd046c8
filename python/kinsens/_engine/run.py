"""One run of the integrator along an experiment, forward or by the adjoint."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kinsens import _core
from kinsens._base.arguments import allocate, ends_at_rest, one_of
from kinsens._base.labels import Floats, abridged
from kinsens._base.tabular import real_numbers
from kinsens._base.terms import term
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._errors import ArgumentError, IntegrationError, UnsupportedError, warn

_Result = TypeVar("_Result")
Method: TypeAlias = Literal["auto", "forward", "adjoint"]

# The adjoint costs about as much as this many forward columns, and so many more for each readout.
COLUMNS_FOR_THE_ADJOINT = 60
COLUMNS_FOR_A_READOUT = 3


class Arrays(NamedTuple):
    times: Floats
    values: Floats  # [time, output]
    resolution: Floats  # likewise
    coefficients: Floats  # [time, output, column]
    stats: dict[str, Any]

    @classmethod
    def empty(cls, experiment: Experiment, is_summed: bool = False) -> Arrays:
        sizes = {"times": len(experiment.times), "outputs": len(experiment.outputs)}
        coefficients = allocate(**(sizes | {"times": 1} if is_summed else sizes), columns=len(experiment.wrt))
        return cls(experiment.times, allocate(**sizes), allocate(**sizes), coefficients, {})

    def summed(self, weights: Floats | None) -> Arrays:
        """Over the times, with weights[time, output]. The adjoint's coefficients are so already."""
        if weights is None:
            return self

        def total(terms: Floats, factors: Floats) -> Floats:
            return np.asarray(np.sum(factors * np.where(factors != 0, terms, 0.0), axis=0, keepdims=True))

        is_done = self.stats["method"] == "adjoint"
        coefficients = self.coefficients if is_done else total(self.coefficients, weights[..., None])
        values, resolution = total(self.values, weights), total(self.resolution, abs(weights))
        return Arrays(self.times[-1:], values, resolution, coefficients, self.stats)

    def first(self, count: int) -> Arrays:
        return Arrays(
            self.times[:count], self.values[:count], self.resolution[:count], self.coefficients[:count], {}
        )


def run(
    experiment: Experiment,
    options: Options,
    finish: Callable[[Arrays], _Result],
    method: Method = "forward",
    kernel_end: float | None = None,
    weights: ArrayLike | None = None,
) -> _Result:
    """Integrates, and lets `finish` make the result, or an error's partial one.

    With `kernel_end`, the adjoint gives the integrand of the outputs at that time in place of the coefficients.
    """
    settings, factors = options.settings(), None if weights is None else _weights(experiment, weights)
    if _goes_backward(experiment, method, len(experiment.times) if factors is None else 1):
        arrays = Arrays.empty(experiment, factors is not None)
        try:
            with experiment.explaining():
                stats = _core.respond_adjoint(
                    experiment.core, settings, arrays._asdict(), kernel_end, factors
                )
        except IntegrationError:
            if method == "adjoint":  # otherwise the forward run gives the answer, or the partial result
                raise
        else:
            return finish(arrays._replace(stats=experiment.labelled(stats)).summed(factors))
    arrays = Arrays.empty(experiment)
    with experiment.explaining(None if factors is not None else lambda done: finish(arrays.first(done))):
        stats = _core.respond(experiment.core, settings, arrays._asdict())
    return finish(arrays._replace(stats=experiment.labelled(stats)).summed(factors))


def _weights(experiment: Experiment, weights: ArrayLike) -> Floats:
    """As [time, output]."""
    given, shape = real_numbers(weights, term("weights")), (len(experiment.times), len(experiment.outputs))
    if given.shape != shape[: given.ndim] or not np.isfinite(given).all():
        raise ArgumentError(
            f"{term('weights')} must be finite numbers: one for all, {shape[0]} for the times, or {shape[0]} by "
            f"{shape[1]} for the times and the outputs."
        )
    if ends_at_rest(experiment.times):
        raise ArgumentError(
            f"A sum with {term('weights')} takes finite times. Ask for the steady state by itself."
        )
    return np.broadcast_to(given[:, None] if given.ndim == 1 else given, shape)


def _goes_backward(experiment: Experiment, method: Method, rows: int) -> bool:
    one_of("method", method, ("auto", "forward", "adjoint"))
    cost = COLUMNS_FOR_THE_ADJOINT + COLUMNS_FOR_A_READOUT * rows * len(experiment.outputs)
    if method == "forward" or (method == "auto" and len(experiment.wrt) <= cost):
        return False
    obstacle = _core.adjoint_obstacle(experiment.core)
    if obstacle and method == "adjoint":
        raise UnsupportedError(f"The adjoint does not apply, because {obstacle}. The forward method does.")
    return not obstacle


def warn_of_ties(stats: Mapping[str, Any]) -> None:
    """Of the names that lack a derivative: they move a switch that is on its threshold, or have no limit."""
    if unsettled := stats.get("unsettled"):
        name, reason = next(iter(unsettled.items()))
        warn(
            f"Some derivatives by {abridged([repr(name) for name in unsettled])} do not exist in the long run, "
            f"and are NaN. For {name!r}: {reason}"
        )
    if ties := stats.get("ties"):
        name, place = next(iter(ties.items()))
        warn(
            f"Some derivatives by {abridged([repr(name) for name in ties])} do not exist, and are NaN: those from "
            f"above and from below differ. For {name!r}, {place}. Change the value slightly to choose a side."
        )
