"""Draws work against precision for kinsens and BNGsim, on one job, over a range of rtol = atol."""

from __future__ import annotations

import argparse
import functools
from pathlib import Path

import bngsim
import numpy as np
from matplotlib.figure import Figure

import kinsens as ks
from jobs import POINTS, Answer, Job, difference, read_jobs
from measure import best_time

TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)


def draw(job: Job, path: Path) -> None:
    net = ks.load(job.model)
    names = list(net.species)
    peer = bngsim.Simulator(bngsim.Model.from_net(str(job.model)), sensitivity_params=job.wrt)

    def ours(tolerance: float) -> Answer:
        r = ks.response(net, job.times, wrt=job.wrt, outputs=names, rtol=tolerance, atol=tolerance, threads=1)
        return Answer(names, r.values, r.coefficients)

    def theirs(tolerance: float) -> Answer:
        r = peer.run((0, job.end), POINTS, rtol=tolerance, atol=tolerance, max_steps=10**6, start="initial")
        return Answer(names, r.species, r.sensitivities)

    # The reference is the peer's, so that the figure cannot favour kinsens.
    reference, nominal = theirs(1e-11), np.array([net.parameters[name] for name in job.wrt])
    axes = Figure(figsize=(5, 3.4), layout="constrained").subplots()
    for label, solve, colour in (("kinsens", ours, "#0072B2"), ("BNGsim", theirs, "#D55E00")):
        errors = [difference(solve(tolerance), reference, nominal) for tolerance in TOLERANCES]
        seconds = [best_time(functools.partial(solve, tolerance), 0.3) for tolerance in TOLERANCES]
        axes.loglog(errors, seconds, "o-", color=colour, label=label)
    axes.set(xlabel="largest error, as a share of a column's peak", ylabel="seconds", title=job.model.stem)
    axes.legend()
    axes.figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="models and their jobs.json")
    parser.add_argument("job", help="the name of a .net model there")
    parser.add_argument("figure", type=Path)
    options = parser.parse_args()
    draw(next(job for job in read_jobs(options.folder) if options.job in job.model.name), options.figure)
