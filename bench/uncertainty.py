"""The cost of uncertainty bands for all species, beside the response that they are made from.

python bench/uncertainty.py FOLDER [--model fceri_fyn]

FOLDER holds the models and jobs.json, as for run.py. The status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from pathlib import Path

import kinsens as ks
from jobs import TOLERANCE, read_jobs
from measure import peak_megabytes

MOST_RATIO = 1.3
MOST_MEGABYTES = 500


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="fceri_fyn")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    jobs = {job.model.stem: job for job in read_jobs(arguments.folder)}
    if arguments.model not in jobs:
        parser.error(f"--model must be one of {', '.join(jobs)}")
    job = jobs[arguments.model]
    net = ks.load(job.model)
    options = {"wrt": job.wrt, "rtol": TOLERANCE, "atol": TOLERANCE, "threads": 1}
    calls = {
        "response": lambda: ks.response(net, job.times, **options),
        "bands": lambda: ks.propagate(net, job.times, cv=0.05, **options).band(),
    }
    warnings.simplefilter("ignore", ks.KinsensWarning)
    seconds = dict.fromkeys(calls, float("inf"))
    for _ in range(arguments.repeats):  # in turn, so that a drift in the machine's speed touches both
        for name, call in calls.items():
            start = time.process_time()
            call()
            seconds[name] = min(seconds[name], time.process_time() - start)
    ratio, megabytes = seconds["bands"] / seconds["response"], peak_megabytes()
    print(f"{arguments.model}: {job.species:,} species, {len(job.wrt)} parameters, {len(job.times)} times")
    print(f"CPU seconds: response {seconds['response']:.3f}, bands {seconds['bands']:.3f}")
    print(f"ratio {ratio:.2f} (at most {MOST_RATIO}); peak {megabytes:.0f} MB (under {MOST_MEGABYTES})")
    return int(ratio > MOST_RATIO or megabytes >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
