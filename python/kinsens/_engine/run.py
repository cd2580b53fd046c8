"""One run of the integrator along an experiment, forward or by the adjoint."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from kinsens import _core
from kinsens._base.arguments import allocate, one_of
from kinsens._base.labels import Floats, abridged
from kinsens._engine.experiment import Experiment
from kinsens._engine.options import Options
from kinsens._errors import IntegrationError, UnsupportedError, warn

_Result = TypeVar("_Result")
Method: TypeAlias = Literal["auto", "forward", "adjoint"]

# A backward solve, for one time and up to this many outputs, costs about as much as this many forward columns.
_OUTPUTS_IN_A_SOLVE = 8
_COLUMNS_FOR_A_SOLVE = 100
# Each of its steps evaluates all the pieces of a table, and so many of them double its cost.
_SWITCHES_FOR_A_SOLVE = 600


class Arrays(NamedTuple):
    times: Floats
    values: Floats  # [time, output]
    resolution: Floats  # likewise
    coefficients: Floats  # [time, output, column]
    stats: dict[str, Any]

    @classmethod
    def empty(cls, experiment: Experiment) -> Arrays:
        sizes = {"times": len(experiment.times), "outputs": len(experiment.outputs)}
        coefficients = allocate(**sizes, columns=len(experiment.wrt))
        return cls(experiment.times, allocate(**sizes), allocate(**sizes), coefficients, {})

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
) -> _Result:
    """Integrates, and lets `finish` make the result, or an error's partial one.

    With `kernel_end`, the adjoint gives the integrand of the outputs at that time in place of the coefficients.
    """
    settings, arrays = options.settings(), Arrays.empty(experiment)
    if _goes_backward(experiment, method):
        try:
            with experiment.explaining():
                stats = _core.respond_adjoint(experiment.core, settings, arrays._asdict(), kernel_end)
        except IntegrationError:
            if method == "adjoint":  # otherwise the forward run gives the answer, or the partial result
                raise
        else:
            return finish(arrays._replace(stats=stats))
    with experiment.explaining(lambda done: finish(arrays.first(done))):
        stats = _core.respond(experiment.core, settings, arrays._asdict())
    return finish(arrays._replace(stats=experiment.labelled(stats)))


def _goes_backward(experiment: Experiment, method: Method) -> bool:
    one_of("method", method, ("auto", "forward", "adjoint"))
    cost = _COLUMNS_FOR_A_SOLVE * len(experiment.times) * (1 + len(experiment.outputs) / _OUTPUTS_IN_A_SOLVE)
    cost *= 1 + experiment.net._compiled.model.switch_count // _SWITCHES_FOR_A_SOLVE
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
