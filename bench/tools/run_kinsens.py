"""kinsens, through its public interface."""

from __future__ import annotations

from typing import Any

import numpy as np

import kinsens as ks
from jobs import Answer, Job, Ways


def prepare(job: Job) -> Ways:
    net = ks.load(job.model)
    return {"default": lambda: _solve(net, job, rtol=job.tolerance, atol=job.tolerance)}


def exact(job: Job) -> Answer:
    return _solve(ks.load(job.model), job, rtol=1e-11, atol=1e-11, linear_solver="exact")


def nominal_values(job: Job) -> np.ndarray:
    return ks.response(ks.load(job.model), [0.0], wrt=job.wrt).nominal


def _solve(net: ks.Network, job: Job, **settings: Any) -> Answer:
    r = ks.response(net, job.times, wrt=job.wrt, outputs=net.species, threads=1, **settings)
    return Answer(list(r.outputs), r.values, r.coefficients)
