"""libRoadRunner: central differences of its compiled simulation, or its own forward sensitivities."""

from __future__ import annotations

import numpy as np
import roadrunner

from jobs import POINTS, Answer, Job, NotApplicable, Sweeper, SweepWays, Ways, one_by_one


def _read(job: Job) -> tuple[roadrunner.RoadRunner, list[str]]:
    if job.model.suffix == ".net":
        raise NotApplicable("does not read .net files")
    runner = roadrunner.RoadRunner(str(job.model))
    species = [
        name for name in runner.model.getFloatingSpeciesIds() if name not in runner.getAssignmentRuleIds()
    ]
    runner.timeCourseSelections = [
        name if runner.getHasOnlySubstanceUnits(name) else f"[{name}]" for name in species
    ]
    return runner, species


def prepare(job: Job) -> Ways:
    runner, species = _read(job)
    runner.integrator.maximum_num_steps = 10**6
    nominal = {name: runner[name] for name in job.wrt}
    # Setting init(p) is slow, so it is kept for the models whose initial values may read p.
    setter = "init({})" if runner.getInitialAssignmentIds() else "{}"

    def simulate(tolerance: float, name: str = job.wrt[0], step: float = 0.0) -> np.ndarray:
        runner.integrator.relative_tolerance = runner.integrator.absolute_tolerance = tolerance
        runner[setter.format(name)] = nominal[name] + step
        runner.reset()
        values = np.array(runner.simulate(0, job.end, POINTS))
        runner[setter.format(name)] = nominal[name]
        return values

    def column(tolerance: float, name: str) -> np.ndarray:
        # This step balances the truncation error against the solver's noise.
        step = tolerance ** (1 / 3) * (abs(nominal[name]) or 1.0)
        return (simulate(tolerance, name, step) - simulate(tolerance, name, -step)) / (2 * step)

    def differences(tolerance: float) -> Answer:
        return Answer(
            species, simulate(tolerance), np.stack([column(tolerance, name) for name in job.wrt], axis=-1)
        )

    def forward() -> Answer:
        values = simulate(job.tolerance)
        runner.reset()
        solver = runner.getSensitivitySolver()
        solver.relative_tolerance = solver.absolute_tolerance = job.tolerance
        _, coefficients, wrt, names = runner.timeSeriesSensitivities(0, job.end, POINTS, job.wrt, species)
        ordered = np.asarray(coefficients)[:, [wrt.index(name) for name in job.wrt]]
        return Answer(
            species, values, ordered[..., [names.index(name) for name in species]].transpose(0, 2, 1)
        )

    return {
        "central differences": lambda: differences(job.tolerance),
        "central differences at 1e-12": lambda: differences(1e-12),
        "forward sensitivities": forward,
    }


def prepare_sweeps(job: Job) -> SweepWays:
    runner, species = _read(job)
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    runner.integrator.relative_tolerance = runner.integrator.absolute_tolerance = job.tolerance
    model = runner.model
    indices = np.array([model.getGlobalParameterIds().index(name) for name in job.wrt], np.int32)

    def loop() -> Sweeper:
        def simulate(row: np.ndarray) -> np.ndarray:
            model.setGlobalParameterValues(indices, row)  # far quicker than by name
            runner.reset()
            return runner.simulate(0, job.end, POINTS)

        return one_by_one(simulate, species, RuntimeError)

    return {"a loop": loop}
