"""The time and the error of a response at the default settings, beside those at atol = 1e-8.

Both are measured against a tight run. `gap` is the largest error in any column as a share of its peak, and
`scaled` the largest in any finite scaled coefficient, as a share of 1 or of its size if that is more. `NaN` is
the share of the readings above 1e-9 of their species' peak that have no scaled coefficients.
The status is 1 if a default run has a scaled error above 1e-2.
"""

from __future__ import annotations

import argparse
import functools
import sys
import warnings

import kinsens as ks
import manual
from accuracy import LARGEST_SCALED_ERROR, scaled_errors, tight_run
from jobs import TOLERANCE, Answer, Job, difference
from measure import best_time
from options import Figures, chosen_jobs, parse, record


def as_answer(r: ks.Response) -> Answer:
    return Answer(list(r.outputs), r.values, r.coefficients)


def measure(job: Job, rounds: int) -> Figures:
    net = ks.load(job.model)
    solve = functools.partial(ks.response, net, job.times, wrt=job.wrt, outputs=net.species, threads=1)
    ways = [functools.partial(solve, atol=TOLERANCE), solve]
    runs = [way() for way in ways]
    # A shared machine changes its pace for seconds on end, so the two take turns.
    turns = [[best_time(way, budget=0.5) for way in ways] for _ in range(rounds)]
    shortest = map(min, zip(*turns, strict=True))
    reference = tight_run(solve, runs[1])
    figures = {}
    for name, r, seconds in zip(("fixed", "default"), runs, shortest, strict=True):
        errors = scaled_errors(r, reference)
        figures[name] = {
            "seconds": seconds,
            "gap": difference(as_answer(r), as_answer(reference), reference.nominal),
            "scaled": float(errors.largest),
            "nan": float(errors.undefined / errors.readings),
        }
    return figures


def measure_all(jobs: list[Job], options: argparse.Namespace) -> int:
    warnings.simplefilter("ignore", ks.KinsensWarning)
    rows = {}
    for job in jobs:
        name = job.model.stem
        rows[name] = measure(job, options.rounds)
        record(options.work, "defaults", name, rows[name])
        print(f"defaults: {name}", flush=True)
    print(f"\n{manual.render('defaults', rows)}")
    return int(max(row["default"]["scaled"] for row in rows.values()) > LARGEST_SCALED_ERROR)


if __name__ == "__main__":
    chosen = parse(__doc__)
    sys.exit(measure_all(chosen_jobs(chosen), chosen))
