"""A process that keeps one tool loaded, and runs its sweeps when asked, so that tools can take short turns."""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import numpy as np

from jobs import Job, Sweeper, SweepWays
from measure import ONE_THREAD, timed

T = TypeVar("T")

_ways: SweepWays = {}
_ready: dict[str, Sweeper] = {}


class Worker(contextlib.AbstractContextManager["Worker"]):
    def __init__(self, tool: str, work: Path, **environment: str) -> None:
        self.tool, self.cache = tool, work / "sweeps" / tool
        self.cache.mkdir(parents=True, exist_ok=True)
        self.environment = ONE_THREAD | {"BENCH_CACHE": str(self.cache)} | environment
        self.pool: ProcessPoolExecutor | None = None

    def load(self, job: Job) -> list[str]:
        """Reads the model, and returns the names of the tool's ways."""
        return self._call(_load, self.tool, job)

    def sweep(self, way: str, rows: np.ndarray, piece: int) -> tuple[list[float], list[str], np.ndarray]:
        """The seconds for each piece of the rows, the species, and values[sample, time, species]."""
        return self._call(_sweep, way, rows, piece)

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        self.pool = self.pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _write_to, (self.cache.with_suffix(".log"),)
        )
        # Libraries read their variables on import, so the process has to start with them.
        with mock.patch.dict(os.environ, self.environment):
            answer = self.pool.submit(_portably, function, *arguments)
        try:
            return answer.result()
        except RuntimeError as error:
            if not isinstance(error, Failure):  # the process died, and the next job gets a new one
                self.__exit__()
            raise Failure(str(error)) from None

    def __exit__(self, *_: object) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=True)
        self.pool = None


class Failure(RuntimeError):
    """A tool raised an error, or crashed."""


def _write_to(log: Path) -> None:
    """The peers' C libraries print pages about each failed sample."""
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)


def _portably(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except Exception as error:  # a peer's own errors need not survive pickling
        raise Failure(str(error).partition("\n")[0] or repr(error)) from None


def _load(tool: str, job: Job) -> list[str]:
    warnings.simplefilter("ignore")  # failed samples are counted instead
    _ways.clear()
    _ready.clear()
    _ways.update(importlib.import_module(f"tools.run_{tool}").prepare_sweeps(job))
    return list(_ways)


def _sweep(way: str, rows: np.ndarray, piece: int) -> tuple[list[float], list[str], np.ndarray]:
    if way not in _ready:
        _ready[way] = _ways[way]()
        _ready[way](rows[:1])  # whatever it compiles on first use
    sweeper = _ready[way]
    seconds, answers = zip(
        *(timed(lambda at=at: sweeper(rows[at : at + piece])) for at in range(0, len(rows), piece)),
        strict=True,
    )
    return list(seconds), answers[0][0], np.concatenate([values for _, values in answers])
