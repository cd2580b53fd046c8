"""Draws work against precision for kinsens and the installed peers, over a range of rtol = atol."""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
from importlib.util import find_spec
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jobs import Answer, Job, NotApplicable, difference, read_jobs
from measure import ONE_THREAD, best_time
from tools.run_kinsens import nominal_values

TOLERANCES = (1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
TOOLS = {
    "kinsens": ("kinsens", "#0072B2"),
    "bngsim": ("BNGsim", "#D55E00"),
    "amici": ("AMICI", "#009E73"),
    "roadrunner": ("libRoadRunner", "#CC79A7"),
}


def solutions(tool: str, job: Job, tolerances: tuple[float, ...], work: Path) -> list[tuple[Answer, float]]:
    """The answer and the warm time at each tolerance, in the tool's first way."""
    cache = work.resolve() / job.model.stem / tool
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["BENCH_CACHE"] = str(cache)
    prepare = importlib.import_module(f"tools.run_{tool}").prepare
    try:
        ways = [next(iter(prepare(job._replace(tolerance=each)).values())) for each in tolerances]
    except NotApplicable:
        return []
    return [(solve(), best_time(solve, 0.5)) for solve in ways]


def draw(job: Job, axes: Axes, work: Path) -> None:
    def alone(tool: str, tolerances: tuple[float, ...]) -> list[tuple[Answer, float]]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(solutions, (tool, job, tolerances, work))

    # The reference is a peer's, so that the figure cannot favour kinsens.
    [(reference, _)], nominal = alone("bngsim", (1e-12,)), nominal_values(job)
    for tool, (label, colour) in TOOLS.items():
        if points := find_spec(tool) and alone(tool, TOLERANCES):
            errors = [difference(answer, reference, nominal) for answer, _ in points]
            axes.loglog(errors, [seconds for _, seconds in points], "o-", color=colour, label=label)
    axes.set(xlabel="largest error, as a share of a column's peak", ylabel="seconds", title=job.model.stem)
    axes.legend(fontsize="small")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models and their jobs.json")
    parser.add_argument("figure", type=Path)
    parser.add_argument("--jobs", nargs="+", required=True, help="the models' names, without their suffixes")
    parser.add_argument(
        "--work", type=Path, default=Path(__file__).parents[1] / "build" / "bench", help="for caches"
    )
    options = parser.parse_args()
    os.environ |= ONE_THREAD
    jobs = {job.model.stem: job for job in read_jobs(options.folder)}
    figure = Figure(figsize=(4.5 * len(options.jobs), 3.6), layout="constrained")
    for name, panel in zip(
        options.jobs, figure.subplots(1, len(options.jobs), squeeze=False)[0], strict=True
    ):
        draw(jobs[name], panel, options.work)
    figure.savefig(options.figure, dpi=100)
