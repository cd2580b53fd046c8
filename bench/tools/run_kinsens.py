"""kinsens, through its public interface."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import kinsens as ks
from jobs import Answer, Job, Sweeper, SweepWays, Ways


def prepare(job: Job) -> Ways:
    net = ks.load(job.model)
    return {"default": lambda: _solve(net, job, rtol=job.tolerance, atol=job.tolerance)}


def prepare_sweeps(job: Job, threads: int = 1) -> SweepWays:
    net, fixed = ks.load(job.model), {"rtol": job.tolerance, "atol": job.tolerance}

    def sweeper(**settings: Any) -> Sweeper:
        def sweep(rows: np.ndarray) -> tuple[list[str], np.ndarray]:
            table = dict(zip(job.wrt, rows.T, strict=True))
            r = ks.sweep(
                net, job.times, table, outputs=net.species, threads=threads, progress=False, **settings
            )
            return list(r.outputs), r.values

        return sweep

    return {
        "batches": functools.partial(sweeper, **fixed),
        "batch=1": functools.partial(sweeper, batch=1, **fixed),
        "defaults": sweeper,
    }


def exact(job: Job) -> Answer:
    return _solve(ks.load(job.model), job, rtol=1e-11, atol=1e-11, linear_solver="exact")


def nominal_values(job: Job) -> np.ndarray:
    return ks.response(ks.load(job.model), [0.0], wrt=job.wrt).nominal


def _solve(net: ks.Network, job: Job, **settings: Any) -> Answer:
    r = ks.response(net, job.times, wrt=job.wrt, outputs=net.species, threads=1, **settings)
    return Answer(list(r.outputs), r.values, r.coefficients)
