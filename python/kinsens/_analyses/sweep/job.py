"""What a sweep does to each sample, and the arrays that it fills."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from kinsens import _core
from kinsens._base.arguments import allocate
from kinsens._base.labels import Floats, Labels
from kinsens._base.terms import term
from kinsens._compiler.names import quantity
from kinsens._engine.changes import Changes, before_changes, changed_as, with_values
from kinsens._engine.directions import along_names
from kinsens._engine.experiment import Experiment, Start
from kinsens._engine.options import Options
from kinsens._engine.perturbation import Perturbation, perturbed
from kinsens._errors import IntegrationError
from kinsens._network import Network

NOT_RUN, DONE, FAILED = range(3)  # as in cpp/analysis/sweep.hpp

Kind: TypeAlias = Literal["simulation", "response", "relative control", "additive control"]
# The arrays of some consecutive samples, by the names that a result has for them. Samples come first.
Block: TypeAlias = dict[str, Any]
Rows: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Progress: TypeAlias = Callable[[int], object]

_COUNTS = (
    *("computed", "batched", "tiles", "repeated_tiles", "steps", "rejected_steps", "rate_evaluations"),
    *("panel_iterations", "factorizations", "restarts", "events"),
)


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """All that decides a sample's numbers, apart from the sample. It pickles."""

    net: Network
    times: Floats
    swept: Labels
    kind: Kind
    outputs: Labels
    wrt: Labels
    options: Options  # checked; its threads count for nothing
    batch: int  # the most samples that share a run
    start: Start
    changes: Changes  # a sample's value replaces that of a swept name

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @functools.cached_property
    def experiment(self) -> Experiment:
        """On a network in which no initial assignment sets what the samples do."""
        net, _ = with_values(self.net, self.changes, dict.fromkeys(self.swept, 1.0))
        if self.kind in ("simulation", "response"):
            directions = along_names(net, self.wrt)
        else:
            perturbation: Perturbation = "additive" if self.kind == "additive control" else "relative"
            net, directions = perturbed(before_changes(net, self.changes), perturbation, self.wrt)
        return Experiment(
            net, self.times, self.outputs, directions, self.start, self.changes, to_rest=True, features=True
        )

    @property
    def record(self) -> dict[str, Any]:
        """What the stats say of the start, whether or not any sample runs."""
        names = {name: key for name in self.swept if (key := changed_as(self.net, self.changes, name))}
        return self.experiment.labelled({"swept_changes": names} if names else {})

    @functools.cached_property
    def lanes(self) -> int:
        """How many consecutive rows of the table go together."""
        can_share = self.batch > 1 and self.swept and self.kind != "additive control"
        return _core.BATCH if can_share and _core.suits_batches(self.experiment.core) else 1

    @functools.cached_property
    def _batch(self) -> _core.Batch:
        return self.experiment.net._compiled.batch(self.experiment.core)

    @property
    def dimensions(self) -> dict[str, dict[str, int]]:
        """The arrays of numbers that a sample gives, with the size of each of their dimensions."""
        time, output, wrt = {"time": len(self.times)}, {"output": len(self.outputs)}, {"wrt": len(self.wrt)}
        arrays = {"values": time | output}
        if self.kind != "simulation":
            arrays |= {"resolution": time | output, "coefficients": time | output | wrt}
            arrays |= {"rates": time | wrt} if self.kind == "additive control" else {"nominal": wrt}
        return arrays

    def new_block(self, count: int, advice: str = "") -> Block:
        """Room for `count` samples. The numbers are undefined until `run` or `blank_undone` has been there."""
        advice = advice or f"Use a smaller {term('chunk')}"
        block = {
            name: allocate(advice, samples=count, **{f"{key.rstrip('s')}s": n for key, n in sizes.items()})
            for name, sizes in self.dimensions.items()
        }
        return block | {"status": np.zeros(count, np.int8), "messages": np.full(count, "", object)}

    def blank_undone(self, block: Block) -> None:
        undone = block["status"] != DONE
        for name in self.dimensions:
            block[name][undone] = np.nan

    def run(
        self, table: Floats, rows: Rows, block: Block, threads: int | None, progress: Progress
    ) -> dict[str, Any]:
        """Runs those of the samples table[rows, swept] that have not run, and returns the stats.

        The table holds their whole batches, and starts with one. However the run ends, the block then holds NaN for
        every sample that is not done.
        """
        status = block["status"]
        waiting = status == NOT_RUN
        try:
            missing = np.isnan(table[rows])
            for row in np.flatnonzero(waiting & missing.any(axis=1)):
                name = self.swept[np.argmax(missing[row])]
                block["messages"][row], status[row] = f"The value of {name!r} is not a number.", FAILED
                progress(1)
            if self.kind == "additive control":
                progress(self._fill_rates(table, rows, block, threads))
            return self._integrate(table, rows, block, threads, progress) | {"computed": int(waiting.sum())}
        finally:
            self.blank_undone(block)

    def _fill_rates(self, table: Floats, rows: Rows, block: Block, threads: int | None) -> int:
        """A plain run gives the rates that scale additive control. Returns how many samples failed in it."""
        status = block["status"].copy()
        own = {"values": block["rates"], "status": status, "messages": block["messages"]}
        self._rates._integrate(table, rows, own, threads, silent)
        failed = (status == FAILED) & (block["status"] == NOT_RUN)
        block["status"][failed] = FAILED
        return int(failed.sum())

    @functools.cached_property
    def _rates(self) -> Job:
        return dataclasses.replace(
            self, net=self.experiment.net, kind="simulation", outputs=self.wrt, wrt=(), batch=1
        )

    def _integrate(
        self, table: Floats, rows: Rows, block: Block, threads: int | None, progress: Progress
    ) -> dict[str, Any]:
        experiment, layout = self.experiment, self.experiment.net._compiled.layout
        slots = [layout.slots[quantity(layout, name)] for name in self.swept]

        def record(row: int, error: IntegrationError) -> None:
            block["messages"][row] = str(experiment.explained(error))

        settings = self.options._replace(threads=threads).settings()
        batch = self._batch if self.lanes > 1 and len(table) > 1 else None
        return experiment.labelled(
            _core.sweep(experiment.core, batch, settings, slots, table, rows, block, record, progress)
        )


def rows(block: Block, part: slice) -> Block:
    """A view of some of a block's samples."""
    return {name: array[part] for name, array in block.items()}


def add_stats(total: dict[str, Any], part: Mapping[str, Any]) -> None:
    """Adds the stats of some samples to those of others."""
    merged = {**part, **total} | {key: total.get(key, 0) + part[key] for key in _COUNTS}
    if ran := [stats for stats in (total, part) if stats.get("tiles")]:
        merged["smallest_atol"] = min(stats["smallest_atol"] for stats in ran)
        merged["largest_atol"] = max(stats["largest_atol"] for stats in ran)
        merged["linear_solver"] = max(stats["linear_solver"] for stats in ran)  # threshold, if any used it
    for key in {"ties", "unsettled"} & merged.keys():
        merged[key] = {**part.get(key, {}), **total.get(key, {})}
    total.update(merged)


def silent(_finished: int) -> None:
    """Progress that is shown nowhere."""
