"""BNGsim: CVODES on compiled C, with each of its correctors and linear solvers."""

from __future__ import annotations

import functools
import os
import time
from typing import Any

from jobs import POINTS, Answer, Job, Ways
from tools import cache

# BNGsim reads these on import. Without the second, a long compile ends in its slower interpreter.
os.environ |= {"BNGSIM_CODEGEN_CACHE_DIR": str(cache()), "BNGSIM_CODEGEN_TIMEOUT": "0"}

import bngsim

_SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "simultaneous corrector": {"sensitivity_method": "simultaneous"},
    "sparse LU": {"force_sparse_linear_solver": True},
    "dense LU": {"force_dense_linear_solver": True},
}


def prepare(job: Job) -> Ways:
    is_net = job.model.suffix == ".net"
    model = (bngsim.Model.from_net if is_net else bngsim.Model.from_sbml)(str(job.model))
    seconds: dict[str, float] = {}

    @functools.cache
    def simulator(way: str) -> bngsim.Simulator:
        return bngsim.Simulator(model, sensitivity_params=job.wrt, **_SETTINGS[way])

    def solve(way: str) -> Answer:
        ready, start = simulator(way), time.perf_counter()
        # Another way is given up once it has clearly lost to the default.
        patience = None if way == "default" else 1.0 + 1.1 * seconds["default"]
        r = ready.run(
            (0, job.end),
            POINTS,
            rtol=job.tolerance,
            atol=job.tolerance,
            max_steps=10**6,
            start="initial",
            timeout=patience,
        )
        seconds[way] = time.perf_counter() - start
        names = [f"S{i + 1}" for i in range(len(r.species_names))] if is_net else list(r.species_names)
        return Answer(names, r.species, r.sensitivities)

    return {way: functools.partial(solve, way) for way in _SETTINGS}
