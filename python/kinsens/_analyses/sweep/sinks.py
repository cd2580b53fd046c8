"""Where a sweep's results go."""

from __future__ import annotations

import abc
import math
from typing import Any, NamedTuple

import numpy as np

from kinsens._analyses.sweep.job import NOT_RUN, Block, Job, Progress, add_stats
from kinsens._analyses.sweep.result import Sweep
from kinsens._base.spreadsheet import Table
from kinsens._base.terms import term

_CHUNK_BYTES = 2**20
_TASKS_PER_SLOT = 4


class Address(NamedTuple):
    """How another process finds a store, and knows it for the right one."""

    path: str
    identity: dict[str, str]


def sample_bytes(job: Job) -> int:
    return 8 * max(1, sum(math.prod(sizes.values()) for sizes in job.dimensions.values()))


def chunk_size(job: Job, samples: int, task_slots: int) -> int:
    """The square root of the samples weighs the cost of many chunks against the work that a kill loses."""
    size = min(math.isqrt(samples), _CHUNK_BYTES // sample_bytes(job))
    if task_slots:
        size = min(size, samples // (_TASKS_PER_SLOT * task_slots))
    return job.lanes * max(1, size // job.lanes)


class Sink(abc.ABC):
    """Holds the results of a job's samples, in chunks of consecutive ones."""

    status: np.ndarray[Any, np.dtype[np.int8]]  # of every sample, when the sweep began
    address: Address | None = None

    def __init__(self, job: Job, table: Table, chunk: int) -> None:
        self.job, self.table, self.chunk = job, table, min(chunk, len(table.values))
        self.stats: dict[str, Any] = {"computed": 0} | job.record

    @abc.abstractmethod
    def run_here(self, threads: int, progress: Progress) -> None:
        """Runs, in this process, the samples that have not run."""

    @abc.abstractmethod
    def _fields(self) -> dict[str, Any]:
        """What a result has from the runs."""

    def open_chunks(self) -> list[slice]:
        """The chunks in which some sample has not run."""
        count = len(self.status)
        parts = (slice(start, min(start + self.chunk, count)) for start in range(0, count, self.chunk))
        return [part for part in parts if (self.status[part] == NOT_RUN).any()]

    def result(self) -> Sweep:
        job, table = self.job, self.table
        return Sweep(
            times=job.times,
            outputs=job.outputs,
            swept=job.swept,
            samples=table.values,
            labels=table.row_labels,
            wrt=None if job.kind == "simulation" else job.wrt,
            kind=job.kind,
            stats=self.stats,
            origin=job.net._origin(),
            **self._fields(),
        )


class Memory(Sink):
    def __init__(self, job: Job, table: Table, chunk: int) -> None:
        super().__init__(job, table, chunk)
        advice = f"Stream it to disk with {term('store=FOLDER, or --out FOLDER')}"
        self._block = job.new_block(len(table.values), advice)
        self.status = self._block["status"]

    def run_here(self, threads: int, progress: Progress) -> None:
        add_stats(
            self.stats,
            self.job.run(self.table.values, np.arange(len(self.status)), self._block, threads, progress),
        )

    def put(self, part: slice, block: Block) -> None:
        for name in sorted(block, key="status".__eq__):  # the status last, in case of Ctrl-C
            self._block[name][part] = block[name]

    def _fields(self) -> dict[str, Any]:
        self.job.blank_undone(self._block)
        return self._block | {"messages": tuple(self._block["messages"])}
