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
from pathlib import Path
from statistics import geometric_mean

import kinsens as ks
from accuracy import LARGEST_SCALED_ERROR, scaled_errors, tight_run
from jobs import TOLERANCE, Answer, Job, difference, read_jobs
from measure import best_time

TURNS = 3


def as_answer(r: ks.Response) -> Answer:
    return Answer(list(r.outputs), r.values, r.coefficients)


def measure(job: Job) -> tuple[float, float]:
    """Prints a row. Returns the ratio of the times, and the default run's scaled error."""
    net = ks.load(job.model)
    solve = functools.partial(ks.response, net, job.times, wrt=job.wrt, outputs=net.species, threads=1)
    ways = [functools.partial(solve, atol=TOLERANCE), solve]
    runs = [way() for way in ways]
    # A shared machine changes its pace for seconds on end, so the two take turns.
    turns = [[best_time(way, budget=1.0) for way in ways] for _ in range(TURNS)]
    fixed, default = map(min, zip(*turns, strict=True))
    reference = tight_run(solve, runs[1])
    row = f"{job.model.stem:<20}"
    for r, seconds in zip(runs, (fixed, default), strict=True):
        errors = scaled_errors(r, reference)
        gap = difference(as_answer(r), as_answer(reference), reference.nominal)
        row += (
            f"{1e3 * seconds:10.1f}{gap:8.0e}{errors.largest:8.0e}{errors.undefined / errors.readings:8.2%}"
        )
    print(f"{row}{default / fixed:8.2f}", flush=True)
    return default / fixed, errors.largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="models and their jobs.json")
    parser.add_argument(
        "--jobs", nargs="+", metavar="TEXT", help="only the models whose names hold one of these"
    )
    options = parser.parse_args()
    jobs = [job for job in read_jobs(options.folder) if job.matches(options.jobs)]
    warnings.simplefilter("ignore", ks.KinsensWarning)
    print(f"{'':<20}{'atol = 1e-8':^34}{'default':^34}")
    print(f"{'':<20}{2 * '        ms     gap  scaled     NaN'}   ratio")
    ratios, errors = zip(*map(measure, jobs), strict=True)
    print(
        f"Default over atol = 1e-8: {geometric_mean(ratios):.2f} in the geometric mean, at most {max(ratios):.2f}"
    )
    return int(max(errors) > LARGEST_SCALED_ERROR)


if __name__ == "__main__":
    sys.exit(main())
