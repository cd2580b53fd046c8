"""What the sections of a report share: the trajectory, the outputs on offer, and a limit on their work."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.response import simulate
from kinsens._analyses.response.result import Trajectory
from kinsens._base.arguments import time_grid
from kinsens._base.labels import Floats, Labels, Names
from kinsens._charts.labels import distinct_names, subject, subjects, wrapped
from kinsens._charts.select import largest, moves
from kinsens._engine.changes import Changes, after_changes
from kinsens._engine.directions import nominal_values
from kinsens._engine.experiment import Start
from kinsens._engine.options import Options
from kinsens._errors import ArgumentError, IntegrationError
from kinsens._model.description import ids_in
from kinsens._network import Network
from kinsens._report._blocks import Name
from kinsens._report._grid import probes, refined

MAX_TIMES = 1001
MAX_OUTPUTS = 50
# The work that one section may do, in steps x (states + reactions) x columns. A count, unlike a clock,
# gives the same page on every machine.
_WORK = 3e9
_MAX_NUMBERS = 2e7  # in one array of coefficients
_COLUMNS_PER_RUN = 20  # what a step costs without any column
_LEAST_SIZE = 20  # below this many states and reactions a step gets no cheaper


class LeftOut(Exception):
    """A section does not apply, or would take too long. The message says why."""


class Study:
    """A model and its trajectory. `values[time, output]` has the `outputs` that the reader can choose.

    The `times` are those that were `asked` for, and any that the outputs need. Even those miss much of the `missed`.
    `resolved` is `values` with zero for what is undefined or unresolved.
    """

    def __init__(
        self,
        net: Network,
        times: ArrayLike,
        wrt: Names | None,
        outputs: Names | None,
        cv: float,
        options: Options,
        start: Start,
        changes: Changes,
    ) -> None:
        self.net, self.times, self.cv = net, time_grid(times), cv
        if not 2 <= len(self.times) <= MAX_TIMES or self.times[0] == self.times[-1]:
            raise ArgumentError(f"A report takes from 2 to {MAX_TIMES:,} different times.")
        self.asked, self.observables = self.times, _observables(net) if outputs is None else ()
        run = simulate(
            net,
            self.times,
            outputs=self.observables or outputs,
            start=start,
            changes=changes,
            **options.arguments(),
        )
        # The arguments that give another run the same start. From the initial values there are none.
        self.from_rest = {key: run.stats[key] for key in ("start", "changes") if key in run.stats}
        if not run.outputs:
            raise ArgumentError(
                "There is nothing to report on: name an output, such as a variable or a formula."
            )
        self.origin, self.all_outputs = run.origin, len(run.outputs)
        self.wrt, self.nominal = nominal_values(after_changes(net, changes), wrt)
        # A generated reaction has only a number, and one of thousands controls little.
        self.reactions = tuple(net.reaction_rules) or net.reactions
        self.reaction = "rule" if net.reaction_rules else "reaction"
        distances = moves(run.values)
        kept = sorted(largest(distances, MAX_OUTPUTS))
        self.outputs = tuple(run.outputs[i] for i in kept)
        self.values, self.resolved = run.values[:, kept], _resolved(run)[:, kept]
        self.states = len(net._compiled.layout.states)
        self.stats = run.stats
        self.steps = max(int(run.stats["steps"]), 1)
        self.size = max(self.states + len(net.reactions), _LEAST_SIZE)
        self._options = options
        self.comes_to_rest = False  # until the steady state says otherwise
        self.leading: dict[str, Labels] = {}  # the "parameters" and "reactions" that a screening has picked
        self.missed: Labels = ()
        self._add_times()
        self.moves = moves(self.values)
        self.first = 0 if outputs is not None else largest(self.moves, 1)[0]

    def _add_times(self) -> None:
        """The run that looks between the times may fail where nobody asked, which is no reason to give up."""
        with contextlib.suppress(IntegrationError), warnings.catch_warnings(action="ignore"):
            fine = simulate(self.net, probes(self.asked), outputs=self.outputs, **self.solver)
            resolved = _resolved(fine)
            kept, missed = refined(self.asked, fine.times, resolved)
            self.missed = tuple(self.outputs[row] for row in missed)
            if len(kept) > len(set(self.asked)):
                self.times, self.values, self.resolved = fine.times[kept], fine.values[kept], resolved[kept]

    def is_resolved(self, output: str) -> bool:
        """Whether it differs from zero at any time after the first."""
        return bool(self.resolved[self.times > self.times[0], self.outputs.index(output)].any())

    @property
    def solver(self) -> dict[str, Any]:
        """The options for a run along the trajectory, which gives up if it is far harder than the simulation."""
        return self._options.limited_to(20 * self.steps + 20_000).arguments() | self.from_rest

    def search(self, most_steps: int) -> dict[str, Any]:
        """The options for a run with no known end."""
        affordable = max(int(_WORK / (self.size * _COLUMNS_PER_RUN)), 2 * self.steps)
        return self._options.limited_to(min(most_steps, affordable)).arguments() | self.from_rest

    def columns(self, numbers_each: int | None = None) -> int:
        """How many columns a section can afford, if each keeps so many numbers; by default as many as `values`."""
        return int(min(_WORK / (self.steps * self.size), _MAX_NUMBERS / (numbers_each or self.values.size)))

    @property
    def runs(self) -> int:
        """How many simulations a section can afford."""
        return int(_WORK / (self.steps * self.size * _COLUMNS_PER_RUN))

    @functools.cached_property
    def parameters(self) -> Labels:
        """Those of `wrt` that a relative change moves."""
        return tuple(
            name for name, value in zip(self.wrt, self.nominal, strict=True) if 0 < abs(value) < np.inf
        )

    def reactions_at_rest(self, steps: int) -> list[Labels]:
        """All the reactions, in batches that fit in memory, if a column at the steady state costs so many steps."""
        everything, each = self.reactions, max(int(_MAX_NUMBERS / max(self.states, MAX_OUTPUTS)), 1)
        if not self.affords(len(everything), steps):
            raise LeftOut(
                f"The control by {len(everything):,} {self.reaction}s would take long. "
                "Run kinsens steady-state --show control."
            )
        return [everything[first : first + each] for first in range(0, len(everything), each)]

    def affords(self, columns: int, steps: int) -> bool:
        return columns * steps * self.size <= _WORK

    def names(self, ids: Sequence[str]) -> list[Name]:
        def full(name: str) -> str:
            key = wrapped(name)[1]
            displayed, equation = self.origin.display_names.get(key, key), self.origin.equations.get(key)
            return (name if displayed == key else f"{name}: {displayed}") + (
                f" ({equation})" if equation else ""
            )

        return list(map(Name, distinct_names(self.origin, ids), map(full, ids)))

    def output_names(self) -> list[Name]:
        """Of the `outputs`, with a flux called so."""
        return list(
            map(Name, subjects(self.origin, self.outputs), (full for _, full in self.names(self.outputs)))
        )

    def name(self, output: str) -> str:
        """For the middle of a sentence."""
        name = subject(self.origin, output)
        return f"the {name}" if output in self.origin.equations else name

    def quantity(self, output: str) -> str:
        """An axis title such as "ATP (mM)"."""
        name, unit = subject(self.origin, output), self.origin.units.get(output)
        return f"{name} ({unit})" if unit else name

    def amount(self, output: str, value: float) -> str:
        """Such as "2.5 mM"."""
        return f"{value:.4g} {self.origin.units.get(output, '')}".strip()

    def duration(self, time: float, digits: int = 6) -> str:
        """Such as "2.5 min"."""
        return f"{time:.{digits}g} {self.origin.time_unit}".strip()


def _observables(net: Network) -> Labels:
    """The groups of a rule-based network. Its functions read no species, but only groups."""
    species, rules = set(net.species), net._description.assignment_rules if net.reaction_rules else {}
    return tuple(key for key, formula in rules.items() if not species.isdisjoint(ids_in(formula)))


def _resolved(run: Trajectory) -> Floats:
    """The values, with zero for those that are undefined or only the solver's error."""
    assert run.resolution is not None
    return np.where(np.isfinite(run.values) & (abs(run.values) > run.resolution), run.values, 0.0)
