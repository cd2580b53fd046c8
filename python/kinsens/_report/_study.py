"""What the sections of a report share: the trajectory, the outputs on offer, and a limit on their work."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinsens._analyses.response.response import simulate
from kinsens._base.arguments import time_grid
from kinsens._base.labels import Labels, Names
from kinsens._charts.labels import distinct_names
from kinsens._charts.select import largest, moves
from kinsens._compiler.names import columns
from kinsens._engine.changes import Changes, after_changes
from kinsens._engine.experiment import Start
from kinsens._engine.options import Options
from kinsens._errors import ArgumentError
from kinsens._model.printer import equations
from kinsens._network import Network
from kinsens._report._blocks import Name

MAX_TIMES = 1001
MAX_OUTPUTS = 50
# The work that one section may do, in steps x (states + reactions) x columns. A count, unlike a clock,
# gives the same page on every machine.
_WORK = 3e9
_MAX_NUMBERS = 2e7  # in one array of coefficients
_COLUMNS_PER_RUN = 20  # what a step costs without any column
_LEAST_SIZE = 20  # below this many states and reactions a step gets no cheaper
_LONGEST_IN_LEGEND = 30  # of an equation


class LeftOut(Exception):
    """A section does not apply, or would take too long. The message says why."""


class Study:
    """A model and its trajectory. `values[time, output]` has the `outputs` that the reader can choose."""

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
        run = simulate(net, self.times, outputs=outputs, start=start, changes=changes, **options.arguments())
        # The arguments that give another run the same start. From the initial values there are none.
        self.from_rest = {key: run.stats[key] for key in ("start", "changes") if key in run.stats}
        if not run.outputs:
            raise ArgumentError(
                "There is nothing to report on: name an output, such as a variable or a formula."
            )
        self.origin, self.all_outputs = run.origin, len(run.outputs)
        self.wrt, slots = columns(net._compiled.layout, net.parameters if wrt is None else wrt)
        self.nominal = net._compiled.nominal(after_changes(net, changes)._inputs)[slots]
        distances = moves(run.values)
        kept = sorted(largest(distances, MAX_OUTPUTS))
        self.outputs = tuple(run.outputs[i] for i in kept)
        self.values, self.moves = run.values[:, kept], distances[kept]
        self.first = 0 if outputs is not None else largest(self.moves, 1)[0]
        self.states = len(net._compiled.layout.states)
        self.steps = max(int(run.stats["steps"]), 1)
        self.size = max(self.states + len(net.reactions), _LEAST_SIZE)
        self._options = options
        self.comes_to_rest = False  # until the steady state says otherwise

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

    def reactions_at_rest(self) -> list[Labels]:
        """All the reactions, in batches that fit in memory. At a steady state a column costs about one step."""
        everything, each = self.net.reactions, max(int(_MAX_NUMBERS / max(self.states, MAX_OUTPUTS)), 1)
        if len(everything) * self.size > _WORK:
            raise LeftOut(
                f"The control of {len(everything):,} reactions would take long. "
                "Run kinsens steady-state --show control."
            )
        return [everything[first : first + each] for first in range(0, len(everything), each)]

    def names(self, ids: Sequence[str]) -> list[Name]:
        def full(key: str) -> str:
            name, equation = self.origin.display_names.get(key, key), self.equations.get(key)
            return (key if name == key else f"{key}: {name}") + (f" ({equation})" if equation else "")

        def short(key: str, name: str) -> str:
            # A generated reaction has only a number, which says nothing.
            equation = self.equations.get(key, "") if name == key else ""
            return f"{key}: {equation}" if 0 < len(equation) <= _LONGEST_IN_LEGEND else name

        return list(map(Name, map(short, ids, distinct_names(self.origin, ids)), map(full, ids)))

    @functools.cached_property
    def equations(self) -> dict[str, str]:
        """Each reaction as, say, "A + 2 B → C"."""
        return {key: text.replace("->", "→") for key, text in equations(self.net._description).items()}

    def name(self, output: str) -> str:
        return distinct_names(self.origin, [output])[0]

    def quantity(self, output: str) -> str:
        """An axis title such as "ATP (mM)"."""
        unit = self.origin.units.get(output)
        return f"{self.name(output)} ({unit})" if unit else self.name(output)

    def duration(self, time: float) -> str:
        """Such as "2.5 min"."""
        return f"{time:.6g} {self.origin.time_unit}".strip()
