"""AMICI 1: CVODES on generated C++, with only the job's parameters left free. It is in no extra of kinsens."""

from __future__ import annotations

import functools

import amici
import libsbml
from amici.importers.sbml import SbmlImporter
from amici.sim import sundials

from jobs import Answer, Job, NotApplicable, Ways
from tools import cache


def prepare(job: Job) -> Ways:
    if job.model.suffix == ".net":
        raise NotApplicable("does not read .net files")
    folder = cache() / "module"
    if not any(folder.glob("timed/_timed*.so")):
        importer = SbmlImporter(str(job.model))
        document = libsbml.readSBMLFromFile(str(job.model))
        constants = [p.getId() for p in document.getModel().getListOfParameters() if p.getConstant()]
        importer.sbml2amici(
            "timed",
            folder,
            fixed_parameters=[name for name in constants if name not in job.wrt],
            observation_model=[],
            compute_conservation_laws=False,
        )
    model = amici.import_model_module("timed", folder).get_model()
    model.set_timepoints(job.times)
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
