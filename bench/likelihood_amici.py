"""AMICI's side of `likelihood.py`. It needs only `amici[petab]`, so another Python can run it.

It compiles a problem, and then answers each line of its input, "forward" or "adjoint", with a line of JSON: the
seconds that AMICI's core took for the value and the gradient at the nominal point, and both of those.
"""

from __future__ import annotations

import json
import logging
import os
import sys
from pathlib import Path

import petab.v1 as petab
from amici.importers.petab.v1 import import_petab_problem
from amici.sim import sundials
from amici.sim.sundials.petab.v1 import simulate_petab


def serve(path: Path, cache: Path) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the compiler prints
    problem = petab.Problem.from_yaml(path)
    name = path.parent.name
    model = import_petab_problem(problem, cache / name, model_name=name, verbose=logging.ERROR)
    for line in sys.stdin:
        solver = model.create_solver()
        solver.set_max_steps(10**6)
        solver.set_sensitivity_order(sundials.SensitivityOrder.first)
        solver.set_sensitivity_method(getattr(sundials.SensitivityMethod, line.strip()))
        found = simulate_petab(problem, amici_model=model, solver=solver, log_level=logging.ERROR)
        seconds = sum(run.cpu_time_total for run in found["rdatas"]) / 1000
        gradient = {key: -float(value) for key, value in (found["sllh"] or {}).items()}
        print(json.dumps({"seconds": seconds, "nllh": -found["llh"], "gradient": gradient}), file=answers)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]))
