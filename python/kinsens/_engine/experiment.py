"""What is done to a network and what is read from it: the one form in which analyses call the core."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from kinsens import _core
from kinsens._base.arguments import allocate, ends_at_rest, one_of, time_grid
from kinsens._base.labels import Names, quoted
from kinsens._base.terms import term
from kinsens._compiler.compiled import Compiled, Outputs
from kinsens._compiler.features import Feature
from kinsens._compiler.names import quantity, slot
from kinsens._engine.changes import before_changes
from kinsens._engine.directions import NO_COLUMNS, Directions, widened
from kinsens._engine.equilibration import equilibrate
from kinsens._errors import ArgumentError, IntegrationError, UnsupportedError
from kinsens._model.description import ids_in
from kinsens._model.printer import format_formula
from kinsens._network import Network, require_network

Start: TypeAlias = Literal["initial", "steady_state"]


class Experiment:
    """Checks the arguments that analyses share, and hands them to the core as `core`.

    With `to_rest`, the last time may be infinite, and with `features` an output may be one. `start` is None for an
    analysis that offers no choice.
    `net` becomes the network that runs, which has the activities if
    the directions or the changes name one.
    """

    def __init__(
        self,
        net: Network,
        times: ArrayLike,
        outputs: Names | list[Feature] | Outputs | None,
        directions: Directions = NO_COLUMNS,
        start: Start | None = None,
        changes: Mapping[str, float] | None = None,
        *,
        to_rest: bool = False,
        features: bool = False,
    ) -> None:
        require_network(net)
        start = _start_of(net, start)
        if changes is not None and start == "initial":
            wanted = term("start='steady_state'")
            raise ArgumentError(
                f"{term('changes')} needs {wanted}. Otherwise use {term('net.with_values(...)')}."
            )
        net = before_changes(net._knowing(directions.labels), changes)
        self.net, compiled = net, net._compiled
        for name, _ in () if changes is None else changes.items():
            slot(compiled.layout, name)  # refuses an activity that comes after a perturbation
        inputs = net._inputs if changes is None else net.with_values(changes)._inputs
        self.outputs, formulas, model = (
            outputs if isinstance(outputs, Outputs) else compiled.outputs(outputs, inputs, features)
        )
        self.times, self.wrt = time_grid(times, to_rest), directions.labels
        self.core = _core.Experiment(model or compiled.model, formulas, inputs, self.times)
        if ends_at_rest(self.times):
            if model:
                raise ArgumentError(
                    "A feature such as peak(X) needs a finite time. Give one at which the response is over."
                )
            self.core.set_long_run(compiled.long_run)
        if directions is not NO_COLUMNS:
            self.core.set_directions(*widened(directions, net)[1:])
        self._record: dict[str, Any] = {}
        if start == "steady_state":
            changed = {
                quantity(compiled.layout, name): float(value)
                for name, value in ({} if changes is None else changes).items()
            }
            # The core keeps the derivatives of every state at rest, whatever the outputs are.
            allocate(states=len(compiled.layout.states), columns=len(self.wrt))
            equilibrate(self.core, net, changed)
            named = {compiled.layout.settable_name(name): value for name, value in changed.items()}
            self._record = {"start": start, "changes": named}

    def labelled(self, stats: dict[str, Any]) -> dict[str, Any]:
        """The core's stats, with the columns that lack a derivative by name, and with how the run started."""
        for key in {"ties", "unsettled"} & stats.keys():
            stats[key] = {self.wrt[column]: text for column, text in sorted(stats[key].items())}
        return stats | self._record

    @contextlib.contextmanager
    def explaining(self, partial: Callable[[int], object] | None = None) -> Iterator[None]:
        """Completes an error of the core in the block. `partial` gives the result for the first so many times."""
        try:
            yield
        except IntegrationError as error:
            if partial and error.cause != "equilibration":
                error.partial = partial(error._details[0])
            raise self.explained(error).with_traceback(None) from None

    def explained(self, error: IntegrationError) -> IntegrationError:
        return explained(error, self.net._compiled)


def _start_of(net: Network, start: Start | None) -> Start:
    if start is not None:
        one_of("start", start, ("initial", "steady_state"))
    if not net._description.starts_at_rest:
        return start or "initial"
    if start is None:
        raise UnsupportedError(
            "This network first comes to rest, and this analysis starts from initial values. Take the network "
            "with problem.network(..., equilibrate=False)."
        )
    return "steady_state"


def explained(error: IntegrationError, compiled: Compiled) -> IntegrationError:
    """The core's error, with the formula at fault if a rate was not finite."""
    _, flux, state, parameters = error._details
    if not 0 <= flux < len(compiled.flux_formulas):
        return error
    rules = {**compiled.layout.assigned, **compiled.layout.rates}
    formula, subject = compiled.flux_formulas[flux], "Its formula is"
    time = 0.0 if error.cause == "equilibration" else error.time or 0.0
    while True:
        names = list(dict.fromkeys(ids_in(formula)))
        values = dict(zip(names, compiled.evaluate(names, time, state, parameters), strict=True))
        culprit = next((name for name in names if name in rules and not math.isfinite(values[name])), None)
        if culprit is None:
            break
        formula, subject = rules[culprit], f"It reads {culprit!r}, whose formula is"
    where = ", ".join(f"{name} = {values[name]:.6g}" for name in names[:12])
    detail = f"{subject} {quoted(format_formula(formula))}" + (f", where {where}" if where else "")
    error.args = (f"{error} {detail}. Change the formula or these values.",)
    return error
