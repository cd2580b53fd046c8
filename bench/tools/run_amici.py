"""AMICI 1: CVODES on generated C++, with only the job's parameters left free. It is in no extra of kinsens."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import amici
import libsbml
import numpy as np
from amici.importers.sbml import SbmlImporter
from amici.sim import sundials

from jobs import Answer, Job, NotApplicable, Sweeper, SweepWays, Ways, one_by_one
from tools import cache


def _compiled(job: Job, folder: Path, name: str) -> Any:
    if job.model.suffix == ".net":
        raise NotApplicable("does not read .net files")
    if not any(folder.glob(f"{name}/_{name}*.so")):
        importer = SbmlImporter(str(job.model))
        document = libsbml.readSBMLFromFile(str(job.model))
        constants = [p.getId() for p in document.getModel().getListOfParameters() if p.getConstant()]
        importer.sbml2amici(
            name,
            folder,
            fixed_parameters=[each for each in constants if each not in job.wrt],
            observation_model=[],
            compute_conservation_laws=False,
        )
    model = amici.import_model_module(name, folder).get_model()
    model.set_timepoints(job.times)
    return model


def prepare(job: Job) -> Ways:
    model = _compiled(job, cache() / "module", "timed")
    model.set_parameter_list([model.get_free_parameter_ids().index(name) for name in job.wrt])

    def solve(corrector: int) -> Answer:
        solver = model.create_solver()
        solver.set_relative_tolerance(job.tolerance)
        solver.set_absolute_tolerance(job.tolerance)
        solver.set_max_steps(10**6)
        solver.set_sensitivity_order(sundials.SensitivityOrder.first)
        solver.set_sensitivity_method(sundials.SensitivityMethod.forward)
        solver.set_internal_sensitivity_method(corrector)
        r = sundials.run_simulation(model, solver)
        return Answer(list(model.get_state_ids()), r.x, r.sx.transpose(0, 2, 1))

    return {
        f"{name} corrector": functools.partial(solve, getattr(sundials.InternalSensitivityMethod, name))
        for name in ("simultaneous", "staggered")
    }


def prepare_sweeps(job: Job) -> SweepWays:
    # One process loads every job, so each module has a name of its own.
    model = _compiled(job, cache() / job.model.stem, f"swept_{job.model.stem}")
    solver = model.create_solver()
    solver.set_relative_tolerance(job.tolerance)
    solver.set_absolute_tolerance(job.tolerance)
    values = np.array(model.get_free_parameters())
    indices = [model.get_free_parameter_ids().index(name) for name in job.wrt]

    def loop() -> Sweeper:
        def simulate(row: np.ndarray) -> np.ndarray:
            values[indices] = row
            model.set_free_parameters(values.tolist())
            return sundials.run_simulation(model, solver).x  # NaN from a failure on

        return one_by_one(simulate, list(model.get_state_ids()))

    return {"a loop": loop}
