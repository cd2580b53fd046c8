"""BNGsim: CVODES on compiled C, with each of its correctors and linear solvers."""

from __future__ import annotations

import functools
import os
import time
from typing import Any

import numpy as np

from jobs import POINTS, Answer, Job, NotApplicable, Sweeper, SweepWays, Ways, one_by_one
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


def _read(job: Job) -> tuple[bngsim.Model, list[str]]:
    """The model, and its species as kinsens names them."""
    if job.model.suffix == ".net":
        model = bngsim.Model.from_net(str(job.model))
        return model, [f"S{i + 1}" for i in range(len(model.species_names))]
    model = bngsim.Model.from_sbml(str(job.model))
    return model, list(model.species_names)


def prepare(job: Job) -> Ways:
    model, names = _read(job)
    seconds: dict[str, float] = {}
    solvers: dict[str, int] = {}

    @functools.cache
    def simulator(way: str) -> bngsim.Simulator:
        ready = bngsim.Simulator(model, sensitivity_params=job.wrt, **_SETTINGS[way])
        # An instant's run does whatever it prepares on first use.
        r = ready.run((0, 1e-12 * job.end), 2, rtol=job.tolerance, atol=job.tolerance, start="initial")
        solvers[way] = r.solver_stats["linear_solver"]
        if way.endswith("LU") and solvers[way] == solvers["default"]:
            raise NotApplicable("the default is this way")
        return ready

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
        return Answer(names, r.species, r.sensitivities)

    simulator("default")
    return {way: functools.partial(solve, way) for way in _SETTINGS}


def prepare_sweeps(job: Job) -> SweepWays:
    original, names = _read(job)
    # Its own limit on the steps stays, so that a hopeless sample costs what it would cost its users.
    tolerances = {"rtol": job.tolerance, "atol": job.tolerance}

    def set_up(model: bngsim.Model, settings: dict[str, Any]) -> bngsim.Simulator:
        simulator = bngsim.Simulator(model, **settings)
        # Left to itself, it would try each failed sample again with differences for the Jacobian.
        if simulator.jacobian_strategy == "analytical":
            return bngsim.Simulator(model, jacobian="analytical", **settings)
        return simulator

    def loop(**settings: Any) -> Sweeper:
        model = original.clone()
        simulator = set_up(model, settings)

        def simulate(row: np.ndarray) -> np.ndarray:
            model.set_params(dict(zip(job.wrt, row.tolist(), strict=True)))
            return simulator.run((0, job.end), POINTS, start="initial", **tolerances).species

        return one_by_one(simulate, names, bngsim.SimulationError)

    def batch(**settings: Any) -> Sweeper:
        simulator = set_up(original.clone(), settings)

        def sweep(rows: np.ndarray) -> tuple[list[str], np.ndarray]:
            """One failed sample ends the whole call, which leaves such a job to the loops."""
            params = [dict(zip(job.wrt, row, strict=True)) for row in rows.tolist()]
            results = simulator.run_batch((0, job.end), POINTS, params=params, **tolerances)
            return names, np.array([r.species for r in results])

        return sweep

    settings = {
        "interpreted": {"codegen": False},
        "compiled": {"codegen": True},
        **{f"compiled, {lu}": {"codegen": True, **_SETTINGS[lu]} for lu in ("sparse LU", "dense LU")},
    }
    return {
        f"{name}, {use}": functools.partial(way, **each)
        for name, each in settings.items()
        for use, way in (("a loop", loop), ("run_batch", batch))
    }
